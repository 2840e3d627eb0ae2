//! The ready-made agents.

use serde_json::json;
use tares_testkit::{Reply, column, text};

use crate::shop::*;

#[tokio::test]
async fn each_starter_wakes_on_its_incident_and_leaves_existing_sources_alone() {
    let shop = Shop::local().await;
    let path = format!("/api/starters?project={}", shop.project);
    let sources = shop.get("/api/sources").await.ok();
    for starter in shop.get(&path).await.ok().as_array().unwrap() {
        shop.import(text(&starter["yaml"]), "merge").await.ok();
    }
    assert_eq!(shop.get("/api/sources").await.ok(), sources);
    assert!(shop.get(&path).await.ok().as_array().unwrap().iter().all(|starter| starter["installed"] == true));

    let alert =
        with(shop.alert("a", "firing"), json!({"labels": {"alertname": "KubePodCrashLooping", "service": "a"}}));
    let failed_request = json!({"service": "d", "status": 503, "message": "GET /cart"});
    for (agent, source, body) in [
        ("crash-loop", &shop.alerts, json!({"version": "4", "status": "firing", "alerts": [alert]})),
        ("slow-queries", &shop.logs, json!({"service": "b", "message": "Slow query: SELECT * FROM carts"})),
        ("failed-deploy", &shop.deploys, json!({"service": "c", "message": "deploy of v2 failed"})),
        ("server-errors", &shop.logs, json!(vec![failed_request; 10])),
    ] {
        shop.play([Reply::call("skill", json!({"name": agent}))]);
        shop.ingest(source, body).await;
        let runs = shop.settled_runs(agent, 1).await;
        assert_eq!((runs.len(), text(&runs[0]["status"]), &runs[0]["skills"]), (1, "ok", &json!([agent])));
    }
}

#[tokio::test]
async fn a_second_project_gets_its_own_sources_and_agents() {
    let shop = Shop::local().await;
    shop.set("projects", json!({"name": "Ops: \"EU\""})).await;
    for query in ["", "?project=Ops%3A%20%22EU%22"] {
        let starters = shop.get(&format!("/api/starters{query}")).await.ok();
        let report = shop.import(text(&starters[0]["yaml"]), "merge").await.ok();
        assert_eq!(column(&report["changes"], "action"), ["added"; 5], "{report}");
    }
    assert_eq!(shop.get("/api/triggers/crash-loop-2").await.ok()["sources"], json!(["alerts-2", "logs-2"]));
}

#[tokio::test]
async fn all_of_them_make_one_catalog() {
    let shop = Shop::local().await;
    shop.import(tares_core::starters::catalog(), "replace").await.ok();
    assert_eq!(shop.get("/api/overview").await.ok()["enabled_agents"], 4);
}

#[tokio::test]
async fn the_getting_started_page_leads_to_a_finding_that_blames_the_deploy() {
    let folder = tempfile::tempdir().unwrap();
    assert!(std::process::Command::new(BINARY).arg("init").current_dir(&folder).output().unwrap().status.success());
    let catalog = folder.path().join("tares.yaml");
    let tares = tares_testkit::Process::start(BINARY, &[("TARES_CATALOG", catalog.to_str().unwrap())]).await;
    tares.post("/ingest/deploys", json!({"service": "cart", "message": "deployed v42"})).await.ok();
    let failure =
        json!({"service": "cart", "level": "error", "status": 500, "message": "POST /cart failed: no such column"});
    tares.post("/ingest/logs", json!(vec![failure; 12])).await.ok();
    let run = tares.settled_runs("server-errors", 1).await.swap_remove(0);
    assert_eq!(run["verdict"], "failed_deploy", "{run}");
    assert_holds(&run["summary"], &["deployed v42", "no such column"]);
}
