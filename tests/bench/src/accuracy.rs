//! How often `suspects` names the cause of a recorded incident, loaded through webhook sources.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::server::{NOWHERE, Product, Server};

const CATALOG: &str = "
sources:
  - name: logs
    connector: webhook
    config:
      text_template: '{message}'
      labels: [{name: service, field: service, primary: true}, {name: level, field: level}]
  - name: metrics
    connector: webhook
    config:
      event_type_field: name
      labels: [{name: service, field: service, primary: true}, {name: value, field: value, type: number}]
  - name: graph
    connector: webhook
    config:
      labels: [{name: service, field: caller, primary: true}, {name: calls, field: callee}]
";

/// A stretch this long, ending this long before the fault, stands for a healthy system...
const CALM: Duration = Duration::from_secs(180);
const CALM_MARGIN: Duration = Duration::from_secs(30);
/// ...unless an earlier fault ended within this many seconds of the fault.
const RECOVERY_SECONDS: u64 = 330;

#[derive(Deserialize)]
struct Truth {
    fault_time: Timestamp,
    end_time: Timestamp,
    root_cause_service: String,
    previous_fault_ended_s_before: Option<u64>,
}

#[derive(Deserialize)]
struct Edge {
    caller: String,
    callee: String,
}

#[derive(Deserialize)]
struct Record {
    kind: String,
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&std::fs::read(path)?).with_context(|| path.display().to_string())
}

pub async fn run(tares: &Product, data: &Path) -> Result<()> {
    let entries = std::fs::read_dir(data).with_context(|| format!("`{}` is not a folder", data.display()))?;
    let mut sets: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|set| set.join("truth.json").exists()).collect();
    sets.sort();
    ensure!(!sets.is_empty(), "no folder in {} has a truth.json", data.display());
    println!(
        "| Set | Cases | Top 1 | Top 3 | Something stands out | Before the fault: stands out | Before the fault: faint signs |"
    );
    println!("|---|---|---|---|---|---|---|");
    for set in sets {
        let (cases, edges): (BTreeMap<String, Truth>, Vec<Edge>) =
            (parse(&set.join("truth.json"))?, parse(&set.join("graph.json"))?);
        let (mut faulty, mut calm) = (Vec::new(), Vec::new());
        for (case, truth) in &cases {
            let server = Server::start(tares, CATALOG, NOWHERE).await?;
            load(&server, &set.join(format!("{case}.jsonl.gz")), &edges, truth.fault_time - 2 * CALM).await?;
            let (names, stands_out) =
                suspects(&server, truth.end_time, truth.end_time.duration_since(truth.fault_time).unsigned_abs()).await;
            faulty.push((names.iter().position(|name| *name == truth.root_cause_service), stands_out));
            if truth.previous_fault_ended_s_before.is_none_or(|seconds| seconds >= RECOVERY_SECONDS) {
                calm.push(suspects(&server, truth.fault_time - CALM_MARGIN, CALM).await);
            }
        }
        let within = |top| share(faulty.iter().map(|(place, _)| place.is_some_and(|place| place < top)));
        let (name, noticed) = (set.file_name().unwrap_or_default().display(), share(faulty.iter().map(|case| case.1)));
        let alarms = share(calm.iter().map(|(_, stands_out)| *stands_out));
        let faint = share(calm.iter().map(|(names, stands_out)| !stands_out && !names.is_empty()));
        println!("| {name} | {} | {} | {} | {noticed} | {alarms} | {faint} |", cases.len(), within(1), within(3));
    }
    Ok(())
}

fn share(outcomes: impl ExactSizeIterator<Item = bool>) -> String {
    let (all, some) = (outcomes.len(), outcomes.filter(|outcome| *outcome).count());
    format!("{:.0}% ({some} of {all})", 100.0 * some as f64 / all.max(1) as f64)
}

async fn load(server: &Server, case: &Path, edges: &[Edge], edges_time: Timestamp) -> Result<()> {
    let mut sources: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for line in BufReader::new(GzDecoder::new(File::open(case)?)).lines() {
        let line = line?;
        let source = if serde_json::from_str::<Record>(&line)?.kind == "metric" { "metrics" } else { "logs" };
        sources.entry(source).or_default().push(line);
    }
    let edge = |edge: &Edge| json!({"time": edges_time, "caller": edge.caller, "callee": edge.callee}).to_string();
    sources.insert("graph", edges.iter().map(edge).collect());
    for (source, lines) in sources {
        for batch in lines.chunks(1_000) {
            server.ingest(source, batch.join("\n")).await;
        }
    }
    Ok(())
}

/// The suspects' names, and whether any stands out.
async fn suspects(server: &Server, until: Timestamp, window: Duration) -> (Vec<Value>, bool) {
    let query = json!({"by": "service", "window": format!("{}s", window.as_secs()), "until": until});
    let answer = server.client.post("/suspects", query).await.ok();
    let names = answer["suspects"].as_array().into_iter().flatten().map(|suspect| suspect["value"].clone());
    (names.collect(), answer["stands_out"] == true)
}
