//! The audit log: every external call across runs, and who changed which setting.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_base::Period;
use tares_base::text::clip;
use tares_store::{Key, Range, Record, Write};
use utoipa::{IntoParams, ToSchema};

use crate::catalog::{Change, Settings};
use crate::digest::{digest, random_id, sortable};
use crate::runs::{Call, CallStatus, Head};
use crate::{Caller, Entity, Result, Tares};

const CALLS: &str = "audit/calls";
const CHANGES: &str = "audit/changes";
/// How far back an opening message lists what was done to its entity.
pub(crate) const RECENT: Period = Period::days(1);
const MAX_RECENT: usize = 20;
// These keep an entry within a row. The run itself, and each catalog version, stay whole.
const MAX_ARGUMENT_CHARS: usize = 8_000;
const MAX_RESULT_CHARS: usize = 500;
const MAX_CHANGES: usize = 500;
const MAX_DIFF_CHARS: usize = 30_000;

/// One external call that an agent asked for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditedCall {
    pub at: Timestamp,
    pub run: String,
    pub call: String,
    pub agent: String,
    pub projects: Vec<String>,
    pub entity: BTreeMap<String, String>,
    pub server: String,
    pub tool: String,
    pub arguments: Value,
    pub status: CallStatus,
    pub sent: bool,
    /// The start of it; the run has the rest.
    pub result: Option<String>,
    pub decided_by: Option<String>,
}

impl Record for AuditedCall {}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct CallFilter {
    pub agent: Option<String>,
    pub server: Option<String>,
    /// A value, or `label=value`.
    pub entity: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CallPage {
    pub calls: Vec<AuditedCall>,
    pub next: Option<String>,
}

/// What one request changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeSet {
    pub at: Timestamp,
    /// The key's name.
    pub by: String,
    pub changes: Vec<Change>,
    /// How many more there were than are listed.
    pub more: usize,
}

impl Record for ChangeSet {}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangePage {
    pub changes: Vec<ChangeSet>,
    pub next: Option<String>,
}

fn recent_partition(entity: &Entity) -> String {
    format!("audit/entity/{}", digest(&[entity.value().unwrap_or_default()]))
}

/// The log's rows for `call` as it stands, to be committed with the step that made it so.
pub(crate) fn record_call(head: &Head, call: &Call) -> Vec<Write> {
    let mut arguments = call.arguments_shown();
    if let text = arguments.to_string()
        && text.len() > MAX_ARGUMENT_CHARS
    {
        arguments = clip(&text, MAX_ARGUMENT_CHARS).into();
    }
    let tool = clip(&call.tool, 300).into_owned();
    let entry = AuditedCall {
        at: call.asked_at,
        run: head.id.clone(),
        call: call.id(),
        agent: head.origin.agent.clone(),
        projects: head.origin.projects.clone(),
        entity: head.origin.entity.labels.clone(),
        server: call
            .target
            .as_ref()
            .map_or(tool.split("__").next().unwrap_or_default(), |target| &target.server)
            .to_owned(),
        tool,
        arguments,
        status: call.status(),
        sent: call.sent_at.is_some(),
        result: call.answer.as_ref().map(|answer| clip(&answer.text, MAX_RESULT_CHARS).into_owned()),
        decided_by: call.decision.as_ref().and_then(|decision| decision.by.clone()),
    };
    let sort = format!("{}/{}/{:05}", sortable(call.asked_at), head.id, call.index);
    let mut writes = vec![entry.put(Key::new(CALLS, &sort)).expiring(head.expires)];
    if let Some(sent_at) = call.sent_at.filter(|_| call.is_action()) {
        let recent = AuditedCall { at: sent_at, ..entry };
        writes.push(
            recent.put(Key::new(recent_partition(&head.origin.entity), sort)).expiring(sent_at + RECENT.duration()),
        );
    }
    writes
}

impl Tares {
    pub async fn audited_calls(&self, caller: &Caller, filter: &CallFilter) -> Result<CallPage> {
        let range = Range {
            from: filter.since.map(sortable),
            to: filter.until.map(|until| sortable(until) + "~"),
            ..Range::of(CALLS)
        };
        let keep = |call: &AuditedCall| {
            let is_entity = |wanted: &String| {
                call.entity.iter().any(|(label, value)| wanted == value || *wanted == format!("{label}={value}"))
            };
            caller.sees(&call.projects)
                && filter.agent.as_ref().is_none_or(|agent| *agent == call.agent)
                && filter.server.as_ref().is_none_or(|server| *server == call.server)
                && filter.entity.as_ref().is_none_or(is_entity)
        };
        let page = self.page(range, filter.cursor.as_deref(), filter.limit, keep).await?;
        Ok(CallPage { calls: page.items, next: page.next })
    }

    /// The actions lately sent for `entity` by any run, oldest first.
    pub(crate) async fn recent_actions(&self, entity: &Entity) -> Result<Vec<AuditedCall>> {
        let range = Range::of(recent_partition(entity)).descending().limit(MAX_RECENT);
        Ok(self.table().load_range(&range).await?.into_iter().rev().map(|row| row.value).collect())
    }

    pub async fn audited_changes(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
        limit: Option<usize>,
    ) -> Result<ChangePage> {
        let is_seen = |change: &Change| caller.sees(&change.projects);
        let keep = |set: &ChangeSet| set.changes.iter().any(is_seen);
        let mut page = self.page(Range::of(CHANGES), cursor, limit, keep).await?;
        page.items.iter_mut().for_each(|set| set.changes.retain(is_seen));
        Ok(ChangePage { changes: page.items, next: page.next })
    }

    /// The log's row for `changes`, to be committed with them.
    pub(crate) fn record_changes(&self, settings: &Settings, caller: &Caller, changes: &[Change]) -> Write {
        let (at, listed) = (self.now(), &changes[..changes.len().min(MAX_CHANGES)]);
        let shorten = |change: &Change| Change {
            diff: clip(&change.diff, MAX_DIFF_CHARS / listed.len()).into_owned(),
            ..change.clone()
        };
        let more = changes.len() - listed.len();
        let set = ChangeSet { at, by: caller.name.clone(), changes: listed.iter().map(shorten).collect(), more };
        set.put(Key::new(CHANGES, format!("{}/{}", sortable(at), random_id())))
            .expiring(at + settings.run_retention.duration())
    }
}
