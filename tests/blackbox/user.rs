//! The `tares` binary, as a person at a shell runs it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;
use tares_testkit::Client;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::shop::BINARY;

/// Has an empty home folder, works in it, and has no environment but what it is given.
pub struct User {
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is still going. Killed when dropped.
pub struct Running {
    pub child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl User {
    pub fn new() -> Self {
        Self { home: TempDir::new().unwrap(), variables: Vec::new() }
    }

    pub fn of(tares: &Client) -> Self {
        Self::new().with("TARES_URL", &tares.url).with("TARES_AUTH_TOKEN", &tares.key)
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn spawn(&self, line: &str) -> Child {
        let mut command = Command::new(BINARY);
        command.args(line.split(' ')).current_dir(&self.home).env_clear().envs(self.variables.iter().cloned());
        command.env("HOME", self.home.path()).env("TMPDIR", self.home.path()).env("AWS_EC2_METADATA_DISABLED", "true");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    }

    /// `line` is split at spaces.
    pub async fn run(&self, line: &str) -> Ran {
        self.pipe(b"", line).await
    }

    pub async fn pipe(&self, input: &[u8], line: &str) -> Ran {
        let mut child = self.spawn(line);
        child.stdin.take().unwrap().write_all(input).await.unwrap();
        Ran::of(child).await
    }

    pub fn start(&self, line: &str) -> Running {
        let mut child = self.spawn(line);
        Running { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).await.ok()).unwrap()
    }
}

impl Ran {
    pub async fn of(child: Child) -> Self {
        let output = child.wait_with_output().await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().expect("it was not killed"), stdout, stderr }
    }

    /// Standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Standard error.
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

impl Running {
    /// What follows `marker` on the next line that holds it.
    pub async fn after(&mut self, marker: &str) -> String {
        let mut seen = String::new();
        while let Ok(Ok(Some(line))) =
            tokio::time::timeout(std::time::Duration::from_secs(60), self.lines.next_line()).await
        {
            if let Some((_, rest)) = line.split_once(marker) {
                return rest.to_owned();
            }
            seen += &(line + "\n");
        }
        panic!("it never printed `{marker}`:\n{seen}");
    }
}
