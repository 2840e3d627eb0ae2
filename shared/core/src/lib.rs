//! The catalog, triggers, runs, the gate and jobs. Knows neither AWS nor HTTP serving.
//!
//! No logic here depends on memory that outlives a request or a job, caches aside: the same code runs in one process
//! under `tares up` and across many on Lambda.

pub mod audit;
pub mod catalog;
mod digest;
mod entity;
mod error;
pub mod evidence;
pub mod gate;
pub mod ingest;
mod jobs;
pub mod keys;
pub mod notify;
mod options;
pub mod overview;
mod page;
mod poll;
pub mod providers;
mod redact;
mod redelivery;
pub mod runs;
pub mod servers;
pub mod source_events;
pub mod source_health;
pub mod starters;
pub mod triggers;

use std::sync::Arc;

use jiff::Timestamp;
use tares_store::{Ports, Table};
use tares_timeline::Timeline;
use tokio::sync::Semaphore;

pub use entity::Entity;
pub use error::{Error, Result};
pub use jobs::Lane;
pub use keys::{Caller, Role};
pub use options::{Home, Options};

/// Everything Tares does, over one home's ports. Cheap to clone.
#[derive(Clone)]
pub struct Tares {
    ports: Ports,
    options: Arc<Options>,
    timeline: Timeline,
    catalog_cache: Arc<catalog::Cache>,
    large_deliveries: Arc<Semaphore>,
}

impl Tares {
    pub fn new(ports: Ports, options: Options) -> Self {
        let timeline = Timeline::new(ports.table.clone(), ports.blobs.clone(), options.clock.clone());
        let large_deliveries = Arc::new(Semaphore::new(ingest::LARGE_AT_ONCE));
        Self { ports, options: Arc::new(options), timeline, catalog_cache: Arc::default(), large_deliveries }
    }

    fn table(&self) -> &(dyn Table + 'static) {
        &*self.ports.table
    }

    /// In whole microseconds, as the timeline keeps time.
    fn now(&self) -> Timestamp {
        let now = self.options.clock.now();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }
}
