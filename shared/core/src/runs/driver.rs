//! Takes a run's lease, and performs its steps until it ends, waits or runs out of time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tares_mcp::Session;
use tares_store::StoreError;

use super::approvals::Cancellation;
use super::journal::Halt;
use super::state::Next;
use super::step::{Answer, CallStatus, Ending, Opening, Status, Step};
use super::{Cause, Head, Journal};
use crate::catalog::Snapshot;
use crate::jobs::{After, Transaction};
use crate::{Error, Home, Result, Tares};

/// Any step that waits on neither a model nor an external tool.
const STEP_TIME: Duration = Duration::from_secs(45);
/// Kept back from the deadline, to journal a step's outcome.
pub(super) const MARGIN: Duration = Duration::from_secs(2);
/// How far a lease outlasts its invocation.
const LEASE_SLACK: Duration = Duration::from_secs(3);

/// Whether the driver goes on, or lets the run go until the given time.
pub(super) enum Flow {
    Continue,
    Pause(Timestamp),
}

pub(super) type Stepped = std::result::Result<Flow, Halt>;

pub(super) struct Driver<'a> {
    pub tares: &'a Tares,
    pub journal: Journal,
    /// By server, each with the catalog that it was opened under.
    pub sessions: HashMap<String, (Box<dyn Session>, Arc<Snapshot>)>,
    deadline: Timestamp,
    steps_at_start: usize,
}

impl Tares {
    pub(crate) async fn drive(&self, id: &str, deadline: Timestamp) -> Result<After> {
        let Some(journal) = self.journal(id).await? else { return Ok(After::Done) };
        if journal.state.ending.is_some() {
            return Ok(After::Done);
        }
        if self.options.home != Home::Local && journal.head.lease.is_some_and(|until| until > self.now()) {
            return Ok(After::Leave);
        }
        let mut driver =
            Driver { tares: self, steps_at_start: journal.entries.len(), journal, sessions: HashMap::new(), deadline };
        let driven = driver.drive().await;
        futures::future::join_all(driver.sessions.drain().map(|(_, (session, _))| session.close())).await;
        match driven {
            Ok(after) => Ok(after),
            Err(Halt::Fenced | Halt::Raced) => Ok(After::Leave),
            Err(Halt::Failed(error)) => driver.fail(error).await,
        }
    }
}

