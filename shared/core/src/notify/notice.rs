//! Which steps of a run people hear of.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::Snapshot;
use crate::runs::{Call, CallStatus, Conclusion, Ending, Head, Outcome, Request, State, Step, Verification};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotificationEvent {
    Finding,
    /// A call waits for a person.
    Approval,
    /// That call was approved, and is being sent.
    Decision,
    /// What became of a call that may change something, or that waited for a person.
    Action,
    /// The run failed, ran out of rounds or was capped.
    Failure,
    Verification,
}

#[derive(Clone, Copy)]
pub(super) enum Notice<'a> {
    Finding(&'a Conclusion),
    Approval(&'a Call, &'a Request),
    Decision(&'a Call),
    Action(&'a Call),
    Failure(&'a Ending),
    Verification(Verification, &'a str),
}

impl<'a> Notice<'a> {
    /// `state` is as of `step`, or later.
    pub fn of(step: &'a Step, state: &'a State) -> Option<Self> {
        match step {
            Step::Concluded { conclusion, .. } if conclusion.outcome == Outcome::Finding => {
                Some(Self::Finding(conclusion))
            }
            Step::Requested { call, request } => Some(Self::Approval(state.calls.get(*call)?, request)),
            Step::Intent { call, .. } => {
                Some(&**state.calls.get(*call)?).filter(|call| call.request.is_some()).map(Self::Decision)
            }
            Step::Answered { call, .. } => {
                let matters =
                    |call: &&Call| call.is_action() || call.request.is_some() || call.status() == CallStatus::DryRun;
                Some(&**state.calls.get(*call)?).filter(matters).map(Self::Action)
            }
            Step::Ended { ending, .. } if ending.status.fell_short() => Some(Self::Failure(ending)),
            Step::Verified { verification, detail } => Some(Self::Verification(*verification, detail)),
            _ => None,
        }
    }

    pub fn event(self) -> NotificationEvent {
        match self {
            Self::Finding(_) => NotificationEvent::Finding,
            Self::Approval(..) => NotificationEvent::Approval,
            Self::Decision(_) => NotificationEvent::Decision,
            Self::Action(_) => NotificationEvent::Action,
            Self::Failure(_) => NotificationEvent::Failure,
            Self::Verification(..) => NotificationEvent::Verification,
        }
    }
}

/// A notice, with all that a target needs to word it.
pub(super) struct Letter<'a> {
    pub id: &'a str,
    pub at: jiff::Timestamp,
    pub notice: Notice<'a>,
    pub head: &'a Head,
    pub catalog: &'a Snapshot,
}

impl Letter<'_> {
    /// The run's page in the console.
    pub fn link(&self) -> Option<String> {
        let console = tares_base::outbound::parse_url(self.catalog.settings.console_url.as_ref()?).ok()?;
        Some(format!("{}/runs/{}", console[..url::Position::AfterPath].trim_end_matches('/'), self.head.id))
    }
}
