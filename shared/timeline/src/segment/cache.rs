//! Decoded columns. Files never change, so nothing here goes stale. Answers are never cached.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use foldhash::HashSet;
use quick_cache::Weighter;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::names;
use crate::archive::Id;
use crate::scope::{MINUTE, Micros};

const COLUMN_BYTES: u64 = 160 << 20;
/// Text has room of its own, so that a search through all of it does not push the columns out.
const TEXT_BYTES: u64 = 64 << 20;
/// Sizes the cache's tables; it may hold more.
const USUAL_ITEM_BYTES: u64 = 64 << 10;
/// What an item takes beside its buffers.
const ITEM_BYTES: u64 = 400;
/// An item goes once it has been unused from one sweep to the next.
const SWEEP_EVERY: Micros = 5 * MINUTE;

pub(crate) struct Cache {
    columns: Pool,
    text: Pool,
    swept: AtomicI64,
}

type Pool = quick_cache::sync::Cache<Key, Arc<Item>, ByBytes>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    file: Id,
    name: u64,
    is_text: bool,
}

impl Key {
    /// `name` is the path to one thing in the file.
    pub fn new(file: Id, name: &[&str]) -> Self {
        let is_text = matches!(name, [names::TEXT | names::PAYLOAD, ..]);
        Self { file, name: name.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)), is_text }
    }
}

struct Item {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    used: AtomicBool,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Arc<Item>> for ByBytes {
    fn weight(&self, _: &Key, item: &Arc<Item>) -> u64 {
        item.bytes as u64 + ITEM_BYTES
    }
}

impl Default for Cache {
    fn default() -> Self {
        let pool = |bytes| Pool::with_weighter((bytes / USUAL_ITEM_BYTES) as usize, bytes, ByBytes);
        Self { columns: pool(COLUMN_BYTES), text: pool(TEXT_BYTES), swept: AtomicI64::new(0) }
    }
}

impl Cache {
    pub(super) fn has(&self, key: Key) -> bool {
        self.pool(key).contains_key(&key)
    }

    pub(super) fn get_or_load<T: Send + Sync + 'static, E>(
        &self,
        key: Key,
        load: impl FnOnce() -> Result<T, E>,
        weight: impl FnOnce(&T) -> usize,
    ) -> Result<Arc<T>, E> {
        let known = self.pool(key).get(&key).inspect(|item| item.used.store(true, Relaxed));
        if let Some(value) = known.and_then(|item| item.value.clone().downcast().ok()) {
            return Ok(value);
        }
        let value = Arc::new(load()?);
        self.pool(key).insert(key, Arc::new(Item { value: value.clone(), bytes: weight(&value), used: true.into() }));
        Ok(value)
    }

    /// Frees what is held of files that this process has replaced.
    pub fn forget(&self, files: &HashSet<Id>) {
        self.retain(|key, _| !files.contains(&key.file));
    }

    /// Frees what queries have moved on from: files that left their windows, or that another process replaced.
    pub fn sweep(&self, now: Micros) {
        if self.swept.fetch_update(Relaxed, Relaxed, |swept| (now >= swept + SWEEP_EVERY).then_some(now)).is_ok() {
            self.retain(|_, item| item.used.swap(false, Relaxed));
        }
    }

    fn retain(&self, keep: impl Fn(&Key, &Arc<Item>) -> bool) {
        self.columns.retain(&keep);
        self.text.retain(&keep);
    }

    fn pool(&self, key: Key) -> &Pool {
        if key.is_text { &self.text } else { &self.columns }
    }
}
