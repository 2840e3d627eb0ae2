use std::any::Any;
use std::sync::Arc;

use foldhash::HashSet;
use quick_cache::Weighter;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::archive::Id;

const MAX_BYTES: u64 = 224 << 20;
/// Sizes the cache's tables; it may hold more.
const USUAL_ITEMS: usize = 4_000;

type Item = (Arc<dyn Any + Send + Sync>, usize);

/// Decoded columns. Files never change, so nothing here goes stale. Answers are never cached.
pub(crate) struct Cache(quick_cache::sync::Cache<Key, Item, ByBytes>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(Id, u64);

impl Key {
    /// `name` is the path to one thing in the file.
    pub fn new(file: Id, name: &[&str]) -> Self {
        Self(file, name.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)))
    }
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Item> for ByBytes {
    fn weight(&self, _: &Key, item: &Item) -> u64 {
        item.1 as u64 + 200
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::with_weighter(USUAL_ITEMS, MAX_BYTES, ByBytes))
    }
}

impl Cache {
    pub(super) fn get<T: Send + Sync + 'static>(&self, key: Key) -> Option<Arc<T>> {
        self.0.get(&key)?.0.downcast().ok()
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.0.contains_key(&key)
    }

    pub(super) fn insert<T: Send + Sync + 'static>(&self, key: Key, value: Arc<T>, bytes: usize) {
        self.0.insert(key, (value, bytes));
    }

    /// Frees what is held of files that have been replaced.
    pub fn forget(&self, files: &HashSet<Id>) {
        self.0.retain(|key, _| !files.contains(&key.0));
    }
}
