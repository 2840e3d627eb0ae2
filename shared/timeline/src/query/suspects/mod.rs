//! `suspects`: the entities likeliest to be the cause of what happened in a window.
//!
//! `logs`, `metrics` and `events` find signs of trouble in each entity. `blame` moves the weight of a symptom to the
//! entity that explains it. A sign's strength is about 1 when it is clear, and at most [`STRONGEST`].

mod blame;
mod calls;
mod events;
mod logs;
mod metrics;

use std::collections::BTreeMap;
use std::fmt::Write as _;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tares_base::text::cap_tool_result;
use tares_store::Result;
use utoipa::ToSchema;

use super::cohort::{Cohort, Spot};
use super::read::shorten;
use super::scan::{Reach, Scan};
use super::select::Selector;
use super::show;
use super::survey::{Ask, Survey};
use crate::scope::{DAY, Micros};
use crate::segment::Segment;
use crate::{Scope, Timeline, Window};

const MAX_BASELINE: Micros = 30 * DAY;
/// A source's baseline reaches back about this many events, and at least as long as the window.
const BASELINE_EVENTS: usize = 200_000;
const STRONGEST: f64 = 3.5;
const CLEAR: f64 = 1.0;
/// With no score this high, nobody is named.
const FAINT: f64 = 0.3;
const MAX_SUSPECTS: usize = 10;
const MAX_REASONS: usize = 4;
/// Entities whose lines are fetched, to quote them and to see whom they name.
const MAX_QUOTED: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Suspects {
    pub text: String,
    /// Likeliest first. Empty on a healthy system.
    pub suspects: Vec<Suspect>,
    /// False when there are no suspects, or only faint signs that a healthy system may show too.
    pub stands_out: bool,
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    pub value: String,
    /// 1 or more is a clear sign.
    pub score: f64,
    pub reasons: Vec<String>,
}

