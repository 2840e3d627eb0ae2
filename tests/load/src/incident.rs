//! The deployment that most commands use: each alert wakes an agent that reads, restarts the service and concludes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Client, Mcp, Model, Reply, text};

const PATIENCE: Duration = Duration::from_secs(600);

pub struct Incident {
    pub ops: Mcp,
    pub model: Model,
}

impl Incident {
    pub async fn set_up(tares: &Client, daily_cap: usize, thinking: Duration) -> Self {
        let model = Model::start(move |asked| {
            let opening = asked.opening();
            let named = opening.split_once("service=").map_or("", |(_, rest)| rest);
            let service = named.split(|c: char| !c.is_alphanumeric() && c != '-').next();
            match asked.turn() {
                0 => Reply::call("read", json!({"selector": {"service": service}})),
                1 => Reply::call("ops__restart", json!({"service": service})),
                _ => Reply::conclude("Restarted it."),
            }
            .after(thinking)
        });
        let (model, ops) = (model.await, Mcp::start().await);
        let catalog = json!({
            "sources": [{"name": "logs", "connector": "webhook"}, {"name": "alerts", "connector": "alertmanager"}],
            "triggers": [{"name": "firing", "sources": ["alerts"], "cooldown": "1h"}],
            "mcp_servers": [{"name": "ops", "url": ops.url()}],
            "providers": [{"name": "stub", "kind": "anthropic", "base_url": model.url(), "api_key": "test", "model": "m"}],
            "agents": [{"name": "fixer", "trigger": "firing", "enabled": true, "provider": "stub", "mcp_servers": ["ops"],
                "daily_cap": daily_cap}],
        });
        tares.import(catalog, "merge").await.ok();
        Self { ops, model }
    }

    /// Waits until each of `entities` has exactly one run and it has ended, and checks the runs against what the
    /// server received. Says how they ended.
    pub async fn account_for(&self, tares: &Client, entities: usize) -> String {
        let runs = ended_runs(tares, entities).await;
        assert_eq!(runs.len(), entities, "an entity has two runs");
        assert!(runs.iter().map(|run| text(&run["entity"]["service"])).all_unique(), "an entity has two runs");
        let received = self.ops.calls().into_iter().map(|call| text(&call.arguments["service"]).to_owned()).counts();
        let (mut statuses, mut in_doubt) = (BTreeMap::<_, usize>::new(), 0);
        for run in &runs {
            let received = received.get(text(&run["entity"]["service"])).copied().unwrap_or_default();
            let [recorded, failed] = ["actions", "actions_failed"].map(|field| run[field].as_u64().unwrap() as usize);
            assert!(recorded <= 1 && (recorded - failed..=recorded).contains(&received), "{received} calls for {run}");
            *statuses.entry(text(&run["status"])).or_default() += 1;
            in_doubt += failed;
        }
        format!("runs {statuses:?}; {} actions received, none twice; {in_doubt} recorded as unknown", received.len())
    }
}

/// All runs of the agent `fixer`, once there are at least `count` and each has ended.
pub async fn ended_runs(tares: &Client, count: usize) -> Vec<Value> {
    let began = Instant::now();
    loop {
        let (mut runs, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(next) = cursor {
            let page = tares.get(&format!("/api/runs?agent=fixer&limit=1000&cursor={next}")).await.ok();
            runs.extend(page["runs"].as_array().unwrap().iter().cloned());
            cursor = page["next"].as_str().map(str::to_owned);
        }
        let open = runs.iter().filter(|run| run["ended_at"].is_null()).count();
        if runs.len() >= count && open == 0 {
            return runs;
        }
        assert!(began.elapsed() < PATIENCE, "{} of {count} runs exist, and {open} have not ended", runs.len());
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// The status of one attempt at a delivery; none if there was no answer.
pub async fn deliver(tares: &Client, source: &str, id: &str, body: &str) -> Option<u16> {
    let request = tares.request(Method::POST, &format!("/ingest/{source}")).header("idempotency-key", id);
    let status = request.body(body.to_owned()).send().await.ok()?.status().as_u16();
    assert!(matches!(status, 202 | 503), "a delivery got {status}");
    Some(status)
}

pub async fn stored(tares: &Client, source: &str) -> usize {
    let reading = tares.post("/read", json!({"sources": [source], "window": "2h"})).await.ok();
    assert_eq!(reading["complete"], true);
    reading["count"].as_u64().unwrap() as usize
}
