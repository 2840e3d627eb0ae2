use std::future::Future;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use tares_base::Clock;
use tares_core::{Home, Options, Tares};
use tares_store::Secrets;
use tares_store::local::Local;
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedReceiver;

use super::worker::Worker;

/// The secret that holds the generated admin key.
const ADMIN_KEY: &str = "admin/key";
/// How long work under way gets to finish at shutdown. Whatever does not is taken up at the next start.
const SHUTDOWN_TIME: Duration = Duration::from_secs(3);

/// A Tares that has its data folder and its port, and is ready to serve.
pub struct Server {
    pub tares: Tares,
    pub url: String,
    pub admin_key: SecretString,
    pub key_is_generated: bool,
    listener: TcpListener,
    wakeups: UnboundedReceiver<String>,
}

impl Server {
    /// The admin key is `given`, or else one that is generated and kept in `data_dir`.
    pub async fn bind(host: &str, port: u16, data_dir: &Path, given: Option<SecretString>) -> Result<Self> {
        let Local { ports, wakeups } = tares_store::local::open(data_dir, Clock::system())?;
        let listener = TcpListener::bind((host, port)).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {host}:{port}; choose another with --port"))?;
        let key_is_generated = given.is_none();
        let admin_key = match given {
            Some(key) => key,
            None => generated_key(&*ports.secrets).await?,
        };
        let options =
            Options::from_env(Home::Local, Some(admin_key.clone()), Arc::new(tares_sigv4::AmbientSigner::new()));
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), address.port());
        }
        Ok(Self {
            tares: Tares::new(ports, options),
            url: format!("http://{address}"),
            admin_key,
            key_is_generated,
            listener,
            wakeups,
        })
    }

    pub fn sign_in_link(&self) -> String {
        let key: String = url::form_urlencoded::byte_serialize(self.admin_key.expose_secret().as_bytes()).collect();
        format!("{}/#key={key}", self.url)
    }

    /// Answers requests and works off jobs until `stop` resolves.
    pub async fn serve(self, stop: impl Future<Output = Result<()>>) -> Result<()> {
        let router = tares_api::router(self.tares.clone()).layer(axum::middleware::from_fn(super::console::serve));
        let http = super::connections::serve(self.listener, router);
        let mut worker = Worker::new(self.tares, self.wakeups);
        tokio::select! {
            served = tokio::spawn(http) => served?,
            () = worker.work() => {}
            stopped = stop => stopped?,
        }
        drop(tokio::time::timeout(SHUTDOWN_TIME, worker.finish()).await);
        Ok(())
    }
}

/// The generated admin key of the install in `data_dir`, running or not.
pub fn kept_key(data_dir: &Path) -> Result<Option<SecretString>> {
    Ok(tares_store::local::peek_secret(data_dir, ADMIN_KEY)?)
}

async fn generated_key(secrets: &dyn Secrets) -> Result<SecretString> {
    if let Some(key) = secrets.get(ADMIN_KEY).await? {
        return Ok(key);
    }
    let key = tares_core::keys::generate().into();
    secrets.put(ADMIN_KEY, &key).await?;
    Ok(key)
}
