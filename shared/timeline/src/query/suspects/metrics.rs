//! Signs in a number: a lasting move, in the bad direction, that the baseline has no match for.

use itertools::Itertools;

use super::{STRONGEST, Sign, Sort};
use crate::query::cohort::Cohort;
use crate::query::series::{Level, median};
use crate::query::show;
use crate::query::survey::Survey;
use crate::scope::Micros;
use crate::{Kind, Scope};

const RESOURCE_WEIGHT: f64 = 1.2;
const TRAFFIC_WEIGHT: f64 = 0.15;
/// How many samples from within the window make up for a missing baseline.
const ENOUGH_IN_HINDSIGHT: f64 = 10.0;

/// What a metric's name says that it measures.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Lower is worse, and a small fall is a large matter.
    Success,
    /// Lower is worse.
    Headroom,
    Errors,
    Latency,
    Resource,
    /// The work that others ask of the entity.
    Demand,
    /// Any other flow, which may be the entity's own doing.
    Traffic,
    Unknown,
}

impl Role {
    #[rustfmt::skip]
    const WORDS: [(Self, &[&str]); 7] = [
        (Self::Errors, &["error", "fail", "faults", "5xx", "timeout", "unavailab", "unhealthy", "reject", "drop"]),
        (Self::Success, &["success", "availability", "healthy", "apdex", "hit_rat"]),
        (Self::Headroom, &["free", "avail", "idle", "remaining", "ready"]),
        (Self::Latency, &["latency", "duration", "response_time", "responsetime", "elapsed", "delay", "span", "_ms"]),
        (Self::Resource, &["cpu", "mem", "heap", "disk", "pool", "queue", "conn", "thread", "restart", "throttl", "lag", "oom"]),
        (Self::Demand, &["request", "workload", "rps", "qps", "invocation"]),
        (Self::Traffic, &["bytes", "ops", "load", "read", "write", "throughput", "count"]),
    ];

    fn of(name: &str) -> Self {
        let named = Self::WORDS.iter().find(|(_, words)| words.iter().any(|word| name.contains(word)));
        match named {
            _ if name == "up" => Self::Success,
            Some((Self::Latency, _)) if ["_count", "_bucket"].iter().any(|ending| name.ends_with(ending)) => {
                Self::Traffic
            }
            named => named.map_or(Self::Unknown, |(role, _)| *role),
        }
    }

    /// The sort of sign, its weight, and the bad direction if there is only one.
    fn meaning(self) -> (Sort, f64, Option<f64>) {
        match self {
            Self::Success => (Sort::Failing, 1.0, Some(-1.0)),
            Self::Errors => (Sort::Failing, 1.0, Some(1.0)),
            Self::Latency => (Sort::Slow, 1.0, Some(1.0)),
            Self::Resource => (Sort::Strained, RESOURCE_WEIGHT, Some(1.0)),
            Self::Headroom => (Sort::Strained, 0.8, Some(-1.0)),
            Self::Demand | Self::Traffic => (Sort::Traffic, TRAFFIC_WEIGHT, None),
            Self::Unknown => (Sort::Other, 0.7, None),
        }
    }
}

pub(super) fn signs(survey: &Survey, cohorts: &[&Cohort], by: &str, scope: &Scope) -> Vec<Sign> {
    let mut signs = cohorts.iter().filter_map(|cohort| sign(survey, cohort, by, scope)).collect_vec();
    // More work takes more resources, so a rise in demand excuses up to half of a strain that came with it or later.
    let demand = signs.iter().filter(|(role, sign)| *role == Role::Demand && sign.delta > 0.0);
    let load = demand.map(|(_, sign)| (sign.strength, sign.onset.0)).max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((load, began)) = load {
        for (_, sign) in signs.iter_mut().filter(|(role, sign)| *role == Role::Resource && sign.onset.1 > began) {
            sign.strength -= (load * RESOURCE_WEIGHT / TRAFFIC_WEIGHT).min(sign.strength) / 2.0;
        }
    }
    signs.into_iter().map(|(_, sign)| sign).collect()
}

fn sign(survey: &Survey, cohort: &Cohort, by: &str, scope: &Scope) -> Option<(Role, Sign)> {
    let shape = &cohort.shape;
    let (samples, is_rate) = cohort.series.samples(&shape.event_type);
    let (mut split, mut trust) = (samples.partition_point(|sample| sample.0 < survey.window.start), 1.0);
    if split < 2 {
        // With no baseline, what came before the move stands in. That is chosen in hindsight, so a few samples of it
        // may be only a lull.
        let moved = Level::of(&cohort.series, &shape.event_type, survey.window.start)?.moved?;
        split = samples.partition_point(|sample| sample.0 < moved.at);
        trust = (split as f64 / ENOUGH_IN_HINDSIGHT).min(1.0);
    }
    let (before, now) = samples.split_at(split);
    let name = shape.event_type.to_lowercase();
    let role = Role::of(&name);
    let (sort, weight, bad) = role.meaning();
    let baseline = Baseline::new(before, now.len(), role)?;
    let Departure { strength, began, level } = baseline.departure(now, bad)?;
    let onset = (samples[split + began - 1].0, now[began].0);

    // A few slow requests move a high percentile.
    let tail = role == Role::Latency && ["p95", "p99", "max"].iter().any(|word| name.contains(word));
    let strength = (strength * if tail { 0.7 } else { 1.0 }).max(baseline.held(now));
    // What an entity sees of its dependencies, or of a machine that it shares, says little about the entity.
    let elsewhere =
        ["client", "outbound", "upstream", "node", "host"].iter().any(|word| name.contains(word) && !by.contains(word));
    let strength = strength * weight * trust * if elsewhere { 0.2 } else { 1.0 };

    let shown = if shape.kind == Kind::Metric || shape.event_type == "span" { &shape.event_type } else { "value" };
    let labels = shape.labels.iter().take(3).map(|(name, value)| show::label(scope, name, value)).join(" ");
    let reason = format!(
        "{}{} {} from {} to {} at {}{}",
        show::inline(&scope.redacted(shown), 120),
        if is_rate { " per second" } else { "" },
        if level > baseline.level { "rose" } else { "fell" },
        show::number(baseline.level),
        show::number(level),
        show::time(onset.1),
        if labels.is_empty() { labels } else { format!(" ({labels})") },
    );
    Some((role, Sign { delta: level - baseline.level, ..Sign::new(sort, strength, onset, reason) }))
}

