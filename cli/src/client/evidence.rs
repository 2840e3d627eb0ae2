//! The timeline, as agents see it.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use tares_api::wire::{ReadAnswer, StatsAnswer};
use tares_base::Period;
use tares_core::evidence::{ReadArgs, StatsArgs, SuspectsArgs};

use super::{Client, parse_label, parse_time};
use crate::terminal::{Output, say};

#[derive(Args)]
struct Scope {
    /// How far back to look, such as 30m [default: 1h for read, 30m for stats, 15m for suspects]
    #[arg(long, short)]
    window: Option<Period>,
    /// Where the window ends: a time, or how long ago [default: now]
    #[arg(long, value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Only these sources, separated by commas
    #[arg(long, visible_alias = "source", value_delimiter = ',')]
    sources: Option<Vec<String>>,
    /// Only this project's sources
    #[arg(long)]
    project: Option<String>,
}

#[derive(Args)]
pub struct Read {
    /// Labels that an event must have, such as service=checkout
    #[arg(value_name = "LABEL=VALUE", value_parser = parse_label)]
    selector: Vec<(String, String)>,
    /// Only events that hold this text
    #[arg(long)]
    contains: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

impl Read {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { selector, contains, scope: Scope { window, until, sources, project } } = self;
        let args = ReadArgs { selector: selector.into_iter().collect(), window, until, sources, contains, project };
        output.show(&client.post(&["read"], &args).await?, |answer: &ReadAnswer| say(&answer.payload))
    }
}

#[derive(Args)]
pub struct Stats {
    /// The label whose values are counted
    by: String,
    /// Count only events with these labels, such as level=error
    #[arg(value_name = "LABEL=VALUE", value_parser = parse_label)]
    filter: Vec<(String, String)>,
    /// How many values to list [default: 20]
    #[arg(long)]
    top: Option<usize>,
    #[command(flatten)]
    scope: Scope,
}

impl Stats {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { by, filter, top, scope: Scope { window, until, sources, project } } = self;
        let args = StatsArgs { by, filter: filter.into_iter().collect(), window, until, top, sources, project };
        output.show(&client.post(&["stats"], &args).await?, |answer: &StatsAnswer| say(&answer.stats))
    }
}

#[derive(Args)]
pub struct Suspects {
    /// The label that names entities [default: service]
    by: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

impl Suspects {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { by, scope: Scope { window, until, sources, project } } = self;
        let ranking = client.post(&["suspects"], &SuspectsArgs { by, window, until, sources, project }).await?;
        output.show(&ranking, |ranking: &tares_timeline::Suspects| say(&ranking.text))
    }
}
