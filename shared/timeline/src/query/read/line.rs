//! Writes one line of a reading.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use foldhash::HashSet;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::breakdown::Breakdown;
use super::example::shorten;
use super::rank::Candidate;
use super::{Line, ReadQuery};
use crate::pattern::is_vague;
use crate::pattern::signals::{Severity, tells_lines_apart};
use crate::query::series::Level;
use crate::query::show;
use crate::query::trend::Surge;
use crate::scope::timestamp;
use crate::{Kind, Scope, Trend};

const LABEL_CHARS: usize = 240;

pub(super) struct Draft<'a> {
    pub candidate: &'a Candidate,
    pub source: &'a str,
    pub breakdown: Breakdown,
    pub scope: &'a Scope,
    pub query: &'a ReadQuery,
}

impl Draft<'_> {
    /// The line as data and as text, with `example` in about `max` characters and an id that is not yet in `ids`.
    pub fn finish(self, example: &str, max: usize, ids: &mut HashSet<u32>) -> (Line, String) {
        let Candidate { cohort, trend, level, .. } = self.candidate;
        let (shape, first, count) = (&cohort.shape, cohort.example().time, cohort.now());
        let identity = (&shape.entity, &shape.event_type, &shape.labels);
        let mut id = xxh3_64(format!("{}{first}{example}{identity:?}", self.source).as_bytes()) as u32;
        while !ids.insert(id) {
            id = id.wrapping_add(1);
        }
        let example = || shorten(&self.scope.redacted(example), max, self.query.sought());
        let text = match level {
            Some(level) if shape.kind == Kind::Metric && shape.severity == Severity::Normal => self.summary(level),
            Some(level) if count > 1 => format!("{} ({})", example(), self.summary(level)),
            _ => example(),
        };
        let mut written = format!("[{id:08x}] {} {}", show::time(first), show::inline(self.source, 80));
        self.write_facts(&mut written);
        let labels = self.write_labels(&mut written);
        _ = write!(written, " | {text}");
        let line = Line {
            id: format!("{id:08x}"),
            source: self.source.to_owned(),
            kind: self.candidate.kind(),
            first: timestamp(first),
            last: timestamp(cohort.last.time),
            count,
            before: cohort.before(),
            text,
            labels,
            error: shape.severity == Severity::Error,
            trend: *trend,
        };
        (line, written)
    }

    fn write_facts(&self, out: &mut String) {
        let Candidate { cohort, trend, surge, swing, folded, .. } = self.candidate;
        let (shape, first, count) = (&cohort.shape, cohort.example().time, cohort.now());
        if shape.kind != Kind::Log {
            _ = write!(out, " {}", shape.kind.as_str());
        }
        if shape.kind != Kind::Metric && !["", "log", "event", shape.kind.as_str()].contains(&shape.event_type.as_str())
        {
            _ = write!(out, " {}", show::inline(&self.scope.redacted(&shape.event_type), 60));
        }
        if count > 1 {
            _ = write!(out, " ×{count} until {}", show::later_time(cohort.last.time, first));
        }
        _ = match (trend, surge) {
            (Trend::New, _) => write!(out, " NEW"),
            (Trend::Stopped, _) if count == 0 => {
                write!(out, " STOPPED ({} before the window, none in it)", cohort.before())
            }
            (Trend::Stopped, _) => write!(out, " STOPPED"),
            (_, Some(Surge { from, until, factor })) => {
                let until = until.map(|until| format!(" to {}", show::later_time(until, first))).unwrap_or_default();
                write!(out, " SURGING ({factor:.0} times its rate from {}{until})", show::later_time(*from, first))
            }
            (Trend::Shifted, None) => write!(out, " MOVED"),
            (Trend::Steady | Trend::Surging, None) => Ok(()),
        };
        if let Some(swing) = swing {
            *out += if swing.extreme.is_high { " NUMBER ROSE" } else { " NUMBER FELL" };
        }
        if count > 1 && is_vague(&shape.pattern) {
            *out += " (these lines differ; `contains` finds one)";
        }
        if *folded > 1 {
            _ = write!(out, " (one of {folded} alike)");
        }
    }

    /// Writes the labels that matter most, and returns those that every event shares.
    fn write_labels(&self, out: &mut String) -> BTreeMap<String, String> {
        let cohort = &self.candidate.cohort;
        let entity = cohort.shape.entity.as_ref().map(|(name, _)| name.as_str());
        let (mut shared, mut printed) = (BTreeMap::new(), Vec::new());
        for (name, values) in
            self.breakdown.iter().filter(|(name, _)| *name != "value" || cohort.shape.kind != Kind::Metric)
        {
            let order = (
                Some(name.as_str()) != entity,
                !tells_lines_apart(name),
                self.query.selector.contains_key(name.as_str()),
            );
            match values.0.as_deref() {
                Some([]) => {}
                Some([(value, count)]) if *count >= cohort.now() => {
                    shared.insert(name.to_string(), self.scope.redacted_value(name, value));
                    printed.push((order, 0, show::label(self.scope, name, value)));
                }
                Some(values) => {
                    let each = values
                        .iter()
                        .map(|(value, count)| format!("{}({count})", show::label(self.scope, name, value)));
                    printed.push((order, values.len(), each.format(" ").to_string()));
                }
                None if order.0 => {}
                None => printed.push((order, 0, format!("{}=(many)", show::inline(name, 60)))),
            }
        }
        let (mut room, mut more) = (LABEL_CHARS, 0);
        for (.., label) in printed.into_iter().sorted() {
            match room.checked_sub(label.chars().count() + 1) {
                Some(left) => (room, _) = (left, write!(out, " {label}")),
                None => more += 1,
            }
        }
        if more > 0 {
            _ = write!(out, " (+{})", show::count(more, "label"));
        }
        shared
    }

    fn summary(&self, level: &Level) -> String {
        let cohort = &self.candidate.cohort;
        let name = if cohort.shape.kind == Kind::Metric { &cohort.shape.event_type } else { "value" };
        let name = show::inline(&self.scope.redacted(name), 120) + if level.is_rate { " per second" } else { "" };
        let (before, now) = (show::number(level.before), show::number(level.now));
        let Some(moved) = level.moved else {
            return if before == now { format!("{name} {now}") } else { format!("{name} {before} before, {now} now") };
        };
        let mut text = format!("{name} {before} before, {now} now, moved at {}", show::time(moved.at));
        if (moved.peak - level.now).abs() > 0.25 * (moved.peak - level.before).abs() {
            _ = write!(text, ", reached {}", show::number(moved.peak));
        }
        if let Some(ended) = moved.ended {
            _ = write!(text, ", back by {}", show::later_time(ended, moved.at));
        }
        text
    }
}
