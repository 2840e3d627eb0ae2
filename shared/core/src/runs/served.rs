//! The tools that Tares serves to other agents: those of its own agents, and their runs. None changes anything.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tares_base::strict;
use tares_base::text::{TOOL_RESULT_CHARS, clip, labels, word};
pub use tares_models::ToolSpec;

use super::built_in::{self, READ, SKILL, STATS, SkillArgs, load_skill, skills_of, tool};
use super::{Outcome, Run, RunFilter, RunPage, RunSummary, Status};
use crate::error::no_such;
use crate::{Caller, Error, Result, Tares};

const SUSPECTS: &str = "suspects";
const SKILLS: &str = "skills";
const FINDINGS: &str = "findings";
const RUNS: &str = "runs";
const RUN: &str = "run";
const DEFAULT_RUNS: usize = 20;
/// Leaves room to say where the next page starts.
const PAGE_CHARS: usize = TOOL_RESULT_CHARS - 200;

pub fn served_tools() -> Vec<ToolSpec> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let mut tools = built_in::queries();
    let of_read = |name: &str| tools[0].schema["properties"][name].clone();
    let suspects = json!({
        "by": text("The label that names entities. Default service."),
        "window": text("When the trouble was; what came earlier is the baseline. Default 15m."),
        "until": of_read("until"),
        "sources": of_read("sources"),
    });
    let listing = json!({
        "entity": text("The value of one of the entity's labels, such as a service's name."),
        "agent": text("Only this agent's."),
        "status": text("queued, running, waiting, ok, failed, exhausted, capped or cancelled."),
        "limit": {"type": "integer", "description": format!("Default {DEFAULT_RUNS}.")},
        "cursor": text("Where the page before said to go on."),
    });
    tools.extend([
        tool(SUSPECTS, "Ranks the entities likeliest to be an incident's cause, with reasons.", &[], suspects),
        tool(SKILLS, "Lists the team's runbooks, and when each applies.", &[], json!({})),
        built_in::skill_spec(true),
        tool(FINDINGS, "What Tares' agents found, newest first. `run` gives one in full.", &[], listing.clone()),
        tool(RUNS, "All runs of Tares' agents, newest first, whatever they found.", &[], listing),
    ]);
    for tool in &mut tools {
        tool.schema["properties"]["project"] = text("Default: all that your key may see.");
    }
    tools.push(tool(RUN, "One run: its conclusion, actions and evidence.", &["id"], json!({"id": {"type": "string"}})));
    tools
}

#[derive(Deserialize)]
struct InProject {
    project: Option<String>,
}

#[derive(Deserialize)]
struct RunArgs {
    id: String,
}

fn line(run: &RunSummary) -> String {
    let entity = labels(&run.entity);
    let facts = [
        Some(format!("{:.0} run={} agent={} {}", run.created_at, run.id, run.agent, clip(&entity, 300))),
        (run.status != Status::Ok).then(|| format!("status={}", word(run.status))),
        run.verdict.as_ref().map(|verdict| format!("verdict={verdict}")),
        run.verification.map(|verification| format!("verification={}", word(verification))),
        run.headline.as_ref().or(run.reason.as_ref()).map(|text| format!("— {}", clip(text, 300))),
    ];
    facts.into_iter().flatten().join(" ")
}

/// As many runs as fit in a tool result, and how to get the rest.
fn page(RunPage { runs, mut next }: RunPage, is_shown: impl Fn(&RunSummary) -> bool) -> String {
    let (mut text, mut last) = (String::new(), None);
    for run in runs.iter().filter(|run| is_shown(run)) {
        let line = line(run) + "\n";
        if text.len() + line.len() > PAGE_CHARS {
            next = last;
            break;
        }
        text += &line;
        last = Some(run.id.clone());
    }
    match next {
        Some(cursor) => format!("{text}[there may be more: call again with cursor={cursor}]"),
        None if text.is_empty() => "There are none.".to_owned(),
        None => text,
    }
}

/// The actions come before the summary, so that a long one cannot push them out.
fn report(run: &Run) -> String {
    let calls = run.calls.iter().map(|call| {
        let (arguments, result) = (call.arguments.to_string(), call.result.as_deref().unwrap_or_default());
        format!("- {} {}: {} {}", call.tool, clip(&arguments, 300), word(call.status), clip(result, 200))
    });
    let parts = [
        ("Cause", run.brief.cause.to_string()),
        ("Ended because", run.brief.reason.clone().unwrap_or_default()),
        ("External calls", calls.format("\n").to_string()),
        ("Next step", run.next_step.clone().unwrap_or_default()),
        ("Summary", run.summary.clone().unwrap_or_default()),
        (
            "Evidence",
            run.evidence.iter().map(|line| format!("- {:.0} {}", line.first, clip(&line.text, 300))).join("\n"),
        ),
    ];
    let filled = parts.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!("{title}:\n{text}"));
    [line(&run.brief)].into_iter().chain(filled).join("\n\n")
}

impl Tares {
    /// Calls one of [`served_tools`] within what `caller` may see. The result is redacted, and fits a tool result.
    pub async fn serve_tool(&self, caller: &Caller, name: &str, arguments: &Value) -> Result<String> {
        let viewer = self.viewer(caller, strict::parse::<InProject>(arguments)?.project.as_ref()).await?;
        let text = match name {
            READ => self.read_as(&viewer, &strict::parse(arguments)?).await?.text,
            STATS => self.stats_as(&viewer, &strict::parse(arguments)?).await?.text,
            SUSPECTS => self.suspects_as(&viewer, &strict::parse(arguments)?).await?.text,
            SKILL => load_skill(&viewer, strict::parse::<SkillArgs>(arguments)?)?.text,
            SKILLS => match skills_of(&viewer.catalog, &viewer.projects).as_slice() {
                [] => "There are none.".to_owned(),
                skills => skills
                    .iter()
                    .map(|skill| {
                        format!("{} (project {}): {}", skill.name, skill.project, clip(&skill.description, 300))
                    })
                    .join("\n"),
            },
            FINDINGS | RUNS => {
                let mut filter: RunFilter = strict::parse(arguments)?;
                filter.limit.get_or_insert(DEFAULT_RUNS);
                filter.outcome = (name == FINDINGS).then_some(Outcome::Finding);
                page(self.runs(caller, &filter).await?, |run| name == RUNS || run.has_finding())
            }
            RUN => report(&self.run(caller, &strict::parse::<RunArgs>(arguments)?.id).await?),
            _ => {
                return Err(Error::NotFound(no_such(
                    "tool",
                    name,
                    served_tools().iter().map(|tool| tool.name.as_str()),
                )));
            }
        };
        Ok(viewer.finish(&text))
    }
}
