//! Walks the segments that a query covers.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tares_store::{Result, StoreError};
use tokio::runtime::Handle;

use super::cohort::group_by;
use crate::archive::{Listing, Shelf};
use crate::scope::Micros;
use crate::segment::{self, Arrival, Reader, Segment, Want};
use crate::{Scope, Timeline, off_runtime};

/// Segments whose bytes are fetched together.
const BATCH: usize = 16;
/// Sources that are listed together. Each takes up to five requests at a time.
const SOURCES_AT_ONCE: usize = 16;
/// How often a query starts again because compaction took a file from under it.
const ATTEMPTS: usize = 5;

/// Which of a source's events a query is after.
#[derive(Clone)]
pub(super) enum Reach {
    Times(Range<Micros>),
    LastToArrive(usize),
}

pub(super) struct Scan {
    pub scope: Scope,
    /// Each source's newest, then each source's next, so that a deadline cuts off the old events of busy sources.
    pub segments: Vec<Segment>,
    pub reader: Rc<Reader>,
}

impl Timeline {
    /// Runs `work` off the async runtime, on the segments within reach.
    pub(super) async fn scan<T: Send + 'static>(
        &self,
        scope: &Scope,
        reach: Reach,
        work: impl Fn(&Scan) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (work, mut attempts) = (Arc::new(work), 0);
        let scope = Scope { sources: scope.sources.iter().unique().cloned().collect(), ..scope.clone() };
        loop {
            let turn = self.queries.clone().acquire_owned().await.map_err(StoreError::unavailable)?;
            let listings = scope.sources.iter().map(|source| self.list_within(source, &reach)).collect_vec();
            let listings = stream::iter(listings).buffered(SOURCES_AT_ONCE).try_collect().await?;
            let (timeline, scope, reach, work) = (self.clone(), scope.clone(), reach.clone(), work.clone());
            let (answer, outdated) = off_runtime(move || {
                let now = timeline.clock.now().as_microsecond();
                timeline.cache.sweep(now);
                let reader = Rc::new(Reader::new(timeline.blobs, timeline.cache, Handle::current()));
                let answer = Scan::new(scope, listings, &reach, reader.clone(), now).and_then(|scan| work(&scan));
                drop(turn);
                (answer, reader.outdated.get())
            })
            .await?;
            attempts += 1;
            if !outdated || attempts == ATTEMPTS {
                return answer;
            }
        }
    }

    async fn list_within(&self, source: &str, reach: &Reach) -> Result<Listing> {
        match reach {
            Reach::Times(span) => self.list(&Shelf::of(source), span.start).await,
            Reach::LastToArrive(events) => self.list_latest(&Shelf::of(source), *events).await,
        }
    }
}

impl Scan {
    fn new(scope: Scope, listings: Vec<Listing>, reach: &Reach, reader: Rc<Reader>, now: Micros) -> Result<Self> {
        let span = match reach {
            Reach::Times(span) => span.clone(),
            Reach::LastToArrive(_) => Micros::MIN..Micros::MAX,
        };
        let mut ranked = Vec::new();
        for (source, Listing { mut inbox, archive: mut parts }) in scope.sources.iter().zip(listings) {
            let (shelf, source) = (Shelf::of(source), Rc::<str>::from(source.as_str()));
            inbox.retain(|delivery| delivery.expires() > now);
            parts.extend(inbox.iter_mut().flat_map(|delivery| delivery.parts.drain(..)));
            parts.retain(|part| part.expires() > now && segment::overlap(&part.spans, &span));
            let files =
                parts.into_iter().map(|part| Segment::of_file(source.clone(), &shelf, part, reader.clone(), now));
            let mut segments = files.collect_vec();
            let inline = inbox.into_iter().flat_map(|delivery| Arrival::all(delivery.events, delivery.id.0));
            for batch in segment::batches(inline.filter(|arrival| span.contains(&arrival.event.time.as_microsecond())))
            {
                segments.push(Segment::of_events(source.clone(), &batch)?);
            }
            segments.sort_by_key(Segment::last_time);
            ranked.extend(segments.into_iter().rev().enumerate());
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(Self { scope, segments: ranked.into_iter().map(|(_, segment)| segment).collect(), reader })
    }

    /// Each source's segments, newest first.
    pub fn by_source(&self) -> Vec<Vec<&Segment>> {
        group_by(&self.segments, |segment| segment.source.clone())
    }

    fn is_late(&self) -> bool {
        self.scope.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Visits segments until the deadline, and says whether that was all of them.
    pub fn visit<'a>(
        &self,
        segments: impl IntoIterator<Item = &'a Segment>,
        wants: &[Want],
        mut visit: impl FnMut(&'a Segment) -> Result<()>,
    ) -> Result<bool> {
        for batch in segments.into_iter().collect_vec().chunks(BATCH) {
            if self.is_late() {
                return Ok(false);
            }
            self.reader.prefetch(batch, wants)?;
            for segment in batch {
                if self.is_late() {
                    return Ok(false);
                }
                visit(segment)?;
                self.reader.release(&[segment]);
            }
        }
        Ok(true)
    }

    /// For answers that would be wrong if they were partial.
    pub fn visit_all<'a>(&'a self, wants: &[Want], visit: impl FnMut(&'a Segment) -> Result<()>) -> Result<()> {
        if self.visit(&self.segments, wants, visit)? { Ok(()) } else { self.in_time() }
    }

    pub fn in_time(&self) -> Result<()> {
        if self.is_late() { Err(StoreError::unavailable("the query ran out of time")) } else { Ok(()) }
    }
}
