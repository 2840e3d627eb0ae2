//! Whether a pattern is new, surging or has stopped.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cohort::{BASELINE_SLOTS, Cohort, SLOTS, Slots};
use crate::scope::Micros;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    #[default]
    Steady,
    New,
    Surging,
    Stopped,
    /// A metric that moved.
    Shifted,
}

/// A rise in how often a pattern occurs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Surge {
    pub from: Micros,
    /// When it was over, if it is.
    pub until: Option<Micros>,
    pub factor: f64,
}

/// Whether the source was going for a while before the pattern began.
pub(super) fn is_new(cohort: &Cohort, slots: &Slots) -> bool {
    let Some(first) = cohort.first.filter(|_| cohort.before() == 0) else { return false };
    let (lead, life) = (first.time - slots.edges[0], cohort.last.time - first.time);
    let usual_gap = life / cohort.now().saturating_sub(1).max(1) as Micros;
    let watched = slots.edges[SLOTS] - slots.edges[0];
    lead > watched / 3 || (lead > watched / 20 && lead / 5 > usual_gap)
}

/// Whether a regular pattern has been silent up to `end` for much longer than it ever was before.
pub(super) fn has_stopped(counts: &[u32; SLOTS], last: Micros, slots: &Slots, end: Micros) -> bool {
    let active = || (0..SLOTS).filter(|&slot| counts[slot] > 0);
    let (Some(first), total) = (active().next(), counts.iter().copied().map(u64::from).sum::<u64>()) else {
        return false;
    };
    let (life, silence) = (last - slots.edges[first], end - last);
    let longest_gap = active().zip(active().skip(1)).map(|(a, b)| slots.edges[b] - slots.edges[a + 1]).max();
    let missed = total as f64 * silence as f64 / life.max(1) as f64;
    let regular = total >= 8 && active().count() >= 3 && life > silence / 20;
    regular && missed >= 8.0 && silence > 2 * longest_gap.unwrap_or_default() && silence > life / 50
}

/// The stretch of the window that most exceeds the rate before it, if it does so threefold and beyond chance.
pub(super) fn surge(cohort: &Cohort, slots: &Slots) -> Option<Surge> {
    if cohort.now() < 10 {
        return None;
    }
    let length = |from: usize, to: usize| (slots.edges[to] - slots.edges[from]) as f64;
    let (mut best, mut before) = (None::<(f64, Surge)>, cohort.before() as f64);
    for from in BASELINE_SLOTS..SLOTS {
        let (rate, mut count) = (before.max(0.5) / length(0, from), 0.0);
        for to in (from + 1..=SLOTS).filter(|_| length(0, from) >= length(0, SLOTS) / 10.0) {
            count += f64::from(cohort.counts[to - 1]);
            let expected = rate * length(from, to);
            if count < 10.0 || count < 3.0 * expected {
                continue;
            }
            let surprise = count * (count / expected).ln() - (count - expected);
            // A pattern that comes in bursts is not surging with each one.
            let peak = |slot: usize| {
                f64::from(cohort.counts[slot]) * (length(from, to) / length(slot, slot + 1).max(1.0)).max(1.0)
            };
            if surprise > best.map_or(12.0, |best| best.0) && (0..from).all(|slot| count >= 1.5 * peak(slot)) {
                let rest = cohort.counts[to..].iter().copied().map(f64::from).sum::<f64>();
                let until = (rest < 2.0 * rate * length(to, SLOTS)).then_some(slots.edges[to]);
                best = Some((surprise, Surge { from: slots.edges[from], until, factor: count / expected }));
            }
        }
        before += f64::from(cohort.counts[from]);
    }
    best.map(|(_, surge)| surge)
}
