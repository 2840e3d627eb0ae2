//! Signs in an entity's log: errors that rose, and routine lines that stopped.

use itertools::Itertools;

use super::{STRONGEST, Sign, Sort};
use crate::Kind;
use crate::pattern::signals::{Severity, is_alarming};
use crate::query::cohort::{BASELINE_SLOTS, Cohort, SLOTS, Slots, group_by};
use crate::query::show;
use crate::query::survey::Survey;

/// Surprise (a G statistic) up to this is what chance gives among many patterns.
const CHANCE: f64 = 7.0;
/// The price of also trying every later start within the window.
const LATER_START: f64 = 6.0;

/// Running totals by slot: element `n` is the sum of the slots before `n`.
type Totals = [f64; SLOTS + 1];

fn totals<'a>(cohorts: impl IntoIterator<Item = &'a &'a Cohort>) -> Totals {
    let mut totals = [0.0; SLOTS + 1];
    for cohort in cohorts {
        totals[1..].iter_mut().zip(cohort.counts).for_each(|(total, count)| *total += f64::from(count));
    }
    (1..=SLOTS).for_each(|slot| totals[slot] += totals[slot - 1]);
    totals
}

/// How a count differs from a slot on, measured against some exposure: other events, or time.
#[derive(Clone, Copy)]
struct Shift {
    slot: usize,
    before: f64,
    after: f64,
    /// Of the rates.
    ratio: f64,
    surprise: f64,
}

impl Shift {
    /// The most surprising rise, or fall.
    fn find(counts: &Totals, exposure: &Totals, rising: bool) -> Option<Self> {
        let at = |slot: usize| {
            let (before, after, share) = (counts[slot], counts[SLOTS] - counts[slot], exposure[slot] / exposure[SLOTS]);
            let term =
                |count: f64, share: f64| if count > 0.0 { count * (count / (share * counts[SLOTS])).ln() } else { 0.0 };
            let price = if slot > BASELINE_SLOTS { LATER_START } else { 0.0 };
            let surprise = 2.0 * (term(before, share) + term(after, 1.0 - share)) - price;
            let ratio = (after / (1.0 - share)) / (before / share);
            let counts = share > 0.0 && share < 1.0 && if rising { ratio >= 1.5 } else { ratio <= 0.25 };
            counts.then_some(Self { slot, before, after, ratio, surprise })
        };
        (BASELINE_SLOTS..SLOTS)
            .filter_map(at)
            .filter(|shift| shift.surprise > 0.0)
            .max_by(|a, b| a.surprise.total_cmp(&b.surprise))
    }
}

pub(super) fn signs(survey: &Survey, cohorts: &[&Cohort]) -> Vec<Sign> {
    let logs = cohorts.iter().copied().filter(|cohort| cohort.shape.kind == Kind::Log);
    let by_source = group_by(logs, |cohort| cohort.source);
    by_source.iter().flat_map(|logs| Log::new(&survey.sources[logs[0].source], logs).signs()).collect()
}

/// One entity's lines in one source.
struct Log<'a> {
    slots: &'a Slots,
    cohorts: &'a [&'a Cohort],
    all: Totals,
}

fn is_bad(cohort: &Cohort) -> bool {
    cohort.shape.severity == Severity::Error
}

