//! The `tares` binary: a whole Tares in one process, and a client for any deployment.

mod client;
mod demo;
mod exit;
mod files;
mod local;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use crate::terminal::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SHARED: &str = "Shared options";

#[derive(Parser)]
#[command(version, about, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The deployment that client commands talk to, with the key in TARES_AUTH_TOKEN [default: http://127.0.0.1:8787]
    #[arg(long, env = "TARES_URL", hide_env_values = true, global = true, help_heading = SHARED)]
    url: Option<String>,
    /// Where the local install keeps everything [default: ~/.tares]
    #[arg(long, env = "TARES_DATA_DIR", value_name = "DIR", global = true, help_heading = SHARED)]
    data_dir: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = SHARED)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Watch Tares explain and fix four incidents in a small shop. Needs no key or account
    Demo(demo::Demo),
    /// Run Tares on this machine
    Up(local::Up),
    /// Write a starter catalog
    Init(files::Init),
    #[command(flatten)]
    Client(client::Command),
    /// Save the local install, secrets included, to one file. Tares may keep running
    Backup { file: PathBuf },
    /// Unpack a backup into an empty data folder
    Restore { file: PathBuf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the API's OpenAPI document
    Openapi,
}

fn main() -> ExitCode {
    run(Cli::parse()).map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}

/// Blocking work goes round the pool's threads in turn, and each keeps the memory that it last used. With the usual ten
/// seconds, steady work would keep alive all that a burst ever started.
fn serving_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().thread_keep_alive(Duration::from_millis(30)).build()
}

fn run(Cli { command, url, data_dir, json }: Cli) -> Result<()> {
    let output = Output { json };
    let data_dir = data_dir.map_or_else(local::default_data_dir, Ok);
    match command {
        Command::Demo(demo) => serving_runtime()?.block_on(demo.run(output)),
        Command::Up(up) => serving_runtime()?.block_on(up.run(&data_dir?)),
        Command::Init(init) => init.run(output),
        Command::Client(command) => {
            let client = client::Client::from_env(url.as_deref(), data_dir.ok().as_deref())?;
            Builder::new_current_thread().enable_all().build()?.block_on(command.run(&client, output))
        }
        Command::Backup { file } => files::back_up(&data_dir?, &file, output),
        Command::Restore { file } => files::restore(&file, &data_dir?, output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tares", &mut script);
            terminal::document(&String::from_utf8(script)?);
            Ok(())
        }
        Command::Openapi => {
            terminal::document(&(tares_api::openapi().to_pretty_json()? + "\n"));
            Ok(())
        }
    }
}
