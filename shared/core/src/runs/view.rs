//! A journal as people see it.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_models::Usage;
use tares_timeline::Line;
use utoipa::ToSchema;

use super::state::State;
use super::step::{CallStatus, Decision, Entry, Skipped, Step};
use super::{Call, Head, RunSummary, conclude, prompt};
use crate::notify::Notification;
use crate::{Caller, Result, Tares};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub brief: RunSummary,
    pub summary: Option<String>,
    pub next_step: Option<String>,
    /// The lines that it cited, as it was shown them.
    pub evidence: Vec<Line>,
    /// Ids that it cited without having been shown them.
    pub unverified_evidence: Vec<String>,
    /// `triage` for a run with no model.
    pub provider: Option<String>,
    pub model: Option<String>,
    /// The skills that it loaded.
    pub skills: Vec<String>,
    pub skipped_servers: Vec<Skipped>,
    /// Tools that its servers list and it was not offered.
    pub withheld_tools: Vec<Skipped>,
    /// The name of each call that was sent, in order.
    pub external_tools: Vec<String>,
    /// Every external call that was asked for, in order.
    pub calls: Vec<CallView>,
    /// Grows as the run goes on; earlier steps never change.
    pub steps: Vec<StepView>,
    pub usage: RunUsage,
    /// What was sent to Slack and the webhook. Only `GET /api/runs/{id}` fills it in.
    pub notifications: Vec<Notification>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunUsage {
    #[serde(flatten)]
    pub tokens: Usage,
    pub rounds: u32,
    /// Null if the model's price is not known.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CallView {
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub status: CallStatus,
    /// The text that the model got.
    pub result: Option<String>,
    /// The agent's words that came with it.
    pub reason: String,
    pub asked_at: Timestamp,
    pub sent_at: Option<Timestamp>,
    pub took_ms: Option<u64>,
    /// It was sent to a tool accepted as read-only.
    pub read_only: bool,
    /// Why it needed a person's approval, if it did.
    pub approval_reason: Option<String>,
    /// Set while it waits for one.
    pub approval_expires_at: Option<Timestamp>,
    pub decision: Option<Decision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// `text` is the first message.
    Opening,
    Model,
    Nudge,
    Approval,
    /// An external call is about to be sent.
    Intent,
    /// A built-in or external tool's result.
    Tool,
    Conclusion,
    End,
    Verification,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StepView {
    pub kind: StepKind,
    pub at: Timestamp,
    /// Since the step before.
    pub took_ms: u64,
    pub tool: Option<String>,
    pub arguments: Option<Value>,
    pub status: Option<CallStatus>,
    pub text: String,
}

fn millis(from: Timestamp, to: Timestamp) -> u64 {
    from.duration_until(to).as_millis().max(0) as u64
}

impl CallView {
    fn of(call: &Call) -> Self {
        let is_undecided = call.is_waiting() && call.decision.is_none();
        Self {
            id: call.id(),
            tool: call.tool.clone(),
            arguments: call.arguments_shown(),
            status: call.status(),
            result: call.answer.as_ref().map(|answer| answer.text.clone()),
            reason: call.reason.clone(),
            asked_at: call.asked_at,
            sent_at: call.sent_at,
            took_ms: call.sent_at.zip(call.answered_at).map(|(sent, answered)| millis(sent, answered)),
            read_only: call.read_only,
            approval_reason: call.request.as_ref().map(|request| request.why.clone()),
            approval_expires_at: call.request.as_ref().filter(|_| is_undecided).map(|request| request.expires),
            decision: call.decision.clone(),
        }
    }
}

impl StepView {
    fn of(Entry { at, step }: &Entry, previous: Timestamp, state: &State) -> Self {
        let (kind, call, text) = match step {
            Step::Opened(opening) => (StepKind::Opening, None, opening.message.as_str()),
            Step::Turn { turn, .. } => (StepKind::Model, None, turn.text.as_str()),
            Step::Nudged { last } => (StepKind::Nudge, None, prompt::nudge(*last)),
            Step::Requested { call, request } => (StepKind::Approval, Some(*call), request.why.as_str()),
            Step::Intent { call, .. } => (StepKind::Intent, Some(*call), ""),
            Step::Answered { call, answer } => (StepKind::Tool, Some(*call), answer.text.as_str()),
            Step::Concluded { call, conclusion } => (StepKind::Conclusion, *call, conclusion.summary.as_str()),
            Step::Ended { ending, .. } => (StepKind::End, None, ending.reason.as_deref().unwrap_or_default()),
            Step::Verified { detail, .. } => (StepKind::Verification, None, detail.as_str()),
        };
        let call = call.and_then(|index| state.calls.get(index)).map(|call| &**call);
        Self {
            kind,
            at: *at,
            took_ms: millis(previous, *at),
            tool: call
                .map(|call| call.tool.clone())
                .or_else(|| (kind == StepKind::Conclusion).then(|| conclude::NAME.to_owned())),
            arguments: call.map(Call::arguments_shown),
            status: call.filter(|_| kind == StepKind::Tool).map(Call::status),
            text: text.to_owned(),
        }
    }
}

impl Run {
    pub(crate) fn of(head: &Head, state: &State, entries: &[Entry]) -> Self {
        let (conclusion, opening) = (state.conclusion.as_deref(), state.opening.as_deref());
        let model = opening.map(|opening| opening.model.as_ref());
        let external = || state.calls.iter().filter(|call| call.is_external());
        let withheld = opening.iter().flat_map(|opening| &opening.targets);
        let times = [head.origin.created].into_iter().chain(entries.iter().map(|entry| entry.at));
        Self {
            brief: RunSummary::of(head, state),
            summary: conclusion.map(|conclusion| conclusion.summary.clone()),
            next_step: conclusion.and_then(|conclusion| conclusion.next_step.clone()),
            evidence: conclusion.map(|conclusion| conclusion.evidence.clone()).unwrap_or_default(),
            unverified_evidence: conclusion.map(|conclusion| conclusion.unverified.clone()).unwrap_or_default(),
            provider: model.map(|model| model.map_or(crate::catalog::TRIAGE, |model| &model.provider).to_owned()),
            model: model.flatten().map(|model| model.model.clone()),
            skills: state.calls.iter().filter_map(|call| call.answer.as_ref()?.skill.clone()).unique().collect(),
            skipped_servers: opening.map(|opening| opening.skipped_servers.clone()).unwrap_or_default(),
            withheld_tools: withheld
                .filter_map(|target| Some(Skipped { name: target.name.clone(), reason: target.withheld.clone()? }))
                .collect(),
            external_tools: external().filter(|call| call.sent_at.is_some()).map(|call| call.tool.clone()).collect(),
            calls: external().map(|call| CallView::of(call)).collect(),
            steps: entries.iter().zip(times).map(|(entry, previous)| StepView::of(entry, previous, state)).collect(),
            usage: RunUsage { tokens: state.usage, rounds: state.rounds, cost_usd: state.cost_usd },
            notifications: Vec::new(),
        }
    }
}

impl Tares {
    pub async fn run(&self, caller: &Caller, id: &str) -> Result<Run> {
        let journal = self.journal_for(caller, id).await?;
        let notifications = self.notifications(id).await?;
        Ok(Run { notifications, ..Run::of(&journal.head, &journal.state, &journal.entries) })
    }
}
