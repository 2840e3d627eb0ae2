//! Adapters that keep everything in memory, for tests and simulations.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use secrecy::SecretString;
use tares_base::Clock;

use crate::local::{Local, LocalQueue};
use crate::{Blobs, Change, Key, Ports, Range, Result, Row, Secrets, StoreError, Table, Version, Write, check_name};

/// `clock` decides when rows expire. The queue's delays pass in tokio's time.
pub fn ports(clock: Clock) -> Local {
    let (queue, wakeups) = LocalQueue::new();
    let ports = Ports {
        table: Arc::new(MemoryTable::new(clock)),
        blobs: Arc::new(MemoryBlobs::default()),
        secrets: Arc::new(MemorySecrets::default()),
        queue: Arc::new(queue),
    };
    Local { ports, wakeups }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Cell {
    value: Bytes,
    version: Version,
    expires: Option<i64>,
}

impl Cell {
    fn live_row(&self, partition: &str, sort: &str, now: i64) -> Option<Row> {
        let row = || Row { key: Key::new(partition, sort), value: self.value.clone(), version: self.version };
        self.expires.is_none_or(|expires| expires > now).then(row)
    }
}

type Partitions = HashMap<String, BTreeMap<String, Cell>>;

#[derive(Default)]
pub struct MemoryTable {
    partitions: Mutex<Partitions>,
    clock: Clock,
}

impl MemoryTable {
    pub fn new(clock: Clock) -> Self {
        Self { partitions: Mutex::default(), clock }
    }

    fn find(&self, partitions: &Partitions, Key { partition, sort }: &Key) -> Option<Row> {
        partitions.get(partition)?.get(sort)?.live_row(partition, sort, self.clock.now().as_second())
    }
}

#[async_trait]
impl Table for MemoryTable {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        Ok(self.find(&locked(&self.partitions), key))
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        let partitions = locked(&self.partitions);
        let Some(cells) = partitions.get(&range.partition).filter(|_| !range.is_empty()) else { return Ok(Vec::new()) };
        let from = range.from.as_deref().map_or(Bound::Unbounded, Bound::Included);
        let to = range.to.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        let (now, limit) = (self.clock.now().as_second(), range.limit.unwrap_or(usize::MAX));
        let rows =
            cells.range::<str, _>((from, to)).filter_map(|(sort, cell)| cell.live_row(&range.partition, sort, now));
        Ok(if range.descending { rows.rev().take(limit).collect() } else { rows.take(limit).collect() })
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        Write::check_limits(&writes)?;
        let mut partitions = locked(&self.partitions);
        let holds = |write: &Write| write.condition.holds(self.find(&partitions, &write.key).map(|row| row.version));
        if let Some(index) = writes.iter().position(|write| !holds(write)) {
            return Err(StoreError::Conflict(index));
        }
        for write in writes {
            let expires = write.expiry_second();
            let cells = partitions.entry(write.key.partition).or_default();
            match write.change {
                Change::Put { value, version, .. } => {
                    drop(cells.insert(write.key.sort, Cell { value, version, expires }))
                }
                Change::Delete => drop(cells.remove(&write.key.sort)),
                Change::Check => {}
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct MemoryBlobs {
    blobs: Mutex<BTreeMap<String, Bytes>>,
}

#[async_trait]
impl Blobs for MemoryBlobs {
    async fn put(&self, name: &str, content: Bytes) -> Result<()> {
        check_name(name)?;
        locked(&self.blobs).entry(name.to_owned()).or_insert(content);
        Ok(())
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        check_name(name)?;
        Ok(locked(&self.blobs).get(name).cloned())
    }

    async fn get_range(&self, name: &str, range: std::ops::Range<u64>) -> Result<Option<Bytes>> {
        let Some(blob) = self.get(name).await? else { return Ok(None) };
        let part = blob.get(range.start as usize..range.end as usize);
        Ok(Some(blob.slice_ref(part.ok_or_else(|| StoreError::Refused(format!("{range:?} is outside {name}")))?)))
    }

    async fn delete(&self, name: &str) -> Result<()> {
        check_name(name)?;
        locked(&self.blobs).remove(name);
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let prefix = format!("{}/", folder.trim_end_matches('/'));
        let prefix = prefix.trim_start_matches('/');
        Ok(locked(&self.blobs).keys().filter(|name| name.starts_with(prefix)).cloned().collect())
    }
}

#[derive(Default)]
pub struct MemorySecrets {
    values: Mutex<HashMap<String, SecretString>>,
}

#[async_trait]
impl Secrets for MemorySecrets {
    async fn put(&self, id: &str, value: &SecretString) -> Result<()> {
        check_name(id)?;
        locked(&self.values).entry(id.to_owned()).or_insert_with(|| value.clone());
        Ok(())
    }

    async fn get(&self, id: &str) -> Result<Option<SecretString>> {
        Ok(locked(&self.values).get(id).cloned())
    }

    async fn delete(&self, id: &str) -> Result<()> {
        locked(&self.values).remove(id);
        Ok(())
    }
}
