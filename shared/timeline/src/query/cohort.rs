//! The events of one shape in one source, summed up over slots of time.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::series::Series;
use crate::pattern::magnitude::Bounds;
use crate::scope::Micros;
use crate::segment::{Row, Segment, Shape};

pub(super) const BASELINE_SLOTS: usize = 16;
pub(super) const SLOTS: usize = BASELINE_SLOTS + 24;

/// Where an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub time: Micros,
    /// Among a survey's `seen`.
    pub segment: u32,
    pub row: Row,
}

/// How large the numbers of a cohort's lines were in one slot.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub slot: usize,
    pub bounds: Bounds,
    /// The slot's last line.
    pub example: Spot,
}

#[derive(Clone)]
pub(super) struct Cohort {
    pub source: usize,
    pub shape: Shape,
    /// By slot of time: the baseline's, then the window's.
    pub counts: [u32; SLOTS],
    /// In the window.
    pub first: Option<Spot>,
    /// In the window or, failing that, in the baseline.
    pub last: Spot,
    pub series: Series,
    /// For the slots that have a line with a number. Latest first, which is about the order that they are met in.
    pub extents: Vec<Extent>,
    /// The cohorts of the pass that this one is made of.
    pub members: Vec<u32>,
}

impl Cohort {
    /// `place` is its own, among a survey's cohorts.
    pub fn new(source: usize, shape: Shape, place: u32, last: Spot) -> Self {
        let (counts, series, extents) = ([0; SLOTS], Series::default(), Vec::new());
        Self { source, shape, counts, first: None, last, series, extents, members: vec![place] }
    }

    pub fn before(&self) -> u64 {
        self.counts[..BASELINE_SLOTS].iter().copied().map(u64::from).sum()
    }

    pub fn now(&self) -> u64 {
        self.counts[BASELINE_SLOTS..].iter().copied().map(u64::from).sum()
    }

    pub fn example(&self) -> Spot {
        self.first.unwrap_or(self.last)
    }

    pub fn widen(&mut self, extent: Extent) {
        let place = self.extents.iter().rposition(|known| known.slot > extent.slot).map_or(0, |later| later + 1);
        match self.extents.get_mut(place).filter(|known| known.slot == extent.slot) {
            Some(known) => {
                known.bounds.widen(extent.bounds);
                known.example = known.example.max(extent.example);
            }
            None => self.extents.insert(place, extent),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.first = self.first.into_iter().chain(other.first).min();
        self.last = self.last.max(other.last);
        self.series.absorb(other.series);
        other.extents.into_iter().for_each(|extent| self.widen(extent));
        self.members.extend(other.members);
    }
}

/// One source's slots. They divide the time that it has events for, so a young source is seen in as much detail.
pub(super) struct Slots {
    pub source: Rc<str>,
    pub edges: [Micros; SLOTS + 1],
}

impl Slots {
    /// `segments` are all of one source's.
    pub fn new(segments: &[&Segment], start: Micros, window: &Range<Micros>) -> Self {
        let spans = segments.iter().flat_map(|segment| &segment.spans);
        let spans = spans.filter(|(first, last)| *first < window.end && *last >= start);
        let (first, last) = spans.flat_map(|&(first, last)| [first, last]).minmax().into_option().unwrap_or_default();
        let (first, end) = (first.max(start), (last + 1).min(window.end));
        let middle = window.start.clamp(first.min(end), end);
        let edges = std::array::from_fn(|edge| match edge.checked_sub(BASELINE_SLOTS) {
            None => first + ((middle - first) as f64 * edge as f64 / BASELINE_SLOTS as f64) as Micros,
            Some(_) if edge == SLOTS => end,
            Some(edge) => middle + ((end - middle) as f64 * edge as f64 / (SLOTS - BASELINE_SLOTS) as f64) as Micros,
        });
        Self { source: segments[0].source.clone(), edges }
    }

    /// Whether the source has events from before the window.
    pub fn has_baseline(&self) -> bool {
        self.edges[0] < self.edges[BASELINE_SLOTS]
    }

    pub fn of(&self, time: Micros) -> usize {
        self.edges[1..SLOTS].partition_point(|&edge| edge <= time)
    }
}

/// Items with the same key, in order of each key's first item.
pub(super) fn group_by<T, K: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::default(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), || Vec::with_capacity(1));
        groups[place].push(item);
    }
    groups
}

pub(super) fn merge(cohorts: impl IntoIterator<Item = Cohort>) -> Option<Cohort> {
    cohorts.into_iter().reduce(|mut all, cohort| {
        all.absorb(cohort);
        all
    })
}
