//! A run's rows. Every append rewrites the head on condition that it is unchanged, which fences off an earlier driver.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Condition, Key, Range, Record, StoreError, Version, Write};

use super::approvals::Cancellation;
use super::state::State;
use super::step::{Decision, Entry, Status, Step};
use super::{Origin, approvals, list};
use crate::catalog::Catalog;
use crate::digest::{digest, random_id, sortable};
use crate::jobs::{Job, Transaction};
use crate::{Caller, Error, Result, Tares, audit};

const HEAD: &str = "head";
const CANCELLATION: &str = "cancellation";
const DECISION: &str = "decision/";
const STEP: &str = "step/";
/// A larger step goes to a blob.
const MAX_INLINE_BYTES: usize = 128 * 1024;
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub id: String,
    pub origin: Origin,
    pub expires: Timestamp,
    /// When it was first taken up, and counted against its agent's daily cap.
    pub started: Option<Timestamp>,
    /// Until when a driver holds it.
    pub lease: Option<Timestamp>,
    pub steps: usize,
}

impl Record for Head {}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepRow {
    Inline(Entry),
    Blob(String),
}

impl Record for StepRow {}

#[derive(Clone)]
pub(crate) struct Journal {
    pub head: Head,
    pub entries: Vec<Entry>,
    pub state: State,
    pub cancelled_by: Option<String>,
    version: Version,
}

