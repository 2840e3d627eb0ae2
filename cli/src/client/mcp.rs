//! MCP servers.

use anyhow::Result;
use clap::Subcommand;
use tares_base::text::word;
use tares_core::servers::{Drift, ListedTool, ServerReport};

use super::Client;
use crate::exit::Exit;
use crate::terminal::{Output, Style, say_in, table};

#[derive(Subcommand)]
pub enum Command {
    /// Connect to a server and list its tools
    Test { name: String },
    /// Accept the tools that it listed last, so that agents are offered the new ones
    Accept { name: String },
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let (name, verb) = match &self {
            Self::Test { name } => (name, "test"),
            Self::Accept { name } => (name, "accept"),
        };
        let report: ServerReport = client.post(&["api", "mcp-servers", name, verb], &()).await?;
        let has_failed = matches!(self, Self::Test { .. }) && !report.ok;
        output.show(&report, |report| {
            if !has_failed {
                print_tools(name, &report.tools);
            }
        })?;
        if has_failed {
            return Err(Exit::NotOk.because(format!("`{name}` failed its test: {}", report.error.unwrap_or_default())));
        }
        Ok(())
    }
}

fn print_tools(server: &str, tools: &[ListedTool]) {
    let row = |tool: &ListedTool| {
        let effect = if tool.read_only { "read-only" } else { "acts" };
        [tool.offered_as.clone(), effect.to_owned(), word(tool.drift), tool.description.clone()]
    };
    table(["TOOL", "EFFECT", "STATE", "DESCRIPTION"], tools.iter().map(row), "It answers, and lists no tools.");
    if tools.iter().any(|tool| tool.drift != Drift::Accepted) {
        say_in(Style::Warning, format!("Its tools have changed. To accept them: tares mcp accept {server}"));
    }
}
