//! An external call: gate, journal the intent with its counters, send once, journal the result.

use std::sync::Arc;
use std::time::Duration;

use tares_base::text::{clip, word};
use tares_mcp::Outcome;
use tares_store::{Condition, Record, Write};
use tares_timeline::Kind;

use super::driver::{Driver, Flow, Stepped};
use super::journal::Halt;
use super::step::{Answer, CallStatus, Choice, Decision, Step};
use crate::catalog::{McpServer, Snapshot};
use crate::evidence::actions_of;
use crate::gate::{Pass, Ruling};
use crate::jobs::Transaction;
use crate::servers::CONNECT_TIME;

const ADVICE: &str = "It may or may not have taken effect, and Tares will not send it again. Check with `read` or a \
                      read-only tool before you act further.";
/// How long the gate's leave is good for. A process can freeze, as a laptop does when it sleeps.
const PASS_TIME: Duration = Duration::from_secs(30);
/// How often, and how far apart, the result of a sent call is offered to a store that is failing.
const RECORD_ATTEMPTS: u32 = 5;
const RECORD_BACKOFF: Duration = Duration::from_millis(100);

impl Driver<'_> {
    pub(super) async fn call_external(&mut self, index: usize) -> Stepped {
        let tares = self.tares;
        if self.journal.state.calls[index].request.is_some() {
            let decision = tares.table().load::<Decision>(&self.journal.head.decision_key(index)).await?;
            self.journal.state.call_mut(index).decision = decision.map(|stored| stored.value);
        }
        let mut just_connected = false;
        loop {
            let catalog = tares.catalog().await?;
            let pass = match tares.gate(&catalog, &self.journal, &self.journal.state.calls[index]).await? {
                Ruling::Send(pass) => pass,
                Ruling::Refuse(status, text) => return self.answer(index, Answer::new(status, text)).await,
                Ruling::Ask(request) => {
                    return self.record(Step::Requested { call: index, request }, Transaction::default()).await;
                }
                Ruling::Wait(until) => return Ok(Flow::Pause(until)),
                Ruling::Expire => return self.expire(index).await,
            };
            let server = &pass.server;
            let Some(within) = self.time_for(server.call_timeout().duration() + CONNECT_TIME) else {
                return Ok(self.hand_on());
            };
            let is_ready = |(session, opened_under): &(Box<dyn tares_mcp::Session>, Arc<Snapshot>)| {
                Arc::ptr_eq(opened_under, &catalog) && (just_connected || session.is_usable())
            };
            if self.sessions.get(&server.name).is_some_and(is_ready) {
                let within = within.min(server.call_timeout().duration());
                return self.send(index, &catalog, *pass, within).await;
            }
            // Connecting takes time and may show that the tool has changed, so the gate runs again afterwards.
            if let Err(fault) = self.reconnect(&catalog, server, within.min(CONNECT_TIME)).await? {
                return self.answer(index, Answer::new(CallStatus::Error, format!("Not sent: {fault}"))).await;
            }
            just_connected = true;
        }
    }

    async fn reconnect(
        &mut self,
        catalog: &Arc<Snapshot>,
        server: &McpServer,
        within: Duration,
    ) -> Result<Result<(), String>, Halt> {
        if let Some((stale, _)) = self.sessions.remove(&server.name) {
            stale.close().await;
        }
        let (connection, _) = self.tares.connect(catalog, server, within).await?;
        Ok(connection.map(|session| drop(self.sessions.insert(server.name.clone(), (session, catalog.clone())))))
    }

    /// Expiry competes with a person for the one decision that a call can have.
    async fn expire(&mut self, index: usize) -> Stepped {
        let decision =
            Decision { choice: Choice::Expired, by: None, at: self.tares.now(), comment: None, binding: String::new() };
        let head = &self.journal.head;
        let once = decision.put(head.decision_key(index)).when(Condition::Absent).expiring(head.expires);
        self.tares.table().try_commit(vec![once]).await?;
        Ok(Flow::Continue)
    }

    async fn send(&mut self, index: usize, catalog: &Snapshot, pass: Pass, within: Duration) -> Stepped {
        let passed_at = self.tares.now();
        let mut writes = pass.claims(passed_at, within);
        writes.push(Write::check(self.journal.head.cancellation_key(), Condition::Absent));
        self.record(Step::Intent { call: index, read_only: pass.read_only }, Transaction::of(writes)).await?;
        let outcome = match self.sessions.get_mut(&pass.server.name) {
            _ if self.tares.now() > passed_at + PASS_TIME => {
                Outcome::Error("Not sent: Tares was held up, and its checks were too old to act on.".to_owned())
            }
            Some((session, _)) => session.call(&pass.tool, pass.arguments, within).await,
            None => Outcome::Error("Not sent: the connection was closed.".to_owned()),
        };
        let (status, text) = match outcome {
            Outcome::Ok(text) => (CallStatus::Ok, text),
            Outcome::Error(text) => (CallStatus::Error, text),
            Outcome::Unknown(why) => {
                (CallStatus::Unknown, format!("The outcome is unknown: {}. {ADVICE}", why.trim_end_matches('.')))
            }
        };
        tracing::info!(tool = self.journal.state.calls[index].tool, ?status, "external call");
        let answer = Arc::new(Answer::new(status, catalog.redactor().redact(&text)));
        // The answer exists only here, and losing it would turn a known outcome into an unknown one.
        let mut attempt = 0;
        loop {
            match self.settle(index, answer.clone()).await {
                Err(Halt::Raced) => {}
                Err(Halt::Failed(_)) if attempt < RECORD_ATTEMPTS => {
                    tokio::time::sleep(RECORD_BACKOFF * attempt).await;
                    attempt += 1;
                }
                settled => return settled,
            }
        }
    }

    pub(super) async fn settle_lost(&mut self, index: usize) -> Stepped {
        let text = format!("The outcome is unknown: Tares was interrupted while this call was under way. {ADVICE}");
        self.settle(index, Arc::new(Answer::new(CallStatus::Unknown, text))).await
    }

    /// Journals a sent call's answer, and puts an action on its entity's timeline.
    async fn settle(&mut self, index: usize, answer: Arc<Answer>) -> Stepped {
        let (head, call) = (&self.journal.head, &self.journal.state.calls[index]);
        let mut transaction = Transaction::default();
        if call.is_action() {
            transaction.writes.extend(self.tares.settle_claim(head, call, answer.status).await?);
            let (origin, result) = (&head.origin, word(answer.status));
            let arguments = call.arguments_shown().to_string();
            let text = format!("Tares agent {} called {} {}: {result}", origin.agent, call.tool, clip(&arguments, 500));
            let labels =
                [("agent", origin.agent.as_str()), ("tool", &call.tool), ("result", &result), ("run", &head.id)];
            let event = origin.entity.event(Kind::Change, "action", text, &labels);
            self.tares
                .stage_own(&mut transaction, &*self.tares.catalog().await?, &actions_of(origin.project()), event)
                .await?;
        }
        self.record(Step::Answered { call: index, answer }, transaction).await
    }
}