impl Driver<'_> {
    async fn drive(&mut self) -> std::result::Result<After, Halt> {
        let (mut claimed, mut races) = (false, 0);
        while self.journal.state.ending.is_none() {
            match if claimed { self.step().await } else { self.claim().await } {
                Ok(Flow::Continue) => (claimed, races) = (true, 0),
                Ok(Flow::Pause(until)) => {
                    self.release().await?;
                    return Ok(After::Again(until));
                }
                Err(Halt::Raced) => {
                    races += 1;
                    if races > 2 {
                        tokio::time::sleep(Duration::from_millis(fastrand::u64(..races.min(50)))).await;
                    }
                }
                Err(halt) => return Err(halt),
            }
        }
        Ok(After::Done)
    }

    /// A passing failure is tried again. One that would recur ends the run, since every run must end.
    async fn fail(&mut self, error: Error) -> Result<After> {
        let is_passing = matches!(error, Error::Busy(_) | Error::Store(StoreError::Unavailable(_)));
        if !is_passing && self.journal.state.open_call().is_none_or(|call| call.sent_at.is_none()) {
            let ending = Ending::short(Status::Failed, format!("Tares could not go on: {error}"));
            if self.end(ending, Transaction::default()).await.is_ok() {
                return Ok(After::Done);
            }
        }
        if self.release().await.is_err() {
            tracing::warn!("could not give up the lease; the run goes on once it expires");
        }
        Err(error)
    }

    /// Takes the lease and, the first time, a place under the agent's daily cap.
    async fn claim(&mut self) -> Stepped {
        let mut head = Head { lease: Some(self.deadline + LEASE_SLACK), ..self.journal.head.clone() };
        let mut transaction = Transaction::default();
        if head.started.is_none() && self.journal.cancelled_by.is_none() {
            let by_hand = matches!(head.origin.cause, Cause::Manual { .. } | Cause::Question { .. });
            let Some(agent) = head.origin.agent(&*self.tares.catalog().await?).filter(|agent| agent.enabled || by_hand)
            else {
                return self
                    .end(Ending::short(Status::Cancelled, "Its agent was switched off or removed."), transaction)
                    .await;
            };
            let Some(counted) = self.tares.count_run(&agent).await? else {
                let reason = format!("The agent has had its daily cap of {} runs today (UTC).", agent.daily_cap);
                return self.end(Ending::short(Status::Capped, reason), transaction).await;
            };
            transaction.writes.push(counted);
            head.started = Some(self.tares.now());
        }
        self.tares.append(&mut self.journal, head, None, transaction).await?;
        Ok(Flow::Continue)
    }

    async fn release(&mut self) -> std::result::Result<(), Halt> {
        let head = Head { lease: None, ..self.journal.head.clone() };
        self.tares.append(&mut self.journal, head, None, Transaction::default()).await
    }

    async fn step(&mut self) -> Stepped {
        if self.journal.cancelled_by.is_none() {
            self.journal.cancelled_by = self.cancelled_by().await?;
        }
        let Some(within) = self.time_for(STEP_TIME) else { return Ok(self.hand_on()) };
        match self.journal.state.next(self.journal.cancelled_by.as_deref()) {
            Next::Open => self.open(within).await,
            Next::AskModel => self.ask_model().await,
            Next::Nudge { last } => self.record(Step::Nudged { last }, Transaction::default()).await,
            Next::Call(call) if self.journal.state.calls[call].is_external() => self.call_external(call).await,
            Next::Call(call) => self.call_built_in(call).await,
            Next::Refuse(call, why) => {
                self.answer(call, Answer::new(CallStatus::Denied, format!("Not run: {why}."))).await
            }
            Next::Lost(call) => self.settle_lost(call).await,
            Next::Triage(shortfall) => self.triage(shortfall).await,
            Next::End(ending) => self.finish(ending).await,
            Next::Stop => Ok(Flow::Continue),
        }
    }

    /// How long a step that may need `wanted` gets; none if it is better left to a fresh invocation.
    ///
    /// An invocation's first step always gets what time there is, so that the run moves however short invocations are.
    pub fn time_for(&self, wanted: Duration) -> Option<Duration> {
        let left = self.tares.options.clock.until(self.deadline);
        let left = left.saturating_sub(MARGIN.min(left / 4));
        (left >= wanted || self.journal.entries.len() == self.steps_at_start).then(|| wanted.min(left))
    }

    pub fn hand_on(&self) -> Flow {
        Flow::Pause(self.tares.now())
    }

    pub async fn record(&mut self, step: Step, transaction: Transaction) -> Stepped {
        let head = self.journal.head.clone();
        self.tares.append(&mut self.journal, head, Some(step), transaction).await?;
        Ok(Flow::Continue)
    }

    pub async fn answer(&mut self, call: usize, answer: Answer) -> Stepped {
        self.record(Step::Answered { call, answer: Arc::new(answer) }, Transaction::default()).await
    }

    pub async fn end(&mut self, ending: Ending, transaction: Transaction) -> Stepped {
        self.record_end(Step::Ended { ending, verifies: false }, transaction).await
    }

    pub async fn record_end(&mut self, step: Step, transaction: Transaction) -> Stepped {
        self.record(step, transaction).await?;
        let ending = self.journal.state.ending.as_ref();
        let (status, reason) = (ending.map(|ending| ending.status), ending.and_then(|ending| ending.reason.as_deref()));
        tracing::info!(agent = self.journal.head.origin.agent, status = ?status.unwrap_or(Status::Ok), reason, "run ended");
        Ok(Flow::Continue)
    }

    pub fn opening(&self) -> Result<Arc<Opening>> {
        self.journal
            .state
            .opening
            .clone()
            .ok_or_else(|| StoreError::Unreadable("the run has no opening".to_owned()).into())
    }

    pub async fn cancelled_by(&self) -> Result<Option<String>> {
        let row = self.tares.table().load::<Cancellation>(&self.journal.head.cancellation_key()).await?;
        Ok(row.map(|row| row.value.by))
    }
}
