//! The indexes of runs, newest first.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_base::text::clip;
use tares_store::{Key, Range, Record, Write};
use utoipa::{IntoParams, ToSchema};

use super::state::State;
use super::{CallStatus, Cause, Head, Outcome, Status, Verification};
use crate::digest::sortable;
use crate::{Caller, Result, Tares};

const ALL: &str = "runs";
/// The most runs that an overview counts.
const MAX_COUNTED: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub id: String,
    pub agent: String,
    pub projects: Vec<String>,
    pub entity: BTreeMap<String, String>,
    pub cause: Cause,
    pub status: Status,
    /// Why it ended other than `ok`.
    pub reason: Option<String>,
    pub outcome: Option<Outcome>,
    pub verdict: Option<String>,
    pub headline: Option<String>,
    /// Its conclusion comes from the built-in triage, not from a model.
    pub rule_based: bool,
    pub verification: Option<Verification>,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Calls sent to tools that are not read-only.
    pub actions: usize,
    /// Those of them that gave an error or no answer.
    pub actions_failed: usize,
    pub servers_skipped: usize,
    pub cost_usd: Option<f64>,
    /// It used a model whose price is not known.
    #[serde(default)]
    pub unpriced: bool,
}

impl Record for RunSummary {}

impl RunSummary {
    pub(super) fn of(head: &Head, state: &State) -> Self {
        let (conclusion, opening) = (state.conclusion.as_deref(), state.opening.as_deref());
        let actions = || state.calls.iter().filter(|call| call.is_action());
        let first_line = |summary: &str| clip(summary.lines().next().unwrap_or_default(), 160).into_owned();
        Self {
            id: head.id.clone(),
            agent: head.origin.agent.clone(),
            projects: head.origin.projects.clone(),
            entity: head.origin.entity.labels.clone(),
            cause: head.origin.cause.clone(),
            status: head.status(state),
            reason: state.ending.as_ref().and_then(|ending| ending.reason.clone()),
            outcome: conclusion.map(|conclusion| conclusion.outcome),
            verdict: conclusion.and_then(|conclusion| conclusion.verdict.clone()),
            headline: conclusion
                .map(|conclusion| conclusion.headline.clone().unwrap_or_else(|| first_line(&conclusion.summary))),
            rule_based: conclusion
                .map_or(opening.is_some_and(|opening| opening.model.is_none()), |conclusion| conclusion.rule_based),
            verification: state.verification,
            created_at: head.origin.created,
            ended_at: state.ended_at,
            actions: actions().count(),
            actions_failed: actions()
                .filter(|call| matches!(call.status(), CallStatus::Error | CallStatus::Unknown))
                .count(),
            servers_skipped: opening.map_or(0, |opening| opening.skipped_servers.len()),
            cost_usd: state.cost_usd,
            unpriced: state.rounds > 0 && state.cost_usd.is_none(),
        }
    }

    pub fn has_finding(&self) -> bool {
        self.outcome == Some(Outcome::Finding) && !matches!(self.cause, Cause::Question { .. })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub agent: Option<String>,
    pub project: Option<String>,
    pub status: Option<Status>,
    pub outcome: Option<Outcome>,
    /// The value of one of the entity's labels.
    pub entity: Option<String>,
    /// 50 if unset; at most 1,000.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    #[serde(alias = "next")]
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunPage {
    pub runs: Vec<RunSummary>,
    /// Pass it as `cursor` for older runs; null when there are none.
    pub next: Option<String>,
}

fn of_agent(agent: &str) -> String {
    format!("runs/{}", clip(agent, 200))
}

pub(super) fn index(head: &Head, state: &State) -> [Write; 2] {
    let summary = RunSummary::of(head, state);
    [ALL.to_owned(), of_agent(&summary.agent)]
        .map(|partition| summary.put(Key::new(partition, &head.id)).expiring(head.expires))
}

/// The indexes follow a run's status, not its every step.
pub(super) fn is_stale(before: (&Head, &State), after: (&Head, &State)) -> bool {
    let listed = |(head, state): (&Head, &State)| (head.status(state), state.verification);
    let waited = before.1.open_call().is_some_and(super::Call::is_waiting);
    waited || listed(before) != listed(after)
}

impl Tares {
    pub async fn runs(&self, caller: &Caller, filter: &RunFilter) -> Result<RunPage> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let (project, entity) = (given(&filter.project), given(&filter.entity));
        let keep = |run: &RunSummary| {
            caller.sees(&run.projects)
                && project.as_ref().is_none_or(|project| run.projects.contains(project))
                && filter.status.is_none_or(|status| status == run.status)
                && filter.outcome.is_none_or(|outcome| Some(outcome) == run.outcome)
                && entity.as_ref().is_none_or(|entity| run.entity.values().any(|value| value == entity))
        };
        let partition = given(&filter.agent).map_or_else(|| ALL.to_owned(), |agent| of_agent(&agent));
        let page = self.page(Range::of(partition), filter.cursor.as_deref(), filter.limit, keep).await?;
        Ok(RunPage { runs: page.items, next: page.next })
    }

    /// The runs created since `since`, newest first, and whether there were too many to return.
    pub(crate) async fn runs_since(&self, caller: &Caller, since: Timestamp) -> Result<(Vec<RunSummary>, bool)> {
        let range = Range::of(ALL).from(sortable(since)).descending().limit(MAX_COUNTED);
        let rows = self.table().load_range::<RunSummary>(&range).await?;
        let is_partial = rows.len() == MAX_COUNTED;
        Ok((rows.into_iter().map(|row| row.value).filter(|run| caller.sees(&run.projects)).collect(), is_partial))
    }
}
