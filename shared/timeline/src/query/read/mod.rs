//! `read`: every event in a window, in the space of one tool result.

mod breakdown;
mod example;
mod further;
mod line;
mod rank;
mod swing;
mod write;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::Result;
use utoipa::ToSchema;

pub(super) use self::example::shorten;
use super::scan::{Reach, Scan};
use super::survey::{Ask, Survey};
use crate::scope::{MINUTE, Micros};
use crate::{Kind, Scope, Timeline, Trend};

/// The baseline is as long as the window, and at least this.
const MIN_BASELINE: Micros = 15 * MINUTE;

#[derive(Clone, Debug, Default)]
pub struct ReadQuery {
    pub selector: BTreeMap<String, String>,
    /// Only events whose text holds this, in any case.
    pub contains: Option<String>,
    /// Shown at the top.
    pub notes: Vec<String>,
}

impl ReadQuery {
    fn sought(&self) -> Option<&str> {
        self.contains.as_deref().filter(|part| !part.is_empty())
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Reading {
    pub text: String,
    /// The events that matched, shown or not.
    pub count: u64,
    pub complete: bool,
    /// The lines of `text`, oldest first.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    pub id: String,
    pub source: String,
    /// `change` also for a log line that tells of one.
    pub kind: Kind,
    pub first: Timestamp,
    pub last: Timestamp,
    /// 0 for a pattern that stopped before the window.
    pub count: u64,
    /// Its count in the baseline before the window.
    pub before: u64,
    /// A real example, or a metric's summary. Further examples may follow, each on an indented line.
    pub text: String,
    /// Those that all of its events share.
    pub labels: BTreeMap<String, String>,
    pub error: bool,
    pub trend: Trend,
}

impl Timeline {
    pub async fn read(&self, scope: &Scope, query: &ReadQuery) -> Result<Reading> {
        let (window, query) = (scope.window.span(), query.clone());
        let start = window.start - scope.window.length().max(MIN_BASELINE);
        self.scan(scope, Reach::Times(start..window.end), move |scan| read(scan, &query, start)).await
    }
}

fn read(scan: &Scan, query: &ReadQuery, start: Micros) -> Result<Reading> {
    let (selector, contains) = (&query.selector, query.sought());
    let ask = Ask { selector, contains, by: None, start: &|_| start, follows_numbers: true };
    let mut survey = Survey::take(scan, &ask)?;
    let candidates = rank::rank(std::mem::take(&mut survey.cohorts), &survey);
    write::write(scan, &survey, query, &candidates)
}
