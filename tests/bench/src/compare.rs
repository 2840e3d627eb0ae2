//! Tares beside the Python Tares: the same catalog, events and requests.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tares_testkit::{Mcp, Model, Reply};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::load::{self, BATCH, Lines};
use crate::measure::{self, QUERIES, Query, median, milliseconds, time};
use crate::server::{NOWHERE, Product, Server, catalog};

const EVENTS: usize = 1_000_000;
/// The peer would take a quarter of an hour over all of them.
const PEER_BATCHES: usize = 5;
const ALERTS: usize = 15;

/// Less is better in every row.
fn row(name: &str, unit: &str, [ours, theirs]: [f64; 2], target: impl Into<Option<f64>>) {
    let (ratio, target) = (theirs / ours, target.into());
    let verdict = target.map(|target| format!("{target}x{}", if ratio < target { ", missed" } else { "" }));
    println!("| {name} | {ours:.1} {unit} | {theirs:.1} {unit} | {ratio:.1}x | {} |", verdict.unwrap_or_default());
}

pub async fn run(tares: &Product, peer: &Path) -> Result<()> {
    let products = [tares.clone(), Product::Peer(peer.join("bin/tares"))];
    println!("| | Tares | Python Tares | Ratio | Target |\n|---|---|---|---|---|");
    let [ours, theirs] = [small(&products[0]).await?, small(&products[1]).await?];
    let rows = [
        ("Start-up", "ms", 10.0),
        ("Idle memory", "MB", 4.0),
        ("One event", "ms", 5.0),
        ("Alert to conclusion", "ms", 5.0),
    ];
    for (index, (name, unit, target)) in rows.into_iter().enumerate() {
        row(name, unit, [ours[index], theirs[index]], target);
    }
    large(&products, &peer.join("bin/python")).await
}

async fn small(product: &Product) -> Result<[f64; 4]> {
    let (mcp, concluding) = (Mcp::start().await, Arc::new(Notify::new()));
    mcp.set(|settings| settings.tools = vec![Mcp::tool("restart", false)]);
    let notify = concluding.clone();
    let model = Model::start(move |asked| match asked.turn() {
        0 => Reply::call("read", json!({"selector": {"service": load::service(0)}, "window": "3h"})),
        1 => Reply::call("stats", json!({"by": "status", "window": "3h"})),
        2 => Reply::call("ops__restart", json!({"service": tares_testkit::unique("pod")})),
        _ => {
            notify.notify_one();
            Reply::conclude("Restarted.")
        }
    });
    let model = model.await;
    let mut server = Server::start(product, &catalog(&mcp.url()), &model.url()).await?;
    let mut starts = Vec::new();
    for _ in 0..5 {
        server.restart().await?;
        starts.push(milliseconds(server.start_up));
    }
    sleep(Duration::from_secs(2)).await;
    let memory = server.megabytes("VmRSS")?;

    let mut singles = Vec::new();
    for body in load::bodies(200, 1, Lines::Short) {
        singles.push(time(server.ingest("logs", body)).await);
    }
    let mut runs = Vec::new();
    for turn in 0..ALERTS {
        sleep(Duration::from_millis(100)).await;
        let run =
            async { timeout(Duration::from_secs(20), alert(&server, turn, &concluding)).await.expect("the run ends") };
        runs.push(time(run).await);
    }
    ensure!(mcp.calls().len() == ALERTS, "each run makes one MCP call");
    Ok([median(starts), memory, median(singles), median(runs)])
}

/// From sending an alert until the API shows its run as finished.
async fn alert(server: &Server, turn: usize, concluding: &Notify) {
    let labels = json!({"alertname": "Errors", "service": load::service(turn)});
    let alert =
        json!({"status": "firing", "labels": labels, "annotations": {"summary": "5xx"}, "startsAt": Timestamp::now()});
    server.ingest("alerts", json!({"status": "firing", "alerts": [alert]}).to_string()).await;
    concluding.notified().await;
    let (path, status) = match server.is_peer() {
        true => ("/api/agents/builtin/fixer/runs?limit=1", "/0/status"),
        false => ("/api/runs?agent=fixer&limit=1", "/runs/0/status"),
    };
    while server.client.get(path).await.ok().pointer(status) != Some(&json!("ok")) {
        sleep(Duration::from_millis(1)).await;
    }
}

async fn large([tares, peer]: &[Product; 2], python: &Path) -> Result<()> {
    let catalog = catalog(NOWHERE);
    let bodies: Vec<_> = load::bodies(EVENTS, BATCH, Lines::Short).collect();
    let slow = Server::start(peer, &catalog, NOWHERE).await?;
    let their_batch =
        measure::ingest(&slow, bodies[EVENTS / BATCH - PEER_BATCHES..].to_vec()).await / PEER_BATCHES as f64;
    drop(slow);
    let ours = Server::start(tares, &catalog, NOWHERE).await?;
    let our_batch = measure::ingest(&ours, bodies).await / (EVENTS / BATCH) as f64;
    row("Ingest, per batch of 1,000", "ms", [our_batch * 1e3, their_batch * 1e3], 100.0);

    let mut theirs = Server::start(peer, &catalog, NOWHERE).await?;
    fill(&mut theirs, python).await?;
    ours.settle().await;
    for (query, target) in
        [(Query::Stats, Some(15.0)), (Query::StatsWhere, Some(15.0)), (Query::Read, Some(2.0)), (Query::ReadMost, None)]
    {
        row(query.name(), "ms", [query.time(&ours, QUERIES).await, query.time(&theirs, QUERIES).await], target);
    }
    row("Size on disk", "MB", [ours.megabytes_on_disk(), theirs.megabytes_on_disk()], 2.0);
    for server in [&ours, &theirs] {
        let all = server.stats(json!({"by": "level", "window": "1d"})).await;
        ensure!(
            tares_testkit::text(&all["stats"]).contains(&format!("total | {EVENTS} |")),
            "events are missing: {all}"
        );
    }
    check_archive(&ours, python)
}

fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(name));
    command
}

async fn fill(peer: &mut Server, python: &Path) -> Result<()> {
    peer.stop().await?;
    let mut file = std::io::BufWriter::new(tempfile::NamedTempFile::new()?);
    for line in load::lines(EVENTS, Lines::Short) {
        writeln!(file, "{}", serde_json::to_string(&line)?)?;
    }
    file.flush()?;
    let status =
        script(python, "fill_peer.py").arg(peer.data_dir().join("tares.duckdb")).arg(file.get_ref().path()).status()?;
    ensure!(status.success(), "could not fill the peer");
    peer.restart().await
}

/// DuckDB must read the archive with the very query that the manual gives.
fn check_archive(server: &Server, python: &Path) -> Result<()> {
    let manual = include_str!("../../../docs/timeline.md");
    let sql =
        manual.split_once("```sql").and_then(|(_, rest)| rest.split_once("```")).context("the manual has a query")?.0;
    let mut duckdb = script(python, "read_archive.py")
        .current_dir(server.data_dir())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    duckdb.stdin.take().context("its input is a pipe")?.write_all(sql.as_bytes())?;
    let rows: Vec<Vec<Value>> = serde_json::from_slice(&duckdb.wait_with_output()?.stdout)?;
    let counted: u64 = rows.iter().filter_map(|row| row[1].as_u64()).sum();
    ensure!(counted == EVENTS as u64, "DuckDB counted {counted} events");
    println!("\nDuckDB counts all {counted} events in the archive with the query in docs/timeline.md.\n");
    Ok(())
}
