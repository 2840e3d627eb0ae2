//! Walks the segments that a query covers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use futures::future::try_join_all;
use itertools::Itertools;
use tares_store::{Result, StoreError};
use tokio::runtime::Handle;

use crate::archive::{Listing, Shelf};
use crate::scope::Micros;
use crate::segment::{self, Arrival, Reader, Row, Segment, Want, names};
use crate::{Scope, Timeline, off_runtime};

/// Segments whose bytes are fetched together.
const BATCH: usize = 16;
/// How often a query starts again because compaction took a file from under it.
const ATTEMPTS: usize = 5;

pub(super) type Selector = BTreeMap<String, String>;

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
            let listings = try_join_all(scope.sources.iter().map(|source| self.list_within(source, &reach))).await?;
            let (timeline, scope, reach, work) = (self.clone(), scope.clone(), reach.clone(), work.clone());
            let (answer, outdated) = off_runtime(move || {
                let now = timeline.clock.now().as_microsecond();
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

    pub fn is_late(&self) -> bool {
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

/// What [`select`] needs.
pub(super) fn wants(selector: &Selector) -> Vec<Want<'_>> {
    selector.keys().map(|name| Want::Field(name)).chain([Want::Column(names::TIME)]).collect()
}

/// The live rows in `span` that have all of the selector's labels, in order of time.
pub(super) fn select(segment: &Segment, span: &Range<Micros>, selector: &Selector) -> Result<Vec<Row>> {
    let range = if segment.lies_within(span) { 0..segment.events as Row } else { segment.times()?.within(span) };
    let mut rows: Vec<Row> = range.collect();
    for (name, value) in selector {
        let field = segment.field(name)?;
        let Some(code) = field.code_of(value) else { return Ok(Vec::new()) };
        keep(&mut rows, |row| field.code(row) == code);
    }
    if let Some(cutoff) = segment.expired_through {
        let received = segment.received()?;
        keep(&mut rows, |row| received[usize::from(row)] > cutoff);
    }
    Ok(rows)
}

/// `Vec::retain` without the branch, which a processor cannot predict here.
pub(super) fn keep(rows: &mut Vec<Row>, test: impl Fn(Row) -> bool) {
    let (all, mut kept) = (rows.as_mut_slice(), 0);
    for index in 0..all.len() {
        let row = all[index];
        all[kept] = row;
        kept += usize::from(test(row));
    }
    rows.truncate(kept);
}

pub(super) fn try_keep(rows: &mut Vec<Row>, mut test: impl FnMut(Row) -> Result<bool>) -> Result<()> {
    *rows = rows.iter().filter_map(|&row| test(row).map(|kept| kept.then_some(row)).transpose()).try_collect()?;
    Ok(())
}
