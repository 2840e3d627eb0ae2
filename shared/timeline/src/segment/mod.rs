//! A segment: up to 65,535 events of one source, sorted by time, in columns. Stored, it is a Parquet file.

mod build;
mod cache;
mod column;
mod fetch;
mod file;
mod merge;
mod shapes;
mod view;

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use tares_store::StoreError;

pub(crate) use cache::Cache;
pub(crate) use column::{Dict, MagnitudeColumn, Row, Times};
pub(crate) use fetch::{Reader, Want};
pub(crate) use file::{rewrite, write};
pub(crate) use shapes::{Shape, Shapes, combine};
pub(crate) use view::{Segment, Strings};

use crate::scope::{HOUR, Micros};
use crate::{Event, unreadable};

/// So that a row number, and a code for any value in a column, fits in 16 bits.
pub(crate) const MAX_EVENTS: usize = 65_535;
pub(crate) const MAX_WEIGHT: usize = 24 << 20;
const MAX_SPANS: usize = 6;

/// Column names. `docs/timeline.md` describes them.
pub(crate) mod names {
    pub const TIME: &str = "time";
    pub const KIND: &str = "kind";
    pub const EVENT_TYPE: &str = "event_type";
    pub const SEVERITY: &str = "severity";
    pub const PRIMARY: &str = "primary_label";
    pub const PATTERN: &str = "pattern";
    pub const MAGNITUDES: &str = "magnitudes";
    pub const VALUE: &str = "value";
    pub const LABEL: &str = "label_";
    pub const OTHER_LABELS: &str = "other_labels";
    pub const RECEIVED: &str = "received";
    pub const POSITION: &str = "position";
    pub const SENDER_TIME: &str = "sender_time";
    pub const TEXT: &str = "text";
    pub const PAYLOAD: &str = "payload";

    /// Columns are stored in the order that queries need them, so that one ranged read gets the lot.
    pub fn rank(name: &str) -> Option<usize> {
        let first = [TIME, KIND, EVENT_TYPE, SEVERITY, PRIMARY, PATTERN, MAGNITUDES, VALUE, LABEL, OTHER_LABELS];
        first.iter().chain(&[RECEIVED, POSITION, SENDER_TIME, TEXT, PAYLOAD]).position(|known| name.starts_with(known))
    }
}

/// An event and its place in the order of arrival.
pub(crate) struct Arrival {
    pub event: Event,
    pub received: Micros,
    /// Within its delivery.
    pub position: i64,
}

impl Arrival {
    pub fn all(events: Vec<Event>, received: Micros) -> impl Iterator<Item = Self> {
        events.into_iter().zip(0..).map(move |(event, position)| Self { event, received, position })
    }
}

impl Event {
    pub(crate) fn weight(&self) -> usize {
        let labels = self.labels.iter().map(|(name, value)| name.len() + value.len());
        self.text.len() + self.payload.len() + self.event_type.len() + labels.sum::<usize>() + 32
    }
}

fn no_column(name: &str) -> StoreError {
    unreadable(format!("no column `{name}`"))
}

/// Sorted times, cut at their widest gaps.
fn spans(times: &[Micros]) -> Vec<(Micros, Micros)> {
    let gap = |row: &usize| times[*row] - times[*row - 1];
    let cuts = (1..times.len()).filter(|row| gap(row) > HOUR).k_smallest_by_key(MAX_SPANS - 1, |row| Reverse(gap(row)));
    let bounds = cuts.chain([0, times.len()]).sorted();
    bounds.tuple_windows().map(|(start, end)| (times[start], times[end - 1])).collect()
}

pub(crate) fn overlap(spans: &[(Micros, Micros)], span: &Range<Micros>) -> bool {
    spans.iter().any(|&(first, last)| first < span.end && last >= span.start)
}

/// `arrivals`, cut into as few segments' worth as will hold them.
pub(crate) fn batches(arrivals: impl IntoIterator<Item = Arrival>) -> impl Iterator<Item = Vec<Arrival>> {
    let mut arrivals = arrivals.into_iter();
    std::iter::from_fn(move || {
        let (mut batch, mut weight) = (Vec::with_capacity(arrivals.size_hint().0.min(MAX_EVENTS)), 0);
        while batch.len() < MAX_EVENTS
            && weight < MAX_WEIGHT
            && let Some(arrival) = arrivals.next()
        {
            weight += arrival.event.weight();
            batch.push(arrival);
        }
        Some(batch).filter(|batch| !batch.is_empty())
    })
}
