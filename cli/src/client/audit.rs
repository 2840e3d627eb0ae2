//! The audit log.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use reqwest::Method;
use tares_base::text::{labels, word};
use tares_core::audit::{AuditedCall, CallFilter, CallPage, ChangePage};

use super::catalog::print_change;
use super::runs::note_next_page;
use super::{Client, parse_time};
use crate::terminal::{self, Output, Style, say, say_in, table, time};

#[derive(Args)]
pub struct Audit {
    /// List who changed which setting, in place of calls
    #[arg(long, conflicts_with_all = ["agent", "server", "entity", "since", "until", "csv"])]
    changes: bool,
    /// Export every matching call as CSV
    #[arg(long, conflicts_with_all = ["limit", "json"])]
    csv: bool,
    /// Only this agent's calls
    #[arg(long)]
    agent: Option<String>,
    /// Only calls to this MCP server
    #[arg(long)]
    server: Option<String>,
    /// A value, or label=value
    #[arg(long)]
    entity: Option<String>,
    /// A time, or how long ago, such as 2h
    #[arg(long, value_parser = parse_time)]
    since: Option<Timestamp>,
    /// A time, or how long ago
    #[arg(long, value_parser = parse_time)]
    until: Option<Timestamp>,
    /// How many to list [default: 50]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Where the last list stopped
    #[arg(long)]
    cursor: Option<String>,
}

impl Audit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { changes, csv, agent, server, entity, since, until, limit, cursor } = self;
        let filter = CallFilter { agent, server, entity, since, until, limit, cursor };
        if csv {
            export(client, filter).await
        } else if changes {
            output.show(&client.query(&["api", "audit", "changes"], &filter).await?, print_changes)
        } else {
            output.show(&client.query(&["api", "audit", "calls"], &filter).await?, print_calls)
        }
    }
}

fn print_calls(page: &CallPage) {
    let row = |call: &AuditedCall| {
        let (what, by) = (format!("{} {}", call.tool, call.arguments), call.decided_by.clone().unwrap_or_default());
        [time(call.at), call.agent.clone(), labels(&call.entity), what, word(call.status), by, call.run.clone()]
    };
    let titles = ["AT", "AGENT", "ENTITY", "CALL", "STATUS", "DECIDED BY", "RUN"];
    table(titles, page.calls.iter().map(row), "No calls.");
    note_next_page(page.next.as_deref());
}

fn print_changes(page: &ChangePage) {
    if page.changes.is_empty() {
        say("No changes.");
    }
    for set in &page.changes {
        say_in(Style::Action, format!("{} by {}", time(set.at), set.by));
        set.changes.iter().for_each(|change| print_change(change, true));
        if set.more > 0 {
            say(format!("and {} more", set.more));
        }
    }
    note_next_page(page.next.as_deref());
}

/// One file from as many answers as it takes, each of which starts with the header row.
async fn export(client: &Client, mut filter: CallFilter) -> Result<()> {
    let mut is_first = true;
    while is_first || filter.cursor.is_some() {
        let answer = client.send(client.request(Method::GET, &["api", "audit", "calls.csv"]).query(&filter)).await?;
        filter.cursor = answer.headers().get("x-tares-next").map(|next| next.to_str()).transpose()?.map(str::to_owned);
        let file = answer.text().await?;
        let rows = if is_first { &file } else { file.split_once('\n').unwrap_or_default().1 };
        terminal::document(&terminal::escape(rows));
        is_first = false;
    }
    Ok(())
}
