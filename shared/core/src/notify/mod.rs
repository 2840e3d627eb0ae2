//! Notifications: a view of a run's journal, sent at least once and in order.
//!
//! A step that people should hear of commits together with a row and a job for each of its agent's targets. Each target
//! has a job of its own, so none waits for another.

mod deliver;
mod http;
mod interaction;
mod message;
mod notice;
mod slack;
mod webhook;

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Key, Range, Record};
use utoipa::ToSchema;

pub use notice::NotificationEvent;
pub(crate) use webhook::signing_key;

use crate::catalog::{Agent, Settings, Slack, Snapshot};
use crate::jobs::{Job, Transaction};
use crate::overview::{Concern, Subject};
use crate::runs::{Head, State, Step};
use crate::{Caller, Result, Tares};
use notice::Notice;

const TROUBLES: &str = "notification-troubles";
const TROUBLE_SHOWN_FOR: Duration = Duration::from_secs(86_400);
const NO_SLACK_APP: &str = "`slack_channel` needs a `bot_token` in `settings.slack`";

/// The agent's field that says where to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotificationTarget {
    SlackChannel,
    SlackWebhook,
    Webhook,
}

impl NotificationTarget {
    const ALL: [Self; 3] = [Self::SlackChannel, Self::SlackWebhook, Self::Webhook];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::SlackChannel => "slack_channel",
            Self::SlackWebhook => "slack_webhook",
            Self::Webhook => "webhook",
        }
    }

    fn is_set(self, catalog: &Snapshot, agent: &Agent) -> bool {
        match self {
            Self::SlackChannel => agent.slack_channel.is_some(),
            Self::SlackWebhook => catalog.has_secret(agent, Agent::SLACK_WEBHOOK),
            Self::Webhook => agent.webhook_url.is_some(),
        }
    }

    fn takes(self, event: NotificationEvent) -> bool {
        use NotificationEvent::{Approval, Decision, Failure, Finding};
        match self {
            Self::SlackChannel => true,
            // It cannot edit a message, and the action that follows says who decided.
            Self::SlackWebhook => event != Decision,
            Self::Webhook => matches!(event, Finding | Approval | Failure),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotificationStatus {
    Pending,
    Delivered,
    Failed,
}

/// One message to one target.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    /// The same for every attempt. A webhook gets it as `webhook-id`.
    pub id: String,
    pub target: NotificationTarget,
    pub event: NotificationEvent,
    pub status: NotificationStatus,
    pub attempts: u32,
    /// Why the latest attempt failed.
    pub error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Delivery {
    shown: Notification,
    /// The step of the journal that it tells of.
    step: usize,
    /// A back-off, or a worker's lease.
    not_before: Timestamp,
    /// The receiver answered 410.
    is_gone: bool,
    posted: Option<slack::Posted>,
}

impl Record for Delivery {}

fn partition(run: &str) -> String {
    format!("notifications/{run}")
}

impl Delivery {
    fn key(&self, run: &str) -> Key {
        Key::new(partition(run), format!("{:06}/{}", self.step, self.shown.target.name()))
    }
}

/// A delivery that failed, or keeps failing, for the overview.
#[derive(Serialize, Deserialize)]
struct Trouble {
    run: String,
    projects: Vec<String>,
    target: NotificationTarget,
    error: String,
}

impl Record for Trouble {}

impl Tares {
    /// Adds to `transaction` what the agent's targets should hear of the step that `head` counts last.
    pub(crate) async fn stage_notifications(
        &self,
        transaction: &mut Transaction,
        head: &Head,
        state: &State,
        step: &Step,
    ) -> Result<()> {
        let Some(notice) = Notice::of(step, state).filter(|_| !head.origin.is_question()) else { return Ok(()) };
        let (catalog, event, step) = (self.catalog().await?, notice.event(), head.steps - 1);
        let Some(agent) = catalog.find::<Agent>(&head.origin.agent) else { return Ok(()) };
        for target in NotificationTarget::ALL {
            if target.takes(event) && target.is_set(&catalog, agent) {
                let (id, status) = (format!("msg_{}_{step}", head.id), NotificationStatus::Pending);
                let shown = Notification { id, target, event, status, attempts: 0, error: None };
                let delivery =
                    Delivery { shown, step, not_before: Timestamp::UNIX_EPOCH, is_gone: false, posted: None };
                transaction.writes.push(delivery.put(delivery.key(&head.id)).expiring(head.expires));
                transaction.schedule(Job::Notify { run: head.id.clone(), target }, self.now());
            }
        }
        Ok(())
    }

    /// In the order of the steps that they tell of.
    pub(crate) async fn notifications(&self, run: &str) -> Result<Vec<Notification>> {
        let rows = self.table().load_range::<Delivery>(&Range::of(partition(run))).await?;
        Ok(rows.into_iter().map(|row| row.value.shown).collect())
    }

    pub(crate) async fn notification_concerns(&self, caller: &Caller, catalog: &Snapshot) -> Result<Vec<Concern>> {
        let rows = self.table().load_range::<Trouble>(&Range::of(TROUBLES).descending().limit(1_000)).await?;
        let troubles = rows.into_iter().map(|row| row.value).filter(|trouble| caller.sees(&trouble.projects));
        let undelivered =
            troubles.unique_by(|trouble| trouble.target.name()).map(|Trouble { run, target, error, .. }| {
                let message = format!("A notification to `{}` has not been delivered: {error}.", target.name());
                Concern { about: Subject::Run, name: run, message }
            });
        let has_app = catalog.is_sealed(Settings::SECTION, Slack::BOT_TOKEN);
        let unheard = catalog
            .agents
            .iter()
            .filter(|agent| !has_app && agent.slack_channel.is_some() && caller.sees_project(&agent.project));
        let unheard = unheard.map(|agent| Concern {
            about: Subject::Agent,
            name: agent.name.clone(),
            message: format!("Its {NO_SLACK_APP}."),
        });
        Ok(undelivered.chain(unheard).collect())
    }
}
