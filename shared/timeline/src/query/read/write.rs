//! Writes the most deserving lines, oldest first, and says what was left out.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use foldhash::HashSet;
use itertools::Itertools;
use tares_base::text::{TOOL_RESULT_CHARS, clip};
use tares_store::Result;

use super::breakdown::break_down;
use super::further::{self, Finder, Further};
use super::line::Draft;
use super::rank::Candidate;
use super::{Line, ReadQuery, Reading};
use crate::pattern::signals::Severity;
use crate::query::scan::Scan;
use crate::query::show;
use crate::query::survey::Survey;

/// No more than this many lines could fit.
const MAX_LINES: usize = 80;
const NOTES_CHARS: usize = 2_000;
const LEFT_OUT_CHARS: usize = 480;

/// A line that has been given room.
struct Shown {
    /// Among the candidates.
    rank: usize,
    line: Line,
    written: String,
    /// Each with whether it has been given room too.
    further: Vec<(Further, bool)>,
}

pub(super) fn write(scan: &Scan, survey: &Survey, query: &ReadQuery, all: &[Candidate]) -> Result<Reading> {
    let count = all.iter().map(|line| line.cohort.now()).sum();
    let mut text = heading(scan, survey, query, count)?;
    let room = Room(TOOL_RESULT_CHARS.saturating_sub(text.chars().count() + LEFT_OUT_CHARS));
    let mut shown = fill(room, scan, survey, query, &all[..all.len().min(MAX_LINES)])?;
    let left_out = (0..all.len()).filter(|rank| shown.binary_search_by_key(rank, |shown| shown.rank).is_err());
    let closing = closing(survey, left_out.map(|rank| &all[rank]));

    shown.sort_by_key(|shown| all[shown.rank].cohort.example());
    let mut lines = Vec::new();
    for Shown { mut line, written, further, .. } in shown {
        let further = further.iter().filter(|(_, fits)| *fits).flat_map(|(example, _)| ["\n", &example.text]).join("");
        _ = writeln!(text, "{written}{further}");
        line.text += &further;
        lines.push(line);
    }
    text += &closing;
    text.truncate(text.trim_end().len());
    Ok(Reading { text, count, complete: survey.complete, lines })
}

/// Characters that are left.
struct Room(usize);

impl Room {
    fn take(&mut self, line: &str) -> bool {
        self.0.checked_sub(line.chars().count() + 1).map(|left| self.0 = left).is_some()
    }
}

/// Those of `best` that fit, in their order. Further examples that say little get what room is left.
fn fill(mut room: Room, scan: &Scan, survey: &Survey, query: &ReadQuery, best: &[Candidate]) -> Result<Vec<Shown>> {
    let cohorts = best.iter().map(|line| &line.cohort).collect_vec();
    let examples = cohorts.iter().flat_map(|cohort| further::latest(cohort).into_iter().chain([cohort.example()]));
    survey.prefetch_texts(scan, examples)?;
    let example_chars = (room.0 / best.len().max(1)).saturating_sub(150).clamp(240, 3_000);
    let finder = Finder { scan, survey, sought: query.sought() };
    let (mut shown, mut ids) = (Vec::new(), HashSet::default());
    for (rank, (candidate, breakdown)) in best.iter().zip(break_down(survey, &cohorts)?).enumerate() {
        let example = survey.text(candidate.cohort.example())?;
        let source = &survey.sources[candidate.cohort.source].source;
        let draft = Draft { candidate, source, breakdown, scope: &scan.scope, query };
        let (line, written) = draft.finish(&example, example_chars, &mut ids);
        if room.take(&written) {
            let place = |further: Further| {
                let fits = further.is_needed && room.take(&further.text);
                (further, fits)
            };
            let further = finder.find(candidate, &example)?.into_iter().map(place).collect();
            shown.push(Shown { rank, line, written, further });
        }
    }
    for (further, fits) in shown.iter_mut().flat_map(|shown| &mut shown.further) {
        *fits = *fits || room.take(&further.text);
    }
    Ok(shown)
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
    if let Some(part) = query.sought() {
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
