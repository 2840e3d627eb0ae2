//! `tares up` as a child process, with a data folder of its own.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::Client;

const ADMIN_KEY: &str = "admin-key-for-tests-0123456789";
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Killed when dropped. If a test is failing, its log is printed first.
pub struct Process {
    child: Child,
    client: Client,
    launch: Launch,
}

struct Launch {
    binary: PathBuf,
    variables: Vec<(String, String)>,
    home: TempDir,
}

impl Process {
    /// Starts `binary` with no environment but an admin key and `variables`.
    pub async fn start(binary: impl AsRef<Path>, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let launch = Launch { binary: binary.as_ref().to_owned(), variables, home: TempDir::new().unwrap() };
        let (child, client) = launch.spawn().await;
        Self { child, client, launch }
    }

    pub fn id(&self) -> u32 {
        self.child.id().expect("the process is running")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.launch.data_dir()
    }

    /// What it has written to stderr, across restarts.
    pub fn log(&self) -> String {
        self.launch.log()
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    /// Kills it if it still runs, and starts it on the same data. The port changes.
    pub async fn restart(&mut self) {
        if self.child.id().is_some() {
            self.kill().await;
        }
        (self.child, self.client) = self.launch.spawn().await;
    }
}

impl Launch {
    fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    fn log_path(&self) -> PathBuf {
        self.home.path().join("stderr.log")
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.log_path()).unwrap_or_default()
    }

    async fn spawn(&self) -> (Child, Client) {
        let mut child = Command::new(&self.binary)
            .args(["up", "--port", "0", "--data-dir"])
            .arg(self.data_dir())
            .env_clear()
            .env("HOME", self.home.path())
            .env("TARES_AUTH_TOKEN", ADMIN_KEY)
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::options().create(true).append(true).open(self.log_path()).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap_or_else(|error| panic!("could not start {}: {error}", self.binary.display()));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = loop {
            let line = tokio::time::timeout(START_TIMEOUT, lines.next_line()).await;
            let Ok(Ok(Some(line))) = line else { panic!("Tares did not start:\n{}", self.log()) };
            if let Some(url) = line.strip_prefix("Tares is listening on ") {
                break url.trim().to_owned();
            }
        };
        // A closed or full pipe would break its next print.
        tokio::spawn(async move { tokio::io::copy(&mut lines.into_inner(), &mut tokio::io::sink()).await });
        (child, Client::new(&url, ADMIN_KEY))
    }
}

impl Deref for Process {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- Tares's log ---\n{}", self.log());
        }
    }
}
