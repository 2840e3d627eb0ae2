//! Benchmarks of a running Tares. `docs/performance.md` has the method and the figures.

mod accuracy;
mod compare;
mod limits;
mod load;
mod measure;
mod requests;
mod server;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Arguments {
    /// The binary to measure.
    #[arg(long, default_value = "target/release/tares")]
    tares: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Tares beside the Python Tares.
    Compare {
        /// A virtualenv that holds the Python Tares.
        #[arg(long)]
        peer: PathBuf,
    },
    /// The cases that the comparison flatters.
    Limits {
        /// With none, all of them.
        cases: Vec<limits::Case>,
    },
    /// What a cold query asks of the table and the blobs.
    Requests,
    /// How often `suspects` names the cause of a recorded incident.
    Accuracy {
        /// A folder of sets, each with truth.json, graph.json and a .jsonl.gz file for each case.
        data: PathBuf,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { tares, command } = Arguments::parse();
    let tares = server::Product::Tares(tares);
    match command {
        Command::Compare { peer } => compare::run(&tares, &peer).await,
        Command::Limits { cases } => limits::run(&tares, &cases).await,
        Command::Requests => requests::run().await,
        Command::Accuracy { data } => accuracy::run(&tares, &data).await,
    }
}
