//! The commands that talk to a deployment over HTTP, wherever it runs.

mod audit;
mod catalog;
mod evidence;
pub mod follow;
mod http;
mod keys;
mod mcp;
mod runs;
mod status;

use anyhow::Result;
use clap::Subcommand;
use jiff::Timestamp;
use tares_base::Period;

pub use http::Client;

use crate::terminal::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Show how Tares is doing, and what waits for a person
    Status,
    /// Import a catalog or a SKILL.md, all or nothing
    Apply(catalog::Apply),
    /// Print the catalog as YAML, with no secret
    Export,
    /// Print an entity's timeline, as an agent gets it
    Read(evidence::Read),
    /// Count a label's values, this window against the one before
    Stats(evidence::Stats),
    /// Rank the entities likeliest to be the cause
    Suspects(evidence::Suspects),
    /// Run an agent, and show its steps as they happen
    Run(runs::Start),
    /// Ask a question, or follow up a run. It only reads
    Ask(runs::Ask),
    /// List runs, or show one
    Runs(runs::Runs),
    /// List the calls that wait for a person
    Approvals,
    /// Let a waiting call be sent
    Approve(runs::Decide),
    /// Refuse a waiting call
    Reject(runs::Decide),
    /// Stop a run before its next call
    Cancel { run: String },
    /// Deny all agents' actions, in runs under way too
    Pause,
    /// Allow actions again
    Resume,
    /// List external calls, or changes to settings
    Audit(audit::Audit),
    /// Test an MCP server, or accept its tools
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// List, create and revoke API keys
    Keys {
        #[command(subcommand)]
        command: Option<keys::Command>,
    },
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Status => status::show(client, output).await,
            Self::Apply(apply) => apply.run(client, output).await,
            Self::Export => catalog::export(client, output).await,
            Self::Read(read) => read.run(client, output).await,
            Self::Stats(stats) => stats.run(client, output).await,
            Self::Suspects(suspects) => suspects.run(client, output).await,
            Self::Run(start) => start.run(client, output).await,
            Self::Ask(ask) => ask.run(client, output).await,
            Self::Runs(runs) => runs.run(client, output).await,
            Self::Approvals => status::approvals(client, output).await,
            Self::Approve(decide) => decide.run("approve", client, output).await,
            Self::Reject(decide) => decide.run("reject", client, output).await,
            Self::Cancel { run } => runs::cancel(&run, client, output).await,
            Self::Pause => status::switch_actions("pause", client, output).await,
            Self::Resume => status::switch_actions("resume", client, output).await,
            Self::Audit(audit) => audit.run(client, output).await,
            Self::Mcp(command) => command.run(client, output).await,
            Self::Keys { command } => command.unwrap_or(keys::Command::List).run(client, output).await,
        }
    }
}

fn parse_label(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or_else(|| "write a label and its value, such as service=checkout".to_owned())
}

/// A time, or how long ago.
fn parse_time(text: &str) -> Result<Timestamp, String> {
    let ago = if text == "now" { Some(Period::default()) } else { text.parse().ok() };
    ago.map(|ago| Timestamp::now() - ago.duration())
        .or_else(|| tares_sources::parse_time(text))
        .ok_or_else(|| "write a time such as 2026-03-01T14:30:00Z, or how long ago, such as 2h".to_owned())
}
