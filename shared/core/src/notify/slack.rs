//! Posting to Slack: one thread per incident in a channel, or plain messages to an incoming webhook.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tares_store::{Condition, Key, Record, Write};

use super::NO_SLACK_APP;
use super::deliver::LEASE;
use super::http::{self, Fault};
use super::notice::{Letter, Notice};
use crate::Tares;
use crate::catalog::{Agent, HoldsSecrets, Settings, Slack};
use crate::digest::digest;
use crate::runs::Verification;

/// An incident is over once it has been verified as recovered, or no run has joined it for this long.
const INCIDENT_GAP: Duration = Duration::from_secs(3_600);
const PASSING_ERRORS: [&str; 6] =
    ["ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];

/// Where a message went.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Posted {
    /// Slack's id for it, which an edit needs.
    channel: String,
    ts: String,
    thread: String,
    /// The call that it asks about.
    asks: Option<usize>,
}

/// The incident that is open for one entity in one channel.
#[derive(Serialize, Deserialize)]
struct Incident {
    /// None while the notification `opened_by` is posting the thread's first message.
    thread: Option<String>,
    opened_by: String,
}

impl Record for Incident {}

/// A run about no entity is an incident of its own.
fn incident_key(channel: &str, Letter { head, .. }: &Letter) -> Key {
    let entity = &head.origin.entity;
    let id = digest(&[channel.trim_start_matches('#'), entity.label(), entity.value().unwrap_or(&head.id)]);
    Key::new("slack-incidents", id)
}

#[derive(Deserialize)]
struct Answer {
    ok: bool,
    #[serde(default)]
    error: String,
    #[serde(default)]
    channel: String,
    #[serde(default)]
    ts: String,
}

struct App<'a> {
    url: &'a str,
    token: SecretString,
}

impl App<'_> {
    async fn call(&self, method: &str, body: Value) -> Result<Answer, Fault> {
        let request = http::post(&format!("{}/{method}", self.url.trim_end_matches('/')), body.to_string())?;
        let answer: Answer =
            serde_json::from_slice(&http::send(request.bearer_auth(self.token.expose_secret())).await?)
                .map_err(|_| Fault::passing("the answer was not Slack's JSON".to_owned()))?;
        match answer.error.as_str() {
            _ if answer.ok => Ok(answer),
            code if PASSING_ERRORS.contains(&code) => Err(Fault::passing(format!("Slack said {code}"))),
            code => Err(Fault::Permanent(format!("Slack said {}", http::error_code(code).unwrap_or("no")))),
        }
    }

    /// Starts a thread if `thread` is none.
    async fn post(&self, mut message: Value, thread: Option<&str>, letter: &Letter<'_>) -> Result<Posted, Fault> {
        if let Some(thread) = thread {
            message["thread_ts"] = json!(thread);
        }
        let Answer { channel, ts, .. } = self.call("chat.postMessage", message).await?;
        let asks = if let Notice::Approval(call, _) = letter.notice { Some(call.index) } else { None };
        Ok(Posted { channel, thread: thread.unwrap_or(&ts).to_owned(), ts, asks })
    }
}

impl Tares {
    pub(super) async fn post_to_slack_webhook(&self, agent: &Agent, letter: &Letter<'_>) -> Result<(), Fault> {
        let url = http::usable(self.reveal(letter.catalog, agent, Agent::SLACK_WEBHOOK).await?)?;
        let url = url.ok_or_else(|| Fault::removed(Agent::SLACK_WEBHOOK))?;
        http::send(http::post(url.expose_secret(), letter.slack_message(false).to_string())?).await.map(drop)
    }

