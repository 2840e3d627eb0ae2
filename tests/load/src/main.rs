//! Tares under load, faults and bad input. Each command prints its figures, and panics if a promise is broken.
//! Everything stays on loopback, and every loop is bounded.

mod crashes;
mod disk;
mod fuzz;
mod in_process;
mod incident;
mod inputs;
mod limits;
mod measure;
mod mutate;
mod peers;
mod polled;
mod speed;
mod storm;
mod stub;
mod throttle;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Cli {
    /// The binary to test
    #[arg(long, default_value = "target/release/tares")]
    tares: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Alerts for 2,000 entities at once
    Storm,
    /// Ingest, queries and acting runs, with `kill -9` through the first half
    Crashes {
        #[arg(long, default_value_t = 600)]
        seconds: u64,
        #[arg(long, default_value_t = 50)]
        kills: u32,
    },
    /// A disk that fills up, and is cleared. TMPDIR must be a file system of at most 64 MB
    Disk,
    /// A store that refuses requests and loses answers
    Throttle,
    /// A model and an MCP server that hang, drip or send without end
    Peers,
    /// Time and memory on both sides of each limit
    Limits {
        /// Only the cases whose names hold this
        only: Option<String>,
    },
    /// Every route, command and connector, on a small and a large deployment
    Speed,
    /// Mutated input for every decoder and parser
    Fuzz {
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// The most for one target
        #[arg(long, default_value_t = 10_000)]
        inputs: usize,
        /// The most for all targets together
        #[arg(long, default_value_t = 170)]
        seconds: u64,
    },
}

#[tokio::main]
async fn main() {
    let Cli { tares, command } = Cli::parse();
    match command {
        Command::Storm => storm::run(&tares).await,
        Command::Crashes { seconds, kills } => crashes::run(&tares, Duration::from_secs(seconds), kills).await,
        Command::Disk => disk::run(&tares).await,
        Command::Throttle => throttle::run().await,
        Command::Peers => peers::run(&tares).await,
        Command::Limits { only } => limits::run(&tares, &only.unwrap_or_default()).await,
        Command::Speed => speed::run(&tares).await,
        Command::Fuzz { seed, inputs, seconds } => fuzz::run(seed, inputs, Duration::from_secs(seconds)).await,
    }
}
