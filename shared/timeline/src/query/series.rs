//! A number over time, and whether it moved.

use itertools::Itertools;

use crate::scope::Micros;

/// The samples of one step of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    /// Of the first sample.
    pub time: Micros,
    /// When the step ends.
    end: Micros,
    mean: f64,
    count: u32,
}

impl Point {
    /// Keeps a mean, since a sum could overflow.
    fn absorb(&mut self, mean: f64, count: u32) {
        self.count += count;
        let share = f64::from(count) / f64::from(self.count);
        self.mean += share * mean - share * self.mean;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub points: Vec<Point>,
}

fn step_end(time: Micros, origin: Micros, step: Micros) -> Micros {
    (time - (time - origin).rem_euclid(step)).saturating_add(step)
}

impl Series {
    /// Says whether that took a new point.
    pub fn add(&mut self, time: Micros, value: f64, origin: Micros, step: Micros) -> bool {
        if let Some(point) = self.points.last_mut().filter(|point| (point.time..point.end).contains(&time)) {
            point.absorb(value, 1);
            return false;
        }
        self.points.push(Point { time, end: step_end(time, origin, step), mean: value, count: 1 });
        true
    }

    pub fn absorb(&mut self, other: Self) {
        self.points.extend(other.points);
    }

    /// Puts the points in order, one to a step.
    pub fn settle(&mut self, origin: Micros, step: Micros) {
        self.points.sort_by_key(|point| point.time);
        self.points.iter_mut().for_each(|point| point.end = step_end(point.time, origin, step));
        self.points.dedup_by(|later, kept| {
            let same = later.end == kept.end;
            if same {
                kept.absorb(later.mean, later.count);
            }
            same
        });
    }

    pub fn usual_gap(&self) -> Option<Micros> {
        median(self.points.iter().tuple_windows().map(|(a, b)| (b.time - a.time) as f64)).map(|gap| gap as Micros)
    }

    /// Times and values; for a counter, which only ever grows, its rate per second. Says which.
    pub fn samples(&self, name: &str) -> (Vec<(Micros, f64)>, bool) {
        let samples = self.points.iter().map(|point| (point.time, point.mean)).collect_vec();
        let steps =
            || samples.iter().tuple_windows().map(|(a, b)| (b.0, (b.1 - a.1) * 1e6 / (b.0 - a.0).max(1) as f64));
        let resets = steps().filter(|step| step.1 < 0.0).count();
        let named = ["_total", "_sum", "_bucket"].iter().any(|ending| name.ends_with(ending));
        let counted =
            name.ends_with("_count") && resets == 0 && steps().filter(|step| step.1 > 0.0).count() * 2 > samples.len();
        if samples.len() >= 4 && (counted || (named && resets * 10 <= samples.len())) {
            return (steps().filter(|step| step.1 >= 0.0).collect(), true);
        }
        (samples, false)
    }
}

/// What is normal for a series.
#[derive(Clone, Copy, Debug)]
pub(super) struct Normal {
    pub level: f64,
    /// Like a standard deviation, but not thrown by a few wild samples.
    pub spread: f64,
    pub low: f64,
    pub high: f64,
}

impl Normal {
    pub fn of(samples: &[(Micros, f64)]) -> Option<Self> {
        let values = samples.iter().map(|sample| sample.1).sorted_by(f64::total_cmp).collect_vec();
        let at = |share: f64| values.get((values.len().saturating_sub(1) as f64 * share).round() as usize).copied();
        let level = at(0.5)?;
        let spread = ((at(0.75)? - at(0.25)?) / 1.35).max((at(0.9)? - at(0.1)?) / 2.56);
        Some(Self { level, spread, low: at(0.01)?, high: at(0.99)? })
    }

    /// How far out `value` is, in spreads, and on which side. Small moves of a very flat series count for little.
    pub fn distance(&self, value: f64) -> f64 {
        // For an availability, what matters is the part that is missing.
        let full = [1.0, 100.0].into_iter().find(|full| self.high <= *full && self.level >= 0.97 * full);
        let floor = full.map_or(0.04 * self.level.abs(), |full| 0.002 * full);
        (value - self.level) / self.spread.max(floor).max(0.002 * value.abs()).max(f64::MIN_POSITIVE)
    }

