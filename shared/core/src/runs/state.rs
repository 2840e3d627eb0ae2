//! A journal's steps folded into where the run stands, and what follows from that. Pure.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tares_models::{Turn, Usage};

use super::step::{
    Answer, CallStatus, Conclusion, Decision, Ending, Entry, Opening, Request, Status, Step, Target, Verification,
};

/// With this many calls behind it, a run is asked to conclude as if it were out of rounds.
const MAX_CALLS: usize = 1_000;

/// A tool call that the model or `on_verdict` asked for.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub index: usize,
    pub tool: String,
    /// Or what is wrong with them.
    pub arguments: Result<Map<String, Value>, String>,
    /// The words that came with it.
    pub reason: String,
    pub asked_at: Timestamp,
    pub is_fixed: bool,
    pub target: Option<Target>,
    pub request: Option<Request>,
    pub decision: Option<Decision>,
    pub sent_at: Option<Timestamp>,
    pub read_only: bool,
    pub answer: Option<Arc<Answer>>,
    pub answered_at: Option<Timestamp>,
}

impl Call {
    pub fn id(&self) -> String {
        format!("c{}", self.index + 1)
    }

    /// Includes a tool that the agent does not have, so that asking for one leaves a record.
    pub fn is_external(&self) -> bool {
        self.target.is_some() || self.tool.contains("__")
    }

    /// It was sent, and may have changed something.
    pub fn is_action(&self) -> bool {
        self.sent_at.is_some() && !self.read_only
    }

    pub fn status(&self) -> CallStatus {
        self.answer.as_ref().map_or(CallStatus::Pending, |answer| answer.status)
    }

    pub fn is_waiting(&self) -> bool {
        self.request.is_some() && self.sent_at.is_none() && self.answer.is_none()
    }

    pub fn arguments_shown(&self) -> Value {
        self.arguments.clone().unwrap_or_default().into()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub opening: Option<Arc<Opening>>,
    /// Shared, since the state is copied at every step.
    pub calls: Vec<Arc<Call>>,
    pub rounds: u32,
    pub usage: Usage,
    /// None until a turn of a model with a known price.
    pub cost_usd: Option<f64>,
    pub conclusion: Option<Arc<Conclusion>>,
    pub ending: Option<Ending>,
    pub ended_at: Option<Timestamp>,
    pub verification: Option<Verification>,
    /// The latest turn, until a nudge answers it.
    unanswered: Option<Arc<Turn>>,
    nudged: bool,
    out_of_rounds: bool,
}

#[derive(Debug)]
pub(crate) enum Next {
    Open,
    AskModel,
    Nudge {
        last: bool,
    },
    /// Answers a call, by a built-in tool or through the gate.
    Call(usize),
    /// A call that may no longer be made.
    Refuse(usize, &'static str),
    /// A call that was sent by a driver that is gone.
    Lost(usize),
    /// Concludes by rules: as the agent's way, or because the model fell short.
    Triage(Option<Ending>),
    End(Ending),
    Stop,
}

impl State {
    pub fn apply(&mut self, Entry { at, step }: &Entry) {
        match step {
            Step::Opened(opening) => self.opening = Some(opening.clone()),
            Step::Turn { turn, cost_usd } => {
                self.rounds += 1;
                self.usage += turn.usage;
                self.cost_usd = cost_usd.map(|cost| cost + self.cost_usd.unwrap_or_default());
                turn.calls.iter().for_each(|call| self.ask(&call.name, call.arguments.clone(), &turn.text, false, *at));
                self.unanswered = Some(turn.clone());
            }
            Step::Nudged { last } => (self.unanswered, self.nudged, self.out_of_rounds) = (None, true, *last),
            Step::Requested { call, request } => self.call_mut(*call).request = Some(request.clone()),
            Step::Intent { call, read_only } => {
                let call = self.call_mut(*call);
                (call.sent_at, call.read_only) = (Some(*at), *read_only)
            }
            Step::Answered { call, answer } => self.answer(*call, answer.clone(), *at),
            Step::Concluded { call, conclusion } => {
                if let Some(call) = call {
                    self.answer(*call, Arc::new(Answer::new(CallStatus::Ok, "Concluded.")), *at);
                }
                let reason = conclusion.headline.as_ref().unwrap_or(&conclusion.summary);
                conclusion
                    .calls
                    .iter()
                    .for_each(|(tool, arguments)| self.ask(tool, Ok(arguments.clone()), reason, true, *at));
                self.conclusion = Some(conclusion.clone());
            }
            Step::Ended { ending, verifies } => {
                (self.ending, self.ended_at) = (Some(ending.clone()), Some(*at));
                self.verification = verifies.then_some(Verification::Pending);
            }
            Step::Verified { verification, .. } => self.verification = Some(*verification),
        }
    }

