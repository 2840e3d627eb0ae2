//! The real core on metered ports and a manual clock, invoked as Lambda would invoke it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tares_base::Clock;
use tares_core::catalog::ImportMode;
use tares_core::{Caller, Home, Options, Tares, ingest};
use tares_sigv4::AmbientSigner;
use tares_store::Ports;
use tares_store::memory::MemorySecrets;

use crate::meter::{Meter, Unit};

const MINUTE: Duration = Duration::from_secs(60);
/// As in template.yaml.
const INGEST_GB: f64 = 0.5;
const WORKER_GB: f64 = 1.0;
const SCHEDULER_GB: f64 = 0.25;
/// Assumed: CPU time for any invocation, and for each event from its decoding to its last compaction.
const INVOCATION_SECONDS: f64 = 0.005;
const EVENT_CORE_SECONDS: f64 = 50e-6;
const GB_PER_CORE: f64 = 1.769;

pub struct Stack {
    pub meter: Arc<Meter>,
    /// Ingest does not share the worker's caches.
    ingest: Tares,
    worker: Tares,
    clock: Clock,
    next_tick: jiff::Timestamp,
}

impl Stack {
    pub async fn new(catalog: Value) -> Self {
        let clock = Clock::manual("2027-01-04T09:00:00Z".parse().unwrap());
        let meter = Arc::new(Meter::new(clock.clone()));
        let secrets = Arc::new(MemorySecrets::default());
        let ports = Ports { table: meter.clone(), blobs: meter.clone(), queue: meter.clone(), secrets };
        let function = || {
            let options = Options::from_env(Home::Aws { stack: "tares".into() }, None, Arc::new(AmbientSigner::new()));
            Tares::new(ports.clone(), Options { clock: clock.clone(), providers: Vec::new(), ..options })
        };
        let (ingest, worker) = (function(), function());
        ingest.import(&Caller::system("bill"), &catalog.to_string(), ImportMode::Merge, false).await.unwrap();
        Self { meter, ingest, worker, next_tick: clock.now(), clock }
    }

    async fn invoke<T>(&self, gigabytes: f64, work: impl Future<Output = tares_core::Result<T>>) {
        self.meter.counts().seconds = INVOCATION_SECONDS;
        work.await.unwrap();
        let mut counts = self.meter.counts();
        let gb_seconds = counts.seconds * gigabytes;
        counts.add(Unit::Invocation, 1.0);
        counts.add(Unit::GbSecond, gb_seconds);
    }

    pub async fn deliver(&self, source: &str, events: Vec<Value>) {
        let body = serde_json::to_vec(&events).unwrap();
        {
            let mut counts = self.meter.counts();
            counts.add(Unit::ApiRequest, body.len().div_ceil(512 << 10) as f64);
            counts.add(Unit::GbSecond, events.len() as f64 * EVENT_CORE_SECONDS * GB_PER_CORE);
            // Looking up the sender's key.
            counts.add(Unit::TableRead, 1.0);
            counts.add(Unit::GbSecond, 0.010 * INGEST_GB);
        }
        let request = ingest::Request { body: body.into(), ..ingest::Request::default() };
        self.invoke(INGEST_GB, self.ingest.ingest(Some(&Caller::system("bill")), Some(source), request)).await;
    }

    /// Lets time pass, with the scheduler ticking and each message getting an invocation of its own.
    pub async fn wait(&mut self, time: Duration) {
        let end = self.clock.now() + time;
        loop {
            let next_message = self.meter.counts().messages.iter().map(|(due, _)| *due).min();
            let next = next_message.unwrap_or(end).min(self.next_tick).min(end);
            self.clock.advance(self.clock.until(next));
            if next == self.next_tick {
                self.next_tick += MINUTE;
                self.invoke(SCHEDULER_GB, self.worker.tick()).await;
            } else if Some(next) == next_message {
                let due: Vec<_> = self.meter.counts().messages.extract_if(.., |(due, _)| *due <= next).collect();
                for (_, message) in due {
                    self.invoke(WORKER_GB, self.worker.work(&message, next + 15 * MINUTE)).await;
                }
            } else {
                return;
            }
        }
    }

    /// What has been used since the last call, with everything written stored for `months`.
    pub fn take_usage(&self, months: f64) -> BTreeMap<Unit, f64> {
        let mut counts = self.meter.counts();
        let (items, blobs) = (counts.item_bytes.drain().map(|(_, bytes)| bytes).sum::<usize>(), counts.blob_bytes);
        counts.blob_bytes = 0;
        counts.add(Unit::TableGbMonth, items as f64 / 1e9 * months);
        counts.add(Unit::S3GbMonth, blobs as f64 / 1e9 * months);
        std::mem::take(&mut counts.units)
    }
}
