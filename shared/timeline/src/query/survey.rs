//! One pass over a window and its baseline that sums events up by shape. `read` and `suspects` both start from it.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use itertools::Itertools;
use tares_store::Result;

use super::cohort::{BASELINE_SLOTS, Cohort, Extent, SLOTS, Slots, Spot, group_by, merge};
use super::scan::Scan;
use super::select::{Selector, keep_containing, select, wants};
use crate::Kind;
use crate::pattern::generalise;
use crate::pattern::magnitude::Bounds;
use crate::pattern::signals::{Severity, names_changes, tells_of_change};
use crate::scope::Micros;
use crate::segment::{MagnitudeColumn, Row, Segment, Shape, Shapes, Times, Want, names};

/// Past this many groups, new ones lose their entity and labels; past twice as many, their pattern too.
const MAX_GROUPS: usize = 30_000;
/// The numbers in the lines of later groups are not followed.
const MAX_FOLLOWED: u32 = 10_000;
const POINTS_PER_WINDOW: Micros = 240;
const MAX_POINTS: usize = 1_500_000;

pub(super) struct Ask<'a> {
    pub selector: &'a Selector,
    pub contains: Option<&'a str>,
    /// The label that names the entity, if not each event's primary one.
    pub by: Option<&'a str>,
    /// When a source's baseline begins, given its segments, newest first.
    pub start: &'a dyn Fn(&[&Segment]) -> Micros,
    /// Whether cohorts get their `extents`.
    pub follows_numbers: bool,
}

/// A segment's part in a survey.
pub(super) struct Seen<'a> {
    pub segment: &'a Segment,
    /// The matching rows in the window.
    pub rows: Vec<Row>,
    pub shapes: Arc<Shapes>,
    /// By shape.
    pub cohorts: Vec<u32>,
    pub magnitudes: Option<Arc<MagnitudeColumn>>,
}

impl Seen<'_> {
    pub fn cohort_of(&self, row: Row) -> u32 {
        self.cohorts[self.shapes.of(row)]
    }
}

pub(super) struct Survey<'a> {
    pub cohorts: Vec<Cohort>,
    pub sources: Vec<Slots>,
    pub seen: Vec<Seen<'a>>,
    pub complete: bool,
    pub window: Range<Micros>,
    by_hash: HashMap<(usize, u64), u32>,
    overflow: HashMap<(usize, Shape), u32>,
    /// How much time one point of a series covers.
    step: Micros,
    points: usize,
}

const UNSEEN: u32 = u32::MAX;

impl<'a> Survey<'a> {
    pub fn take(scan: &'a Scan, ask: &Ask) -> Result<Self> {
        let window = scan.scope.window.span();
        let (mut sources, mut places) = (Vec::new(), HashMap::<Rc<str>, (usize, Micros)>::default());
        for segments in scan.by_source() {
            let start = (ask.start)(&segments);
            places.insert(segments[0].source.clone(), (sources.len(), start));
            sources.push(Slots::new(&segments, start, &window));
        }
        let step = (scan.scope.window.length() / POINTS_PER_WINDOW).max(1);
        let (by_hash, overflow) = Default::default();
        let mut survey = Self {
            cohorts: Vec::new(),
            sources,
            seen: Vec::new(),
            complete: true,
            window,
            by_hash,
            overflow,
            step,
            points: 0,
        };

        let (mut wants, end) = (wants(&survey.window, ask.selector), survey.window.end);
        wants.extend([Want::Column(names::TIME), Want::Shapes(ask.by), Want::Column(names::VALUE)]);
        wants.extend(ask.contains.map(|_| Want::Column(names::TEXT)));
        wants.extend(ask.follows_numbers.then_some(Want::Column(names::MAGNITUDES)));
        let recent = scan.segments.iter().filter(|segment| segment.overlaps(&(places[&segment.source].1..end)));
        survey.complete = scan.visit(recent, &wants, |segment| {
            let (source, start) = places[&segment.source];
            let mut rows = select(segment, &(start..survey.window.end), ask.selector)?;
            if let Some(part) = ask.contains {
                keep_containing(segment, &mut rows, part)?;
            }
            if rows.is_empty() {
                return Ok(());
            }
            let (shapes, magnitudes) = (segment.shapes(ask.by)?, ask.follows_numbers.then(|| segment.magnitudes()));
            let cohorts = vec![UNSEEN; shapes.hashes.len()];
            survey.add(source, Seen { segment, rows, shapes, cohorts, magnitudes: magnitudes.transpose()? })
        })?;
        survey.join_patterns();
        Ok(survey)
    }

    /// Changes also come as plain log lines. One that says "deploy" all day long is not one.
    pub fn is_change(&self, cohort: &Cohort) -> bool {
        let shape = &cohort.shape;
        let named = || names_changes(&self.sources[cohort.source].source);
        let rare = || cohort.now() + cohort.before() <= 20;
        let told = || rare() && shape.severity != Severity::Error && tells_of_change(&shape.pattern);
        shape.kind == Kind::Change || (shape.kind == Kind::Log && cohort.now() <= 200 && (named() || told()))
    }

    /// The time of the newest event in any source, selected or not.
    pub fn end(&self) -> Micros {
        self.sources.iter().map(|slots| slots.edges[SLOTS] - 1).max().unwrap_or(self.window.end)
    }

