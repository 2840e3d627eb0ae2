//! How values are written for a reader.

use itertools::Itertools;
use tares_base::text::{clip, suggestion};
use tares_store::Result;

use super::scan::Scan;
use super::select::Selector;
use crate::Scope;
use crate::scope::{DAY, Micros, timestamp};

pub(super) const PARTIAL: &str =
    "Incomplete: time ran out, so the older events of busy sources are missing. Narrow `window` or `sources`.";

/// Segments whose values `help` looks at.
const HELP_SAMPLE: usize = 16;

pub(super) fn time(time: Micros) -> String {
    format!("{:.0}", timestamp(time))
}

/// A time that follows `earlier` in the text, so its date is only worth repeating if it differs.
pub(super) fn later_time(later: Micros, earlier: Micros) -> String {
    let full = time(later);
    let same_day = later.div_euclid(DAY) == earlier.div_euclid(DAY);
    full.split_once('T').filter(|_| same_day).map_or(full.as_str(), |(_, clock)| clock).to_owned()
}

pub(super) fn window(scope: &Scope) -> String {
    format!("{:.0} to {:.0}", scope.window.from, scope.window.until)
}

/// About three significant digits, and every digit of a whole number.
pub(super) fn number(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-6..1e15).contains(&size) => format!("{number:.2e}"),
        size if size >= 1_000.0 => format!("{number:.0}"),
        size => {
            let decimals = (2 - size.log10().floor() as i32).max(1) as usize;
            format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
        }
    }
}

pub(super) fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text on one line, so that it cannot pass for a line of ours.
pub(super) fn inline(text: &str, max: usize) -> String {
    clip(text, max).replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

pub(super) fn label(scope: &Scope, name: &str, value: &str) -> String {
    format!("{}={}", inline(name, 60), inline(&scope.redacted_value(name, value), 120))
}

pub(super) fn selector(scope: &Scope, selector: &Selector) -> String {
    inline(&selector.iter().map(|(name, value)| label(scope, name, value)).join(" "), 400)
}

/// Why nothing matched, if it is that a label or a value is not in use.
pub(super) fn help<'a>(scan: &Scan, asked: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Result<String> {
    let newest = &scan.segments[..scan.by_source().len().max(HELP_SAMPLE).min(scan.segments.len())];
    scan.reader.prefetch(&newest.iter().collect_vec(), &[])?;
    let labels: Vec<Vec<String>> = newest.iter().map(|segment| segment.label_names(true)).try_collect()?;
    let names = labels.iter().flatten().map(String::as_str).unique().collect_vec();
    let list = |all: &[String]| inline(&all.iter().take(20).join(", "), 600);
    for (name, value) in asked.into_iter().filter(|_| !newest.is_empty()) {
        let likeliest = newest.iter().zip(&labels).sorted_by_key(|(_, labels)| !labels.iter().any(|has| has == name));
        let fields: Vec<_> = likeliest.take(HELP_SAMPLE).map(|(segment, _)| segment.field(name)).try_collect()?;
        let values = fields.iter().flat_map(|field| field.values().flatten().take(200)).unique().take(200);
        let values = values.map(|value| scan.scope.redacted_value(name, value)).collect_vec();
        let shown = inline(name, 60);
        if values.is_empty() {
            let (hint, names) = (suggestion(name, names.iter().copied()), names.iter().map(|&name| name.to_owned()));
            return Ok(format!(
                "No event has the label `{shown}`{}\nLabels in use: {}\n",
                inline(&hint, 100),
                list(&names.collect_vec())
            ));
        }
        if let Some(value) = value.filter(|value| fields.iter().all(|field| field.code_of(value).is_none())) {
            let hint = suggestion(value, values.iter().map(String::as_str));
            return Ok(format!("Values of `{shown}` include {}{}\n", list(&values), inline(&hint, 160)));
        }
    }
    Ok(String::new())
}