    fn is_far(&self, value: f64) -> bool {
        self.distance(value).abs() >= 4.0 && !(self.low..=self.high).contains(&value)
    }
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    Some(values.get(values.len().checked_sub(1)? / 2)?.midpoint(values[values.len() / 2]))
}

/// A series' level before and now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub before: f64,
    pub now: f64,
    pub moved: Option<Move>,
    pub is_rate: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub at: Micros,
    pub peak: f64,
    /// In spreads.
    pub size: f64,
    /// When it was back to normal, if it is.
    pub ended: Option<Micros>,
}

impl Level {
    pub fn of(series: &Series, name: &str, from: Micros) -> Option<Self> {
        let (samples, is_rate) = series.samples(name);
        let baseline = samples.partition_point(|sample| sample.0 < from);
        let settled = baseline.max(samples.len() / 3).max(1);
        // Normal is the baseline. When the move may be what most of the samples show, it is whatever came before.
        let references =
            [Some(baseline).filter(|&count| count >= 3), Some(settled), step(&samples).filter(|&at| at >= baseline)];
        let moved = references.into_iter().flatten().filter_map(|count| Self::against(&samples, count, is_rate));
        let steady = || {
            let level = |samples: &[(Micros, f64)]| median(samples.iter().map(|sample| sample.1));
            let now = level(&samples[settled.max(samples.len() * 2 / 3).min(samples.len().checked_sub(1)?)..])?;
            Some(Self { before: level(&samples[..settled])?, now, moved: None, is_rate })
        };
        moved.max_by(|a, b| a.size().total_cmp(&b.size())).or_else(steady)
    }

    pub fn size(&self) -> f64 {
        self.moved.map_or(0.0, |moved| moved.size)
    }

    /// The greatest departure from the first `count` samples, if it is more than noise.
    fn against(samples: &[(Micros, f64)], count: usize, is_rate: bool) -> Option<Self> {
        let mut normal = Normal::of(samples.get(..count)?)?;
        // A few samples can be close together by luck.
        normal.spread =
            normal.spread.max(0.6 * normal.level.abs() / (count * count) as f64) * (1.0 + 3.0 / count as f64);
        let side = |sample: &(Micros, f64)| normal.is_far(sample.1).then_some(sample.1 > normal.level);
        let runs = samples[count..].chunk_by(|a, b| side(a) == side(b)).filter(|run| side(&run[0]).is_some());
        let weight = |run: &&[(Micros, f64)]| run.iter().map(|sample| normal.distance(sample.1).abs()).sum::<f64>();
        let run = runs.max_by(|a, b| weight(a).total_cmp(&weight(b))).filter(|run| weight(run) >= 10.0)?;
        let peak = run
            .iter()
            .map(|sample| sample.1)
            .max_by(|a, b| (a - normal.level).abs().total_cmp(&(b - normal.level).abs()))?;
        let after = &samples[samples.partition_point(|sample| sample.0 <= run[run.len() - 1].0)..];
        let ended =
            after.first().map(|sample| sample.0).filter(|_| after.last().is_some_and(|last| side(last).is_none()));
        let latest = if after.is_empty() { run } else { after };
        let now = median(latest.iter().rev().take(3).map(|sample| sample.1))?;
        let moved = Move { at: run[0].0, peak, size: weight(&run) / run.len() as f64, ended };
        Some(Self { before: normal.level, now, moved: Some(moved), is_rate })
    }
}

/// Where the samples best divide into two levels.
fn step(samples: &[(Micros, f64)]) -> Option<usize> {
    let (count, mut sum) = (samples.len() as f64, 0.0);
    let mean = samples.iter().map(|sample| sample.1).sum::<f64>() / count;
    let strength = (1..samples.len()).map(|at| {
        sum += samples[at - 1].1 - mean;
        (sum.abs() / (at as f64 * (count - at as f64)).sqrt(), at)
    });
    strength.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
}
