//! `tares up`: the same routers and the same jobs as on AWS, in one process.

mod connections;
mod console;
mod server;
mod worker;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use secrecy::SecretString;
use tares_core::Caller;
use tares_core::catalog::ImportMode;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

pub use server::{Server, kept_key};

use crate::terminal::{note, say};

pub const PORT: u16 = 8787;

#[derive(Args)]
pub struct Up {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free port
    #[arg(long, default_value_t = PORT)]
    port: u16,
    /// A catalog to import if none has been saved yet
    #[arg(long, env = "TARES_CATALOG", value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Open the console in a browser
    #[arg(long)]
    open: bool,
}

pub fn default_data_dir() -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home folder; pass --data-dir")?.join(".tares"))
}

pub fn key_from_env() -> Option<SecretString> {
    let key = std::env::var("TARES_AUTH_TOKEN").ok()?;
    Some(key.trim()).filter(|key| !key.is_empty()).map(Into::into)
}

/// Logs to standard error, at `level` unless `TARES_LOG` says otherwise.
pub fn start_logging(level: &str) {
    let filter = EnvFilter::try_from_env("TARES_LOG").unwrap_or_else(|_| format!("warn,rmcp=off,tares={level}").into());
    let is_terminal = std::io::stderr().is_terminal();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(is_terminal)
        .with_writer(std::io::stderr)
        // Reporting that the log cannot be written, as on a full disk, would panic.
        .log_internal_errors(false)
        .init();
}

/// Resolves on Ctrl-C or SIGTERM.
pub async fn interrupted() -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => Ok(pressed?),
        _ = terminate.recv() => Ok(()),
    }
}

impl Up {
    pub async fn run(self, data_dir: &Path) -> Result<()> {
        start_logging("info");
        let server = Server::bind(&self.host, self.port, data_dir, key_from_env()).await?;
        if let Some(file) = &self.catalog {
            import_first_catalog(&server, file).await.with_context(|| format!("cannot import {}", file.display()))?;
        }
        say(format!("Tares is listening on {}", server.url));
        // A key from the environment is already known to whoever set it, and is kept out of the output.
        if server.key_is_generated {
            say(format!("Sign in: {}", server.sign_in_link()));
        }
        if self.open
            && let Err(error) = open::that_detached(server.sign_in_link())
        {
            note(format!("Could not open a browser: {error}"));
        }
        server.serve(interrupted()).await
    }
}

async fn import_first_catalog(server: &Server, file: &Path) -> Result<()> {
    if server.tares.has_catalog().await? {
        note(format!(
            "A catalog is already saved, so {0} was not imported. To import it: tares apply {0}",
            file.display()
        ));
        return Ok(());
    }
    let yaml = crate::files::read(file)?;
    let report = server.tares.import(&Caller::system("tares up"), &yaml, ImportMode::Merge, false).await?;
    report.notes.iter().for_each(|text| note(format!("note: {text}")));
    Ok(())
}
