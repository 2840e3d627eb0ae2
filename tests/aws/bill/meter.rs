//! Ports that count what AWS would charge for.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range as Span;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tares_base::Clock;
use tares_store::memory::{MemoryBlobs, MemoryTable};
use tares_store::{Blobs, Change, Key, Queue, Range, Result, Row, Table, Write};

/// Assumed, as is that a function waits for each request in turn.
const REQUEST_SECONDS: f64 = 0.010;
const S3_REQUEST_SECONDS: f64 = 0.040;
/// An item's attribute names, version and expiry.
const ITEM_OVERHEAD: usize = 28;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    ApiRequest,
    Invocation,
    GbSecond,
    TableRead,
    TableWrite,
    SqsRequest,
    S3Put,
    S3Get,
    TableGbMonth,
    S3GbMonth,
}

#[derive(Default)]
pub struct Counts {
    pub units: BTreeMap<Unit, f64>,
    /// Spent waiting on AWS.
    pub seconds: f64,
    pub item_bytes: HashMap<Key, usize>,
    pub blob_bytes: usize,
    pub messages: Vec<(Timestamp, String)>,
}

impl Counts {
    pub fn add(&mut self, unit: Unit, amount: f64) {
        *self.units.entry(unit).or_default() += amount;
    }
}

pub struct Meter {
    table: MemoryTable,
    blobs: MemoryBlobs,
    clock: Clock,
    counts: Mutex<Counts>,
}

impl Meter {
    pub fn new(clock: Clock) -> Self {
        Self { table: MemoryTable::new(clock.clone()), blobs: MemoryBlobs::default(), clock, counts: Mutex::default() }
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap()
    }

    fn request(&self, unit: Unit, amount: usize) {
        let mut counts = self.counts();
        counts.add(unit, amount as f64);
        counts.seconds += if matches!(unit, Unit::S3Put | Unit::S3Get) { S3_REQUEST_SECONDS } else { REQUEST_SECONDS };
    }

    fn read<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) {
        let bytes: usize = rows.into_iter().map(|row| item_size(&row.key, &row.value)).sum();
        self.request(Unit::TableRead, bytes.div_ceil(4_096).max(1));
        self.counts().seconds += (bytes / PAGE_BYTES) as f64 * REQUEST_SECONDS;
    }
}

fn item_size(key: &Key, value: &[u8]) -> usize {
    key.partition.len() + key.sort.len() + value.len() + ITEM_OVERHEAD
}

#[async_trait]
impl Table for Meter {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        self.table.get(key).await.inspect(|row| self.read(row))
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        self.table.range(range).await.inspect(|rows| self.read(rows))
    }

    /// A write costs by the larger of the old and the new item, and double in a transaction.
    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        let units = |Write { key, change, .. }: &Write| {
            let items = &mut self.counts().item_bytes;
            let old = match change {
                Change::Put { value, .. } => items.insert(key.clone(), item_size(key, value)),
                Change::Delete => items.remove(key),
                Change::Check => None,
            };
            old.max(items.get(key).copied()).unwrap_or(1).div_ceil(1_024)
        };
        self.request(Unit::TableWrite, writes.iter().map(units).sum::<usize>() * writes.len().min(2));
        self.table.commit(writes).await
    }
}

#[async_trait]
impl Blobs for Meter {
    async fn put(&self, name: &str, content: Bytes) -> Result<()> {
        self.request(Unit::S3Put, 1);
        self.counts().blob_bytes += content.len();
        self.blobs.put(name, content).await
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.request(Unit::S3Get, 1);
        self.blobs.get(name).await
    }

    async fn get_range(&self, name: &str, range: Span<u64>) -> Result<Option<Bytes>> {
        self.request(Unit::S3Get, 1);
        self.blobs.get_range(name, range).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.request(Unit::S3Put, 0);
        self.blobs.delete(name).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.request(Unit::S3Put, 1);
        self.blobs.list(folder).await
    }
}

#[async_trait]
impl Queue for Meter {
    /// Each message is sent, received and deleted alone.
    async fn send(&self, message: String, delay: Duration) -> Result<()> {
        self.request(Unit::SqsRequest, 3);
        let delay = Duration::from_secs(delay.as_secs_f64().ceil().min(900.0) as u64);
        self.counts().messages.push((self.clock.now() + delay, message));
        Ok(())
    }
}
