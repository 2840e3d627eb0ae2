//! A run's first step: gathers the evidence, lists the tools, and freezes the prompt.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use itertools::Itertools;
use tares_base::Period;
use tares_models::ToolSpec;

use super::driver::{Driver, Stepped};
use super::prompt::{self, Briefing};
use super::step::{Ending, Opening, Skipped, Status, Step, Target};
use super::{Cause, Origin, built_in};
use crate::catalog::{Agent, Emit, McpServer, Mode, Snapshot, Trigger};
use crate::evidence::{MAX_WINDOW, ReadArgs, StatsArgs, SuspectsArgs, Viewer};
use crate::gate::rule_for;
use crate::jobs::Transaction;
use crate::servers::CONNECT_TIME;
use crate::{Error, Result, Tares};

#[derive(Default)]
struct Toolbox {
    specs: Vec<ToolSpec>,
    targets: Vec<Target>,
    skipped: Vec<Skipped>,
}

/// A query that the catalog makes impossible, such as a count of a redacted label, leaves its part out.
fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Invalid(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl Driver<'_> {
    pub(super) async fn open(&mut self, within: Duration) -> Stepped {
        let (tares, origin) = (self.tares, self.journal.head.origin.clone());
        let catalog = tares.catalog().await?;
        let Some(mut agent) = origin.agent(&catalog) else {
            return self.end(Ending::short(Status::Cancelled, "Its agent was removed."), Transaction::default()).await;
        };
        if origin.is_question() {
            agent.mcp_servers.clear();
            agent.verdicts.clear();
        }
        let model = tares.choose_model(&catalog, &agent);
        if let Some(name) = agent.provider.as_ref().filter(|name| model.is_none() && *name != crate::catalog::TRIAGE) {
            tracing::warn!(provider = name, "the provider has no key in the environment; using the triage");
        }
        let viewer = origin.viewer(catalog.clone());
        let (toolbox, briefing) = tokio::try_join!(
            self.connect_all(&catalog, &agent, within.min(CONNECT_TIME)),
            tares.brief(&viewer, &origin, &agent)
        )?;
        let skills = built_in::skills_of(&catalog, &origin.projects);
        let verdicts = agent.verdicts.iter().map(|verdict| verdict.verdict.clone()).collect_vec();
        let opening = Opening {
            model,
            system: prompt::system(&catalog, &origin, &agent, &skills, !toolbox.specs.is_empty()),
            message: catalog
                .redactor()
                .redact(&prompt::message(&origin, &briefing, &toolbox.skipped, tares.now()))
                .into_owned(),
            tools: built_in::specs(&skills, &verdicts).into_iter().chain(toolbox.specs).collect(),
            targets: toolbox.targets,
            skipped_servers: toolbox.skipped,
            verdicts,
            max_rounds: agent.rounds(),
            lines: briefing.reading.lines,
            suspects: briefing.suspects.map(|ranking| ranking.suspects).unwrap_or_default(),
        };
        self.record(Step::Opened(Arc::new(opening)), Transaction::default()).await
    }

    async fn connect_all(&mut self, catalog: &Arc<Snapshot>, agent: &Agent, within: Duration) -> Result<Toolbox> {
        let servers: Vec<&McpServer> = agent.mcp_servers.iter().filter_map(|name| catalog.find(name)).collect();
        let connections =
            try_join_all(servers.iter().map(|server| self.tares.connect(catalog, server, within))).await?;
        let (mut toolbox, mut listed) = (Toolbox::default(), Vec::new());
        for (server, (connection, listing)) in servers.into_iter().zip(connections) {
            match connection {
                Ok(session) => {
                    listed.extend(session.tools().iter().map(|tool| (server, tool.clone(), listing.drift(&tool.name))));
                    self.sessions.insert(server.name.clone(), (session, catalog.clone()));
                }
                Err(reason) => {
                    tracing::warn!(server = server.name, reason, "skipping an MCP server");
                    toolbox.skipped.push(Skipped { name: server.name.clone(), reason });
                }
            }
        }
        let names = tares_mcp::offered_names(
            &listed.iter().map(|(server, tool, _)| (&*server.name, &*tool.name)).collect_vec(),
        );
        for ((server, tool, drift), name) in listed.into_iter().zip(names) {
            let mut target =
                Target { name, server: server.name.clone(), url: server.url.clone(), tool: tool.name, withheld: None };
            let is_denied = rule_for(agent, &target).is_some_and(|rule| rule.mode == Mode::Deny);
            let withheld = if is_denied { Some("a rule denies it") } else { drift.and_then(|drift| drift.withheld()) };
            match withheld {
                Some(why) => target.withheld = Some(why.to_owned()),
                None => toolbox.specs.push(ToolSpec {
                    name: target.name.clone(),
                    description: tool.description,
                    schema: tool.schema,
                }),
            }
            toolbox.targets.push(target);
        }
        Ok(toolbox)
    }
}

impl Tares {
    /// The timeline is not filtered as the trigger is: the deploy behind the errors is no error itself.
    async fn brief(&self, viewer: &Viewer, origin: &Origin, agent: &Agent) -> Result<Briefing> {
        let catalog = &viewer.catalog;
        let woken_by = origin.woken_by.as_ref().and_then(|name| catalog.find::<Trigger>(name));
        let trigger = woken_by.or_else(|| catalog.trigger_of(agent));
        let context = trigger.map_or(Emit::default().context_window, |trigger| {
            trigger.emit.context_window.max(trigger.condition.rule().span())
        });
        // However long the run has queued, what woke it is in view.
        let queued = Duration::from_secs(origin.since.duration_until(self.now()).as_secs().max(0) as u64 / 60 * 60);
        let slack = if origin.woken_by.is_some() && context < Period::minutes(2) {
            Duration::from_secs(60)
        } else {
            Duration::ZERO
        };
        let window = Some(Period::from(context.duration() + queued + slack).min(MAX_WINDOW));
        let watched = woken_by.map(Trigger::streams).unwrap_or_default();
        let watched = watched.into_iter().filter(|stream| viewer.streams(Some(std::slice::from_ref(stream))).is_ok());
        let sources = Some(viewer.streams(None)?.into_iter().chain(watched).unique().collect_vec());
        let read =
            ReadArgs { selector: origin.entity.selector(), window, sources: sources.clone(), ..ReadArgs::default() };
        let by = Some(origin.entity.label().to_owned());
        let suspects = SuspectsArgs { by, window, sources: sources.clone(), ..SuspectsArgs::default() };
        let (reading, suspects, actions) = tokio::join!(
            self.read_as(viewer, &read),
            self.suspects_as(viewer, &suspects),
            self.recent_actions(&origin.entity)
        );
        let mut summaries = Vec::new();
        for by in woken_by.map(|trigger| trigger.condition.summary_by.clone()).unwrap_or_default() {
            let args = StatsArgs { by, window, sources: sources.clone(), ..StatsArgs::default() };
            summaries.extend(optional(self.stats_as(viewer, &args).await)?.map(|stats| stats.text));
        }
        let earlier = match &origin.cause {
            Cause::Handoff { run, .. } | Cause::Question { run: Some(run), .. } => self.journal(run).await?,
            _ => None,
        };
        let sources =
            catalog.sources.iter().filter(|source| source.is_in(&origin.projects)).map(|source| source.name.clone());
        let mut actions = actions?;
        actions.retain(|action| {
            !origin.confined || action.projects.iter().any(|project| origin.projects.contains(project))
        });
        Ok(Briefing {
            reading: reading?,
            suspects: optional(suspects)?,
            summaries,
            actions,
            earlier,
            sources: sources.collect(),
        })
    }
}
