//! What needs the process itself: crashes, its environment, its files, and timers finer than a minute.

use serde_json::json;
use tares_testkit::{Behaviour, Format, Latch, Model, Process, text};

use crate::approvals::ask_first;
use crate::shop::*;

#[tokio::test]
async fn kill_9_straight_after_a_202_loses_neither_the_events_nor_the_run() {
    let (mut shop, latch) = (Shop::local().await, Latch::default());
    shop.play([done().held_by(&latch)]);
    shop.log("pool exhausted").await;
    shop.fire().await;
    shop.process().kill().await;
    latch.open();
    shop.process().restart().await;

    assert_eq!(shop.first_run().await["status"], "ok");
    assert_eq!(shop.runs(&shop.agent).await.len(), 1);
    assert_holds(shop.timeline().await, &["pool exhausted", "Carts are failing"]);
}

#[tokio::test]
async fn kill_9_mid_call_leaves_one_call_at_the_server_and_a_finished_run() {
    let mut shop = Shop::local().await;
    shop.opt_in(json!({})).await;
    shop.ops.on("restart", Behaviour::Held(Latch::default()));
    shop.play([shop.call("restart").thinking("c2lnbmVk"), shop.call("status")]);
    shop.fire().await;
    shop.ops.wait_for_calls(1).await;
    shop.process().restart().await;

    let run = shop.first_run().await;
    assert_eq!((text(&run["status"]), statuses(&run)), ("ok", vec!["unknown", "ok"]));
    assert_eq!(shop.ops.called(), ["restart", "status"]);
    // Signed thinking is bound to everything before it.
    let (before, after) = (&shop.model.asked()[0], shop.model.last());
    assert_eq!((before.system(), before.opening()), (after.system(), after.opening()));
    assert_eq!(before.request.json["tools"], after.request.json["tools"]);
    assert_eq!(after.messages()[1]["content"][0], json!({"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}));
}

#[tokio::test]
async fn a_waiting_run_survives_a_restart() {
    let mut shop = Shop::local().await;
    shop.opt_in(ask_first()).await;
    shop.play([shop.call("rollback")]);
    let run = shop.run().await;
    shop.process().restart().await;
    decide(&shop, &shop.settled(id(&run)).await, "approve").await.ok();
    assert_eq!(statuses(&shop.ended(id(&run)).await), ["ok"]);
    assert_eq!((shop.ops.calls().len(), shop.model.asked().len()), (1, 2));
}

#[tokio::test]
async fn verification_follows_a_run_that_acted() {
    let verify = async |recovers: bool, expected: &str| {
        let (shop, latch) = (Shop::local().await, Latch::default());
        shop.opt_in(json!({"verify_after": "1s"})).await;
        shop.play([shop.call("restart"), done().held_by(&latch)]);
        shop.fire().await;
        shop.ops.wait_for_calls(1).await;
        if recovers {
            shop.resolve().await;
        }
        latch.open();
        let run = shop.run_when(id(&shop.first_run().await), |run| run["verification"] != "pending").await;
        assert_eq!(run["verification"], expected);
        shop.timeline().await
    };
    let (recovered, still_firing) = tokio::join!(verify(true, "recovered"), verify(false, "still_firing"));
    assert_holds(recovered, &["recovered"]);
    assert_holds(still_firing, &["still"]);
}

#[tokio::test]
async fn a_threshold_has_recovered_if_the_events_since_the_action_do_not_meet_it() {
    let shop = Shop::local().await;
    shop.set("triggers", shop.trigger_with(json!({"sources": [shop.logs], "filters": []}))).await;
    shop.opt_in(json!({"verify_after": "1s"})).await;
    shop.play([shop.call("restart")]);
    shop.log("pool exhausted").await;
    let run = shop.run_when(id(&shop.first_run().await), |run| run["verification"] != "pending").await;
    assert_eq!(run["verification"], "recovered");
}

#[tokio::test]
async fn a_run_that_only_looked_is_not_verified() {
    let shop = Shop::local().await;
    shop.opt_in(json!({})).await;
    shop.play([shop.call("status")]);
    shop.fire().await;
    assert_eq!(shop.first_run().await["verification"], json!(null));
}

#[tokio::test]
async fn the_environment_names_the_default_provider_and_without_one_the_triage_runs() {
    let model = Model::playing([]).await;
    let run_with = async |variables: &[(&str, &str)]| {
        let tares = Process::start(BINARY, variables).await;
        tares.import("agents: [{name: fixer, enabled: true}]", "merge").await.ok();
        let run = tares.post("/api/runs", json!({"agent": "fixer", "entity": {"service": "cart"}})).await.ok();
        assert_eq!(tares.ended(id(&run)).await["status"], "ok");
    };
    run_with(&[]).await;
    assert!(model.asked().is_empty());
    for (vendor, format) in [("ANTHROPIC", Format::Anthropic), ("OPENAI", Format::Openai)] {
        let (key, url) = (format!("{vendor}_API_KEY"), format!("{vendor}_BASE_URL"));
        run_with(&[(&key, "model-key"), (&url, &model.url()), ("TARES_AGENT_MODEL", "chosen")]).await;
        assert_eq!((model.last().format, text(&model.last().request.json["model"])), (format, "chosen"));
    }
}

#[tokio::test]
async fn the_catalog_file_is_imported_only_into_an_empty_store() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("catalog.yaml");
    std::fs::write(&file, "sources: [{name: logs, connector: webhook}]").unwrap();
    let mut tares = Process::start(BINARY, &[("TARES_CATALOG", file.to_str().unwrap())]).await;
    tares.delete("/api/sources/logs").await.ok();
    tares.restart().await;
    assert_eq!(tares.get("/api/sources/logs").await.status, 404);
}

#[tokio::test]
async fn a_skipped_server_is_logged_and_no_secret_is() {
    let mut shop = Shop::local().await;
    shop.set_server(json!({"auth_value": "Bearer open-sesame"})).await;
    shop.ops.set(|ops| ops.required_header = Some(("authorization", "Bearer another".into())));
    shop.opt_in(json!({})).await;
    shop.run().await;
    let log = shop.process().log();
    assert_holds(&log, &["ops", "401"]);
    assert_lacks(&log, &["open-sesame", "model-key-123", &shop.key]);
}

#[tokio::test]
async fn a_proxy_from_the_environment_is_not_used_for_loopback() {
    let (proxy, ops) = (tares_testkit::Sink::start().await, tares_testkit::Mcp::start().await);
    let tares = Process::start(BINARY, &[("HTTP_PROXY", &proxy.url())]).await;
    for (name, url) in [("near", ops.url()), ("far", "http://ops.invalid/mcp".to_owned())] {
        tares.post("/api/mcp-servers", json!({"name": name, "url": url})).await.ok();
        let report = tares.post(&format!("/api/mcp-servers/{name}/test"), json!({})).await.ok();
        assert_eq!((report["ok"] == true, proxy.received().is_empty()), (name == "near", name == "near"), "{report}");
    }
}

#[tokio::test]
async fn plain_http_works_on_a_system_with_no_root_certificates() {
    let (ops, empty) = (tares_testkit::Mcp::start().await, tempfile::tempdir().unwrap());
    let variables = [("SSL_CERT_FILE", "/dev/null"), ("SSL_CERT_DIR", empty.path().to_str().unwrap())];
    let tares = Process::start(BINARY, &variables).await;
    assert_eq!(tares.post("/api/test/mcp-server", json!({"name": "ops", "url": ops.url()})).await.ok()["ok"], true);
}

#[tokio::test]
async fn an_alert_that_moves_to_another_pod_has_not_recovered() {
    let (shop, latch) = (Shop::local().await, Latch::default());
    let on = |pod: &str, status: &str| {
        with(
            shop.alert(&shop.service, status),
            json!({"labels": {"alertname": "Crashing", "service": shop.service, "pod": pod}}),
        )
    };
    shop.opt_in(json!({"verify_after": "0s"})).await;
    shop.play([shop.call("restart"), done().held_by(&latch)]);
    shop.notify("firing", &[on("p1", "firing")]).await;
    shop.ops.wait_for_calls(1).await;
    shop.notify("firing", &[on("p1", "resolved"), on("p2", "firing")]).await;
    latch.open();
    let run = shop.run_when(id(&shop.first_run().await), |run| run["verification"] != "pending").await;
    assert_eq!(run["verification"], "still_firing");
}

#[tokio::test]
async fn events_from_before_a_verified_fix_do_not_fire_again() {
    let shop = Shop::local().await;
    let trigger = json!({"sources": [shop.logs], "filters": [], "condition": {"predicate": "> 2"}, "cooldown": "0s"});
    shop.set("triggers", shop.trigger_with(trigger)).await;
    shop.opt_in(json!({"verify_after": "0s"})).await;
    shop.play([shop.call("restart")]);
    let errors = |count| json!(vec![shop.line(0, "pool exhausted"); count]);
    shop.ingest(&shop.logs, errors(30)).await;
    shop.run_when(id(&shop.first_run().await), |run| run["verification"] == "recovered").await;
    shop.ingest(&shop.logs, errors(1)).await;
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    assert_eq!(shop.runs(&shop.agent).await.len(), 1);
    shop.ingest(&shop.logs, errors(2)).await;
    shop.settled_runs(&shop.agent, 2).await;
}
