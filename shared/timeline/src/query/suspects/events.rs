//! Signs that need no statistics: a change, a firing alert, an entity that has gone quiet.

use super::{Sign, Sort};
use crate::Kind;
use crate::query::cohort::{Cohort, SLOTS, group_by};
use crate::query::show;
use crate::query::survey::Survey;
use crate::query::trend::has_stopped;
use crate::scope::{MINUTE, Micros};

/// How long before the window a change may still be its cause.
const CHANGE_REACH: Micros = 30 * MINUTE;

pub(super) fn signs(survey: &Survey, cohorts: &[&Cohort]) -> Vec<Sign> {
    let changes = cohorts
        .iter()
        .filter(|cohort| survey.is_change(cohort) && cohort.last.time >= survey.window.start - CHANGE_REACH);
    let mut changes: Vec<Sign> = changes.map(|cohort| at_last(cohort, Sort::Changed, 1.0, "changed")).collect();
    changes.sort_by_key(|sign| -sign.onset.0);
    changes.into_iter().take(3).chain(alert(cohorts)).chain(silence(survey, cohorts)).collect()
}

fn at_last(cohort: &Cohort, sort: Sort, strength: f64, what: &str) -> Sign {
    let time = cohort.last.time;
    Sign::new(sort, strength, (time, time), format!("{what} at {}", show::time(time))).quoting(cohort.last)
}

/// The latest alert in the window that has not been resolved since.
fn alert(cohorts: &[&Cohort]) -> Option<Sign> {
    let alerts = cohorts.iter().filter(|cohort| cohort.shape.kind == Kind::Alert && cohort.now() > 0);
    let by_name = group_by(alerts, |cohort| (cohort.shape.event_type.clone(), cohort.shape.label("alertname")));
    let states = by_name.into_iter().filter_map(|alerts| alerts.into_iter().max_by_key(|cohort| cohort.last));
    let firing =
        states.filter(|cohort| cohort.shape.label("status") != Some("resolved")).max_by_key(|cohort| cohort.last)?;
    // An alert comes some time after the trouble begins.
    Some(Sign { onset: (Micros::MIN, firing.last.time), ..at_last(firing, Sort::Alerting, 1.0, "an alert fired") })
}

/// A source that had a steady flow from the entity has nothing more, while other events still arrive.
fn silence(survey: &Survey, cohorts: &[&Cohort]) -> Option<Sign> {
    let flows =
        cohorts.iter().filter(|cohort| survey.complete && matches!(cohort.shape.kind, Kind::Log | Kind::Metric));
    group_by(flows, |cohort| cohort.source).into_iter().find_map(|flow| {
        let (slots, last) = (&survey.sources[flow[0].source], flow.iter().map(|cohort| cohort.last).max()?);
        let counts: [u32; SLOTS] = std::array::from_fn(|slot| flow.iter().map(|cohort| cohort.counts[slot]).sum());
        let end = slots.edges[SLOTS];
        // Metrics come many at a time, so only their times say how regular they are.
        let missed_scrapes = |cohort: &&&Cohort| cohort.series.usual_gap().is_some_and(|gap| end - last.time > 3 * gap);
        let regular = flow.iter().any(|cohort| cohort.shape.kind == Kind::Log) || flow.iter().any(missed_scrapes);
        // An entity whose metrics still come, or are not due yet, may only be idle.
        let alive = cohorts.iter().filter(|cohort| cohort.shape.kind == Kind::Metric).any(|cohort| {
            let heard = cohort.last.time;
            heard > last.time.midpoint(end) || cohort.series.usual_gap().is_some_and(|gap| end - heard <= gap)
        });
        let steady = counts.iter().filter(|&&count| count > 0).count() as f64 / 8.0;
        let strength = if alive { 0.4 } else { 1.5 } * steady.min(1.0);
        let recent = last.time >= survey.window.start - (survey.window.end - survey.window.start);
        let reason = || format!("silent in {} since {}", show::inline(&slots.source, 80), show::time(last.time));
        let silent = regular && recent && has_stopped(&counts, last.time, slots, end);
        silent.then(|| Sign::new(Sort::Silent, strength, (last.time, last.time), reason()).quoting(last))
    })
}
