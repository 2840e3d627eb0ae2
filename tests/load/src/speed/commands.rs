use std::path::Path;

use itertools::Itertools;
use tokio::process::Command;

use super::Bench;
use crate::inputs::catalog;
use crate::measure::timed;

/// All but `up` and `demo`. `RUN` stands for a waiting run.
const COMMANDS: &str = "--help, init, openapi, completions bash, status, apply large.yaml, export, read service=svc-1, \
    stats service, suspects, run asker --no-wait, ask Why, runs, runs RUN, approvals, approve RUN c1, reject RUN c1, \
    cancel RUN, pause, resume, audit, audit --csv, audit --changes, mcp test ops, mcp accept ops, keys, \
    keys create new --role read, keys revoke new, backup backup.tar, restore backup.tar";

impl Bench<'_> {
    pub(super) async fn commands(&mut self) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("large.yaml"),
            catalog(self.size.items, &self.incident.ops.url()).to_string(),
        )
        .unwrap();
        for line in COMMANDS.split(", ") {
            let run = if line.contains("RUN") { self.waiting_run().await } else { String::new() };
            self.command(line, &run, folder.path()).await;
        }
    }

    async fn command(&mut self, line: &str, run: &str, folder: &Path) {
        let data_dir = if line.starts_with("restore") { folder.join("restored") } else { self.tares.data_dir() };
        let mut command = Command::new(self.binary.canonicalize().unwrap());
        command.args(line.replace("RUN", run).split(' ').collect_vec()).current_dir(folder).env_clear();
        command
            .env("TARES_URL", &self.tares.url)
            .env("TARES_AUTH_TOKEN", &self.tares.key)
            .env("TARES_DATA_DIR", data_dir);
        let (output, time) = timed(async { command.output().await.unwrap() }).await;
        // Some commands tell by their status how things stand, so only what they say is a fault.
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!said.contains("error:"), "tares {line}: {said}");
        self.note(format!("tares {line}"), time);
    }
}
