//! Signs in a number: a lasting move, in the bad direction, that the baseline has no match for.

use itertools::Itertools;

use super::{STRONGEST, Sign, Sort};
use crate::query::cohort::Cohort;
use crate::query::series::{Level, median};
use crate::query::show;
use crate::query::survey::Survey;
use crate::scope::Micros;
use crate::{Kind, Scope};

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
    Traffic,
    Unknown,
}

impl Role {
    #[rustfmt::skip]
    const WORDS: [(Self, &[&str]); 6] = [
        (Self::Errors, &["error", "fail", "faults", "5xx", "timeout", "unavailab", "unhealthy", "reject", "drop"]),
        (Self::Success, &["success", "availability", "healthy", "apdex", "hit_rat"]),
        (Self::Headroom, &["free", "avail", "idle", "remaining", "ready"]),
        (Self::Latency, &["latency", "duration", "response_time", "responsetime", "elapsed", "delay", "span", "_ms"]),
        (Self::Resource, &["cpu", "mem", "heap", "disk", "pool", "queue", "conn", "thread", "restart", "throttl", "lag", "oom"]),
        (Self::Traffic, &["request", "bytes", "ops", "load", "read", "write", "throughput", "count", "rps", "qps", "invocation"]),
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
            Self::Resource => (Sort::Strained, 1.2, Some(1.0)),
            Self::Headroom => (Sort::Strained, 0.8, Some(-1.0)),
            Self::Traffic => (Sort::Traffic, 0.15, None),
            Self::Unknown => (Sort::Other, 0.7, None),
        }
    }
}

pub(super) fn sign(survey: &Survey, cohort: &Cohort, by: &str, scope: &Scope) -> Option<Sign> {
    let shape = &cohort.shape;
    let (samples, is_rate) = cohort.series.samples(&shape.event_type);
    let mut split = samples.partition_point(|sample| sample.0 < survey.window.start);
    if split < 2 {
        let moved = Level::of(&cohort.series, &shape.event_type, survey.window.start)?.moved?;
        split = samples.partition_point(|sample| sample.0 < moved.at);
    }
    let (before, now) = samples.split_at(split);
    let name = shape.event_type.to_lowercase();
    let role = Role::of(&name);
    let (sort, weight, bad) = role.meaning();
    // What an entity sees of its dependencies, or of a machine that it shares, says little about the entity.
    let elsewhere =
        ["client", "outbound", "upstream", "node", "host"].iter().any(|word| name.contains(word) && !by.contains(word));
    let baseline = Baseline::new(before, now.len(), role)?;
    let each = now.iter().map(|sample| baseline.strength(sample.1, bad)).collect_vec();

    // A move must last. One that the window's end cuts short counts for less.
    let lasting = |start: usize| {
        let run = &each[start..each.len().min(start + baseline.run)];
        let share = if each.len() == 1 {
            0.5
        } else {
            run.len() as f64 / baseline.run as f64 * if run.len() > 1 { 1.0 } else { 0.6 }
        };
        (run.iter().copied().fold(STRONGEST, f64::min) * share, start)
    };
    let (strength, start) =
        (0..each.len()).map(lasting).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0)?;
    let level = median(now[start..].iter().take(baseline.run).map(|sample| sample.1))?;
    let began = split + each[..start].iter().rposition(|&one| one < strength / 4.0).map_or(0, |calm| calm + 1);

    let shown = if shape.kind == Kind::Metric || shape.event_type == "span" { &shape.event_type } else { "value" };
    let labels = shape.labels.iter().take(3).map(|(name, value)| show::label(scope, name, value)).join(" ");
    let reason = format!(
        "{}{} {} from {} to {} at {}{}",
        show::inline(&scope.redacted(shown), 120),
        if is_rate { " per second" } else { "" },
        if level > baseline.level { "rose" } else { "fell" },
        show::number(baseline.level),
        show::number(level),
        show::time(samples[began].0),
        if labels.is_empty() { labels } else { format!(" ({labels})") },
    );
    // A few slow requests move a high percentile.
    let tail = role == Role::Latency && ["p95", "p99", "max"].iter().any(|word| name.contains(word));
    let strength = (strength * if tail { 0.7 } else { 1.0 }).max(baseline.held(now));
    let strength = strength * weight * if elsewhere { 0.2 } else { 1.0 };
    let sign = Sign::new(sort, strength, (samples[began - 1].0, samples[began].0), reason);
    Some(Sign { delta: (level - baseline.level).abs(), ..sign })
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
