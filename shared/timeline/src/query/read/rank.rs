//! Which lines deserve the space.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::swing::{self, Swing};
use crate::pattern::signals::{Severity, is_alarming};
use crate::pattern::{CLEARLY_ODD, EXACT, covers, is_vague, oddness};
use crate::query::cohort::{Cohort, group_by};
use crate::query::series::Level;
use crate::query::survey::Survey;
use crate::query::trend::{self, Surge};
use crate::scope::Micros;
use crate::{Kind, Trend};

/// With more lines than this, those that differ only in entity or wording are folded together.
const ROOMY: usize = 30;
/// How many of a kind stay apart when the rest are folded.
const KEPT_APART: usize = 3;
const RARE: u64 = 3;
const MAX_FLOODS: usize = 64;

/// A line that could be shown.
pub(super) struct Candidate {
    pub cohort: Cohort,
    pub trend: Trend,
    pub surge: Option<Surge>,
    pub level: Option<Level>,
    pub swing: Option<Swing>,
    /// How many lines were folded into this one, itself included.
    pub folded: usize,
    class: Class,
    /// Among the rare lines.
    oddness: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Change,
    Alert,
    Finding,
    Moved,
    /// A number in its text or labels left its usual size.
    Swung,
    Stopped,
    Rising,
    /// Rare, and worded unlike the other rare lines.
    Odd,
    Rare,
    Steady,
    Flat,
    /// One of a flood in which no two lines are alike. It gets only room that is left over.
    Sample,
}

/// Most deserving first.
pub(super) fn rank(cohorts: Vec<Cohort>, survey: &Survey) -> Vec<Candidate> {
    let end = survey.end();
    let mut all = cohorts.into_iter().filter_map(|cohort| Candidate::new(cohort, survey, end)).collect_vec();
    all.sort_by_cached_key(Candidate::precedence);
    if all.len() > ROOMY {
        all = fold(all);
        mark_odd(&mut all);
        all.sort_by_cached_key(Candidate::precedence);
    }

    // Each further line of a sort is worth less, so that no source, entity or flood can take all the room.
    let (mut of_sort, mut of_entity) = (HashMap::default(), HashMap::default());
    let biggest = all.iter().enumerate().into_grouping_map_by(|(_, line)| line.cohort.source);
    let biggest = biggest.max_by_key(|_, (_, line)| line.cohort.now());
    let worth = all.iter().enumerate().map(|(index, line)| {
        let (shape, alarming) = (&line.cohort.shape, is_alarming(&line.cohort.shape.pattern));
        let sort = (line.cohort.source, line.class, line.trend, shape.severity, alarming);
        let turn = |count: &mut f64| std::mem::replace(count, *count + 1.0).ln_1p();
        let crowding = turn(of_sort.entry(sort).or_default())
            + turn(of_entity.entry((sort, &shape.entity, &shape.event_type)).or_default());
        let worth = line.worth() + if alarming { 8.0 } else { 0.0 } - 8.0 * crowding;
        if biggest[&line.cohort.source].0 == index { worth.max(75.0) } else { worth }
    });
    let worth = worth.collect_vec();
    all.into_iter().zip(worth).sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(line, _)| line).collect()
}

impl Candidate {
    pub fn kind(&self) -> Kind {
        if self.class == Class::Change { Kind::Change } else { self.cohort.shape.kind }
    }

    fn new(cohort: Cohort, survey: &Survey, end: Micros) -> Option<Self> {
        let (slots, shape, count) = (&survey.sources[cohort.source], &cohort.shape, cohort.now());
        let flows = matches!(shape.kind, Kind::Log | Kind::Metric);
        let stopped = flows && survey.complete && trend::has_stopped(&cohort.counts, cohort.last.time, slots, end);
        if count == 0 && !stopped {
            return None;
        }
        let level = Level::of(&cohort.series, &shape.event_type, survey.window.start);
        let new = flows && survey.complete && trend::is_new(&cohort, slots);
        let surge =
            if shape.kind == Kind::Log && survey.complete && !new { trend::surge(&cohort, slots) } else { None };
        let swing = if is_vague(&shape.pattern) { None } else { swing::greatest(&cohort) };
        let moved = level.is_some_and(|level| level.moved.is_some());
        let trends =
            [(moved, Trend::Shifted), (new, Trend::New), (surge.is_some(), Trend::Surging), (stopped, Trend::Stopped)];
        let trend = trends.into_iter().find(|(holds, _)| *holds).map_or(Trend::Steady, |(_, trend)| trend);
        let class = match (shape.kind, trend) {
            (Kind::Change, _) => Class::Change,
            _ if count > 0 && survey.is_change(&cohort) => Class::Change,
            (Kind::Alert, _) => Class::Alert,
            (Kind::Finding | Kind::Note, _) => Class::Finding,
            (_, Trend::Shifted) => Class::Moved,
            _ if swing.is_some() => Class::Swung,
            (_, Trend::Stopped) => Class::Stopped,
            (Kind::Metric, _) => Class::Flat,
            (Kind::Log, _) if count + cohort.before() <= RARE => Class::Rare,
            (Kind::Log, Trend::New | Trend::Surging) => Class::Rising,
            (Kind::Log, Trend::Steady) => Class::Steady,
        };
        Some(Self { cohort, trend, surge, level, swing, folded: 1, class, oddness: 0.0 })
    }

