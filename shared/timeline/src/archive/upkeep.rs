//! Compaction, expiry and clean-up of one source.

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream, try_join};
use itertools::Itertools;
use jiff::Timestamp;
use tares_store::{Condition, Record, Result, StoreError, Version, Write, limits};

use super::plan::{self, INBOX_WAIT, Merge};
use super::rows::{Change, Delivery, Head, Id, Part, Shelf};
use super::stage::WAKE_COVERS;
use crate::scope::{DAY, HOUR, MINUTE, Micros, SECOND, timestamp};
use crate::segment::{self, Arrival};
use crate::{Timeline, off_runtime};

/// How long a replaced file stays. A slower reader starts again.
const GRACE: Micros = 10 * SECOND;
/// Longer than any listing takes.
const RECEIPT_LIFE: Micros = 20 * MINUTE;
/// No commit comes this long after its file was put.
const ORPHAN_AGE: Micros = HOUR;
/// Bounds one step's work, and the size of a change.
const ROWS_PER_SHARD: usize = 500;
const FILES_PER_STEP: usize = 500;
const REQUESTS_AT_ONCE: usize = 8;

impl Timeline {
    /// Does one bounded step of upkeep and says when to call again. Safe to run twice, or twice at once.
    pub async fn upkeep(&self, id: &str) -> Result<Option<Timestamp>> {
        // One at a time in a process, to bound its memory and leave processors for ingest.
        let _turn = self.upkeeps.acquire().await.map_err(StoreError::unavailable)?;
        let shelf = Shelf(id.to_owned());
        let (head, version) = match self.table.load(&shelf.head()).await? {
            Some(stored) => (stored.value, Some(stored.version)),
            None => (Head::default(), None),
        };
        let now = self.clock.now().as_microsecond();
        self.cache.sweep(now);
        match (Keeper { timeline: self, shelf, head, version, now }).step().await {
            Err(StoreError::Conflict(_)) => Ok(Some(timestamp(now + SECOND))),
            next => Ok(next?.map(timestamp)),
        }
    }
}

/// Every write is fenced by the head's version, so one that has fallen behind changes nothing.
struct Keeper<'a> {
    timeline: &'a Timeline,
    shelf: Shelf,
    head: Head,
    version: Option<Version>,
    now: Micros,
}

