use std::collections::HashSet;
use std::fmt;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

use crate::{Result, StoreError};

/// DynamoDB's limits, which every adapter enforces so that what works locally works there.
pub mod limits {
    pub const PARTITION_BYTES: usize = 2_048;
    pub const SORT_BYTES: usize = 1_024;
    /// DynamoDB's 400 KB, less room for the keys and our attributes.
    pub const VALUE_BYTES: usize = 396_000;
    pub const WRITES: usize = 100;
    pub const COMMIT_BYTES: usize = 3_600_000;
}

/// Rows in sorted partitions. Reads see every commit that has returned, and never an expired row.
#[async_trait]
pub trait Table: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Row>>;

    /// Rows in byte order of their sort keys. Fewer than `limit` means that there are no more. A long range is not a
    /// snapshot.
    async fn range(&self, range: &Range) -> Result<Vec<Row>>;

    /// Applies all of `writes` or none, durably. Each key may appear once.
    async fn commit(&self, writes: Vec<Write>) -> Result<()>;
}

/// Neither part may be empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }

    /// Whether a row could have this key.
    pub fn is_valid(&self) -> bool {
        (1..=limits::PARTITION_BYTES).contains(&self.partition.len())
            && (1..=limits::SORT_BYTES).contains(&self.sort.len())
    }
}

/// Names one write of a row. Being random, it is also the token by which a retried write knows its own success.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version(pub u64);

impl Version {
    pub fn fresh() -> Self {
        Self(fastrand::u64(..))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub key: Key,
    pub value: Bytes,
    pub version: Version,
}

/// The rows of one partition whose sort key is at least `from` and below `to`.
#[derive(Clone, Debug, Default)]
pub struct Range {
    pub partition: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub descending: bool,
    pub limit: Option<usize>,
}

impl Range {
    pub fn of(partition: impl Into<String>) -> Self {
        Self { partition: partition.into(), ..Self::default() }
    }

    pub fn from(self, sort: impl Into<String>) -> Self {
        Self { from: Some(sort.into()), ..self }
    }

    pub fn below(self, sort: impl Into<String>) -> Self {
        Self { to: Some(sort.into()), ..self }
    }

    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    pub fn limit(self, rows: usize) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Whether no row could be in it.
    pub fn is_empty(&self) -> bool {
        let from = self.from.as_deref().unwrap_or_default();
        !(1..=limits::PARTITION_BYTES).contains(&self.partition.len())
            || self.limit == Some(0)
            || self.to.as_deref().is_some_and(|to| to <= from)
    }
}

/// What must hold of a row for a commit to go through. An expired row is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Absent,
    Is(Version),
}

impl Condition {
    /// The row is as it was read: at this version, or missing.
    pub fn unchanged(read: Option<Version>) -> Self {
        read.map_or(Self::Absent, Self::Is)
    }

    pub fn holds(self, current: Option<Version>) -> bool {
        self == Self::Always || self == Self::unchanged(current)
    }
}

#[derive(Clone, Debug)]
pub enum Change {
    /// `expires` is kept to the second, rounded up.
    Put {
        value: Bytes,
        version: Version,
        expires: Option<Timestamp>,
    },
    Delete,
    /// Changes nothing; only the condition counts.
    Check,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    pub change: Change,
    pub condition: Condition,
}

impl Write {
    pub fn put(key: Key, value: impl Into<Bytes>) -> Self {
        let change = Change::Put { value: value.into(), version: Version::fresh(), expires: None };
        Self { key, change, condition: Condition::Always }
    }

    pub fn delete(key: Key) -> Self {
        Self { key, change: Change::Delete, condition: Condition::Always }
    }

    pub fn check(key: Key, condition: Condition) -> Self {
        Self { key, change: Change::Check, condition }
    }

    pub fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    pub fn expiring(mut self, at: Timestamp) -> Self {
        if let Change::Put { expires, .. } = &mut self.change {
            *expires = Some(at);
        }
        self
    }

    /// The version that the row will have, if this is a put.
    pub fn version(&self) -> Option<Version> {
        match self.change {
            Change::Put { version, .. } => Some(version),
            Change::Delete | Change::Check => None,
        }
    }

    /// The first Unix second in which the row is gone, if this is a put that expires.
    pub fn expiry_second(&self) -> Option<i64> {
        match self.change {
            Change::Put { expires: Some(at), .. } => Some(at.as_second() + i64::from(at.subsec_nanosecond() > 0)),
            _ => None,
        }
    }

    /// Refuses a commit that breaks one of the [`limits`].
    pub fn check_limits(writes: &[Self]) -> Result<()> {
        let size = |write: &Self| if let Change::Put { value, .. } = &write.change { value.len() } else { 0 };
        let fault = if writes.len() > limits::WRITES {
            "too many writes in one commit"
        } else if !writes.iter().all(|write| write.key.is_valid()) {
            "a key is empty or too long"
        } else if writes.iter().any(|write| size(write) > limits::VALUE_BYTES) {
            "a row is too large"
        } else if writes.iter().map(size).sum::<usize>() > limits::COMMIT_BYTES {
            "the commit is too large"
        } else if writes.iter().map(|write| &write.key).collect::<HashSet<_>>().len() < writes.len() {
            "one commit names a key twice"
        } else {
            return Ok(());
        };
        Err(StoreError::Refused(fault.to_owned()))
    }
}