    fn worth(&self) -> f64 {
        let class = match self.class {
            Class::Change => 110.0,
            Class::Alert => 100.0,
            Class::Moved => 85.0,
            Class::Swung => 80.0,
            Class::Finding | Class::Rising | Class::Stopped | Class::Odd => 72.0,
            Class::Rare => 62.0,
            Class::Steady => 30.0,
            Class::Flat => 25.0,
            Class::Sample => -200.0,
        };
        let severity = match self.cohort.shape.severity {
            Severity::Normal => 0.0,
            Severity::Warning => 12.0,
            Severity::Error => 25.0,
        };
        class + severity
    }

    /// The order within one class: the latest changes, the first errors, the largest moves, the loudest noise.
    fn precedence(&self) -> (i64, i64) {
        let (cohort, began) = (&self.cohort, self.cohort.example().time);
        let first = match self.class {
            Class::Change | Class::Alert | Class::Finding => -cohort.last.time,
            Class::Moved => -(self.level.map_or(0.0, |level| level.size()) * 100.0) as i64,
            Class::Swung => -(self.swing.map_or(0.0, |swing| swing.steps) * 100.0) as i64,
            Class::Odd | Class::Sample => -(self.oddness * 100.0) as i64,
            Class::Rising | Class::Rare => self.surge.map_or(began, |surge| surge.from),
            Class::Stopped | Class::Steady | Class::Flat => -((cohort.now() + cohort.before()) as i64),
        };
        (first, began)
    }
}

/// Folds lines that say the same thing of many entities, or in many wordings. `all` is in order of precedence.
fn fold(all: Vec<Candidate>) -> Vec<Candidate> {
    let same = group_by(all, |line| {
        let shape = &line.cohort.shape;
        let pattern = shape.pattern.split(EXACT).next().unwrap_or_default().to_owned();
        let labels = if shape.kind == Kind::Metric { Vec::new() } else { shape.labels.clone() };
        (
            line.cohort.source,
            line.class,
            line.trend,
            shape.kind,
            shape.severity,
            shape.event_type.clone(),
            pattern,
            labels,
        )
    });
    let mut lines = Vec::new();
    for mut alike in same {
        let apart = match alike[0].class {
            Class::Steady | Class::Flat => 0,
            Class::Change | Class::Alert => 4 * KEPT_APART,
            _ => KEPT_APART,
        };
        if alike.len() >= apart + KEPT_APART {
            let rest = alike.split_off(apart).into_iter().sorted_by_key(|line| Reverse(line.cohort.now()));
            alike.extend(rest.reduce(|mut all, line| {
                all.cohort.absorb(line.cohort);
                all.folded += 1;
                all
            }));
        }
        lines.append(&mut alike);
    }
    lines
}

/// Where nearly every line is rare, the ones to see are those least like the others.
fn mark_odd(all: &mut [Candidate]) {
    let floods = all.iter().map(|line| &line.cohort).filter(|all| all.now() > RARE && is_vague(&all.shape.pattern));
    let floods = floods.take(MAX_FLOODS).cloned().collect_vec();
    let rare = all.iter().positions(|line| line.class == Class::Rare).collect_vec();
    let words = |&index: &usize| all[index].cohort.shape.pattern.split(EXACT).take(1).flat_map(|own| own.split(' '));
    let scores = oddness(&rare.iter().map(|index| words(index).collect()).collect_vec());
    let ranked = rare.into_iter().zip(scores).sorted_by(|a, b| b.1.total_cmp(&a.1));
    for (place, (index, score)) in ranked.enumerate() {
        let line = &mut all[index];
        let shape = &line.cohort.shape;
        let has_it = |flood: &Cohort| {
            (flood.source, flood.shape.severity, &flood.shape.entity)
                == (line.cohort.source, shape.severity, &shape.entity)
                && covers(&flood.shape.pattern, &shape.pattern)
        };
        line.oddness = score + if shape.pattern.ends_with(EXACT) { CLEARLY_ODD } else { 0.0 };
        if place < KEPT_APART || line.oddness >= CLEARLY_ODD / 1.5 {
            line.class = Class::Odd;
        } else if floods.iter().any(has_it) {
            // Every line of such a flood is new, so that says nothing.
            (line.class, line.trend) = (Class::Sample, Trend::Steady);
        }
    }
}
