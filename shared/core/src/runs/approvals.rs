//! What a person can do to a run that is under way: decide on a call, or cancel it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_base::text::{clip, word};
use tares_store::{Condition, Key, Range, Record, Write};
use utoipa::ToSchema;

use super::{Call, Choice, Decision, Head, Run};
use crate::jobs::{Job, Transaction};
use crate::{Caller, Error, Result, Tares};

const WAITING: &str = "approvals";

/// A call that waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub run: String,
    pub call: String,
    pub agent: String,
    pub projects: Vec<String>,
    pub entity: BTreeMap<String, String>,
    pub tool: String,
    /// Exactly what would be sent.
    pub arguments: Value,
    /// The agent's own words.
    pub reason: String,
    /// Why it needs approval.
    pub why: String,
    pub expires_at: Timestamp,
}

impl Record for Approval {}

#[derive(Serialize, Deserialize)]
pub(super) struct Cancellation {
    pub by: String,
}

impl Record for Cancellation {}

/// Keeps the list of waiting calls in step with `call`.
pub(super) fn index(head: &Head, call: &Call) -> Option<Write> {
    let (request, key) = (call.request.as_ref()?, Key::new(WAITING, &head.id));
    if !call.is_waiting() {
        return Some(Write::delete(key));
    }
    let approval = Approval {
        run: head.id.clone(),
        call: call.id(),
        agent: head.origin.agent.clone(),
        projects: head.origin.projects.clone(),
        entity: head.origin.entity.labels.clone(),
        tool: call.tool.clone(),
        arguments: call.arguments_shown(),
        reason: call.reason.clone(),
        why: request.why.clone(),
        expires_at: request.expires,
    };
    Some(approval.put(key).expiring(request.expires))
}

impl Tares {
    /// The calls that wait for a person, oldest first.
    pub async fn approvals(&self, caller: &Caller) -> Result<Vec<Approval>> {
        let rows = self.table().load_range::<Approval>(&Range::of(WAITING).limit(1_000)).await?;
        Ok(rows.into_iter().map(|row| row.value).filter(|approval| caller.sees(&approval.projects)).collect())
    }

    /// Decides once. The gate runs again before an approved call is sent.
    pub async fn decide(
        &self,
        caller: &Caller,
        run: &str,
        call: &str,
        approve: bool,
        comment: Option<String>,
    ) -> Result<Run> {
        loop {
            let mut journal = self.journal_for(caller, run).await?;
            let unchanged = journal.unchanged();
            let found = journal.state.calls.iter_mut().find(|known| known.is_external() && known.id() == call);
            let call = found
                .map(Arc::make_mut)
                .ok_or_else(|| Error::NotFound(format!("the run has no call `{}`", clip(call, 64))))?;
            let request = match (&call.request, &call.decision) {
                (_, Some(Decision { choice, by: Some(by), .. })) => {
                    Err(format!("was already {} by {by}", word(choice)))
                }
                (Some(request), _) if request.expires <= self.now() => Err("has expired".to_owned()),
                (Some(request), None) if call.is_waiting() && journal.cancelled_by.is_none() => Ok(request),
                _ => Err("is not waiting for a decision".to_owned()),
            };
            let decision = Decision {
                choice: if approve { Choice::Approved } else { Choice::Rejected },
                by: Some(caller.name.clone()),
                at: self.now(),
                comment: comment
                    .as_deref()
                    .filter(|text| !text.trim().is_empty())
                    .map(|text| clip(text, 1_000).into_owned()),
                binding: request.map_err(|fault| Error::Conflict(format!("this call {fault}")))?.binding.clone(),
            };
            let head = &journal.head;
            let once = decision.put(head.decision_key(call.index)).when(Condition::Absent).expiring(head.expires);
            let mut transaction = Transaction::of(vec![once, unchanged, Write::delete(Key::new(WAITING, run))]);
            transaction.schedule(Job::Run { id: run.to_owned() }, self.now());
            if self.try_commit(transaction).await? {
                call.decision = Some(decision);
                return Ok(Run::of(&journal.head, &journal.state, &journal.entries));
            }
        }
    }

    /// No call is sent after this returns, but for one whose intent was already journalled.
    pub async fn cancel(&self, caller: &Caller, run: &str) -> Result<Run> {
        let journal = self.journal_for(caller, run).await?;
        if journal.state.ending.is_some() {
            return Err(Error::Conflict("this run has already ended".to_owned()));
        }
        let cancellation = Cancellation { by: caller.name.clone() }.put(journal.head.cancellation_key());
        let mut transaction =
            Transaction::of(vec![cancellation.when(Condition::Absent).expiring(journal.head.expires)]);
        transaction.schedule(Job::Run { id: run.to_owned() }, self.now());
        // If this loses, somebody else has cancelled it.
        self.try_commit(transaction).await?;
        Ok(Run::of(&journal.head, &journal.state, &journal.entries))
    }
}
