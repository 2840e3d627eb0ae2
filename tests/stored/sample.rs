//! What a user of an earlier version has stored: one of each kind of record. Both homes' suites write and open it.
//!
//! Each folder beside this file was written by the version that it is named for, and is never written again. A version
//! that has no folder yet gets one the first time that the suites run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tares_base::Clock;
use tares_core::audit::CallFilter;
use tares_core::catalog::{ImportMode, McpServer};
use tares_core::evidence::{ReadArgs, StatsArgs};
use tares_core::ingest::Request;
use tares_core::keys::NewKey;
use tares_core::runs::{CallStatus, RunFilter, Status, Verification};
use tares_core::{Caller, Home, Options, Role, Tares};
use tares_store::Ports;
use tares_testkit::{Mcp, Model, Reply};

const LINES: u64 = 600;

/// The sample's own time, so that nothing in it ever expires.
pub fn clock() -> Clock {
    Clock::manual("2090-01-01T12:00:00Z".parse().unwrap())
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("tests/stored"))
        .find(|folder| folder.exists())
        .unwrap()
}

/// Where this version's sample for `home` belongs.
pub fn current(home: &str) -> PathBuf {
    root().join(env!("CARGO_PKG_VERSION")).join(home)
}

/// Copies of every version's sample for `home`, since opening one may change it.
pub fn copies(home: &str) -> Vec<tempfile::TempDir> {
    let samples = std::fs::read_dir(root()).unwrap().map(|version| version.unwrap().path().join(home));
    let copy = |sample: PathBuf| {
        let copy = tempfile::tempdir().unwrap();
        assert!(
            std::process::Command::new("cp")
                .arg("-R")
                .arg(sample.join("."))
                .arg(copy.path())
                .status()
                .unwrap()
                .success()
        );
        copy
    };
    samples.filter(|sample| sample.is_dir()).map(copy).collect()
}

fn tares(ports: Ports, clock: &Clock) -> Tares {
    let options = Options::from_env(Home::Local, None, Arc::new(tares_sigv4::AmbientSigner::new()));
    Tares::new(ports, Options { clock: clock.clone(), providers: Vec::new(), ..options })
}

fn admin() -> Caller {
    Caller::system("admin")
}

