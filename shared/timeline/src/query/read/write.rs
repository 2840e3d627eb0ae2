//! Writes the most deserving lines, oldest first, and says what was left out.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use foldhash::HashSet;
use itertools::Itertools;
use tares_base::text::{TOOL_RESULT_CHARS, clip};
use tares_store::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::breakdown::{Breakdown, break_down};
use super::example::shorten;
use super::latest::measure_changed;
use super::rank::Candidate;
use super::{Line, ReadQuery, Reading};
use crate::pattern::is_vague;
use crate::pattern::signals::{Severity, tells_lines_apart};
use crate::query::scan::Scan;
use crate::query::series::Level;
use crate::query::show;
use crate::query::survey::Survey;
use crate::scope::timestamp;
use crate::{Kind, Scope, Trend};

/// No more than this many lines could fit.
const MAX_LINES: usize = 80;
const NOTES_CHARS: usize = 2_000;
const LEFT_OUT_CHARS: usize = 480;
const LABEL_CHARS: usize = 240;
const LATEST_CHARS: usize = 240;

pub(super) fn write(scan: &Scan, survey: &Survey, query: &ReadQuery, all: &[Candidate]) -> Result<Reading> {
    let count = all.iter().map(|line| line.cohort.now()).sum();
    let mut text = heading(scan, survey, query, count)?;
    let best = &all[..all.len().min(MAX_LINES)];
    let spots = best.iter().map(|line| line.cohort.example());
    let last = |line: &Candidate| if has_latest(line) { line.cohort.last } else { line.cohort.example() };
    let texts = survey.texts(scan, &spots.chain(best.iter().map(last)).collect_vec())?;
    let (examples, latest) = texts.split_at(best.len());
    let breakdowns = break_down(survey, &best.iter().map(|line| &line.cohort).collect_vec())?;

    let mut room = TOOL_RESULT_CHARS.saturating_sub(text.chars().count() + LEFT_OUT_CHARS);
    let example_chars = (room / best.len().max(1)).saturating_sub(150).clamp(240, 3_000);
    let (mut shown, mut ids, mut optional) = (Vec::new(), HashSet::default(), Vec::new());
    for (index, ((candidate, example), breakdown)) in best.iter().zip(examples).zip(breakdowns).enumerate() {
        let source = &survey.sources[candidate.cohort.source].source;
        let draft = Draft { candidate, source, breakdown, scope: &scan.scope, query };
        let (line, written) = draft.finish(example, example_chars, &mut ids);
        if let Some(left) = room.checked_sub(written.chars().count()) {
            room = left;
            shown.push((index, line, written));
            if latest[index] == *example {
                continue;
            }
            if measure_changed(example, &latest[index]) {
                shown.last_mut().into_iter().for_each(|line| add_latest(scan, query, line, &latest[index], &mut room));
            } else {
                optional.push(shown.len() - 1);
            }
        }
    }
    for place in optional {
        let line = &mut shown[place];
        add_latest(scan, query, line, &latest[line.0], &mut room);
    }
    let left_out =
        all.iter().enumerate().filter(|(index, _)| shown.binary_search_by_key(index, |line| line.0).is_err());
    let closing = closing(survey, left_out.map(|(_, line)| line));
    shown.sort_by_key(|(index, ..)| best[*index].cohort.example());
    text.extend(shown.iter().map(|(_, _, written)| written.as_str()));
    text += &closing;
    text.truncate(text.trim_end().len());
    Ok(Reading { text, count, complete: survey.complete, lines: shown.into_iter().map(|(_, line, _)| line).collect() })
}

fn has_latest(line: &Candidate) -> bool {
    line.cohort.shape.kind == Kind::Log && line.cohort.now() > 1 && !is_vague(&line.cohort.shape.pattern)
}

/// Masking hides a change in a number, so the latest example follows the first if it fits.
fn add_latest(scan: &Scan, query: &ReadQuery, shown: &mut (usize, Line, String), latest: &str, room: &mut usize) {
    let (_, line, written) = shown;
    let latest = shorten(&scan.scope.redacted(latest), LATEST_CHARS, query.contains.as_deref());
    let added = format!("    latest: {latest}");
    if let Some(left) = room.checked_sub(added.chars().count() + 1).filter(|_| line.text != latest) {
        *room = left;
        _ = write!(line.text, "\n{added}");
        _ = writeln!(written, "{added}");
    }
}

