//! What the gate remembers across runs: how often a call was sent, and whether the last one's outcome is known.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tares_base::{Period, json};
use tares_store::{Condition, Key, Record, Stored, Write};

use crate::catalog::{Agent, Limit, ToolRule};
use crate::digest::digest;
use crate::runs::{Call, CallStatus, Head, Target};
use crate::{Result, Tares};

const DEFAULT_LIMIT: Limit = Limit { calls: 3, per: Period::hours(1) };
/// How long an unknown outcome makes the same call need approval.
const DOUBT_MEMORY: Period = Period::days(1);
/// How long after a call's deadline its driver may still be journalling the answer.
const SETTLE_TIME: Duration = Duration::from_secs(5);

/// Stands for a call. It is the same however the arguments are ordered or their numbers spelled.
pub(super) fn binding(target: &Target, arguments: &Map<String, Value>) -> String {
    fn canonical(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(canonical).collect(),
            Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), canonical(value))).collect(),
            other => json::whole(other.clone()),
        }
    }
    let mut arguments = canonical(&arguments.clone().into());
    arguments.sort_all_objects();
    digest(&[&target.server, &target.url, &target.tool, &arguments.to_string()])
}

/// When calls were sent, in milliseconds.
#[derive(Default, Serialize, Deserialize)]
struct Sent(Vec<i64>);

impl Record for Sent {}

/// The calls that count against one limit.
pub(super) struct Counter {
    key: Key,
    limit: Limit,
    is_default: bool,
    stored: Option<Stored<Sent>>,
}

impl Counter {
    fn counted(&self, now: Timestamp) -> impl Iterator<Item = i64> {
        let since = (now - self.limit.per.duration()).as_millisecond();
        self.stored.iter().flat_map(|stored| stored.value.0.iter().copied()).filter(move |sent| *sent > since)
    }

    /// The limit in words, if it has been reached.
    pub fn reached(&self, now: Timestamp) -> Option<String> {
        let (Limit { calls, per }, what) = (self.limit, if self.is_default { "identical calls" } else { "calls" });
        (self.counted(now).count() >= calls as usize)
            .then(|| format!("the limit of {calls} {what} per {per} has been reached"))
    }

    pub fn claim(&self, now: Timestamp) -> Write {
        let sent = Sent(self.counted(now).chain([now.as_millisecond()]).collect());
        let unchanged = Condition::as_loaded(&self.stored);
        sent.put(self.key.clone()).when(unchanged).expiring(now + self.limit.per.duration())
    }
}

/// An action that was sent and has no known outcome. Its row is deleted once it has one.
#[derive(Serialize, Deserialize)]
struct Unsettled {
    /// Its run and call.
    holder: String,
    sent: Timestamp,
    /// Until then an answer may still come.
    until: Timestamp,
}

impl Record for Unsettled {}

/// The last sending of the same action by any run, if that is not settled.
pub(super) struct Latest {
    key: Key,
    claimant: String,
    stored: Option<Stored<Unsettled>>,
}

impl Latest {
    /// When to look again, if the same call is out right now. Sending beside it could repeat one that is then lost.
    pub fn under_way(&self, now: Timestamp) -> Option<Timestamp> {
        let out = &self.stored.as_ref().filter(|stored| stored.value.until > now)?.value;
        let waited: Duration = out.sent.duration_until(now).try_into().unwrap_or_default();
        Some(now + (waited / 2).clamp(Duration::from_millis(20), Duration::from_secs(5)))
    }

    pub fn doubt(&self) -> Option<String> {
        self.stored.as_ref().map(|stored| stored.value.holder.clone())
    }

    pub fn claim(&self, now: Timestamp, within: Duration) -> Write {
        self.put(Unsettled { holder: self.claimant.clone(), sent: now, until: now + within + SETTLE_TIME })
    }

    fn put(&self, unsettled: Unsettled) -> Write {
        let unchanged = Condition::as_loaded(&self.stored);
        unsettled.put(self.key.clone()).when(unchanged).expiring(unsettled.until + DOUBT_MEMORY.duration())
    }
}

impl Tares {
    /// None for a read-only tool that no rule limits.
    pub(super) async fn counter(
        &self,
        agent: &Agent,
        rule: Option<&ToolRule>,
        binding: &str,
        read_only: bool,
    ) -> Result<Option<Counter>> {
        let (id, limit, is_default) = match rule.and_then(|rule| Some((rule, rule.limit?))) {
            Some((rule, limit)) => (digest(&[&agent.name, &rule.tool]), limit, false),
            None if read_only => return Ok(None),
            None => (binding.to_owned(), DEFAULT_LIMIT, true),
        };
        let key = Key::new(format!("gate/{id}"), "sent");
        Ok(Some(Counter { stored: self.table().load(&key).await?, key, limit, is_default }))
    }

    pub(super) async fn latest(&self, head: &Head, call: &Call, binding: &str) -> Result<Latest> {
        let key = Key::new(format!("gate/{binding}"), "unsettled");
        Ok(Latest {
            stored: self.table().load(&key).await?,
            key,
            claimant: format!("run {}, call {}", head.id, call.id()),
        })
    }

    /// The write that tells other runs how an action ended, unless a later one has taken its place.
    pub(crate) async fn settle_claim(&self, head: &Head, call: &Call, status: CallStatus) -> Result<Option<Write>> {
        let (Some(target), Ok(arguments)) = (&call.target, &call.arguments) else { return Ok(None) };
        let latest = self.latest(head, call, &binding(target, arguments)).await?;
        let own = latest.stored.as_ref().filter(|stored| stored.value.holder == latest.claimant);
        Ok(own.map(|own| match status {
            CallStatus::Unknown => {
                latest.put(Unsettled { holder: latest.claimant.clone(), sent: own.value.sent, until: self.now() })
            }
            _ => Write::delete(own.key.clone()).when(Condition::Is(own.version)),
        }))
    }
}
