//! Starting, listing and deciding on runs.

use anyhow::Result;
use clap::Args;
use serde::de::DeserializeOwned;
use tares_api::wire::Comment;
use tares_base::text::{labels, word};
use tares_core::runs::{NewRun, Outcome, Question, Run, RunFilter, RunPage, RunSummary, Status};

use super::follow::Follower;
use super::{Client, parse_label};
use crate::exit::Exit;
use crate::terminal::{Output, note, say, table, time};

#[derive(Args)]
pub struct Start {
    agent: String,
    /// What it is about, such as service=checkout; the whole project if none
    #[arg(value_name = "LABEL=VALUE", value_parser = parse_label)]
    entity: Vec<(String, String)>,
    /// Print the run's id and return at once
    #[arg(long)]
    no_wait: bool,
}

impl Start {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let new = NewRun { agent: self.agent, entity: self.entity.into_iter().collect() };
        let run: Run = client.post(&["api", "runs"], &new).await?;
        if self.no_wait {
            return output.show(&run, |run| say(&run.brief.id));
        }
        follow_to_end(&run.brief.id, client, output).await
    }
}

#[derive(Args)]
pub struct Ask {
    /// In quotes
    question: String,
    /// What it is about, such as service=checkout
    #[arg(value_name = "LABEL=VALUE", value_parser = parse_label, conflicts_with = "run")]
    entity: Vec<(String, String)>,
    /// A finished run to follow up
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only this project's sources
    #[arg(long, conflicts_with = "run")]
    project: Option<String>,
}

impl Ask {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { question, entity, run, project } = self;
        let question = Question { question, project, entity: entity.into_iter().collect(), run };
        let run: Run = client.post(&["api", "ask"], &question).await?;
        follow_to_end(&run.brief.id, client, output).await
    }
}

async fn follow_to_end(id: &str, client: &Client, output: Output) -> Result<()> {
    let run = Follower::new(client, id, output).until(|run| run.brief.status.has_ended()).await?;
    output.show(&run, |_| ())?;
    match run.brief.status {
        Status::Ok => Ok(()),
        status => Err(Exit::NotOk.because(format!("the run ended {}", word(status)))),
    }
}

#[derive(Args)]
pub struct Runs {
    /// Show this run, step by step
    #[arg(conflicts_with = "Filter")]
    id: Option<String>,
    /// Keep showing the run's steps until it ends
    #[arg(long, short, requires = "id")]
    follow: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args)]
struct Filter {
    /// Only this agent's runs
    #[arg(long)]
    agent: Option<String>,
    /// Only this project's
    #[arg(long)]
    project: Option<String>,
    /// queued, running, waiting, ok, failed, exhausted, capped or cancelled
    #[arg(long, value_parser = parse_word::<Status>)]
    status: Option<Status>,
    /// finding or no_op
    #[arg(long, value_parser = parse_word::<Outcome>)]
    outcome: Option<Outcome>,
    /// Only those about this value, such as checkout
    #[arg(long)]
    entity: Option<String>,
    /// How many to list [default: 50]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Where the last list stopped
    #[arg(long)]
    cursor: Option<String>,
}

pub fn parse_word<T: DeserializeOwned>(word: &str) -> serde_json::Result<T> {
    serde_json::from_value(word.to_lowercase().into())
}

impl Runs {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self.id {
            Some(id) if self.follow => follow_to_end(&id, client, output).await,
            Some(id) => output.show(&Follower::new(client, &id, output).until(|_| true).await?, |_| ()),
            None => {
                let Filter { agent, project, status, outcome, entity, limit, cursor } = self.filter;
                let filter = RunFilter { agent, project, status, outcome, entity, limit, cursor };
                output.show(&client.query(&["api", "runs"], &filter).await?, |page: &RunPage| {
                    print_list(&page.runs);
                    note_next_page(page.next.as_deref());
                })
            }
        }
    }
}

pub fn note_next_page(cursor: Option<&str>) {
    if let Some(cursor) = cursor {
        note(format!("There are older ones: add --cursor {cursor}"));
    }
}

pub fn print_list(runs: &[RunSummary]) {
    let row = |run: &RunSummary| {
        let status = [word(run.status), word(run.verification)].join(" ");
        let finding = run.headline.clone().or(run.reason.clone()).unwrap_or_default();
        [run.id.clone(), time(run.created_at), run.agent.clone(), labels(&run.entity), status, finding]
    };
    table(["RUN", "STARTED", "AGENT", "ENTITY", "STATUS", "FINDING"], runs.iter().map(row), "No runs.");
}

#[derive(Args)]
pub struct Decide {
    /// As `tares approvals` lists it
    run: String,
    call: String,
    /// Kept with the decision. The agent is told the reason for a rejection
    #[arg(long, short = 'm', visible_alias = "reason")]
    comment: Option<String>,
}

impl Decide {
    pub async fn run(self, verb: &str, client: &Client, output: Output) -> Result<()> {
        let Self { run: id, call, comment } = self;
        let run: Run = client.post(&["api", "runs", &id, "calls", &call, verb], &Comment { comment }).await?;
        output.show(&run, |run| {
            for call in run.calls.iter().filter(|each| each.id == call) {
                let choice = word(call.decision.as_ref().map(|decision| decision.choice));
                say(format!("You {choice} {} {}\nTo see what follows: tares runs {id} -f", call.tool, call.arguments));
            }
        })
    }
}

pub async fn cancel(id: &str, client: &Client, output: Output) -> Result<()> {
    let run: Run = client.post(&["api", "runs", id, "cancel"], &()).await?;
    output.show(&run, |_| say("Cancelled. It sends no further call."))
}
