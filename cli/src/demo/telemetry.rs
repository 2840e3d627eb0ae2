//! The shop's log shipper, which posts to Tares like any other sender.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tares_api::wire::Ingested;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::client::Client;
use crate::terminal::note;

const FLUSH_EVERY: Duration = Duration::from_millis(150);
const MAX_BATCH: usize = 1_000;

/// One service's line to the shipper.
#[derive(Clone)]
pub struct Telemetry {
    service: &'static str,
    /// A source's name, and a record for it.
    outbox: UnboundedSender<(&'static str, Value)>,
}

impl Telemetry {
    pub fn start(tares: Client) -> Self {
        let (outbox, inbox) = unbounded_channel();
        tokio::spawn(ship(tares, inbox));
        Self { service: "shop", outbox }
    }

    pub fn of(&self, service: &'static str) -> Self {
        Self { service, outbox: self.outbox.clone() }
    }

    pub fn log(&self, level: &str, message: impl AsRef<str>) {
        self.record("logs", json!({"level": level, "message": message.as_ref()}));
    }

    pub fn deployed(&self, version: &str, message: String) {
        self.record("deploys", json!({"version": version, "message": message}));
    }

    /// In the format of Alertmanager's webhook.
    pub fn alert(&self, name: &str, summary: &str, started: Timestamp, ended: Option<Timestamp>) {
        let status = if ended.is_some() { "resolved" } else { "firing" };
        let alert = json!({
            "status": status,
            "labels": {"alertname": name, "service": self.service, "severity": "critical"},
            "annotations": {"summary": summary},
            "startsAt": started,
            "endsAt": ended.map_or("0001-01-01T00:00:00Z".to_owned(), |ended| ended.to_string()),
        });
        let notification = json!({"version": "4", "receiver": "tares", "status": status, "alerts": [alert]});
        drop(self.outbox.send(("alerts", notification)));
    }

    fn record(&self, source: &'static str, mut record: Value) {
        record["time"] = json!(Timestamp::now());
        record["service"] = json!(self.service);
        drop(self.outbox.send((source, record)));
    }
}

/// Keeps the order, so that an alert never overtakes the lines that explain it.
async fn ship(tares: Client, mut inbox: UnboundedReceiver<(&'static str, Value)>) {
    let mut pending = Vec::new();
    while inbox.recv_many(&mut pending, MAX_BATCH).await > 0 {
        for batch in pending.chunk_by(|(a, _), (b, _)| a == b && *a == "logs") {
            let body = match batch {
                [(_, record)] => record.clone(),
                _ => batch.iter().map(|(_, record)| record.clone()).collect(),
            };
            if let Err(error) = tares.post::<Ingested>(&["ingest", batch[0].0], &body).await {
                note(format!("The shop could not deliver to Tares: {error:#}"));
            }
        }
        pending.clear();
        tokio::time::sleep(FLUSH_EVERY).await;
    }
}
