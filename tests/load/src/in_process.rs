//! Tares inside this process, where its ports can be wrapped. It reads nothing from the environment.

use std::sync::Arc;

use async_trait::async_trait;
use tares_base::Clock;
use tares_core::{Home, Options, Tares};
use tares_models::{HttpModels, Signer};
use tares_store::Ports;

pub const KEY: &str = "admin-key-for-load-0123456789";

struct NoAws;

#[async_trait]
impl Signer for NoAws {
    async fn default_region(&self) -> Option<String> {
        None
    }

    async fn sign(&self, _: &mut axum::http::Request<Vec<u8>>, _: &str) -> Result<(), String> {
        Err("there are no credentials".to_owned())
    }
}

pub fn models() -> HttpModels {
    HttpModels::new(Arc::new(NoAws))
}

/// As one of many workers, which rely on leases.
pub fn tares(ports: Ports) -> Tares {
    let options = Options {
        home: Home::Aws { stack: "load".to_owned() },
        clock: Clock::system(),
        admin_key: Some(KEY.into()),
        providers: Vec::new(),
        models: Arc::new(models()),
        mcp: Arc::new(tares_mcp::HttpConnector),
    };
    Tares::new(ports, options)
}
