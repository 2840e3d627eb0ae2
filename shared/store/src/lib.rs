//! The four storage ports and their local adapters.
//!
//! Everything Tares keeps goes through [`Table`], [`Blobs`], [`Secrets`] and [`Queue`]. Domain queries are written once,
//! above them.

#[cfg(feature = "testing")]
pub mod contract;
#[cfg(feature = "local")]
pub mod local;
#[cfg(feature = "testing")]
pub mod memory;
mod ports;
mod record;
mod table;

use std::sync::Arc;

pub use ports::{Blobs, Queue, Secrets, check_name};
pub use record::{Record, Stored};
pub use table::{Change, Condition, Key, Range, Row, Table, Version, Write, limits};

/// One home's adapters.
#[derive(Clone)]
pub struct Ports {
    pub table: Arc<dyn Table>,
    pub blobs: Arc<dyn Blobs>,
    pub secrets: Arc<dyn Secrets>,
    pub queue: Arc<dyn Queue>,
}

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The condition of the write at this index did not hold, and nothing was written.
    #[error("write {0} lost a race")]
    Conflict(usize),
    /// Throttled, out of space or out of reach. A write that fails this way may still have landed.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The request breaks one of the port's limits, and will again.
    #[error("the store refused the request: {0}")]
    Refused(String),
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
}

impl StoreError {
    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        Self::Unavailable(cause.to_string())
    }
}