    /// `seen` comes with the baseline's rows too, and with no cohorts yet.
    fn add(&mut self, source: usize, mut seen: Seen<'a>) -> Result<()> {
        let (times, values) = (seen.segment.times()?, seen.segment.values()?);
        self.count(source, &mut seen, &times);
        if !values.is_empty() {
            for &row in seen.rows.iter().filter(|&&row| !values[usize::from(row)].is_nan()) {
                let series = &mut self.cohorts[seen.cohort_of(row) as usize].series;
                let is_new = series.add(times.get(row), values[usize::from(row)], self.window.start, self.step);
                self.points += usize::from(is_new);
            }
            self.bound_points();
        }
        seen.rows = seen.rows[seen.rows.partition_point(|&row| times.get(row) < self.window.start)..].to_vec();
        self.seen.push(seen);
        Ok(())
    }

    /// Tallies the rows of one slot at a time by shape, so that each row costs little and only each tally meets a cohort.
    fn count(&mut self, source: usize, seen: &mut Seen, times: &Times) {
        let Seen { rows, shapes, cohorts, magnitudes, .. } = seen;
        let (segment, of_row) = (self.seen.len() as u32, shapes.of_row.as_slice());
        let spot = |row: Row| Spot { time: times.get(row), segment, row };
        // For each shape: its count and its last row.
        let (mut tally, mut firsts) = (vec![(0_u16, 0); cohorts.len()], Vec::new());
        let mut bounds = vec![Bounds::EMPTY; cohorts.len()];
        let mut rest = rows.as_slice();
        while let Some(&first) = rest.first() {
            let slot = self.sources[source].of(times.get(first));
            let end = self.sources[source].edges[slot + 1];
            let run = rest.split_off(..rest.partition_point(|&row| times.get(row) < end).max(1)).unwrap_or_default();
            for &row in run {
                let (count, last) = &mut tally[usize::from(of_row[usize::from(row)])];
                if *count == 0 {
                    firsts.push(row);
                }
                (*count, *last) = (*count + 1, row);
            }
            if let Some(magnitudes) = magnitudes.as_deref() {
                magnitudes.widen(run, of_row, &mut bounds);
            }
            for first in firsts.drain(..) {
                let shape = shapes.of(first);
                let (count, last) = std::mem::take(&mut tally[shape]);
                let (place, first, last) = (&mut cohorts[shape], spot(first), spot(last));
                if *place == UNSEEN {
                    *place = self.place_of(source, shapes, shape, last);
                }
                let cohort = &mut self.cohorts[*place as usize];
                cohort.counts[slot] += u32::from(count);
                cohort.last = cohort.last.max(last);
                if slot >= BASELINE_SLOTS {
                    cohort.first = Some(cohort.first.map_or(first, |known| known.min(first)));
                }
                let bounds = std::mem::replace(&mut bounds[shape], Bounds::EMPTY);
                if !bounds.is_empty() && *place < MAX_FOLLOWED {
                    cohort.widen(Extent { slot, bounds, example: last });
                }
            }
        }
    }

    /// Finds or starts a shape's cohort.
    fn place_of(&mut self, source: usize, shapes: &Shapes, shape: usize, last: Spot) -> u32 {
        let (key, next) = ((source, shapes.hashes[shape]), self.cohorts.len() as u32);
        if let Some(&known) = self.by_hash.get(&key) {
            return known;
        }
        let mut shape = shapes.get(shape as Row);
        let place = if self.cohorts.len() < MAX_GROUPS {
            *self.by_hash.entry(key).or_insert(next)
        } else {
            (shape.entity, shape.labels) = (None, Vec::new());
            if self.cohorts.len() >= 2 * MAX_GROUPS && !self.overflow.contains_key(&(source, shape.clone())) {
                (shape.pattern, shape.event_type) = ("*".into(), CompactString::default());
            }
            *self.overflow.entry((source, shape.clone())).or_insert(next)
        };
        if place == next {
            self.cohorts.push(Cohort::new(source, shape, place, last));
        }
        place
    }

    fn bound_points(&mut self) {
        if self.points > MAX_POINTS {
            self.step = self.step.saturating_mul(4);
            self.cohorts.iter_mut().for_each(|cohort| cohort.series.settle(self.window.start, self.step));
            self.points = self.cohorts.iter().map(|cohort| cohort.series.points.len()).sum();
        }
    }

    /// Each segment found its patterns alone. This joins those that are one across segments.
    fn join_patterns(&mut self) {
        let patterns = self.cohorts.iter().map(|cohort| cohort.shape.pattern.clone()).unique().collect_vec();
        let general = generalise(&patterns.iter().map(CompactString::as_str).collect_vec());
        let general: HashMap<_, _> =
            patterns.into_iter().zip(general).filter_map(|(own, to)| Some((own, to?))).collect();
        if !general.is_empty() {
            for cohort in &mut self.cohorts {
                if let Some(pattern) = general.get(&cohort.shape.pattern) {
                    cohort.shape.pattern = pattern.into();
                }
            }
            let same = group_by(std::mem::take(&mut self.cohorts), |cohort| (cohort.source, cohort.shape.clone()));
            self.cohorts = same.into_iter().filter_map(merge).collect();
        }
        self.cohorts.iter_mut().for_each(|cohort| cohort.series.settle(self.window.start, self.step));
    }
}