/// Why an append did not happen.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Halt {
    #[error("another worker has taken the run over")]
    Fenced,
    /// A condition of what went with the step failed. Read again, and decide again.
    #[error("lost a race")]
    Raced,
    #[error(transparent)]
    Failed(#[from] Error),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

fn partition(run: &str) -> String {
    format!("run/{run}")
}

impl Head {
    pub fn key(&self, sort: &str) -> Key {
        Key::new(partition(&self.id), sort)
    }

    pub fn cancellation_key(&self) -> Key {
        self.key(CANCELLATION)
    }

    pub fn decision_key(&self, call: usize) -> Key {
        self.key(&format!("{DECISION}{call}"))
    }

    pub fn status(&self, state: &State) -> Status {
        match &state.ending {
            Some(ending) => ending.status,
            None if state.open_call().is_some_and(|call| call.is_waiting() && call.decision.is_none()) => {
                Status::Waiting
            }
            None if self.started.is_some() => Status::Running,
            None => Status::Queued,
        }
    }
}

impl Journal {
    /// Makes a commit depend on this journal being as it was read.
    pub fn unchanged(&self) -> Write {
        Write::check(self.head.key(HEAD), Condition::Is(self.version))
    }
}

impl Tares {
    /// Adds a new run to `transaction`. Its id follows from `origin` and `salt`, and sorts by time.
    pub(crate) fn queue_run(
        &self,
        transaction: &mut Transaction,
        catalog: &Catalog,
        origin: Origin,
        salt: &str,
    ) -> Head {
        let id = format!("{}{}", sortable(origin.created), &digest(&[salt, &origin.agent, &origin.entity.key()])[..10]);
        let expires = self.now() + catalog.settings.run_retention.duration();
        let head = Head { id, origin, expires, started: None, lease: None, steps: 0 };
        transaction.writes.push(head.put(head.key(HEAD)).when(Condition::Absent).expiring(expires));
        transaction.writes.extend(list::index(&head, &State::default()));
        transaction.schedule(Job::Run { id: head.id.clone() }, self.now());
        head
    }

    pub(crate) async fn journal(&self, id: &str) -> Result<Option<Journal>> {
        if id.len() > 64 {
            return Ok(None);
        }
        // The head sorts before the steps and so is read first: every step that it counts has been committed.
        let rows = self.table().range(&Range::of(partition(id))).await?;
        let Some(head_row) = rows.iter().find(|row| row.key.sort == HEAD) else { return Ok(None) };
        let head = Head::decode(&head_row.value)?;
        let (mut entries, mut state, mut cancelled_by) = (Vec::new(), State::default(), None);
        for row in rows.iter().filter(|row| row.key.sort.starts_with(STEP)).take(head.steps) {
            let entry = self.entry(StepRow::decode(&row.value)?).await?;
            state.apply(&entry);
            entries.push(entry);
        }
        if entries.len() < head.steps {
            return Err(Error::Busy("the run is being written; try again".to_owned()));
        }
        for row in &rows {
            if row.key.sort == CANCELLATION {
                cancelled_by = Some(Cancellation::decode(&row.value)?.by);
            } else if let Some(index) =
                row.key.sort.strip_prefix(DECISION).and_then(|index| index.parse::<usize>().ok())
                && let Some(call) = state.calls.get_mut(index)
            {
                Arc::make_mut(call).decision = Some(Decision::decode(&row.value)?);
            }
        }
        Ok(Some(Journal { head, entries, state, cancelled_by, version: head_row.version }))
    }

    pub(crate) async fn journal_for(&self, caller: &Caller, id: &str) -> Result<Journal> {
        let journal = self.journal(id).await?.filter(|journal| caller.sees(&journal.head.origin.projects));
        journal.ok_or_else(|| Error::NotFound(format!("there is no run `{}`", tares_base::text::clip(id, 64))))
    }

    async fn entry(&self, row: StepRow) -> Result<Entry> {
        let row = match row {
            StepRow::Blob(name) => StepRow::decode(&self.ports.blobs.get(&name).await?.unwrap_or_default())?,
            inline => inline,
        };
        match row {
            StepRow::Inline(entry) => Ok(entry),
            StepRow::Blob(name) => Err(StoreError::Unreadable(format!("{name} is not a step")).into()),
        }
    }

    /// Commits `head`, any `step`, and `transaction`, with the indexes and the audit log that follow from them.
    pub(super) async fn append(
        &self,
        journal: &mut Journal,
        mut head: Head,
        step: Option<Step>,
        mut transaction: Transaction,
    ) -> std::result::Result<(), Halt> {
        let (entry, mut state) = (step.map(|step| Entry { at: self.now(), step }), journal.state.clone());
        if let Some(entry) = &entry {
            state.apply(entry);
            let row = self.step_row(&head, entry, &mut transaction).await?;
            transaction
                .writes
                .push(Write::put(head.key(&format!("{STEP}{:06}", head.steps)), row).expiring(head.expires));
            head.steps += 1;
            self.stage_notifications(&mut transaction, &head, &state, &entry.step).await?;
            if let Step::Requested { call, .. } | Step::Intent { call, .. } | Step::Answered { call, .. } = entry.step
                && state.calls[call].is_external()
            {
                transaction.writes.extend(audit::record_call(&head, &state.calls[call]));
                transaction.writes.extend(approvals::index(&head, &state.calls[call]));
            }
        }
        if list::is_stale((&journal.head, &journal.state), (&head, &state)) {
            transaction.writes.extend(list::index(&head, &state));
        }
        let fence = head.put(head.key(HEAD)).when(Condition::Is(journal.version)).expiring(head.expires);
        let version = fence.version().unwrap_or(journal.version);
        transaction.writes.insert(0, fence);
        match self.commit(transaction).await {
            Ok(()) => {}
            Err(StoreError::Conflict(0)) => return Err(Halt::Fenced),
            Err(StoreError::Conflict(_)) => return Err(Halt::Raced),
            Err(error) => return Err(error.into()),
        }
        journal.entries.extend(entry);
        (journal.head, journal.state, journal.version) = (head, state, version);
        Ok(())
    }

    async fn step_row(&self, head: &Head, entry: &Entry, transaction: &mut Transaction) -> Result<Vec<u8>> {
        let row = StepRow::Inline(entry.clone()).encode();
        if row.len() <= MAX_INLINE_BYTES {
            return Ok(row);
        }
        // One folder, and one job to delete it, for all runs that expire on the same day.
        let day = head.expires.as_second() / DAY.as_secs() as i64;
        let name = format!("runs/{day}/{}-{}", head.id, random_id());
        self.ports.blobs.put(&name, row.into()).await?;
        transaction.schedule(Job::Forget { folder: format!("runs/{day}") }, head.expires + DAY);
        Ok(StepRow::Blob(name).encode())
    }
}