impl Keeper<'_> {
    async fn step(mut self) -> Result<Option<Micros>> {
        self.carry_out().await?;
        self.empty_trash().await?;
        let (timeline, now) = (self.timeline, self.now);
        let oldest = self.shelf.inbox().map(|shard| shard.limit(ROWS_PER_SHARD));
        let (inbox, archive) = try_join!(timeline.inbox(oldest), timeline.archive(&self.shelf, Micros::MIN))?;

        let expired = archive.iter().filter(|part| part.expires() <= now).take(FILES_PER_STEP).collect_vec();
        if !expired.is_empty() {
            let change = Change { added: Vec::new(), removed: expired.iter().map(|part| part.place()).collect() };
            self.decide(change, expired).await?;
            self.carry_out().await?;
            return Ok(Some(now));
        }
        let next = self.next_due(&inbox, &archive);
        if let Some(merge) = plan::of_inbox(inbox, now).or_else(|| plan::of_archive(&archive, now)) {
            self.merge(merge).await?;
            return Ok(Some(now));
        }
        // With nothing else left to do, this job is the last chance to find orphans.
        if next.is_none() || now >= self.head.swept + DAY {
            let young = self.sweep().await?;
            return Ok(next.or(young.then_some(now + ORPHAN_AGE)));
        }
        Ok(next)
    }

    fn next_due(&self, inbox: &[Delivery], archive: &[Part]) -> Option<Micros> {
        let newest = inbox.last().map_or(0, Delivery::received).max(self.head.archived_through);
        // Deliveries that follow a wake-up bring none of their own.
        let followers = Some(newest + 2 * WAKE_COVERS).filter(|&time| time > self.now);
        let orphans = (newest + ORPHAN_AGE > self.head.swept && !archive.is_empty()).then_some(self.head.swept + DAY);
        let expiry = archive.iter().map(Part::expires).min().map(|time| time + HOUR);
        let waiting = inbox.first().map(|oldest| oldest.received() + INBOX_WAIT);
        let trash = self.head.trash.first().map(|(due, _)| *due);
        [followers, orphans, expiry, waiting, trash].into_iter().flatten().min()
    }

    async fn merge(&mut self, merge: Merge) -> Result<()> {
        let Merge { retention, removed, inline, small, kept: mut added, weight, .. } = merge;
        let (blobs, now) = (&self.timeline.blobs, self.now);
        let names = small.iter().map(|part| self.shelf.blob(part.blob)).collect_vec();
        let get = |name: String| async move { blobs.get(&name).await };
        let files: Vec<_> = stream::iter(names).map(get).buffered(REQUESTS_AT_ONCE).try_collect().await?;
        let Some(files) = files.into_iter().collect::<Option<Vec<_>>>() else {
            self.timeline.table.commit(vec![self.fence()]).await?;
            return Err(StoreError::Unreadable(format!("a file is missing from {}", self.shelf.folder())));
        };
        let source = self.shelf.0.clone();
        let rewrite = move || {
            let arrivals = inline.into_iter().flat_map(|row| Arrival::all(row.events, row.id.0)).collect();
            segment::rewrite(&source, files, arrivals, Id::at(now), retention, weight)
        };
        let mut made = None;
        if let Some((part, bytes)) = off_runtime(rewrite).await?? {
            blobs.put(made.insert(self.shelf.blob(part.blob)), bytes).await?;
            added.push(part);
        }
        let decided = self.decide(Change { added, removed }, small.iter().collect()).await;
        if let Err(StoreError::Conflict(_)) = decided {
            self.delete(made.into_iter().collect()).await?;
        }
        decided?;
        self.carry_out().await
    }

    async fn decide(&mut self, change: Change, replaced: Vec<&Part>) -> Result<()> {
        let arrivals = change.added.iter().map(|part| part.last_received);
        self.head.archived_through = arrivals.fold(self.head.archived_through, Micros::max);
        if !replaced.is_empty() {
            let due = self.timeline.clock.now().as_microsecond() + GRACE;
            self.head.trash.push((due, replaced.iter().map(|part| part.blob).collect()));
        }
        self.head.generation += 1;
        self.head.pending = Some(change);
        self.save().await
    }

    async fn carry_out(&mut self) -> Result<()> {
        let Some(change) = self.head.pending.take() else { return Ok(()) };
        let receipt = change.put(self.shelf.receipt(self.head.generation)).expiring(timestamp(self.now + RECEIPT_LIFE));
        let puts = change.added.iter().map(|part| part.put(self.shelf.key(part.place())));
        let deletes = change.removed.iter().map(|&place| Write::delete(self.shelf.key(place)));
        let writes = [receipt].into_iter().chain(puts).chain(deletes).collect_vec();
        for batch in writes.chunks(limits::WRITES - 1) {
            self.timeline.table.commit([batch, &[self.fence()]].concat()).await?;
        }
        self.save().await
    }

    /// Trash goes early rather than outgrow the head row.
    async fn empty_trash(&mut self) -> Result<()> {
        let mut files = Vec::new();
        while let Some((due, _)) = self.head.trash.first()
            && (*due <= self.now || self.head.trash.iter().map(|(_, files)| files.len()).sum::<usize>() > 2_000)
        {
            files.extend(self.head.trash.remove(0).1);
        }
        if files.is_empty() {
            return Ok(());
        }
        self.timeline.cache.forget(&files.iter().copied().collect());
        self.delete(files.into_iter().map(|file| self.shelf.blob(file)).collect()).await?;
        self.save().await
    }

    /// Deletes the files that no row names. Says whether some were too young to tell.
    async fn sweep(&mut self) -> Result<bool> {
        let mut names = self.timeline.blobs.list(&self.shelf.folder()).await?;
        let listing = self.timeline.list(&self.shelf, Micros::MIN).await?;
        let parts = listing.inbox.iter().flat_map(|delivery| &delivery.parts).chain(&listing.archive);
        let used: HashSet<String> = parts.map(|part| self.shelf.blob(part.blob)).collect();
        names.retain(|name| !used.contains(name) && Shelf::made(name).is_some());
        let (old, young): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| Shelf::made(name).is_some_and(|made| made + ORPHAN_AGE <= self.now));
        self.delete(old).await?;
        self.head.swept = self.now;
        self.save().await?;
        Ok(!young.is_empty())
    }

    async fn delete(&self, names: Vec<String>) -> Result<()> {
        let delete = |name: String| async move { self.timeline.blobs.delete(&name).await };
        stream::iter(names).map(delete).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await
    }

    fn fence(&self) -> Write {
        Write::check(self.shelf.head(), Condition::unchanged(self.version))
    }

    async fn save(&mut self) -> Result<()> {
        let write = self.head.put(self.shelf.head()).when(Condition::unchanged(self.version));
        self.version = write.version();
        self.timeline.table.commit(vec![write]).await
    }
}