pub async fn write(ports: Ports, clock: &Clock, folder: &Path) {
    let (queue, mut wakeups) = tares_store::local::LocalQueue::new();
    let tares = tares(Ports { queue: Arc::new(queue), ..ports }, clock);
    let mut work = async || {
        tares.recover().await.unwrap();
        while let Ok(Some(job)) = tokio::time::timeout(Duration::from_millis(200), wakeups.recv()).await {
            tares.work(&job, clock.now() + Duration::from_secs(900)).await.unwrap();
        }
    };
    let deliver = async |source: &str, body: Value| {
        clock.advance(Duration::from_secs(1));
        let request = Request { body: body.to_string().into(), ..Request::default() };
        tares.ingest(Some(&admin()), Some(source), request).await.unwrap();
    };
    let cart = || json!({"service": "cart"});
    let ops = Mcp::start().await;
    let model =
        Model::playing([Reply::call("skill", json!({"name": "runbook"})), Reply::call("ops__restart", cart())]).await;
    let agent = |name: &str, mode: &str| {
        let rules = [json!({"tool": "ops__restart", "mode": mode})];
        json!({"name": name, "trigger": "firing", "enabled": true, "mcp_servers": ["ops"], "tool_rules": rules, "budget_usd": 5})
    };
    let catalog = json!({
        "sources": [{"name": "logs", "connector": "webhook"}, {"name": "alerts", "connector": "alertmanager"}],
        "triggers": [{"name": "firing", "sources": ["alerts"]}],
        "mcp_servers": [{"name": "ops", "url": ops.url(), "auth_value": "Bearer not-a-real-token"}],
        "providers": [{"name": "model", "kind": "anthropic", "base_url": model.url()}],
        "skills": [{"name": "runbook", "body": "Restart it once."}],
        "agents": [agent("fixer", "allow"), agent("careful", "ask")],
    });
    tares.import(&admin(), &catalog.to_string(), ImportMode::Merge, false).await.unwrap();
    let key =
        tares.create_key(&admin(), NewKey { name: "on-call".to_owned(), role: Role::Operator, project: None }).await;
    std::fs::write(folder.join("sample-key.txt"), key.unwrap().key.unwrap()).unwrap();

    let line = |n: u64| json!({"service": "cart", "level": "info", "message": format!("served order {}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))});
    deliver("logs", (0..LINES).map(line).collect()).await;
    deliver("logs", json!({"service": "cart", "level": "error", "message": "pool exhausted", "extra": {"kept": true}}))
        .await;
    deliver(
        "alerts",
        json!({"alerts": [{"status": "firing", "labels": {"alertname": "CartDown", "service": "cart"}}]}),
    )
    .await;
    for _ in 0..4 {
        work().await;
        clock.advance(Duration::from_secs(180));
    }
    deliver("logs", json!({"service": "cart", "level": "warn", "message": "not yet compacted"})).await;
}

pub async fn check(ports: Ports, clock: &Clock, folder: &Path) {
    clock.advance(Duration::from_secs(900));
    let tares = tares(ports.clone(), clock);
    let on_call = tares.authenticate(&std::fs::read_to_string(folder.join("sample-key.txt")).unwrap()).await.unwrap();
    assert_eq!((on_call.name.as_str(), on_call.role), ("on-call", Role::Operator));
    assert!(tares.export(&on_call).await.unwrap().contains("Restart it once."));
    assert_eq!(tares.list::<McpServer>(&on_call).await.unwrap()[0].meta.secrets, ["auth_value"]);
    assert!(tares.server_report("ops").await.unwrap().ok);
    assert_eq!(tares.audited_changes(&on_call, None, None).await.unwrap().changes.len(), 2);

    let by_level = StatsArgs { by: "level".to_owned(), sources: Some(vec!["logs".to_owned()]), ..StatsArgs::default() };
    let counts: Vec<u64> = tares.stats(&on_call, &by_level).await.unwrap().rows.iter().map(|row| row.now).collect();
    assert_eq!(counts, [LINES, 1, 1]);
    let timeline = tares.read(&on_call, &ReadArgs::default()).await.unwrap().text;
    for part in ["served order", "pool exhausted", "CartDown", "ops__restart", "not yet compacted"] {
        assert!(timeline.contains(part), "`{part}` is missing from:\n{timeline}");
    }
    assert_eq!(
        json!(tares.latest_events(&on_call, "logs", Some(2)).await.unwrap())[1]["payload"]["extra"],
        json!({"kept": true})
    );

    let listed =
        tares.runs(&on_call, &RunFilter { agent: Some("fixer".to_owned()), ..RunFilter::default() }).await.unwrap();
    let run = tares.run(&on_call, &listed.runs[0].id).await.unwrap();
    assert_eq!((run.brief.status, run.brief.verification), (Status::Ok, Some(Verification::StillFiring)));
    assert_eq!((run.calls[0].status, &run.skills[..]), (CallStatus::Ok, &["runbook".to_owned()][..]));
    assert_eq!(tares.audited_calls(&on_call, &CallFilter::default()).await.unwrap().calls.len(), 2);

    // The run that was waiting can still be decided on and driven. Cancelled, it needs neither its model nor its server.
    let waiting = tares.approvals(&on_call).await.unwrap().remove(0);
    tares.decide(&on_call, &waiting.run, &waiting.call, false, None).await.unwrap();
    tares.cancel(&on_call, &waiting.run).await.unwrap();
    tares.work(&format!("run/{}", waiting.run), clock.now() + Duration::from_secs(900)).await.unwrap();
    assert_eq!(tares.run(&on_call, &waiting.run).await.unwrap().brief.status, Status::Cancelled);
    tares.tick().await.unwrap();
}
