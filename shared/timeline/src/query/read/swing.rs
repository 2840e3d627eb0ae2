//! Whether a number in a pattern's lines, or in their labels, left its usual size for a while.

use itertools::Itertools;

use crate::pattern::magnitude::{Bounds, DOUBLING, LANES, Magnitudes, TEXT_LANES};
use crate::query::cohort::{BASELINE_SLOTS, Cohort, Extent, Spot};
use crate::query::series::median;

/// Fewer slots of time than this do not show what is usual.
const MIN_CALM: usize = 5;
/// How many times its usual wander a number must move, if it does so in a single slot.
const BEYOND_NOISE: f64 = 6.0;
/// How many steps beyond both of a line's examples a number must lie to be worth a third.
const WORTH_SHOWING: i16 = 2 * DOUBLING as i16;

/// The furthest that one number went in the window.
#[derive(Clone, Copy)]
pub(super) struct Extreme {
    pub lane: usize,
    pub is_high: bool,
    pub magnitude: u8,
    pub slot: usize,
}

impl Extreme {
    pub fn is_in_label(&self) -> bool {
        self.lane >= TEXT_LANES
    }

    /// A magnitude, signed so that more is further in this direction.
    fn outward(&self, magnitude: u8) -> i16 {
        if self.is_high { magnitude.into() } else { -i16::from(magnitude) }
    }
}

/// An extreme that is more than noise.
#[derive(Clone, Copy)]
pub(super) struct Swing {
    pub extreme: Extreme,
    /// From the usual magnitude.
    pub steps: f64,
    /// A line from just before.
    pub calm: Spot,
}

/// The greatest swing of any of the cohort's numbers.
pub(super) fn greatest(cohort: &Cohort) -> Option<Swing> {
    tracks(cohort).filter_map(|track| track.swing()).max_by(|a, b| a.steps.total_cmp(&b.steps))
}

/// The extreme that lies furthest beyond the cohort's first and latest line, noise or not.
pub(super) fn beyond(cohort: &Cohort, first: &Magnitudes, latest: &Magnitudes) -> Option<Extreme> {
    let gaps = tracks(cohort).filter_map(|Track { extreme, .. }| {
        let (first, latest) = (first[extreme.lane], latest[extreme.lane]);
        let gap = extreme.outward(extreme.magnitude) - extreme.outward(first).max(extreme.outward(latest));
        let comparable = first.min(latest) > 0 && (extreme.is_high || first == latest);
        (comparable && gap >= WORTH_SHOWING).then_some((gap, extreme))
    });
    gaps.max_by_key(|(gap, _)| *gap).map(|(_, extreme)| extreme)
}

/// How far one number went in one direction, slot by slot.
struct Track<'a> {
    extreme: Extreme,
    points: Vec<(&'a Extent, f64)>,
    /// The extreme's place among the points.
    peak: usize,
}

fn tracks(cohort: &Cohort) -> impl Iterator<Item = Track<'_>> {
    let mut all = Bounds::EMPTY;
    cohort.extents.iter().for_each(|extent| all.widen(extent.bounds));
    let varied = (0..LANES).filter(move |&lane| all.lane(lane).is_some_and(|(low, high)| high - low >= DOUBLING));
    varied.cartesian_product([false, true]).filter_map(|(lane, is_high)| Track::new(&cohort.extents, lane, is_high))
}

impl<'a> Track<'a> {
    fn new(extents: &'a [Extent], lane: usize, is_high: bool) -> Option<Self> {
        let present = || extents.iter().rev().filter_map(|extent| Some((extent, extent.bounds.lane(lane)?)));
        // A number that is all over the place, such as an id, is bound to be small now and then.
        if !is_high && 2 * present().filter(|(_, (low, high))| high - low > DOUBLING).count() > present().count() {
            return None;
        }
        let outward = |(low, high): (u8, u8)| if is_high { f64::from(high) } else { -f64::from(low) };
        let points = present().map(|(extent, bounds)| (extent, outward(bounds))).collect_vec();
        let in_window = points.iter().positions(|(extent, _)| extent.slot >= BASELINE_SLOTS);
        let peak = in_window.rev().max_by(|&a, &b| points[a].1.total_cmp(&points[b].1))?;
        let extreme = Extreme { lane, is_high, magnitude: points[peak].1.abs() as u8, slot: points[peak].0.slot };
        Some(Self { extreme, points, peak })
    }

    fn swing(&self) -> Option<Swing> {
        let (points, top) = (&self.points, self.points[self.peak].1);
        // When the swing takes up most of the time, only the start shows what came before it.
        let quartile = points.iter().map(|point| point.1).sorted_unstable_by(f64::total_cmp).nth(points.len() / 4)?;
        let floor = [quartile, points[0].1].into_iter().find(|floor| top - floor >= DOUBLING.into())?;
        let is_calm = |point: &(&Extent, f64)| point.1 <= floor.midpoint(top);
        let (before, after) = points.split_at(points[..self.peak].iter().rposition(is_calm)? + 1);
        let (run, after) = after.split_at(after.iter().position(is_calm).unwrap_or(after.len()));

        // Other swings in the window are more of the same trouble. In the baseline they are what is usual.
        let in_baseline = |point: &(&Extent, f64)| point.0.slot < BASELINE_SLOTS;
        let rest = before.iter().chain(after).filter(|point| is_calm(point) || in_baseline(point));
        let rest = rest.map(|point| point.1).collect_vec();
        let usual = median(rest.iter().copied()).filter(|_| rest.len() >= MIN_CALM)?;
        let noise = rest.iter().map(|reach| (reach - usual).abs()).sum::<f64>() / rest.len() as f64;
        let level = run.iter().map(|point| point.1).sum::<f64>() / run.len() as f64;
        let has_precedent = rest.iter().any(|&reach| reach >= top - 1.0);
        // A few slots can be alike by luck, and on this scale chance reaches further down than up.
        let doubt = (1.0 + 8.0 / rest.len() as f64) * if self.extreme.is_high { 1.0 } else { 1.5 };
        let is_clear = level - usual >= f64::from(DOUBLING) + doubt * BEYOND_NOISE * noise / (run.len() as f64).sqrt();
        let calm = before.last()?.0.example;
        (is_clear && !has_precedent).then_some(Swing { extreme: self.extreme, steps: top - usual, calm })
    }
}
