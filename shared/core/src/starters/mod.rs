//! Ready-made agents for the commonest incidents, as catalog YAML. None has an MCP server, so all are read-only.

mod recipes;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::recipes::{Feed, RECIPES, Recipe};
use crate::catalog::{Address, Agent, Catalog, DEFAULT_PROJECT, Item, Project, Skill, Source, Trigger};
use crate::{Caller, Result, Tares};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Starter {
    pub name: String,
    pub title: String,
    pub description: String,
    /// The project has its agent already. Importing it again resets the agent and its trigger.
    pub installed: bool,
    /// To import in merge mode. It watches the project's sources, and adds only those that are missing.
    pub yaml: String,
}

/// Text as a YAML scalar. JSON is YAML.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Writes recipes for one project of one catalog.
struct Writer<'a> {
    catalog: &'a Catalog,
    project: &'a str,
}

impl Writer<'_> {
    /// `base`, numbered if need be: the names of sources, triggers and agents are unique across projects.
    fn free_name<T: Item>(&self, base: &str, may_replace: impl Fn(&T) -> bool) -> String {
        let mut names = [base.to_owned()].into_iter().chain((2..).map(|number| format!("{base}-{number}")));
        names.find(|name| self.catalog.find(name).is_none_or(&may_replace)).unwrap_or_default()
    }

    fn agent_name(&self, recipe: &Recipe) -> String {
        self.free_name(recipe.name, |agent: &Agent| agent.project == self.project)
    }

    fn trigger_name(&self, recipe: &Recipe) -> String {
        let installed = self.catalog.find::<Agent>(&self.agent_name(recipe)).and_then(|agent| agent.trigger.as_ref());
        self.free_name(recipe.name, |trigger: &Trigger| {
            trigger.project == self.project && installed == Some(&trigger.name)
        })
    }

    /// The project's own sources for `feed`, or else the name of the one to add.
    fn sources_for(&self, feed: &Feed) -> Vec<String> {
        let serves = |source: &&Source| {
            source.is_in(&[self.project.to_owned()]) && feed.served_by.contains(&source.connector.name())
        };
        let own = self.catalog.sources.iter().filter(serves).map(|source| source.name.clone()).collect_vec();
        if own.is_empty() { vec![self.free_name::<Source>(feed.name, |_| false)] } else { own }
    }

    fn missing_source(&self, feed: &Feed) -> Option<String> {
        let name = self.sources_for(feed).pop().filter(|name| self.catalog.find::<Source>(name).is_none())?;
        let (Feed { connector, comment, .. }, project) = (feed, quoted(self.project));
        Some(format!(
            "  # {comment}: POST /ingest/{name}
  - name: {name}
    connector: {connector}
    projects: [{project}]
"
        ))
    }

    fn trigger(&self, recipe: &Recipe) -> String {
        let (name, project, predicate) = (self.trigger_name(recipe), quoted(self.project), recipe.predicate);
        let sources = recipe.feeds.iter().flat_map(|feed| self.sources_for(feed)).unique();
        let sources = sources.map(|name| quoted(&name)).join(", ");
        let filters = recipe.filters.iter().map(|filter| format!("      - {filter}")).join("\n");
        format!(
            "  - name: {name}
    project: {project}
    sources: [{sources}]
    filters:
{filters}
    condition: {{aggregate: count, predicate: \"{predicate}\", window: 5m}}
    emit: {{context_window: 30m}}
    cooldown: 30m
"
        )
    }

    fn agent(&self, recipe: &Recipe) -> String {
        let (name, trigger, project) = (self.agent_name(recipe), self.trigger_name(recipe), quoted(self.project));
        let Recipe { name: skill, description, .. } = recipe;
        let verdicts =
            RECIPES.iter().map(|each| format!("      - verdict: {}\n        when: {}", each.verdict, each.when));
        let verdicts = verdicts.format("\n");
        format!(
            "  # {description}
  - name: {name}
    project: {project}
    trigger: {trigger}
    enabled: true
    max_rounds: 10
    prompt: >-
      Load the skill `{skill}` and follow it. Say what broke, since when and why, cite the lines that show it, and give
      one next step. If the evidence does not show the cause, say what is missing. If nothing is wrong, conclude no_op.
    verdicts:
{verdicts}
"
        )
    }

    /// A runbook that the project already has may hold what its team has learnt, so it stays.
    fn missing_skill(&self, Recipe { name, when, runbook, .. }: &Recipe) -> Option<String> {
        if self.catalog.skills.iter().any(|skill| skill.name == *name && skill.project == self.project) {
            return None;
        }
        let project = quoted(self.project);
        let body = runbook.lines().map(|line| format!("      {line}").trim_end().to_owned()).join("\n");
        Some(format!(
            "  - name: {name}
    project: {project}
    description: The runbook for when {when}.
    body: |
{body}
"
        ))
    }

    fn yaml(&self, recipes: &[Recipe]) -> String {
        let feeds = recipes.iter().flat_map(|recipe| recipe.feeds).unique_by(|feed| feed.name);
        let each = |write: fn(&Self, &Recipe) -> String| recipes.iter().map(|recipe| write(self, recipe)).join("\n");
        let sections = [
            ("Where events come from.", Source::SECTION, feeds.filter_map(|feed| self.missing_source(feed)).join("\n")),
            (
                "When to wake an agent. Each service fires, and cools down, apart.",
                Trigger::SECTION,
                each(Self::trigger),
            ),
            (
                "These only read. To let one act, give it `mcp_servers` and `tool_rules`.",
                Agent::SECTION,
                each(Self::agent),
            ),
            (
                "Runbooks that agents load when they need them. Add what your team knows.",
                Skill::SECTION,
                recipes.iter().filter_map(|recipe| self.missing_skill(recipe)).join("\n"),
            ),
        ];
        let filled = sections.iter().filter(|(_, _, items)| !items.is_empty());
        filled.map(|(comment, section, items)| format!("# {comment}\n{section}:\n{items}")).join("\n")
    }
}

/// All the starters as one commented catalog, for a deployment that has none yet.
pub fn catalog() -> String {
    Writer { catalog: &Catalog::default(), project: DEFAULT_PROJECT }.yaml(&RECIPES)
}

impl Tares {
    /// The starters as they would fit into `project` today.
    pub async fn starters(&self, caller: &Caller, project: Option<String>) -> Result<Vec<Starter>> {
        let project = self.get::<Project>(caller, &Address::of(caller.project_or_default(project))).await?.item.name;
        let catalog = self.catalog().await?;
        let writer = Writer { catalog: &catalog, project: &project };
        let starter = |recipe: &Recipe| Starter {
            name: recipe.name.to_owned(),
            title: recipe.title.to_owned(),
            description: recipe.description.to_owned(),
            installed: catalog.find::<Agent>(&writer.agent_name(recipe)).is_some(),
            yaml: writer.yaml(std::slice::from_ref(recipe)),
        };
        Ok(RECIPES.iter().map(starter).collect())
    }
}
