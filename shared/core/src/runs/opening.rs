//! A run's first step: gathers the evidence, lists the tools, and freezes the prompt.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use itertools::Itertools;
use tares_models::ToolSpec;

use super::driver::{Driver, Stepped};
use super::step::{Ending, Opening, Skipped, Status, Step, Target};
use super::{built_in, prompt};
use crate::Result;
use crate::catalog::{Agent, McpServer, Mode, Snapshot};
use crate::gate::rule_for;
use crate::jobs::Transaction;
use crate::servers::CONNECT_TIME;

#[derive(Default)]
struct Toolbox {
    specs: Vec<ToolSpec>,
    targets: Vec<Target>,
    skipped: Vec<Skipped>,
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
            suspects: briefing.standing_suspects(),
            lines: briefing.reading.lines,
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