impl<'a> Log<'a> {
    fn new(slots: &'a Slots, cohorts: &'a [&'a Cohort]) -> Self {
        Self { slots, cohorts, all: totals(cohorts) }
    }

    fn signs(&self) -> Vec<Sign> {
        let (rise, fall) = (self.rise(is_bad), self.fall());
        // Errors that take the place of a routine line are one event seen twice, so their surprises add up.
        let surprise = [&rise, &fall].map(|found| found.map_or(0.0, |(_, shift)| shift.surprise));
        let strength = |surprise: f64| ((surprise - CHANCE).max(0.0) / 2.0).ln_1p().min(STRONGEST);
        let together = strength(surprise[0] + surprise[1]);
        let mut signs = Vec::new();
        if let Some((cohort, shift)) = rise {
            let unheard_of = if shift.before == 0.0 { 0.25 * shift.after.min(3.0) } else { 0.0 };
            let strength = together.min(1.5 * shift.ratio.ln() + together - strength(surprise[0])).max(unheard_of);
            // A few errors of one kind say little where errors of one kind or another are usual.
            let weight = (shift.after / (1.0 + 4.0 * self.usual_errors(shift.slot).sqrt())).min(1.0);
            signs.push(self.rise_sign(cohort, shift, "error", strength * weight));
        }
        if let Some((cohort, shift)) = fall {
            let (last, verb) = (cohort.last, if shift.after == 0.0 { "stopped" } else { "nearly stopped" });
            let (from, before, after) = (self.slots.edges[shift.slot], shift.before, shift.after);
            let reason = format!("a routine line {verb} ({before} before {}, {after} since)", show::time(from));
            // Only a baseline shows that a line is routine, and not part of one burst of work.
            let trust = if self.slots.has_baseline() { 1.0 } else { 0.5 };
            let strength = trust * (0.5 * strength(surprise[1])).clamp(0.01, 1.2);
            signs.push(Sign::new(Sort::Silent, strength, (from, self.slots.edges[SLOTS]), reason).quoting(last));
        }
        let worrying = |cohort: &Cohort| {
            !is_bad(cohort) && (cohort.shape.severity == Severity::Warning || is_alarming(&cohort.shape.pattern))
        };
        if let Some((cohort, shift)) = self.rise(worrying) {
            let strength = 0.5 * strength(shift.surprise - CHANCE).min(shift.ratio.ln());
            signs.push(self.rise_sign(cohort, shift, "warning", strength));
        }
        signs.extend(self.failing_from_the_start());
        signs.retain(|sign| sign.strength > 0.0);
        signs
    }

    /// How many errors the window would hold at the share of the lines that they had before `slot`.
    fn usual_errors(&self, slot: usize) -> f64 {
        let errors = totals(self.cohorts.iter().filter(|cohort| is_bad(cohort)));
        let by_share = errors[slot] / self.all[slot].max(1.0) * (self.all[SLOTS] - self.all[BASELINE_SLOTS]);
        let length = |from: usize, to: usize| (self.slots.edges[to] - self.slots.edges[from]).max(1) as f64;
        by_share.min(errors[slot] * length(BASELINE_SLOTS, SLOTS) / length(0, slot))
    }

    /// The most surprising rise of one such pattern or of all together, with the pattern that shows it best.
    fn rise(&self, such: impl Fn(&Cohort) -> bool) -> Option<(&'a Cohort, Shift)> {
        let some = self.cohorts.iter().copied().filter(|cohort| such(cohort)).collect_vec();
        let sum = totals(&some);
        // A share of all lines does not rise with traffic. An entity that logs little else has only time to go by.
        let time = self.slots.edges.map(|edge| (edge - self.slots.edges[0]) as f64);
        let start = (BASELINE_SLOTS..SLOTS).find(|&slot| time[slot] >= time[SLOTS] / 10.0).unwrap_or(SLOTS);
        let exposure = if self.all[start] > 2.0 * sum[start] { &self.all } else { &time };
        let each = some
            .iter()
            .filter(|cohort| cohort.now() > 0)
            .filter_map(|cohort| Some((*cohort, Shift::find(&totals([cohort]), exposure, true)?)));
        let best = each.max_by(|a, b| a.1.surprise.total_cmp(&b.1.surprise));
        let example = best.map(|(cohort, _)| cohort).or(some.iter().copied().max_by_key(|cohort| cohort.now()));
        let all = example.zip(Shift::find(&sum, exposure, true));
        all.into_iter().chain(best).max_by(|a, b| a.1.surprise.total_cmp(&b.1.surprise))
    }

    /// The routine pattern whose share fell most surprisingly. A small part of the log says less about the whole.
    fn fall(&self) -> Option<(&'a Cohort, Shift)> {
        let routine = self
            .cohorts
            .iter()
            .filter(|cohort| !is_bad(cohort) && cohort.counts.iter().filter(|&&count| count > 0).count() >= 2);
        let falls = routine.filter_map(|cohort| {
            let shift = Shift::find(&totals([cohort]), &self.all, false)?;
            Some((
                *cohort,
                Shift { surprise: shift.surprise * (12.0 * shift.before / self.all[shift.slot]).min(1.0), ..shift },
            ))
        });
        falls.max_by(|a, b| a.1.surprise.total_cmp(&b.1.surprise))
    }

    fn rise_sign(&self, cohort: &Cohort, shift: Shift, noun: &str, strength: f64) -> Sign {
        let (Shift { slot, before, after, ratio, .. }, first) = (shift, cohort.example());
        let (from, count) = (self.slots.edges[slot], show::count(after as u64, noun));
        let sign = if before == 0.0 {
            Sign::new(
                Sort::Failing,
                strength,
                (first.time, first.time),
                format!("{count} of a new kind since {}", show::time(first.time)),
            )
        } else {
            let reason = format!("{count} since {}, {} times the rate before", show::time(from), show::number(ratio));
            Sign::new(Sort::Failing, strength, (from, self.slots.edges[(slot + 2).min(SLOTS)]), reason)
        };
        sign.quoting(if first.time >= from { first } else { cohort.last })
    }

    /// With no baseline, a log that is largely errors is a sign all the same.
    fn failing_from_the_start(&self) -> Option<Sign> {
        let errors = self.cohorts.iter().filter(|cohort| is_bad(cohort) && !self.slots.has_baseline());
        let (count, first) = (totals(errors.clone())[SLOTS], errors.filter_map(|cohort| cohort.first).min()?);
        let strength = (2.0 * (count / self.all[SLOTS] - 0.15)).min(1.0) * (0.5 * count.ln_1p()).min(2.0);
        let reason = format!("{count} of its {} lines are errors, and none is older than the window", self.all[SLOTS]);
        Some(Sign::new(Sort::Failing, strength, (first.time, first.time), reason).quoting(first))
    }
}
