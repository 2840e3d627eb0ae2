//! Events, their storage, and the queries over them.
//!
//! `archive` says which segments a source has, `segment` writes and reads one, `pattern` says what a line is like, and
//! `query` answers questions.

mod archive;
mod event;
mod filter;
mod pattern;
mod query;
mod scope;
mod segment;

use std::sync::Arc;

use tares_base::Clock;
use tares_store::{Blobs, Result, StoreError, Table};
use tokio::sync::Semaphore;

pub use archive::{Staged, Upkeep};
pub use event::{Event, Kind, Labels, StoredEvent};
pub use filter::{Filter, Op};
pub use query::aggregate::{AggregateQuery, Group};
pub use query::browse::{Bucket, LabelUse};
pub use query::read::{Line, ReadQuery, Reading};
pub use query::stats::{Stats, StatsQuery, StatsRow};
pub use query::suspects::{Suspect, Suspects};
pub use query::trend::Trend;
pub use scope::{Redact, Scope, Window};

/// Queries that may hold a thread and their working memory at one time.
const QUERIES_AT_ONCE: usize = 8;

/// Every source's events. Clones share one cache.
#[derive(Clone)]
pub struct Timeline {
    table: Arc<dyn Table>,
    blobs: Arc<dyn Blobs>,
    clock: Clock,
    cache: Arc<segment::Cache>,
    wakes: Arc<archive::Wakes>,
    queries: Arc<Semaphore>,
    upkeeps: Arc<Semaphore>,
}

impl Timeline {
    pub fn new(table: Arc<dyn Table>, blobs: Arc<dyn Blobs>, clock: Clock) -> Self {
        let (queries, upkeeps) = (Arc::new(Semaphore::new(QUERIES_AT_ONCE)), Arc::new(Semaphore::new(1)));
        Self { table, blobs, clock, cache: Arc::default(), wakes: Arc::default(), queries, upkeeps }
    }
}

/// Runs CPU-heavy work away from the async runtime's threads.
async fn off_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(StoreError::unavailable)
}

fn unreadable(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unreadable(cause.to_string())
}
