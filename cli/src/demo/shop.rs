//! The shop's services, under traffic.

use std::sync::Arc;

use anyhow::Result;

use super::monitor;
use super::service::Service;
use super::telemetry::Telemetry;
use crate::client::Client;

pub const SERVICES: [&str; 5] = ["checkout", "orders", "search", "payments", "storefront"];

#[derive(Clone)]
pub struct Shop(Arc<[Arc<Service>]>);

impl Shop {
    /// `tares` holds an ingest key.
    pub async fn new(tares: Client) -> Result<Self> {
        let (telemetry, mut services) = (Telemetry::start(tares), Vec::new());
        for name in SERVICES {
            services.push(Service::new(name, telemetry.of(name)).await?);
        }
        Ok(Self(services.into()))
    }

    /// Starts the services, and lets the customers in.
    pub fn open(&self) {
        for service in self.0.iter() {
            tokio::spawn(service.clone().supervise());
            tokio::spawn(monitor::watch(service.clone()));
        }
    }

    pub fn service(&self, name: &str) -> Result<&Arc<Service>, String> {
        let found = self.0.iter().find(|service| service.name == name);
        found.ok_or_else(|| format!("`service` must be one of: {}", SERVICES.join(", ")))
    }
}
