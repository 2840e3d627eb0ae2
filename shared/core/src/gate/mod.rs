//! The one gate that every external call passes. It reads today's catalog, never the run's frozen prompt, and nothing
//! that a model or an event says can change its answer.

mod limits;
mod pause;
mod restore;
mod rules;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tares_base::Period;
use tares_store::Write;

use limits::{Counter, Latest};
pub use pause::Pause;
pub use restore::mark_restored;
pub(crate) use rules::{fill_in, rule_for};

use crate::catalog::{Agent, McpServer, Mode, Snapshot, ToolRule};
use crate::runs::{Call, CallStatus, Choice, Decision, Journal, Request, Target};
use crate::triggers::Alerts;
use crate::{Result, Tares};

const APPROVAL_TIME: Period = Period::hours(1);
/// So that a person can be shown all of a call.
const MAX_ARGUMENT_BYTES: usize = 256 * 1024;

pub(crate) enum Ruling {
    Send(Box<Pass>),
    /// Answered without being sent.
    Refuse(CallStatus, String),
    Ask(Request),
    /// For a person's decision, or for the outcome of the same call by another run.
    Wait(Timestamp),
    /// Nobody has decided in time.
    Expire,
}

/// Leave to send one call, good only together with its claims.
pub(crate) struct Pass {
    pub server: McpServer,
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub read_only: bool,
    counter: Option<Counter>,
    latest: Option<Latest>,
}

impl Pass {
    /// Writes to commit with the intent. They fail if another run has got in since the gate looked.
    pub fn claims(&self, now: Timestamp, within: Duration) -> Vec<Write> {
        self.counter
            .iter()
            .map(|counter| counter.claim(now))
            .chain(self.latest.iter().map(|latest| latest.claim(now, within)))
            .collect()
    }
}

fn deny(why: impl std::fmt::Display) -> Ruling {
    Ruling::Refuse(CallStatus::Denied, format!("Denied, and not sent: {why}."))
}

/// A call that the catalog allows.
struct Allowed<'a> {
    agent: &'a Agent,
    server: &'a McpServer,
    target: &'a Target,
    rule: Option<&'a ToolRule>,
    arguments: &'a Map<String, Value>,
}

/// All that can be decided from the catalog alone.
fn check_catalog<'a>(
    catalog: &'a Snapshot,
    journal: &Journal,
    call: &'a Call,
) -> std::result::Result<Allowed<'a>, Ruling> {
    let origin = &journal.head.origin;
    let Some(target) = &call.target else {
        let skipped = journal.state.opening.iter().flat_map(|opening| &opening.skipped_servers);
        return Err(match skipped.into_iter().find(|server| call.tool.starts_with(&format!("{}__", server.name))) {
            Some(server) => {
                Ruling::Refuse(CallStatus::Error, format!("Not sent: the server was skipped: {}", server.reason))
            }
            None => deny(format!("this agent has no tool `{}`", call.tool)),
        });
    };
    if let Some(why) = &target.withheld {
        return Err(deny(format!("the tool is not offered, because {why}")));
    }
    let agent = catalog
        .find::<Agent>(&origin.agent)
        .filter(|agent| agent.enabled)
        .ok_or_else(|| deny("the agent is switched off"))?;
    let server = catalog.find::<McpServer>(&target.server).filter(|server| agent.mcp_servers.contains(&server.name));
    let server = server.ok_or_else(|| deny(format!("the agent no longer uses the server `{}`", target.server)))?;
    if server.url != target.url {
        return Err(deny("the server's URL has changed since the run began"));
    }
    let unusable = |fault: &str| Ruling::Refuse(CallStatus::Error, format!("Not sent: {fault}"));
    let arguments = call.arguments.as_ref().map_err(|fault| unusable(fault))?;
    if call.arguments_shown().to_string().len() > MAX_ARGUMENT_BYTES {
        return Err(unusable(&format!("the arguments are over {MAX_ARGUMENT_BYTES} bytes.")));
    }
    if call.is_fixed && origin.entity.value().is_none() && rules::mentions_entity(arguments) {
        return Err(deny("the run has no entity to put in its arguments"));
    }
    let rule = rule_for(agent, target);
    if let Some(rule) = rule {
        rules::check(rule, arguments, &origin.entity).map_err(deny)?;
    }
    Ok(Allowed { agent, server, target, rule, arguments })
}

