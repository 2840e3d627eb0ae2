use foldhash::HashSet;
use futures::future::try_join_all;
use futures::try_join;
use itertools::Itertools;
use tares_store::{Range, Result, Row, StoreError};

use super::rows::{Change, Delivery, Head, Part, Place, Shelf};
use crate::scope::Micros;
use crate::{Timeline, off_runtime};

/// More inbox rows than this are decoded off the async runtime.
const FEW_ROWS: usize = 64;

/// What a source held at one moment: each event exactly once.
#[derive(Default)]
pub(crate) struct Listing {
    /// Oldest first.
    pub inbox: Vec<Delivery>,
    pub archive: Vec<Part>,
}

impl Timeline {
    /// Everything in the source, except archived files whose events all lie before `from`.
    pub(crate) async fn list(&self, shelf: &Shelf, from: Micros) -> Result<Listing> {
        let before = self.head(shelf).await?;
        // Before the first change there is no archive, and every later one is laid over it below.
        let archive = async { if before.generation == 0 { Ok(Vec::new()) } else { self.archive(shelf, from).await } };
        let (mut inbox, mut archive) = try_join!(self.inbox(shelf.inbox()), archive)?;
        let after = self.head(shelf).await?;

        let receipted = before.generation + 1..after.generation + u64::from(after.pending.is_none());
        let receipts = try_join_all(receipted.map(|generation| self.receipt(shelf, generation))).await?;
        let mut removed = HashSet::default();
        for change in before.pending.into_iter().chain(receipts).chain(after.pending) {
            archive.extend(change.added);
            removed.extend(change.removed);
        }
        inbox.retain(|delivery| !removed.contains(&Place::Inbox(delivery.id)));
        archive.retain(|part| removed.insert(part.place()));
        Ok(Listing { inbox, archive })
    }

    /// Enough of the source to hold the last `events` to arrive. A busy source's are all in its inbox.
    pub(crate) async fn list_latest(&self, shelf: &Shelf, events: usize) -> Result<Listing> {
        let mut inbox = self.inbox(shelf.inbox().map(|shard| shard.descending().limit(events))).await?;
        let (archived, now) = (self.head(shelf).await?.archived_through, self.clock.now().as_microsecond());
        inbox.retain(|delivery| delivery.received() > archived && delivery.expires() > now);
        if inbox.iter().map(Delivery::count).sum::<usize>() >= events {
            return Ok(Listing { inbox, archive: Vec::new() });
        }
        self.list(shelf, Micros::MIN).await
    }

    pub(super) async fn inbox(&self, shards: impl Iterator<Item = Range>) -> Result<Vec<Delivery>> {
        let shards: Vec<Range> = shards.collect();
        let rows: Vec<Row> = try_join_all(shards.iter().map(|shard| self.table.range(shard))).await?.concat();
        let few = rows.len() <= FEW_ROWS;
        let decode = move || {
            let mut inbox: Vec<Delivery> = rows.iter().map(|row| Delivery::unpack(&row.value)).try_collect()?;
            inbox.sort_by_key(|delivery| delivery.id);
            Ok(inbox)
        };
        if few { decode() } else { off_runtime(decode).await? }
    }

    pub(super) async fn archive(&self, shelf: &Shelf, from: Micros) -> Result<Vec<Part>> {
        let rows = self.table.load_range::<Part>(&shelf.archive_from(from)).await?;
        Ok(rows.into_iter().map(|row| row.value).collect())
    }

    async fn head(&self, shelf: &Shelf) -> Result<Head> {
        Ok(self.table.load(&shelf.head()).await?.map(|head| head.value).unwrap_or_default())
    }

    async fn receipt(&self, shelf: &Shelf, generation: u64) -> Result<Change> {
        let receipt = self.table.load(&shelf.receipt(generation)).await?;
        receipt.map(|receipt| receipt.value).ok_or_else(|| StoreError::unavailable("listing the events took too long"))
    }
}
