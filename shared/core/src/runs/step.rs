//! What a journal is made of. These types are a stored format.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tares_models::{ToolSpec, Turn};
use tares_store::Record;
use tares_timeline::{Line, Suspect};
use utoipa::ToSchema;

use crate::providers::ModelChoice;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    /// For a person's decision.
    Waiting,
    Ok,
    Failed,
    /// The model did not conclude within its rounds.
    Exhausted,
    /// The agent's daily cap or budget stopped it.
    Capped,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }

    /// It ended in a way that nobody asked for.
    pub fn fell_short(self) -> bool {
        matches!(self, Self::Failed | Self::Exhausted | Self::Capped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Ok,
    Error,
    /// Sent, and the answer was lost.
    Unknown,
    Pending,
    Denied,
    DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finding,
    NoOp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    Pending,
    Recovered,
    StillFiring,
}

/// A server or a tool that a run went without.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approved,
    Rejected,
    Expired,
}

/// The answer to a request for approval. It is written once.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub choice: Choice,
    /// None if it expired.
    pub by: Option<String>,
    pub at: Timestamp,
    pub comment: Option<String>,
    /// Stands for the server's URL, the tool and the arguments that were decided on.
    pub binding: String,
}

impl Record for Decision {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Timestamp,
    pub step: Step,
}

/// Calls are numbered across the run, in the order they were asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Opened(Arc<Opening>),
    Turn {
        turn: Arc<Turn>,
        cost_usd: Option<f64>,
    },
    /// The model is asked, in words, to conclude. After a `last` one it has a single turn.
    Nudged {
        last: bool,
    },
    Requested {
        call: usize,
        request: Request,
    },
    /// Journalled before the call is sent. With no answer after it, the call's outcome is unknown.
    Intent {
        call: usize,
        read_only: bool,
    },
    Answered {
        call: usize,
        answer: Arc<Answer>,
    },
    Concluded {
        call: Option<usize>,
        conclusion: Arc<Conclusion>,
    },
    Ended {
        ending: Ending,
        verifies: bool,
    },
    Verified {
        verification: Verification,
        detail: String,
    },
}

/// All that is frozen when a run starts. Some models refuse a transcript whose prompt or tools have changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    /// None for the built-in triage.
    pub model: Option<ModelChoice>,
    pub system: String,
    pub message: String,
    pub tools: Vec<ToolSpec>,
    pub targets: Vec<Target>,
    pub skipped_servers: Vec<Skipped>,
    pub verdicts: Vec<String>,
    pub max_rounds: u32,
    pub lines: Vec<Line>,
    pub suspects: Vec<Suspect>,
}

/// What an external tool's name stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    /// As offered to the model.
    pub name: String,
    pub server: String,
    pub url: String,
    pub tool: String,
    /// Why it was not offered, if it was not.
    pub withheld: Option<String>,
}

impl Target {
    /// `server__tool` as the server spells the tool, which a provider may not allow.
    pub fn plain_name(&self) -> String {
        format!("{}__{}", self.server, self.tool)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub why: String,
    pub expires: Timestamp,
    pub binding: String,
    /// The identical call with an unknown outcome that the person is told of.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub status: CallStatus,
    /// What the model gets.
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Line>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
}

impl Answer {
    pub fn new(status: CallStatus, text: impl AsRef<str>) -> Self {
        Self {
            status,
            text: tares_base::text::cap_tool_result(text.as_ref()).into_owned(),
            lines: Vec::new(),
            skill: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Conclusion {
    pub outcome: Outcome,
    pub summary: String,
    pub verdict: Option<String>,
    pub headline: Option<String>,
    pub next_step: Option<String>,
    /// The label and value that the finding is filed under, if not the run's entity.
    pub filed_under: Option<(String, String)>,
    pub evidence: Vec<Line>,
    /// Ids that it cited and was never shown.
    pub unverified: Vec<String>,
    pub rule_based: bool,
    /// Why the model did not reach this itself. Nothing acts on such a conclusion.
    pub shortfall: Option<Ending>,
    /// The agent's `on_verdict` calls, with the entity filled in.
    pub calls: Vec<(String, Map<String, Value>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub status: Status,
    pub reason: Option<String>,
}

impl Ending {
    pub fn short(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()) }
    }
}