impl Tares {
    pub(crate) async fn gate(&self, catalog: &Arc<Snapshot>, journal: &Journal, call: &Call) -> Result<Ruling> {
        let Allowed { agent, server, target, rule, arguments } = match check_catalog(catalog, journal, call) {
            Ok(allowed) => allowed,
            Err(refusal) => return Ok(refusal),
        };
        let (now, binding) = (self.now(), limits::binding(target, arguments));
        match (&call.request, &call.decision) {
            (Some(request), None) => {
                return Ok(if request.expires <= now { Ruling::Expire } else { Ruling::Wait(request.expires) });
            }
            (_, Some(decision)) => {
                if let Some(refusal) = self.check_decision(catalog, journal, decision, &binding).await? {
                    return Ok(refusal);
                }
            }
            (None, None) => {}
        }
        let listing = self.listing(server).await?;
        if let Some(why) =
            listing.drift(&target.tool).map_or(Some("the server no longer lists it"), |drift| drift.withheld())
        {
            return Ok(deny(format!("the tool is withheld, because {why}")));
        }
        let read_only = listing.is_read_only(&target.tool);
        let needs_approval = rule.is_some_and(|rule| rule.mode == Mode::Ask);
        // The claim to be read-only is only a hint, and an operator who asks to approve a tool doubts it.
        if (!read_only || needs_approval)
            && let Some(refusal) = self.check_switches(agent, journal).await?
        {
            return Ok(refusal);
        }
        let counter = self.counter(agent, rule, &binding, read_only).await?;
        if let Some(limit) = counter.as_ref().and_then(|counter| counter.reached(now)) {
            return Ok(deny(limit));
        }
        let latest = if read_only { None } else { Some(self.latest(&journal.head, call, &binding).await?) };
        if let Some(until) = latest.as_ref().and_then(|latest| latest.under_way(now)) {
            return Ok(Ruling::Wait(until));
        }
        let doubt = latest.as_ref().and_then(Latest::doubt);
        let ask = |why: String| {
            Ruling::Ask(Request { why, expires: now + APPROVAL_TIME.duration(), binding, doubt: doubt.clone() })
        };
        Ok(match (&call.request, &doubt) {
            (None, Some(lost)) => ask(format!("The same call was sent before ({lost}) and its outcome is unknown.")),
            (None, None) if needs_approval => ask("A rule asks for approval of this tool.".to_owned()),
            (Some(request), Some(_)) if request.doubt != doubt => {
                deny("since it was approved, the same call was sent and its outcome is unknown")
            }
            _ => {
                let (server, tool, arguments) = (server.clone(), target.tool.clone(), arguments.clone());
                Ruling::Send(Box::new(Pass { server, tool, arguments, read_only, counter, latest }))
            }
        })
    }

    /// What stops actions, and lets reads through.
    async fn check_switches(&self, agent: &Agent, journal: &Journal) -> Result<Option<Ruling>> {
        Ok(if agent.dry_run {
            Some(Ruling::Refuse(CallStatus::DryRun, "Dry run: this call was recorded and not sent.".to_owned()))
        } else if let Some(pause) = self.pause().await? {
            Some(deny(format!("{} has paused all actions", pause.by)))
        } else if self.predates_restore(&journal.head.origin).await? {
            Some(deny("this run comes from a backup, and may have made the call after the backup was taken"))
        } else {
            None
        })
    }

    async fn check_decision(
        &self,
        catalog: &Arc<Snapshot>,
        journal: &Journal,
        decision: &Decision,
        binding: &str,
    ) -> Result<Option<Ruling>> {
        let by = decision.by.as_deref().unwrap_or_default();
        let comment =
            decision.comment.as_ref().map(|comment| format!(", saying: {}", catalog.redactor().redact(comment)));
        Ok(match decision.choice {
            Choice::Rejected => Some(deny(format!("{by} rejected it{}", comment.unwrap_or_default()))),
            Choice::Expired => Some(deny(format!("the request for approval expired after {APPROVAL_TIME}"))),
            Choice::Approved if decision.binding != binding => Some(deny("what was approved is not this call")),
            Choice::Approved if decision.at + APPROVAL_TIME.duration() < self.now() => {
                Some(deny(format!("its approval is more than {APPROVAL_TIME} old")))
            }
            Choice::Approved => {
                let has_resolved = self.alerts_of(catalog, &journal.head.origin).await? == Alerts::Resolved;
                has_resolved.then(|| deny("the alert resolved while the call waited for approval"))
            }
        })
    }
}
