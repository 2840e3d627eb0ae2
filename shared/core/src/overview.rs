//! An honest account of how Tares itself is doing.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tares_base::Period;
use utoipa::ToSchema;

use crate::catalog::{Agent, DEFAULT_PROJECT};
use crate::gate::Pause;
use crate::providers::ModelChoice;
use crate::runs::{Approval, RunSummary, Status};
use crate::servers::ServerReport;
use crate::source_health::SourceHealth;
use crate::{Caller, Result, Tares};

const LOOKBACK: Period = Period::days(1);
const RECENT_FINDINGS: usize = 10;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub version: String,
    /// No concern stands.
    pub healthy: bool,
    pub concerns: Vec<Concern>,
    pub approvals: Vec<Approval>,
    pub actions_paused: Option<Pause>,
    /// The latest of the past day.
    pub findings: Vec<RunSummary>,
    pub last_day: RunTotals,
    pub sources: Vec<SourceHealth>,
    pub triggers: usize,
    pub agents: usize,
    pub enabled_agents: usize,
    pub mcp_servers: usize,
    /// What agents use unless they name another; none for the built-in triage.
    pub default_model: Option<ModelChoice>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RunTotals {
    pub runs: usize,
    /// Failed, exhausted or capped.
    pub fell_short: usize,
    pub actions: usize,
    pub cost_usd: f64,
    /// Runs that `cost_usd` leaves out, because their model's price is not known.
    pub unpriced: usize,
    /// There were more runs than were counted.
    pub partial: bool,
}

/// Something that a person should look at.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Concern {
    pub about: Subject,
    /// The source's, server's or agent's name, or the id of the latest such run.
    pub name: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Run,
    Source,
    McpServer,
    Agent,
}

impl Tares {
    pub async fn overview(&self, caller: &Caller) -> Result<Overview> {
        let catalog = self.catalog().await?;
        let ((runs, partial), sources, undelivered, reports, approvals, actions_paused) = tokio::try_join!(
            self.runs_since(caller, self.now() - LOOKBACK.duration()),
            self.source_health(caller),
            self.notification_concerns(caller, &catalog),
            self.server_reports(&catalog),
            self.approvals(caller),
            self.pause(),
        )?;
        let mut concerns = run_concerns(&runs);
        concerns.extend(sources.iter().filter_map(|source| self.source_concern(source)));
        concerns.extend(undelivered);
        concerns.extend(reports.iter().filter_map(|(name, report)| server_concern(name, report)));
        let agents = catalog.agents.iter().filter(|agent| caller.sees_project(&agent.project)).collect_vec();
        Ok(Overview {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            healthy: concerns.is_empty(),
            concerns,
            approvals,
            actions_paused,
            findings: runs.iter().filter(|run| run.has_finding()).take(RECENT_FINDINGS).cloned().collect(),
            last_day: RunTotals {
                runs: runs.len(),
                fell_short: runs.iter().filter(|run| run.status.fell_short()).count(),
                actions: runs.iter().map(|run| run.actions).sum(),
                cost_usd: runs.iter().filter_map(|run| run.cost_usd).fold(0.0, |total, cost| total + cost),
                unpriced: runs.iter().filter(|run| run.unpriced).count(),
                partial,
            },
            sources,
            triggers: catalog.triggers.iter().filter(|trigger| caller.sees_project(&trigger.project)).count(),
            agents: agents.len(),
            enabled_agents: agents.iter().filter(|agent| agent.enabled).count(),
            mcp_servers: catalog.mcp_servers.len(),
            default_model: self.choose_model(&catalog, &Agent::unconfigured("", DEFAULT_PROJECT)),
        })
    }

    fn source_concern(&self, source: &SourceHealth) -> Option<Concern> {
        let is_silent = source.last_event_at.is_some_and(|last| last < self.now() - LOOKBACK.duration());
        let message = match (&source.poll_error, &source.warning) {
            _ if source.paused => return None,
            (Some(error), _) => format!("Its polls are failing: {}", error.message),
            (None, Some(warning)) => warning.message.clone(),
            (None, None) if is_silent => "It has been silent for more than a day.".to_owned(),
            (None, None) => return None,
        };
        Some(Concern { about: Subject::Source, name: source.name.clone(), message })
    }
}

/// `runs` is newest first.
fn run_concerns(runs: &[RunSummary]) -> Vec<Concern> {
    type Test = fn(&RunSummary) -> bool;
    let kinds: [(&str, Test); 5] = [
        ("failed", |run| run.status == Status::Failed),
        ("ran out of rounds", |run| run.status == Status::Exhausted),
        ("hit a daily cap or a budget", |run| run.status == Status::Capped),
        ("skipped an MCP server", |run| run.servers_skipped > 0),
        ("had an action fail or go unanswered", |run| run.actions_failed > 0),
    ];
    let concern = |(what, is_one): (&str, Test)| {
        let (latest, count) = (runs.iter().find(|run| is_one(run))?, runs.iter().filter(|run| is_one(run)).count());
        let message = format!("{count} {} {what} in the past day.", if count == 1 { "run" } else { "runs" });
        Some(Concern { about: Subject::Run, name: latest.id.clone(), message })
    };
    kinds.into_iter().filter_map(concern).collect()
}

fn server_concern(name: &str, report: &ServerReport) -> Option<Concern> {
    let withheld = report.tools.iter().filter(|tool| tool.drift.withheld().is_some()).map(|tool| &tool.name).join(", ");
    let message = match &report.error {
        Some(error) => format!("It could not be reached: {error}"),
        None if !withheld.is_empty() => format!("Withheld until accepted: {withheld}."),
        None => return None,
    };
    Some(Concern { about: Subject::McpServer, name: name.to_owned(), message })
}
