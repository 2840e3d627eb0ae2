//! Runs Tares inside a Lambda function.

mod aws_events;
mod gateway;
mod jobs;
mod telemetry;

use std::sync::Arc;

use tares_aws::{Account, DynamoTable, ManagedSecrets, S3Blobs, SqsQueue, optional, required};
use tares_base::Clock;
use tares_core::{Home, Options, Tares};
use tares_sigv4::AmbientSigner;
use tares_store::Ports;

pub use aws_events::serve_ingest;
pub use gateway::serve;
pub use jobs::{keep_schedule, work_queue};
pub use lambda_runtime::Error;
pub use tares_api as api;

/// Connects to the stack that the environment names. Only the functions behind the API are given the admin key.
pub async fn start() -> Result<Tares, Error> {
    let stack = required("TARES_STACK")?;
    telemetry::start(&stack);
    let account = Account::from_env()?;
    let secrets = ManagedSecrets::new(&account, format!("tares/{stack}/"));
    let admin_key = match optional("TARES_ADMIN_KEY_SECRET") {
        Some(name) => secrets.fetch(&name).await?,
        None => None,
    };
    let ports = Ports {
        table: Arc::new(DynamoTable::new(&account, required("TARES_TABLE")?, Clock::system())),
        blobs: Arc::new(S3Blobs::new(&account, required("TARES_BUCKET")?)),
        secrets: Arc::new(secrets),
        queue: Arc::new(SqsQueue::new(&account, required("TARES_QUEUE_URL")?)),
    };
    let tares = Tares::new(ports, Options::from_env(Home::Aws { stack }, admin_key, Arc::new(AmbientSigner::new())));
    // Lambda gives start-up a whole core, so this is the cheap time for TLS handshakes. A failure will be met again.
    let _ = tares.has_catalog().await;
    Ok(tares)
}
