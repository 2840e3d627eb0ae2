//! From an event to a run.

use futures::future::join_all;
use serde_json::json;
use tares_testkit::{text, unique};

use crate::shop::*;

/// The services that woke the agent. A last alert shows that all before it have been evaluated.
async fn woken(shop: &Shop, expected: usize) -> Vec<String> {
    let last = unique("last");
    shop.notify("firing", &[shop.alert(&last, "firing")]).await;
    let runs = shop.settled_runs(&shop.agent, expected + 1).await;
    runs.iter().map(|run| text(&run["entity"]["service"]).to_owned()).filter(|service| *service != last).collect()
}

#[tokio::test]
async fn an_old_alert_fires_and_the_agent_sees_all_of_it() {
    let shop = Shop::open().await;
    let annotations =
        json!({"summary": "Carts fail", "description": "One in five is lost", "runbook_url": "https://wiki.test/cart"});
    let fields = json!({"startsAt": ago(120), "annotations": annotations, "generatorURL": "?orgId=1"});
    shop.notify("firing", &[with(shop.alert(&shop.service, "firing"), fields)]).await;
    shop.first_run().await;
    assert_holds(shop.model.last().opening(), &["Carts fail", "One in five is lost", "https://wiki.test/cart"]);
}

#[tokio::test]
async fn status_is_per_alert_and_a_resolved_one_wakes_nobody() {
    let shop = Shop::open().await;
    shop.set("triggers", shop.trigger_with(json!({"filters": []}))).await;
    shop.notify("firing", &[shop.alert(&unique("search"), "resolved"), shop.alert(&shop.service, "firing")]).await;
    assert_eq!(woken(&shop, 1).await, [shop.service.as_str()]);
}

#[tokio::test]
async fn alerts_that_race_for_one_fault_start_one_run() {
    let shop = Shop::open().await;
    let alerts = ["Errors", "Latency", "Restarts", "Errors"].map(|name| {
        let labels = json!({"alertname": name, "service": shop.service});
        [with(shop.alert(&shop.service, "firing"), json!({"labels": labels, "fingerprint": name}))]
    });
    join_all(alerts.iter().map(|alerts| shop.notify("firing", alerts))).await;
    assert_eq!(woken(&shop, 1).await, [shop.service.as_str()]);
}

#[tokio::test]
async fn a_retried_notification_is_stored_once() {
    let shop = Shop::open().await;
    shop.fire().await;
    shop.fire().await;
    assert_eq!(shop.get(&format!("/api/sources/{}/events", shop.alerts)).await.ok().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_threshold_fires_per_entity_and_its_filter_does_not_hide_the_deploy() {
    let shop = Shop::open().await;
    let filters = json!([{"field": "level", "op": "eq", "value": "error"}]);
    let condition = json!({"aggregate": "count", "predicate": "> 2", "window": "5m"});
    shop.set(
        "triggers",
        shop.trigger_with(json!({"sources": [shop.logs], "filters": filters, "condition": condition})),
    )
    .await;
    shop.ingest(&shop.deploys, json!({"service": shop.service, "time": ago(3), "message": "shipped blue"})).await;
    let quiet = |level: &str| with(shop.line(0, "hiccup"), json!({"service": "search", "level": level}));
    shop.ingest(&shop.logs, json!([quiet("error"), quiet("error"), quiet("info")])).await;
    for _ in 0..3 {
        shop.log("pool exhausted").await;
    }
    assert_eq!(shop.first_run().await["entity"], shop.entity());
    assert_in_order(&shop.model.last().opening(), &["shipped blue", "pool exhausted"]);
    assert_eq!(shop.runs(&shop.agent).await.len(), 1);
}

#[tokio::test]
async fn each_enabled_agent_of_a_trigger_gets_one_run() {
    let shop = Shop::open().await;
    let [second, off] = ["second", "off"].map(unique);
    shop.set_agent(json!({"name": second})).await;
    shop.set_agent(json!({"name": off, "enabled": false})).await;
    shop.fire().await;
    for agent in [&shop.agent, &second] {
        assert_eq!(shop.settled_runs(agent, 1).await.len(), 1);
    }
    assert!(shop.runs(&off).await.is_empty());
}

#[tokio::test]
async fn the_daily_cap_holds_under_an_alert_storm() {
    let shop = Shop::open().await;
    shop.set_agent(json!({"daily_cap": 2})).await;
    let alerts: Vec<_> = (0..6).map(|_| [shop.alert(&unique("cart"), "firing")]).collect();
    join_all(alerts.iter().map(|alerts| shop.notify("firing", alerts))).await;
    let runs = shop.settled_runs(&shop.agent, 6).await;
    assert_eq!(runs.iter().filter(|run| run["status"] == "capped").count(), 4);
    assert_eq!(shop.model.asked().len(), 2);
}

#[tokio::test]
async fn an_alert_that_fires_again_in_the_same_words_is_no_retry() {
    let shop = Shop::open().await;
    shop.set_agent(json!({"enabled": false})).await;
    shop.fire().await;
    shop.resolve().await;
    shop.fire().await;
    shop.fire().await;
    assert_eq!(shop.get(&format!("/api/sources/{}/events", shop.alerts)).await.ok().as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_webhook_record_that_is_firing_is_an_alert_however_old() {
    let shop = Shop::open().await;
    shop.set("triggers", shop.trigger_with(json!({"sources": [shop.logs]}))).await;
    shop.ingest(&shop.logs, with(shop.line(120, "carts are failing"), json!({"status": "FIRING"}))).await;
    assert_eq!(shop.first_run().await["entity"], shop.entity());
}
