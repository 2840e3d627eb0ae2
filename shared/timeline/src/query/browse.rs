//! Raw events, and the summaries that the console draws.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use tares_store::Result;
use utoipa::ToSchema;

use super::scan::{Reach, Scan};
use super::select::{Selector, keep, select, wants};
use crate::archive::Shelf;
use crate::pattern::signals::Severity;
use crate::scope::{Micros, timestamp};
use crate::segment::{Arrival, Row, Segment, Want, names};
use crate::{Kind, Scope, StoredEvent, Timeline};

const MAX_BUCKETS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Bucket {
    pub from: Timestamp,
    pub events: u64,
    pub errors: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct LabelUse {
    pub name: String,
    pub primary: bool,
}

impl Timeline {
    /// Newest first, by time and then by arrival. No `kinds` means all.
    pub async fn events(
        &self,
        scope: &Scope,
        selector: &BTreeMap<String, String>,
        kinds: &[Kind],
        limit: usize,
    ) -> Result<Vec<StoredEvent>> {
        let (span, selector, kinds) = (scope.window.span(), selector.clone(), kinds.to_vec());
        let newest = move |segment: &Segment| {
            let mut rows = select(segment, &span, &selector)?;
            if !kinds.is_empty() && !rows.is_empty() {
                let column = segment.dict(names::KIND)?;
                let wanted = column.values().map(|kind| kinds.contains(&Kind::named(kind))).collect_vec();
                keep(&mut rows, |row| wanted[usize::from(column.code(row))]);
            }
            Ok(rows.split_off(rows.len().saturating_sub(limit)))
        };
        let order = |arrival: &Arrival| arrival.event.time.as_microsecond();
        let work = move |scan: &Scan| greatest(scan, limit, Segment::last_time, &newest, order);
        self.scan(scope, Reach::Times(scope.window.span()), work).await
    }

    /// The latest to arrive, newest first, whatever their own time.
    pub async fn latest(&self, source: &str, limit: usize) -> Result<Vec<StoredEvent>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        let newest = move |segment: &Segment| {
            let rows = select(segment, &(Micros::MIN..Micros::MAX), &Selector::new())?;
            let (received, positions) = (segment.received()?, segment.positions()?);
            let order = |&row: &Row| (received[usize::from(row)], positions[usize::from(row)]);
            Ok(rows.into_iter().k_largest_relaxed_by_key(limit.min(segment.events), order).sorted().collect())
        };
        let work =
            move |scan: &Scan| greatest(scan, limit, |segment| segment.last_received, newest, |row| row.received);
        self.scan(&Scope::new([source], Default::default()), Reach::LastToArrive(limit), work).await
    }

    /// When the latest event arrived. Unlike [`Self::latest`], it reads no file.
    pub async fn last_arrival(&self, source: &str) -> Result<Option<Timestamp>> {
        let (listing, now) = (self.list_latest(&Shelf::of(source), 1).await?, self.clock.now().as_microsecond());
        let inbox = listing.inbox.iter().map(|delivery| (delivery.received(), delivery.expires()));
        let all = inbox.chain(listing.archive.iter().map(|part| (part.last_received, part.expires())));
        Ok(all.filter(|(_, expires)| *expires > now).map(|(received, _)| received).max().map(timestamp))
    }

    pub async fn histogram(
        &self,
        scope: &Scope,
        selector: &BTreeMap<String, String>,
        buckets: usize,
    ) -> Result<Vec<Bucket>> {
        let (span, selector, count) = (scope.window.span(), selector.clone(), buckets.clamp(1, MAX_BUCKETS));
        let width = (scope.window.length().cast_unsigned().div_ceil(count as u64) as Micros).max(1);
        let work = move |scan: &Scan| {
            let empty = |index| Bucket { from: timestamp(span.start + index as Micros * width), events: 0, errors: 0 };
            let mut buckets = (0..count).map(empty).collect_vec();
            let columns = [names::TIME, names::SEVERITY].map(Want::Column);
            scan.visit_all(&[wants(&span, &selector), columns.into()].concat(), |segment| {
                let (times, severities) = (segment.times()?, segment.dict(names::SEVERITY)?);
                let error = Severity::Error.name().and_then(|name| severities.code_of(name));
                for row in select(segment, &span, &selector)? {
                    let bucket = &mut buckets[(((times.get(row) - span.start) / width) as usize).min(count - 1)];
                    bucket.events += 1;
                    bucket.errors += u64::from(Some(severities.code(row)) == error);
                }
                Ok(())
            })?;
            Ok(buckets)
        };
        self.scan(scope, Reach::Times(scope.window.span()), work).await
    }

    /// The labels of events in or near the window, primary ones first.
    pub async fn labels(&self, scope: &Scope) -> Result<Vec<LabelUse>> {
        let work = |scan: &Scan| {
            let mut labels = BTreeMap::new();
            scan.visit_all(&[Want::Column(names::PRIMARY)], |segment| {
                let primaries = segment.dict(names::PRIMARY)?;
                for name in segment.label_names(true)? {
                    let primary = primaries.code_of(&name).is_some();
                    *labels.entry(name).or_default() |= primary;
                }
                Ok(())
            })?;
            let labels = labels.into_iter().map(|(name, primary)| LabelUse { name, primary });
            Ok(labels.sorted_by_key(|label| !label.primary).collect())
        };
        self.scan(scope, Reach::Times(scope.window.span()), work).await
    }
}

/// The `limit` events that come last in `order`. No event of a segment comes after its `bound`, and `best` gives a
/// segment's own last ones.
fn greatest(
    scan: &Scan,
    limit: usize,
    bound: impl Fn(&Segment) -> Micros,
    best: impl Fn(&Segment) -> Result<Vec<Row>>,
    order: impl Fn(&Arrival) -> Micros,
) -> Result<Vec<StoredEvent>> {
    let mut found: Vec<(Arrival, &Segment)> = Vec::new();
    for segment in scan.segments.iter().sorted_by_key(|segment| Reverse(bound(segment))) {
        if found.len() == limit && found.last().is_none_or(|(last, _)| order(last) > bound(segment)) {
            break;
        }
        scan.in_time()?;
        found.extend(segment.arrivals(&best(segment)?)?.into_iter().map(|arrival| (arrival, segment)));
        found.sort_by_key(|(arrival, _)| Reverse((order(arrival), arrival.received, arrival.position)));
        found.truncate(limit);
        scan.reader.release(&[segment]);
    }
    let stored = |(Arrival { event, received, .. }, segment): (Arrival, &Segment)| StoredEvent {
        source: segment.source.to_string(),
        received: timestamp(received),
        event,
    };
    Ok(found.into_iter().map(stored).collect())
}
