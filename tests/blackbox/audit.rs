//! What operators can see afterwards.

use serde_json::json;
use tares_testkit::{ClosedPort, column};

use crate::shop::*;

#[tokio::test]
async fn the_audit_log_lists_calls_across_runs_and_can_be_filtered_and_exported() {
    let shop = Shop::acting(json!({"tool_rules": [{"tool": "ops__delete_pod", "mode": "deny"}]})).await;
    shop.play([shop.call("restart")]);
    shop.run().await;
    let between = ago(0);
    shop.play([shop.call("delete_pod")]);
    shop.run().await;

    let (agent, service) = (&shop.agent, &shop.service);
    for (filter, expected) in [
        (format!("agent={agent}&server=ops"), &["ops__delete_pod", "ops__restart"][..]),
        (format!("entity={service}&since={between}"), &["ops__delete_pod"]),
        (format!("entity={service}&until={between}"), &["ops__restart"]),
        (format!("agent={agent}&server=other"), &[]),
        (format!("agent={agent}&entity=other"), &[]),
    ] {
        assert_eq!(
            column(&shop.get(&format!("/api/audit/calls?{filter}")).await.ok()["calls"], "tool"),
            expected,
            "{filter}"
        );
    }
    let export = shop.get(&format!("/api/audit/calls.csv?agent={agent}")).await.text;
    assert_eq!(export.lines().count(), 3, "{export}");
    assert_holds(export, &["ops__restart", "denied", service]);
}

#[tokio::test]
async fn the_audit_log_says_who_changed_which_setting_but_not_to_what_secret() {
    let shop = Shop::open().await;
    let server = json!({"name": "ops", "url": shop.ops.url(), "auth_value": "Bearer open-sesame"});
    shop.key("admin", None).await.put("/api/mcp-servers/ops", server).await.ok();
    let changes = shop.get("/api/audit/changes?limit=1").await.ok();
    assert_holds(&changes, &["admin-", "ops", "auth_value"]);
    assert_lacks(&changes, &["open-sesame"]);
}

#[tokio::test]
async fn the_overview_tells_of_a_skipped_server() {
    let (shop, closed) = (Shop::acting(json!({})).await, ClosedPort::reserve());
    shop.set_server(json!({"url": closed.url()})).await;
    shop.run().await;
    assert_holds(&shop.get("/api/overview").await.ok()["concerns"], &["ops", "refused"]);
}

#[tokio::test]
async fn the_overview_says_which_runs_its_cost_leaves_out() {
    let shop = Shop::local().await;
    shop.run().await;
    let priced = shop.get("/api/overview").await.ok()["last_day"].take();
    shop.set_agent(json!({"model": "home-made"})).await;
    shop.run().await;
    let totals = &shop.get("/api/overview").await.ok()["last_day"];
    assert_eq!([&priced["unpriced"], &totals["unpriced"], &totals["runs"]], [0, 1, 2]);
    assert_eq!(totals["cost_usd"], priced["cost_usd"]);
}
