//! Picks the rows of a segment that a query is about.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use memchr::memmem::Finder;
use tares_store::Result;

use crate::Kind;
use crate::scope::Micros;
use crate::segment::{Row, Segment, Want, names};

pub(super) type Selector = BTreeMap<String, String>;

/// What [`select`] needs.
pub(super) fn wants<'a>(span: &Range<Micros>, selector: &'a Selector) -> Vec<Want<'a>> {
    selector.keys().map(|name| Want::Field(name)).chain([span.start, span.end].map(Want::TimesAround)).collect()
}

/// The live rows in `span` that have all of the selector's labels, in order of time.
pub(super) fn select(segment: &Segment, span: &Range<Micros>, selector: &Selector) -> Result<Vec<Row>> {
    let range = if segment.lies_within(span) { 0..segment.events as Row } else { segment.times()?.within(span) };
    let mut rows: Vec<Row> = range.collect();
    for (name, value) in selector {
        let field = segment.field(name)?;
        let Some(code) = field.code_of(value) else { return Ok(Vec::new()) };
        keep(&mut rows, |row| field.code(row) == code);
    }
    if let Some(cutoff) = segment.expired_through {
        let received = segment.received()?;
        keep(&mut rows, |row| received[usize::from(row)] > cutoff);
    }
    Ok(rows)
}

/// Keeps the rows whose text or event type holds `part`, in any case.
pub(super) fn keep_containing(segment: &Segment, rows: &mut Vec<Row>, part: &str) -> Result<()> {
    let (part, mut lower) = (part.to_lowercase(), String::new());
    let finder = Finder::new(&part);
    let mut holds = |text: &str| {
        if text.is_ascii() {
            text.clone_into(&mut lower);
            lower.make_ascii_lowercase();
        } else {
            lower = text.to_lowercase();
        }
        finder.find(lower.as_bytes()).is_some()
    };
    let (types, mut texts) = (segment.dict(names::EVENT_TYPE)?, segment.strings(names::TEXT));
    let (kinds, named) =
        (segment.dict(names::KIND)?, types.values().map(|name| name.is_some_and(&mut holds)).collect_vec());
    let log = kinds.code_of(Kind::Log.as_str());
    try_keep(rows, |row| {
        Ok((named[usize::from(types.code(row))] && Some(kinds.code(row)) != log) || holds(texts.get(row)?))
    })
}

/// `Vec::retain` without the branch, which a processor cannot predict here.
pub(super) fn keep(rows: &mut Vec<Row>, test: impl Fn(Row) -> bool) {
    let (all, mut kept) = (rows.as_mut_slice(), 0);
    for index in 0..all.len() {
        let row = all[index];
        all[kept] = row;
        kept += usize::from(test(row));
    }
    rows.truncate(kept);
}

pub(super) fn try_keep(rows: &mut Vec<Row>, mut test: impl FnMut(Row) -> Result<bool>) -> Result<()> {
    *rows = rows.iter().filter_map(|&row| test(row).map(|kept| kept.then_some(row)).transpose()).try_collect()?;
    Ok(())
}