/// The strongest move away from a baseline.
struct Departure {
    strength: f64,
    /// Among the window's samples.
    began: usize,
    level: f64,
}

struct Baseline<'a> {
    samples: &'a [(Micros, f64)],
    role: Role,
    level: f64,
    /// From the median deviation, so that an earlier incident in the baseline does not hide this one.
    spread: f64,
    /// How many samples in a row make a move.
    run: usize,
    /// How much one like move in the baseline counts: little, if the baseline is many windows long.
    precedent: f64,
}

impl<'a> Baseline<'a> {
    fn new(samples: &'a [(Micros, f64)], window: usize, role: Role) -> Option<Self> {
        let (level, count) = (median(samples.iter().map(|sample| sample.1))?, samples.len() as f64);
        let spread = 1.48 * median(samples.iter().map(|sample| (sample.1 - level).abs()))? * (1.0 + 3.0 / count);
        Some(Self {
            samples,
            role,
            level,
            spread,
            run: (window / 3).clamp(2, 4),
            precedent: (6.0 * window as f64 / count).min(1.0),
        })
    }

    /// A move must last. One that the window's end cuts short counts for less.
    fn departure(&self, now: &[(Micros, f64)], bad: Option<f64>) -> Option<Departure> {
        let each = now.iter().map(|sample| self.strength(sample.1, bad)).collect_vec();
        let lasting = |start: usize| {
            let run = &each[start..each.len().min(start + self.run)];
            let share = match run.len() {
                _ if each.len() == 1 => 0.5,
                1 => 0.6 / self.run as f64,
                length => length as f64 / self.run as f64,
            };
            (run.iter().copied().fold(STRONGEST, f64::min) * share, start)
        };
        let (strength, start) =
            (0..each.len()).map(lasting).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0)?;
        let level = median(now[start..].iter().take(self.run).map(|sample| sample.1))?;
        let began = each[..start].iter().rposition(|&one| one < strength / 4.0).map_or(0, |calm| calm + 1);
        Some(Departure { strength, began, level })
    }

    /// Latency or errors that doubled and stayed so, far beyond the noise and with no precedent, are a clear sign.
    fn held(&self, now: &[(Micros, f64)]) -> f64 {
        if !matches!(self.role, Role::Latency | Role::Errors) || self.level <= 0.0 {
            return 0.0;
        }
        let lowest = |run: &[(Micros, f64)]| run.iter().map(|sample| sample.1).fold(f64::MAX, f64::min);
        let away = now.windows(self.run.max(3)).map(lowest).fold(self.level, f64::max) - self.level;
        let like = self.samples.iter().filter(|sample| sample.1 - self.level >= away / 2.0).count();
        let sureness = (away / self.spread.max(0.04 * self.level) / 3.0 - 1.5).clamp(0.0, 1.0);
        let known = (self.samples.len() as f64 / 6.0).min(1.0) / (1.0 + like as f64 * self.precedent);
        sureness * known * (1.4 * away / self.level).min(1.1)
    }

    fn strength(&self, value: f64, bad: Option<f64>) -> f64 {
        let side = bad.unwrap_or((value - self.level).signum());
        let (away, size) = ((value - self.level) * side, self.level.abs());
        let floor = size * if self.role == Role::Success { 0.002 } else { 0.04 };
        let sureness = ((away / self.spread.max(floor) - 2.5) / 4.0).clamp(0.0, 1.0);
        if away <= 0.0 || sureness == 0.0 {
            return 0.0;
        }
        let effect = match self.role {
            Role::Success => (40.0 * away / size).min(20.0),
            _ => away / size.min(value.abs()).max(self.spread).max(away / 20.0),
        };
        let like = |sample: &(Micros, f64)| (sample.1 - self.level) * side >= away / 2.0;
        let moves = self.samples.chunk_by(|a, b| like(a) == like(b)).filter(|run| like(&run[0]));
        let precedents: f64 = moves.map(|run| (run.len() as f64 / (1.5 * self.run as f64)).min(1.0)).sum();
        let count = self.samples.len() as f64;
        sureness * effect.ln_1p().min(STRONGEST) * count / (count + 1.0) / (1.0 + precedents * self.precedent)
    }
}
