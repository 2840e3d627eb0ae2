use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use tares_store::{Key, Result, Write};

use super::rows::{Delivery, Id, Part, Place, Shelf};
use crate::scope::{DAY, MINUTE, Micros, timestamp};
use crate::segment::{self, Arrival};
use crate::{Event, Timeline, off_runtime};

/// A delivery that packs into this much lives in its row: a larger write costs more in DynamoDB than in S3.
const INLINE_BYTES: usize = 4_000;
/// Events that weigh more will not pack into a row.
const INLINE_WEIGHT: usize = 48_000;
/// One wake-up of upkeep covers what a process stages for this long...
pub(super) const WAKE_COVERS: Micros = MINUTE;
/// ...or this many deliveries, or a full segment of events.
const WAKE_DELIVERIES: usize = 128;

/// A delivery that is ready to be committed.
#[derive(Clone, Debug, Default)]
pub struct Staged {
    pub writes: Vec<Write>,
    /// To be scheduled in the same commit.
    pub upkeep: Option<Upkeep>,
}

/// A call of [`Timeline::upkeep`] that must be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upkeep {
    pub id: String,
    pub due: Timestamp,
}

/// The last wake-up that this process staged for each source. Forgetting one only costs another.
#[derive(Default)]
pub(crate) struct Wakes(Mutex<HashMap<Shelf, Wake>>);

struct Wake {
    at: Micros,
    deliveries: usize,
    events: usize,
    /// Rows staged together with the wake-up, until one of them has been seen in the table.
    unconfirmed: Vec<Key>,
}

impl Wakes {
    fn with<T>(&self, change: impl FnOnce(&mut HashMap<Shelf, Wake>) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Timeline {
    /// Prepares a delivery. It is part of the timeline once the caller has committed the writes.
    pub async fn stage(
        &self,
        source: &str,
        events: Vec<Event>,
        received: Timestamp,
        retention: Duration,
    ) -> Result<Staged> {
        if events.is_empty() {
            return Ok(Staged::default());
        }
        let shelf = Shelf::of(source);
        let retention = retention.as_micros().min(100 * 365 * DAY as u128) as Micros;
        let mut delivery = Delivery { id: Id::at(received.as_microsecond()), retention, events, parts: Vec::new() };
        let light = delivery.events.iter().try_fold(INLINE_WEIGHT, |room, event| room.checked_sub(event.weight()));
        let row = match light.map(|_| delivery.pack()).transpose()? {
            Some(row) if row.len() <= INLINE_BYTES => row,
            _ => {
                delivery.parts = self
                    .put_parts(&shelf, std::mem::take(&mut delivery.events), delivery.received(), retention)
                    .await?;
                delivery.pack()?
            }
        };
        let key = shelf.key(Place::Inbox(delivery.id));
        let wake = self.must_wake(&shelf, &key, &delivery).await?;
        Ok(Staged {
            writes: vec![Write::put(key, row).expiring(timestamp(delivery.expires()))],
            upkeep: wake.then_some(Upkeep { id: shelf.0, due: received }),
        })
    }

    async fn put_parts(
        &self,
        shelf: &Shelf,
        events: Vec<Event>,
        received: Micros,
        retention: Micros,
    ) -> Result<Vec<Part>> {
        let (now, source) = (self.clock.now().as_microsecond(), shelf.0.clone());
        let write = move || {
            let file = |batch| segment::write(&source, batch, Id::at(now), retention);
            segment::batches(Arrival::all(events, received)).map(file).collect::<Result<Vec<_>>>()
        };
        let put = |(part, bytes): (Part, _)| async move {
            self.blobs.put(&shelf.blob(part.blob), bytes).await.map(|()| part)
        };
        stream::iter(off_runtime(write).await??).map(put).buffered(4).try_collect().await
    }

    /// A delivery may go without a wake-up only if a recent one is known to have been committed.
    async fn must_wake(&self, shelf: &Shelf, key: &Key, delivery: &Delivery) -> Result<bool> {
        let at = delivery.received();
        let unconfirmed = self.wakes.with(|wakes| {
            let recent = wakes.get_mut(shelf).filter(|wake| {
                (at - wake.at).abs() < WAKE_COVERS
                    && wake.deliveries < WAKE_DELIVERIES
                    && wake.events < segment::MAX_EVENTS
            });
            let Some(wake) = recent else {
                let wake = Wake { at, deliveries: 1, events: delivery.count(), unconfirmed: vec![key.clone()] };
                if wakes.len() == wakes.capacity() {
                    wakes.retain(|_, wake| at - wake.at < WAKE_COVERS);
                }
                wakes.insert(shelf.clone(), wake);
                return None;
            };
            wake.deliveries += 1;
            wake.events += delivery.count();
            Some((wake.at, wake.unconfirmed.clone()))
        });
        let Some((woken, unconfirmed)) = unconfirmed else { return Ok(true) };
        let mut confirmed = unconfirmed.is_empty();
        for row in &unconfirmed {
            confirmed = confirmed || self.table.get(row).await?.is_some();
        }
        self.wakes.with(|wakes| match wakes.get_mut(shelf).filter(|wake| wake.at == woken) {
            Some(wake) if confirmed => wake.unconfirmed.clear(),
            // The first row may be compacted away by now, and the latest may not be committed yet.
            Some(wake) if !wake.unconfirmed.is_empty() => {
                wake.unconfirmed.truncate(1);
                wake.unconfirmed.push(key.clone());
            }
            _ => {}
        });
        Ok(!confirmed)
    }
}
