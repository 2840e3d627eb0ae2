//! The tools that every agent has. None of them changes anything.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tares_base::strict;
use tares_base::text::TOOL_RESULT_CHARS;
use tares_models::ToolSpec;

use super::conclude;
use super::driver::{Driver, Stepped};
use super::step::{Answer, CallStatus};
use crate::catalog::{Catalog, Skill};
use crate::error::no_such;
use crate::evidence::{ReadArgs, StatsArgs, Viewer};
use crate::{Error, Result};

pub(super) const READ: &str = "read";
pub(super) const STATS: &str = "stats";
pub(super) const SKILL: &str = "skill";
/// Leaves room in a tool result to say that there is more.
const PART_CHARS: usize = TOOL_RESULT_CHARS - 100;

/// Where two projects have a skill of one name, the earlier project's comes first.
pub(super) fn skills_of<'a>(catalog: &'a Catalog, projects: &[String]) -> Vec<&'a Skill> {
    let mut by_project = catalog.skills.iter().into_group_map_by(|skill| &skill.project);
    projects.iter().filter_map(|project| by_project.remove(project)).flatten().collect()
}

fn is_long(skill: &Skill) -> bool {
    skill.body.chars().count() > TOOL_RESULT_CHARS
}

pub(super) fn tool(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema }
}

/// `read`, then `stats`.
pub(super) fn queries() -> Vec<ToolSpec> {
    let labels = |description: &str| json!({"type": "object", "additionalProperties": {"type": "string"}, "description": description});
    let window = |default: &str| json!({"type": "string", "description": format!("A number and s, m, h or d. Default {default}.")});
    let until = json!({"type": "string", "description": "Where the window ends, in RFC 3339. Default now."});
    let sources =
        json!({"type": "array", "items": {"type": "string"}, "description": "Default: all of your projects' sources."});
    vec![
        tool(
            READ,
            "One timeline of the events that have the given labels, across sources, oldest first. Repeats are collapsed \
             with exact counts, and the answer says what it left out.",
            &["selector"],
            json!({
                "selector": labels("Labels that an event must have, such as {\"service\": \"checkout\"}."),
                "window": window("1h"),
                "until": until,
                "sources": sources,
                "contains": {"type": "string", "description": "Only events whose text holds this."},
            }),
        ),
        tool(
            STATS,
            "Counts each value of one label in this window and in the one before it, largest change first.",
            &["by"],
            json!({
                "by": {"type": "string", "description": "The label, such as service, level or status."},
                "where": labels("Count only events with these labels."),
                "window": window("30m"),
                "until": until,
                "top": {"type": "integer", "description": "How many values to list. Default 20."},
                "sources": sources,
            }),
        ),
    ]
}

pub(super) fn skill_spec(has_parts: bool) -> ToolSpec {
    let mut properties = json!({"name": {"type": "string"}});
    if has_parts {
        properties["part"] = json!({"type": "integer", "description": "Of a long skill. Default 1."});
    }
    tool(SKILL, "Loads the instructions of one of your skills.", &["name"], properties)
}

pub(super) fn specs(skills: &[&Skill], verdicts: &[String]) -> Vec<ToolSpec> {
    let mut specs = queries();
    if !skills.is_empty() {
        specs.push(skill_spec(skills.iter().copied().any(is_long)));
    }
    specs.push(conclude::spec(verdicts));
    specs
}

#[derive(Deserialize)]
pub(super) struct SkillArgs {
    name: String,
    #[serde(default, deserialize_with = "strict::number")]
    part: Option<usize>,
}

pub(super) fn load_skill(viewer: &Viewer, SkillArgs { name, part }: SkillArgs) -> Result<Answer> {
    let skills = skills_of(&viewer.catalog, &viewer.projects);
    let missing = || Error::NotFound(no_such("skill", &name, skills.iter().map(|skill| skill.name.as_str())));
    let skill = skills.iter().find(|skill| skill.name == name.trim()).ok_or_else(missing)?;
    let mut text = skill.body.clone();
    if is_long(skill) {
        let parts = skill.body.chars().count().div_ceil(PART_CHARS);
        let part = part.unwrap_or(1).clamp(1, parts);
        text = skill.body.chars().skip((part - 1) * PART_CHARS).take(PART_CHARS).collect();
        if part < parts {
            text += &format!("\n[truncated: part {part} of {parts}; call `skill` again with `part` for the rest]");
        }
    }
    Ok(Answer { skill: Some(skill.name.clone()), ..Answer::new(CallStatus::Ok, text) })
}

impl Driver<'_> {
    pub(super) async fn call_built_in(&mut self, index: usize) -> Stepped {
        let call = &self.journal.state.calls[index];
        let answer = match call.arguments.clone().map(Value::Object) {
            Ok(arguments) if call.tool == conclude::NAME => match self.parse_conclusion(&arguments) {
                Ok(conclusion) => return self.conclude(Some(index), conclusion).await,
                Err(error) => Err(error),
            },
            Ok(arguments) => self.look_up(&call.tool, &arguments).await,
            Err(fault) => Err(Error::invalid("", fault)),
        };
        match answer {
            Ok(answer) => self.answer(index, answer).await,
            Err(mistake @ (Error::Invalid(_) | Error::NotFound(_))) => {
                self.answer(index, Answer::new(CallStatus::Error, mistake.to_string())).await
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn look_up(&self, tool: &str, arguments: &Value) -> Result<Answer> {
        let (opening, viewer) = (self.opening()?, self.journal.head.origin.viewer(self.tares.catalog().await?));
        let offered = || opening.tools.iter().map(|tool| tool.name.as_str());
        match tool {
            READ => {
                let reading = self.tares.read_as(&viewer, &strict::parse::<ReadArgs>(arguments)?).await?;
                Ok(Answer { lines: reading.lines, ..Answer::new(CallStatus::Ok, reading.text) })
            }
            STATS => Ok(Answer::new(
                CallStatus::Ok,
                self.tares.stats_as(&viewer, &strict::parse::<StatsArgs>(arguments)?).await?.text,
            )),
            SKILL if offered().any(|name| name == SKILL) => load_skill(&viewer, strict::parse(arguments)?),
            _ => Err(Error::NotFound(no_such("tool", tool, offered()))),
        }
    }
}