    fn ask(
        &mut self,
        tool: &str,
        arguments: Result<Map<String, Value>, String>,
        reason: &str,
        is_fixed: bool,
        at: Timestamp,
    ) {
        let targets = || self.opening.iter().flat_map(|opening| &opening.targets);
        let target = targets()
            .find(|target| target.name == tool)
            .or_else(|| targets().find(|target| target.plain_name() == tool));
        self.calls.push(Arc::new(Call {
            index: self.calls.len(),
            tool: target.map_or(tool, |target| &target.name).to_owned(),
            arguments,
            reason: tares_base::text::clip(reason.trim(), 2_000).into_owned(),
            asked_at: at,
            is_fixed,
            target: target.cloned(),
            request: None,
            decision: None,
            sent_at: None,
            read_only: false,
            answer: None,
            answered_at: None,
        }));
    }

    fn answer(&mut self, call: usize, answer: Arc<Answer>, at: Timestamp) {
        let call = self.call_mut(call);
        (call.answer, call.answered_at) = (Some(answer), Some(at));
    }

    pub fn call_mut(&mut self, index: usize) -> &mut Call {
        Arc::make_mut(&mut self.calls[index])
    }

    /// Calls are answered in order, so this is the only one that can be under way.
    pub fn open_call(&self) -> Option<&Call> {
        self.calls.iter().find(|call| call.answer.is_none()).map(Arc::as_ref)
    }

    pub fn next(&self, cancelled_by: Option<&str>) -> Next {
        if self.ending.is_some() {
            return Next::Stop;
        }
        if let Some(call) = self.open_call() {
            return self.next_for(call, cancelled_by.is_some());
        }
        if let Some(by) = cancelled_by {
            return Next::End(Ending::short(Status::Cancelled, format!("Cancelled by {by}.")));
        }
        if let Some(conclusion) = &self.conclusion {
            return Next::End(conclusion.shortfall.clone().unwrap_or(Ending { status: Status::Ok, reason: None }));
        }
        let Some(opening) = &self.opening else { return Next::Open };
        let give_up = |reason: String| Next::Triage(Some(Ending::short(Status::Exhausted, reason)));
        match &self.unanswered {
            _ if opening.model.is_none() => Next::Triage(None),
            None => Next::AskModel,
            Some(_) if self.out_of_rounds && self.calls.len() >= MAX_CALLS => {
                give_up(format!("The model did not conclude in {MAX_CALLS} tool calls."))
            }
            Some(_) if self.out_of_rounds => {
                give_up(format!("The model did not conclude in {} rounds.", opening.max_rounds))
            }
            Some(turn) if turn.calls.is_empty() && self.nudged => {
                give_up("The model stopped without concluding.".to_owned())
            }
            Some(_) if self.rounds >= opening.max_rounds || self.calls.len() >= MAX_CALLS => Next::Nudge { last: true },
            Some(turn) if turn.calls.is_empty() => Next::Nudge { last: false },
            Some(_) => Next::AskModel,
        }
    }

    fn next_for(&self, call: &Call, is_cancelled: bool) -> Next {
        match call.index {
            index if call.sent_at.is_some() => Next::Lost(index),
            index if is_cancelled => Next::Refuse(index, "the run was cancelled"),
            index if call.is_fixed => Next::Call(index),
            index if self.conclusion.is_some() => Next::Refuse(index, "the run had already concluded"),
            index if self.out_of_rounds && call.tool != super::conclude::NAME => {
                Next::Refuse(index, "the run was out of rounds")
            }
            index => Next::Call(index),
        }
    }
}
