//! Storing a delivery once, however often its sender retries.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tares_sources::DeliveryId;
use tares_store::{Condition, Key, Record};
use tares_timeline::Event;

use crate::digest::digest;
use crate::jobs::Transaction;
use crate::{Result, Tares};

/// A hash of the id of the delivery that was stored last under its key.
#[derive(PartialEq, Serialize, Deserialize)]
struct Seen(String);

impl Record for Seen {}

pub(crate) struct Once {
    key: Key,
    id: DeliveryId,
}

impl Once {
    /// An alert that fires, resolves and fires again may repeat its first body. So a body is a retry only if it is the
    /// latest about the same things.
    pub fn new(source: &str, id: DeliveryId, events: &[Event]) -> Self {
        let labels = events.iter().flat_map(|event| event.labels.iter()).filter(|(name, _)| *name != "status");
        let about =
            if id.by_content { labels.flat_map(|(name, value)| [name, value]).collect_vec() } else { vec![&*id.id] };
        Self { key: Key::new(format!("seen/{source}/{}", digest(&about)), "seen"), id }
    }
}

impl Tares {
    /// Commits, unless the delivery has been stored before. Says whether it did.
    pub(crate) async fn commit_once(&self, transaction: Transaction, once: Option<Once>) -> Result<bool> {
        let Some(Once { key, id }) = once else { return Ok(self.commit(transaction).await.map(|()| true)?) };
        let seen = Seen(digest(&[&id.id]));
        loop {
            let last = self.table().load::<Seen>(&key).await?;
            if last.as_ref().is_some_and(|last| last.value == seen) {
                return Ok(false);
            }
            let (mut attempt, unchanged) = (transaction.clone(), Condition::as_loaded(&last));
            attempt.writes.insert(0, seen.put(key.clone()).when(unchanged).expiring(self.now() + id.remember));
            match self.commit(attempt).await {
                Err(tares_store::StoreError::Conflict(0)) => {}
                committed => return Ok(committed.map(|()| true)?),
            }
        }
    }
}