    /// `earlier` is what the run has posted so far.
    pub(super) async fn post_to_channel(
        &self,
        agent: &Agent,
        letter: &Letter<'_>,
        earlier: &[&Posted],
    ) -> Result<Posted, Fault> {
        let channel = agent.slack_channel.as_ref().ok_or_else(|| Fault::removed("slack_channel"))?;
        let (catalog, origins) = (letter.catalog, letter.catalog.settings.destinations(Slack::BOT_TOKEN));
        let token = http::usable(self.reveal_at(catalog, Settings::SECTION, Slack::BOT_TOKEN, &origins).await?)?;
        let (slack, token) =
            catalog.settings.slack.as_ref().zip(token).ok_or_else(|| Fault::Permanent(NO_SLACK_APP.to_owned()))?;
        let app = App { url: slack.api_url(), token };
        let has_buttons = !slack.approvers.is_empty() && catalog.is_sealed(Settings::SECTION, Slack::SIGNING_SECRET);
        let mut message = letter.slack_message(has_buttons);

        if let Notice::Decision(call) | Notice::Action(call) = letter.notice
            && let Some(&request) = earlier.iter().find(|posted| posted.asks == Some(call.index))
        {
            (message["channel"], message["ts"]) = (json!(request.channel), json!(request.ts));
            return app.call("chat.update", message).await.map(|_| request.clone());
        }
        message["channel"] = json!(channel);
        // A reply is easily missed. So is a finding, in a thread that its run began with an action.
        let began_thread = earlier.first().is_some_and(|first| first.ts == first.thread);
        let is_loud = match letter.notice {
            Notice::Approval(..) | Notice::Verification(Verification::StillFiring, _) => true,
            notice => began_thread && matches!(notice, Notice::Finding(_)),
        };
        let (key, own_thread) = (incident_key(channel, letter), earlier.first().map(|first| first.thread.clone()));
        let thread = match own_thread {
            Some(thread) => thread,
            None => match self.join_incident(&key, letter).await? {
                Some(thread) => thread,
                None => return self.open_incident(key, letter, app.post(message, None, letter).await).await,
            },
        };
        if matches!(letter.notice, Notice::Verification(Verification::Recovered, _)) {
            self.close_incident(key, &thread).await?;
        }
        message["reply_broadcast"] = json!(is_loud);
        app.post(message, Some(&thread), letter).await
    }

    /// The open incident's thread. None once `letter` has won the right to start one.
    async fn join_incident(&self, key: &Key, letter: &Letter<'_>) -> Result<Option<String>, Fault> {
        let stored = self.table().load::<Incident>(key).await?;
        let unchanged = Condition::as_loaded(&stored);
        let (incident, lasts) = match stored.map(|stored| stored.value) {
            Some(open @ Incident { thread: Some(_), .. }) => (open, INCIDENT_GAP),
            Some(opening) if opening.opened_by != letter.id => return Err(Fault::TooEarly),
            _ => (Incident { thread: None, opened_by: letter.id.to_owned() }, LEASE),
        };
        let write = incident.put(key.clone()).when(unchanged).expiring(self.now() + lasts);
        if self.table().try_commit(vec![write]).await? { Ok(incident.thread) } else { Err(Fault::TooEarly) }
    }

    /// Tells other runs of the new thread or, if there is none, lets one of them start it.
    async fn open_incident(
        &self,
        key: Key,
        letter: &Letter<'_>,
        posted: Result<Posted, Fault>,
    ) -> Result<Posted, Fault> {
        let write = match &posted {
            Ok(Posted { thread, .. }) => {
                let incident = Incident { thread: Some(thread.clone()), opened_by: letter.id.to_owned() };
                incident.put(key).expiring(self.now() + INCIDENT_GAP)
            }
            Err(_) => Write::delete(key),
        };
        self.table().commit(vec![write]).await?;
        posted
    }

    async fn close_incident(&self, key: Key, thread: &str) -> Result<(), Fault> {
        let stored = self.table().load::<Incident>(&key).await?;
        if let Some(open) = stored.filter(|stored| stored.value.thread.as_deref() == Some(thread)) {
            self.table().try_commit(vec![Write::delete(key).when(Condition::Is(open.version))]).await?;
        }
        Ok(())
    }
}
