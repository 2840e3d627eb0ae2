//! Times every route, command and connector on a small and on a large deployment, and lists the slowest first.

mod commands;
mod connectors;
mod routes;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;
use tares_testkit::{Model, Process, Reply, text};

use crate::incident::{Incident, deliver, ended_runs};
use crate::inputs::{alerts, catalog, logs};

const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Size {
    /// Of each kind in the catalog.
    items: usize,
    events: usize,
    runs: usize,
    /// In one delivery or one poll.
    records: usize,
}

const SMALL: Size = Size { items: 1, events: 1_000, runs: 10, records: 1 };
const LARGE: Size = Size { items: 1_950, events: 200_000, runs: 10_000, records: 2_000 };

struct Bench<'a> {
    binary: &'a Path,
    tares: Process,
    incident: Incident,
    size: Size,
    times: BTreeMap<String, Vec<Duration>>,
}

pub async fn run(binary: &Path) {
    let (small, large) = (measure(binary, SMALL).await, measure(binary, LARGE).await);
    println!("{:<60} {:>10} {:>10}", "", "small, ms", "large, ms");
    for (name, time) in large.iter().sorted_by(|a, b| b.1.total_cmp(a.1)) {
        println!("{name:<60} {:>10.1} {time:>10.1}", small[name]);
    }
}

/// Medians, in milliseconds.
async fn measure(binary: &Path, size: Size) -> BTreeMap<String, f64> {
    let tares = Process::start(binary, &[]).await;
    let incident = Incident::set_up(&tares, 300, Duration::ZERO).await;
    deliver(&tares, "alerts", "storm", &alerts(0..size.runs)).await;
    ended_runs(&tares, size.runs).await;
    for batch in 0..size.events / 1_000 {
        deliver(&tares, "logs", &batch.to_string(), &logs(1_000)).await;
    }
    tares.import(catalog(size.items, &incident.ops.url()), "merge").await.ok();
    let model = Model::playing([Reply::call("ops__rollback", json!({}))]).await;
    let asking = json!({
        "sources": [{"name": "traces", "connector": "otlp"}],
        "providers": [{"name": "asking", "kind": "openai", "base_url": model.url(), "model": "m", "default": true}],
        "agents": [{"name": "asker", "enabled": true, "mcp_servers": ["ops"], "tool_rules": [{"tool": "*", "mode": "ask", "limit": {"calls": 100, "per": "1h"}}]}],
    });
    tares.import(asking, "merge").await.ok();

    let mut bench = Bench { binary, tares, incident, size, times: BTreeMap::new() };
    for _ in 0..ROUNDS {
        bench.routes().await;
        bench.commands().await;
    }
    bench.connectors().await;
    let median = |times: Vec<Duration>| times.iter().sorted().nth(times.len() / 2).unwrap().as_secs_f64() * 1e3;
    bench.times.into_iter().map(|(name, times)| (name, median(times))).collect()
}

impl Bench<'_> {
    fn note(&mut self, name: String, time: Duration) {
        self.times.entry(name).or_default().push(time);
    }

    /// The id of a new run, whose call `c1` waits for a person.
    async fn waiting_run(&self) -> String {
        let run = self.tares.post("/api/runs", json!({"agent": "asker"})).await.ok();
        text(&self.tares.settled(text(&run["id"])).await["id"]).to_owned()
    }
}
