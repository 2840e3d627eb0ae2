//! One pass over a window and its baseline that sums events up by shape. `read` and `suspects` both start from it.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use itertools::Itertools;
use memchr::memmem::Finder;
use tares_store::Result;

use super::cohort::{BASELINE_SLOTS, Cohort, SLOTS, Slots, Spot, group_by, merge};
use super::scan::{Scan, Selector, select, try_keep, wants};
use super::series::Series;
use crate::Kind;
use crate::pattern::generalise;
use crate::pattern::signals::{Severity, names_changes, tells_of_change};
use crate::scope::Micros;
use crate::segment::{Row, Segment, Shape, Shapes, Want, names};

/// Past this many groups, new ones lose their entity and labels; past twice as many, their pattern too.
const MAX_GROUPS: usize = 30_000;
const POINTS_PER_WINDOW: Micros = 240;
const MAX_POINTS: usize = 1_500_000;

pub(super) struct Ask<'a> {
    pub selector: &'a Selector,
    pub contains: Option<&'a str>,
    /// The label that names the entity, if not each event's primary one.
    pub by: Option<&'a str>,
    /// When each source's baseline begins.
    pub start: &'a dyn Fn(&str) -> Micros,
}

/// A segment's part in a survey.
pub(super) struct Seen<'a> {
    pub segment: &'a Segment,
    /// The matching rows in the window.
    pub rows: Vec<Row>,
    pub shapes: Arc<Shapes>,
    /// By shape.
    pub cohorts: Vec<u32>,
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
        let names = scan.segments.iter().map(|segment| &segment.source).unique();
        let sources =
            names.map(|source| Slots::new(source, &scan.segments, (ask.start)(source), &window)).collect_vec();
        let places: HashMap<Rc<str>, (usize, Micros)> = sources
            .iter()
            .zip(0..)
            .map(|(slots, place)| (slots.source.clone(), (place, (ask.start)(&slots.source))))
            .collect();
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

        let (mut wants, end) = (wants(ask.selector), survey.window.end);
        wants.extend([Want::Shapes(ask.by), Want::Column(names::VALUE)]);
        wants.extend(ask.contains.map(|_| Want::Column(names::TEXT)));
        let recent = scan.segments.iter().filter(|segment| segment.overlaps(&(places[&segment.source].1..end)));
        survey.complete = scan.visit(recent, &wants, |segment| {
            let (source, start) = places[&segment.source];
            let mut rows = select(segment, &(start..survey.window.end), ask.selector)?;
            if let Some(part) = ask.contains {
                keep_containing(segment, &mut rows, part)?;
            }
            if rows.is_empty() { Ok(()) } else { survey.add(segment, source, rows, segment.shapes(ask.by)?) }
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

    fn add(&mut self, segment: &'a Segment, source: usize, mut rows: Vec<Row>, shapes: Arc<Shapes>) -> Result<()> {
        let (times, values, index) = (segment.times()?, segment.values()?, self.seen.len() as u32);
        let spot = |row: Row| Spot { time: times.get(row), segment: index, row };
        let mut cohorts = vec![UNSEEN; shapes.hashes.len()];
        // For each shape in the slot at hand: its count and its last row.
        let (mut tally, mut firsts) = (vec![(0_u16, 0); cohorts.len()], Vec::new());
        let mut rest = rows.as_slice();
        while let Some(&first) = rest.first() {
            let slot = self.sources[source].of(times.get(first));
            let end = self.sources[source].edges[slot + 1];
            let run = rest.split_off(..rest.partition_point(|&row| times.get(row) < end).max(1)).unwrap_or_default();
            for &row in run {
                let (count, last) = &mut tally[usize::from(shapes.of_row[usize::from(row)])];
                if *count == 0 {
                    firsts.push(row);
                }
                (*count, *last) = (*count + 1, row);
            }
            for first in firsts.drain(..) {
                let shape = shapes.of_row[usize::from(first)];
                let (count, last) = std::mem::take(&mut tally[usize::from(shape)]);
                let (place, first, last) = (&mut cohorts[usize::from(shape)], spot(first), spot(last));
                if *place == UNSEEN {
                    *place = self.cohort(source, &shapes, shape, last);
                }
                let cohort = &mut self.cohorts[*place as usize];
                cohort.counts[slot] += u32::from(count);
                cohort.last = cohort.last.max(last);
                if slot >= BASELINE_SLOTS {
                    cohort.first = Some(cohort.first.map_or(first, |known| known.min(first)));
                }
            }
        }
        if !values.is_empty() {
            for &row in rows.iter().filter(|&&row| !values[usize::from(row)].is_nan()) {
                let series = &mut self.cohorts[cohorts[usize::from(shapes.of_row[usize::from(row)])] as usize].series;
                self.points +=
                    usize::from(series.add(times.get(row), values[usize::from(row)], self.window.start, self.step));
            }
            self.bound_points();
        }
        let mut rows = rows.split_off(rows.partition_point(|&row| times.get(row) < self.window.start));
        rows.shrink_to_fit();
        self.seen.push(Seen { segment, rows, shapes, cohorts });
        Ok(())
    }

    fn cohort(&mut self, source: usize, shapes: &Shapes, shape: Row, last: Spot) -> u32 {
        let (key, next) = ((source, shapes.hashes[usize::from(shape)]), self.cohorts.len() as u32);
        if let Some(&known) = self.by_hash.get(&key) {
            return known;
        }
        let mut shape = shapes.get(shape);
        if self.cohorts.len() < MAX_GROUPS {
            self.by_hash.insert(key, next);
        } else {
            (shape.entity, shape.labels) = (None, Vec::new());
            if let Some(&known) = self.overflow.get(&(source, shape.clone())) {
                return known;
            }
            if self.cohorts.len() >= 2 * MAX_GROUPS {
                (shape.pattern, shape.event_type) = ("*".into(), CompactString::default());
            }
            let known = *self.overflow.entry((source, shape.clone())).or_insert(next);
            if known != next {
                return known;
            }
        }
        let (counts, series, members) = ([0; SLOTS], Series::default(), vec![next]);
        self.cohorts.push(Cohort { source, shape, counts, first: None, last, series, members });
        next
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

    pub fn texts(&self, scan: &Scan, spots: &[Spot]) -> Result<Vec<String>> {
        let at = |spot: &Spot| (self.seen[spot.segment as usize].segment, spot.row);
        scan.reader.prefetch_texts(spots.iter().map(at))?;
        spots.iter().map(at).map(|(segment, row)| Ok(segment.strings(names::TEXT).get(row)?.to_owned())).collect()
    }
}

/// Keeps the rows whose text or event type holds `part`, in any case.
fn keep_containing(segment: &Segment, rows: &mut Vec<Row>, part: &str) -> Result<()> {
    let (part, mut lower) = (part.to_lowercase(), String::new());
    let finder = Finder::new(&part);
    let mut holds = |text: &str| {
        if text.is_ascii() {
            text.clone_into(&mut lower);
            lower.make_ascii_lowercase();
        } else {
            lower = text.to_lowercase();
        }
        finder.find(lower.as_bytes()).is_some()
    };
    let (types, mut texts) = (segment.dict(names::EVENT_TYPE)?, segment.strings(names::TEXT));
    let (kinds, named) =
        (segment.dict(names::KIND)?, types.values().map(|name| name.is_some_and(&mut holds)).collect_vec());
    let log = kinds.code_of(Kind::Log.as_str());
    try_keep(rows, |row| {
        Ok((named[usize::from(types.code(row))] && Some(kinds.code(row)) != log) || holds(texts.get(row)?))
    })
}
