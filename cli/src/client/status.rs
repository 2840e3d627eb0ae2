//! How the deployment stands, and the switch that stops all actions.

use anyhow::Result;
use tares_api::wire::Actions;
use tares_base::text::{labels, word};
use tares_core::gate::Pause;
use tares_core::overview::Overview;
use tares_core::runs::Approval;

use super::{Client, follow, runs};
use crate::terminal::{Output, Style, indent, say, say_in, table, time};

pub async fn show(client: &Client, output: Output) -> Result<()> {
    output.show(&client.get(&["api", "overview"]).await?, |overview: &Overview| {
        let Overview { version, triggers, agents, enabled_agents, mcp_servers, last_day, .. } = overview;
        let model = overview.default_model.as_ref().map(|model| format!("{} ({})", model.model, model.provider));
        say_in(Style::Bold, format!("Tares {version} at {}", client.url()));
        say(format!("Model: {}", model.as_deref().unwrap_or("none, so agents use the built-in triage")));
        say(format!("Triggers: {triggers}  Agents: {agents} ({enabled_agents} on)  MCP servers: {mcp_servers}"));
        say(format!(
            "Past day: runs {}{}, fell short {}, actions {}, cost ${:.2}{}",
            last_day.runs,
            if last_day.partial { " or more" } else { "" },
            last_day.fell_short,
            last_day.actions,
            last_day.cost_usd,
            if last_day.unpriced > 0 {
                format!(", without {} runs of unknown price", last_day.unpriced)
            } else {
                String::new()
            }
        ));
        print_pause(overview.actions_paused.as_ref());
        for concern in &overview.concerns {
            say_in(Style::Warning, format!("! {} {}: {}", word(concern.about), concern.name, concern.message));
        }
        say("");
        let sources = overview.sources.iter().map(|source| {
            let last = source.last_event_at.map_or("none yet".to_owned(), time);
            [source.name.clone(), if source.paused { format!("{last} (paused)") } else { last }]
        });
        table(["SOURCE", "LAST EVENT"], sources, "No sources yet. To begin: tares init && tares apply tares.yaml");
        if !overview.findings.is_empty() {
            say("");
            runs::print_list(&overview.findings);
        }
        overview.approvals.iter().for_each(print_approval);
    })
}

pub async fn approvals(client: &Client, output: Output) -> Result<()> {
    output.show(&client.get(&["api", "approvals"]).await?, |approvals: &Vec<Approval>| {
        say(format!("Calls waiting for a decision: {}", approvals.len()));
        approvals.iter().for_each(print_approval);
    })
}

/// Nothing is clipped: a person decides on exactly this.
fn print_approval(Approval { run, call, agent, entity, tool, arguments, reason, why, expires_at, .. }: &Approval) {
    say_in(Style::Warning, format!("\n{agent} on {} asks to call {tool} {arguments}", labels(entity)));
    say(indent(&format!("Its reason: {reason}"), 4));
    say(format!("  Why it waits: {why}\n  Expires: {}", time(*expires_at)));
    say(indent(&follow::how_to_decide(run, call), 2));
}

pub async fn switch_actions(verb: &str, client: &Client, output: Output) -> Result<()> {
    let actions: Actions = client.post(&["api", "actions", verb], &()).await?;
    output.show(&actions, |actions| print_pause(actions.paused.as_ref()))
}

fn print_pause(pause: Option<&Pause>) {
    match pause {
        Some(Pause { by, at }) => {
            say_in(Style::Warning, format!("Actions: paused by {by} at {}. To allow them: tares resume", time(*at)))
        }
        None => say("Actions: allowed"),
    }
}
