//! Either product as a child process on loopback.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use reqwest::Method;
use serde_json::Value;
use tares_testkit::{Answer, Client};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::sleep;

const KEY: &str = "admin-key-for-benchmarks-0123456789";
/// Nothing listens on the discard port.
pub const NOWHERE: &str = "http://127.0.0.1:9";

#[derive(Clone)]
pub enum Product {
    Tares(PathBuf),
    Peer(PathBuf),
}

pub struct Server {
    pub client: Client,
    /// From the latest start to the first 200 of `/health`.
    pub start_up: Duration,
    product: Product,
    child: Option<Child>,
    home: TempDir,
    model: String,
    stats_path: String,
}

pub fn catalog(mcp_url: &str) -> String {
    include_str!("../catalog.yaml").replace("MCP_URL", mcp_url)
}

impl Server {
    pub async fn start(product: &Product, catalog: &str, model: &str) -> Result<Self> {
        // Beside the benchmark, because the system's temporary folder may be in memory, where a sync costs nothing.
        let home = TempDir::new_in(std::env::current_exe()?.parent().context("the benchmark has a folder")?)?;
        std::fs::write(home.path().join("catalog.yaml"), catalog)?;
        let (client, product, model) = (Client::new(NOWHERE, KEY), product.clone(), model.to_owned());
        let mut server = Self {
            client,
            start_up: Duration::ZERO,
            product,
            child: None,
            home,
            model,
            stats_path: "/stats".to_owned(),
        };
        server.restart().await?;
        if server.is_peer() {
            let projects = server.client.get("/api/projects").await.ok();
            server.stats_path = format!("/api/projects/{}/stats", tares_testkit::text(&projects["projects"][0]["id"]));
        }
        Ok(server)
    }

    pub fn is_peer(&self) -> bool {
        matches!(self.product, Product::Peer(_))
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    pub async fn stop(&mut self) -> Result<()> {
        if let Some(mut child) = self.child.take() {
            Command::new("sh").arg("-c").arg(format!("kill {}", child.id().context("it has exited")?)).status().await?;
            child.wait().await?;
        }
        Ok(())
    }

    pub async fn restart(&mut self) -> Result<()> {
        self.stop().await?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        self.client = Client::new(&format!("http://127.0.0.1:{port}"), KEY);
        let (Product::Tares(binary) | Product::Peer(binary)) = &self.product;
        let (log, began) = (self.home.path().join("log"), Instant::now());
        let mut child = Command::new(binary)
            .args(["up", "--port", &port.to_string(), "--data-dir"])
            .arg(self.data_dir())
            .env_clear()
            .envs([("HOME", self.home.path()), ("TARES_CATALOG", &self.home.path().join("catalog.yaml"))])
            .envs([("TARES_AUTH_TOKEN", KEY), ("ANTHROPIC_API_KEY", "none"), ("ANTHROPIC_BASE_URL", &self.model)])
            .envs([("TARES_TRIGGER_DEBOUNCE_SECONDS", "0"), ("AWS_EC2_METADATA_DISABLED", "true")])
            .envs([("HTTPS_PROXY", NOWHERE), ("NO_PROXY", "127.0.0.1")])
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log)?)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("could not start {}", binary.display()))?;
        while !self.client.anonymous(Method::GET, "/health").send().await.is_ok_and(|answer| answer.status() == 200) {
            ensure!(
                child.try_wait()?.is_none() && began.elapsed().as_secs() < 60,
                "it did not start:\n{}",
                std::fs::read_to_string(&log)?
            );
            sleep(Duration::from_millis(1)).await;
        }
        (self.start_up, self.child) = (began.elapsed(), Some(child));
        Ok(())
    }

    pub async fn ingest(&self, source: &str, body: impl Into<Bytes>) {
        let request = self.client.request(Method::POST, &format!("/ingest/{source}"));
        Answer::to(request.header("content-type", "application/json").body(body.into())).await.ok();
    }

    pub async fn stats(&self, query: Value) -> Value {
        self.client.post(&self.stats_path, query).await.ok()
    }

    pub async fn read(&self, query: Value) -> Value {
        self.client.post("/read", query).await.ok()
    }

    /// `VmRSS` is now, and `VmHWM` the peak.
    pub fn megabytes(&self, field: &str) -> Result<f64> {
        let id = self.child.as_ref().and_then(Child::id).context("it is not running")?;
        let status =
            std::fs::read_to_string(format!("/proc/{id}/status")).context("memory is read from Linux's /proc")?;
        let line = status.lines().find(|line| line.starts_with(field)).and_then(|line| line.split_whitespace().nth(1));
        Ok(line.context("no such field")?.parse::<f64>()? * 1_024.0 / 1e6)
    }

    pub fn megabytes_on_disk(&self) -> f64 {
        size(&self.data_dir()) as f64 / 1e6
    }

    /// Waits until compaction has caught up and the files that it replaced are gone.
    pub async fn settle(&self) {
        let mut before = 0;
        while before != size(&self.data_dir()) {
            before = size(&self.data_dir());
            sleep(Duration::from_secs(12)).await;
        }
    }
}

fn size(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