impl Suspect {
    /// Whether its signs are clear. Fainter ones are what a healthy system may show too.
    pub fn stands_out(&self) -> bool {
        self.score >= CLEAR
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sort {
    Slow,
    Failing,
    Alerting,
    /// Short of CPU, memory or the like, which no other entity explains.
    Strained,
    Silent,
    Traffic,
    Other,
    /// Not trouble in itself.
    Changed,
}

struct Sign {
    sort: Sort,
    strength: f64,
    /// It began between these times.
    onset: (Micros, Micros),
    /// How much a metric rose, in its own unit.
    delta: f64,
    reason: String,
    /// An event to quote, and then its text.
    example: Option<Spot>,
    quote: String,
}

impl Sign {
    fn new(sort: Sort, strength: f64, onset: (Micros, Micros), reason: String) -> Self {
        Self { sort, strength, onset, delta: 0.0, reason, example: None, quote: String::new() }
    }

    fn quoting(self, example: Spot) -> Self {
        Self { example: Some(example), ..self }
    }
}

struct Entity<'a> {
    name: &'a str,
    /// Strongest first.
    signs: Vec<Sign>,
    calls: Vec<&'a str>,
}

impl Timeline {
    pub async fn suspects(&self, scope: &Scope, by: &str) -> Result<Suspects> {
        let (window, by) = (scope.window.span(), by.to_owned());
        let start = window.start - scope.window.length().max(MAX_BASELINE);
        self.scan(scope, Reach::Times(start..Micros::MAX), move |scan| suspects(scan, &by, start)).await
    }
}

fn suspects(scan: &Scan, by: &str, earliest: Micros) -> Result<Suspects> {
    let start = |segments: &[&Segment]| baseline_start(segments, scan.scope.window).max(earliest);
    let ask = Ask { selector: &Selector::new(), contains: None, by: Some(by), start: &start, follows_numbers: false };
    let survey = Survey::take(scan, &ask)?;
    let mut cohorts: BTreeMap<&str, Vec<&Cohort>> = BTreeMap::new();
    let calls = calls::find(scan, &survey, by)?;
    cohorts.extend(calls.keys().map(|caller| (caller.as_str(), Vec::new())));
    for (cohort, (_, name)) in survey.cohorts.iter().filter_map(|cohort| Some((cohort, cohort.shape.entity.as_ref()?)))
    {
        cohorts.entry(name).or_default().push(cohort);
    }
    let entities = cohorts.iter().map(|(name, cohorts)| {
        let mut signs = logs::signs(&survey, cohorts);
        signs.extend(metrics::signs(&survey, cohorts, by, &scan.scope));
        signs.extend(events::signs(&survey, cohorts));
        signs.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        Entity { name, signs, calls: calls.get(*name).into_iter().flatten().map(String::as_str).collect() }
    });
    let mut entities = entities.collect_vec();
    quote(scan, &survey, &mut entities)?;

    let name = |value: &str| show::inline(&scan.scope.redacted_value(by, value), 120);
    let mut ranked = blame::rank(&entities, &name);
    let top = ranked.first().map_or(0.0, |suspect| suspect.score);
    ranked.retain(|suspect| top >= FAINT && suspect.score >= (top / 20.0).max(FAINT / 3.0));
    for suspect in &mut ranked {
        suspect.value = scan.scope.redacted_value(by, &suspect.value);
    }
    let help = if entities.is_empty() && survey.complete { show::help(scan, [(by, None)])? } else { String::new() };
    let (stands_out, complete) = (ranked.first().is_some_and(Suspect::stands_out), survey.complete);
    let mut found = Suspects { text: String::new(), suspects: ranked, stands_out, complete };
    found.text = describe(&found, &scan.scope, by, entities.len(), &help);
    Ok(found)
}

/// `segments` are one source's, newest first.
fn baseline_start(segments: &[&Segment], window: Window) -> Micros {
    let (from, mut events) = (window.span().start, 0);
    let mut earlier = segments.iter().filter(|segment| segment.last_time() < from);
    let beyond = earlier.find(|segment| {
        events += segment.events;
        events - segment.events >= BASELINE_EVENTS
    });
    beyond.map_or(Micros::MIN, |segment| (segment.last_time() + 1).min(from - window.length()))
}

fn quote(scan: &Scan, survey: &Survey, entities: &mut [Entity]) -> Result<()> {
    let strongest = |entity: &Entity| entity.signs.first().map_or(0.0, |sign| sign.strength);
    let chosen = entities.iter_mut().k_largest_by(MAX_QUOTED, |a, b| strongest(a).total_cmp(&strongest(b)));
    let signs =
        chosen.flat_map(|entity| entity.signs.iter_mut().filter(|sign| sign.example.is_some()).take(MAX_REASONS));
    let signs = signs.collect_vec();
    survey.prefetch_texts(scan, signs.iter().filter_map(|sign| sign.example))?;
    for sign in signs {
        let text = sign.example.map(|spot| survey.text(spot)).transpose()?.unwrap_or_default();
        sign.quote = shorten(&scan.scope.redacted(&text), 180, None).split_whitespace().join(" ");
    }
    Ok(())
}

fn describe(found: &Suspects, scope: &Scope, by: &str, entities: usize, help: &str) -> String {
    let (among, window) = (show::count(entities as u64, "value"), show::window(scope));
    let among = format!("among {among} of {} from {window}", show::inline(by, 60));
    let mut text = match found {
        Suspects { stands_out: true, .. } => format!("Suspects {among}, likeliest first.\n"),
        Suspects { suspects, .. } if suspects.is_empty() => format!("Nothing stands out {among}.\n{help}"),
        _ => format!("Nothing stands out {among}. These signs are faint, and may be chance.\n"),
    };
    if !found.complete {
        _ = writeln!(text, "{}", show::PARTIAL);
    }
    for (suspect, place) in found.suspects.iter().zip(1..) {
        _ = writeln!(text, "{place}. {} (score {:.2})", show::inline(&suspect.value, 120), suspect.score);
        for reason in suspect.reasons.iter().take(if place <= 3 { usize::MAX } else { 1 }) {
            _ = writeln!(text, "   - {reason}");
        }
    }
    cap_tool_result(text.trim_end()).into_owned()
}