fn heading(scan: &Scan, survey: &Survey, query: &ReadQuery, count: u64) -> Result<String> {
    let mut text = String::new();
    if !query.notes.is_empty() {
        _ = writeln!(text, "{}", clip(&scan.scope.redacted(&query.notes.join("\n")), NOTES_CHARS));
    }
    text += &if count == 0 { "No events".to_owned() } else { show::count(count, "event") };
    if !query.selector.is_empty() {
        _ = write!(text, " with {}", show::selector(&scan.scope, &query.selector));
    }
    if let Some(part) = query.contains.as_deref().filter(|part| !part.is_empty()) {
        _ = write!(text, " containing \"{}\"", show::inline(&scan.scope.redacted(part), 100));
    }
    _ = write!(text, " from {}.", show::window(&scan.scope));
    text +=
        if count == 0 { "\n" } else { " Oldest first; repeats are one line, with a count and the first example.\n" };
    if !survey.complete {
        _ = writeln!(text, "{}", show::PARTIAL);
    } else if count == 0 {
        text += &show::help(scan, query.selector.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))))?;
    }
    Ok(text)
}

fn closing<'a>(survey: &Survey, left_out: impl Iterator<Item = &'a Candidate>) -> String {
    let mut by_source: BTreeMap<&str, [u64; 3]> = BTreeMap::new();
    for Candidate { cohort, .. } in left_out {
        let [lines, events, errors] = by_source.entry(&survey.sources[cohort.source].source).or_default();
        (*lines, *events) = (*lines + 1, *events + cohort.now());
        *errors += cohort.now() * u64::from(cohort.shape.severity == Severity::Error);
    }
    if by_source.is_empty() {
        return String::new();
    }
    let total = |column: usize, noun| show::count(by_source.values().map(|counts| counts[column]).sum(), noun);
    let sources = by_source.iter().map(|(source, counts)| format!("{source} {}", counts[1])).join(", ");
    format!(
        "Left out for space: {} of {}, with {} (by source: {}). To see them, use `contains`, a narrower selector or \
         `sources`, or a shorter `window` with `until`.",
        total(0, "line"),
        total(1, "event"),
        total(2, "error"),
        show::inline(&sources, 200),
    )
}

struct Draft<'a> {
    candidate: &'a Candidate,
    source: &'a str,
    breakdown: Breakdown,
    scope: &'a Scope,
    query: &'a ReadQuery,
}

impl Draft<'_> {
    fn finish(self, example: &str, max: usize, ids: &mut HashSet<u32>) -> (Line, String) {
        let Candidate { cohort, trend, level, .. } = self.candidate;
        let (shape, first, count) = (&cohort.shape, cohort.example().time, cohort.now());
        let mut id = xxh3_64(
            format!("{}{first}{example}{:?}", self.source, (&shape.entity, &shape.event_type, &shape.labels))
                .as_bytes(),
        ) as u32;
        while !ids.insert(id) {
            id = id.wrapping_add(1);
        }
        let example = || shorten(&self.scope.redacted(example), max, self.query.contains.as_deref());
        let text = match level {
            Some(level) if shape.kind == Kind::Metric && shape.severity == Severity::Normal => self.summary(level),
            Some(level) if count > 1 => format!("{} ({})", example(), self.summary(level)),
            _ => example(),
        };
        let mut written = format!("[{id:08x}] {} {}", show::time(first), show::inline(self.source, 80));
        self.write_facts(&mut written);
        let labels = self.write_labels(&mut written);
        _ = writeln!(written, " | {text}");
        let (first, last) = (timestamp(first), timestamp(cohort.last.time));
        let (id, source, error) = (format!("{id:08x}"), self.source.to_owned(), shape.severity == Severity::Error);
        (
            Line {
                id,
                source,
                kind: self.candidate.kind(),
                first,
                last,
                count,
                before: cohort.before(),
                text,
                labels,
                error,
                trend: *trend,
            },
            written,
        )
    }

    fn write_facts(&self, out: &mut String) {
        let Candidate { cohort, trend, surge, folded, .. } = self.candidate;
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
            (_, Some(surge)) => write!(
                out,
                " SURGING ({:.0} times its rate from {})",
                surge.factor,
                show::later_time(surge.from, first)
            ),
            (Trend::Shifted, None) => write!(out, " MOVED"),
            (Trend::Steady | Trend::Surging, None) => Ok(()),
        };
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
            let order =
                (Some(name.as_str()) != entity, !tells_lines_apart(name), self.query.selector.contains_key(name));
            match values.0.as_deref() {
                Some([]) => {}
                Some([(value, count)]) if *count >= cohort.now() => {
                    shared.insert(name.clone(), self.scope.redacted_value(name, value));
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
