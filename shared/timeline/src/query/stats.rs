//! `stats`: each value of one label, this window against the one before.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write as _;

use compact_str::CompactString;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tares_base::text::TOOL_RESULT_CHARS;
use tares_store::Result;
use utoipa::ToSchema;

use super::scan::{Reach, Scan};
use super::select::{select, wants};
use super::show;
use crate::scope::Micros;
use crate::segment::Want;
use crate::{Scope, Timeline};

/// Room for the lines that follow the rows.
const CLOSING_CHARS: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct StatsQuery {
    pub by: String,
    /// `where`: only events with all of these labels count.
    pub filter: BTreeMap<String, String>,
    pub top: usize,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Stats {
    pub text: String,
    /// Largest change first.
    pub rows: Vec<StatsRow>,
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StatsRow {
    pub value: String,
    pub now: u64,
    pub before: u64,
}

/// Now, and before.
type Counts = [u64; 2];

impl Timeline {
    pub async fn stats(&self, scope: &Scope, query: &StatsQuery) -> Result<Stats> {
        let (window, query) = (scope.window.span(), query.clone());
        let start = window.start - scope.window.length();
        self.scan(scope, Reach::Times(start..window.end), move |scan| stats(scan, &query, start)).await
    }
}

fn stats(scan: &Scan, query: &StatsQuery, start: Micros) -> Result<Stats> {
    let window = scan.scope.window.span();
    let both = start..window.end;
    let mut values: HashMap<CompactString, Counts> = HashMap::default();
    let mut unlabelled = Counts::default();
    let wants = [wants(&both, &query.filter), vec![Want::TimesAround(window.start), Want::Field(&query.by)]].concat();
    let complete = scan.visit(&scan.segments, &wants, |segment| {
        let rows = select(segment, &both, &query.filter)?;
        if rows.is_empty() {
            return Ok(());
        }
        let first_now = match segment {
            _ if segment.lies_within(&window) => 0,
            _ if segment.last_time() < window.start => segment.events as u16,
            _ => segment.times()?.find(window.start),
        };
        let (before, now) = rows.split_at(rows.partition_point(|&row| row < first_now));
        let field = segment.field(&query.by)?;
        let mut counts = vec![[0_u32; 2]; field.size()];
        now.iter().for_each(|&row| counts[usize::from(field.code(row))][0] += 1);
        before.iter().for_each(|&row| counts[usize::from(field.code(row))][1] += 1);
        for (value, counts) in field.values().zip(counts).filter(|(_, counts)| *counts != [0, 0]) {
            add(value.map_or(&mut unlabelled, |value| values.entry(value.into()).or_default()), counts.map(u64::from));
        }
        Ok(())
    })?;

    let rank = |(_, [now, before]): &(&CompactString, &Counts)| Reverse((now.abs_diff(*before), *now));
    let top = values
        .iter()
        .k_smallest_by(query.top.min(values.len()), |a, b| rank(a).cmp(&rank(b)).then_with(|| a.0.cmp(b.0)));
    let row = |(value, &[now, before]): (&CompactString, &Counts)| StatsRow {
        value: scan.scope.redacted_value(&query.by, value),
        now,
        before,
    };
    let rows = top.map(row).collect_vec();

    let mut text = heading(scan, query, complete);
    if values.is_empty() && complete {
        let filter = query.filter.iter().map(|(name, value)| (name.as_str(), Some(value.as_str())));
        text += &show::help(scan, [(query.by.as_str(), None)].into_iter().chain(filter))?;
    }
    write_table(&mut text, query, &rows, &values, unlabelled);
    Ok(Stats { text, rows, complete })
}

fn add(total: &mut Counts, counts: Counts) {
    *total = [total[0] + counts[0], total[1] + counts[1]];
}

fn heading(scan: &Scan, query: &StatsQuery, complete: bool) -> String {
    let mut text = format!("Events by {}", show::inline(&query.by, 60));
    if !query.filter.is_empty() {
        _ = write!(text, " where {}", show::selector(&scan.scope, &query.filter));
    }
    _ = writeln!(text, ", {}, against the same length of time before.", show::window(&scan.scope));
    if !complete {
        _ = writeln!(text, "{}", show::PARTIAL);
    }
    text
}

fn write_table(
    text: &mut String,
    query: &StatsQuery,
    rows: &[StatsRow],
    values: &HashMap<CompactString, Counts>,
    unlabelled: Counts,
) {
    let line = |name: &str, [now, before]: Counts| {
        let change = match (now, before) {
            (1.., 0) => " new",
            (0, 1..) => " gone",
            _ => "",
        };
        format!("{name} | {now} | {before} | {:+}{change}\n", now as i64 - before as i64)
    };
    let mut total = Counts::default();
    values.values().for_each(|&counts| add(&mut total, counts));
    _ = writeln!(text, "{} | now | before | change", show::inline(&query.by, 60));
    let (mut room, mut shown, mut rest) = (TOOL_RESULT_CHARS - CLOSING_CHARS - text.chars().count(), 0, total);
    for row in rows {
        let line = line(&show::inline(&row.value, 160), [row.now, row.before]);
        let Some(left) = room.checked_sub(line.chars().count()) else { break };
        (room, shown, rest) = (left, shown + 1, [rest[0] - row.now, rest[1] - row.before]);
        text.push_str(&line);
    }
    if shown < values.len() {
        let more = show::count((values.len() - shown) as u64, "more value");
        text.push_str(&line(&format!("({more}; see them with `top` or `where`)"), rest));
    }
    if unlabelled != [0, 0] {
        text.push_str(&line("(without this label)", unlabelled));
    }
    add(&mut total, unlabelled);
    _ = write!(text, "total | {} | {} | {:+}", total[0], total[1], total[0] as i64 - total[1] as i64);
}
