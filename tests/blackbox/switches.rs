//! Off switches, thrown in the middle of a run.

use serde_json::{Value, json};
use tares_testkit::Latch;

use crate::approvals::ask_first;
use crate::shop::*;

/// Throws `switch` while the model is deciding on a restart, and gives the run once it has ended.
async fn interrupted(shop: &Shop, switch: impl AsyncFnOnce(&str)) -> Value {
    let latch = Latch::default();
    shop.play([shop.call("restart").held_by(&latch)]);
    let run = shop.start().await;
    shop.model.wait_for_requests(1).await;
    switch(&run).await;
    latch.open();
    shop.ended(&run).await
}

async fn cancel(shop: &Shop, run: &str) {
    shop.post(&format!("/api/runs/{run}/cancel"), json!({})).await.ok();
}

#[tokio::test]
async fn a_cancelled_run_sends_nothing_more() {
    let shop = Shop::acting(json!({})).await;
    assert_eq!(interrupted(&shop, async |run| cancel(&shop, run).await).await["status"], "cancelled");
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn a_waiting_run_can_be_cancelled_and_then_not_approved() {
    let shop = Shop::acting(ask_first()).await;
    shop.play([shop.call("rollback")]);
    let run = shop.run().await;
    cancel(&shop, id(&run)).await;
    let ended = shop.ended(id(&run)).await;
    assert_eq!((&ended["status"], statuses(&ended)), (&json!("cancelled"), vec!["denied"]));
    decide(&shop, &run, "approve").await.refused();
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn switching_an_agent_off_stops_its_actions() {
    let shop = Shop::acting(json!({})).await;
    interrupted(&shop, async |_| shop.opt_in(json!({"enabled": false})).await).await;
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn deleting_an_agent_stops_its_actions() {
    let shop = Shop::acting(json!({})).await;
    interrupted(&shop, async |_| drop(shop.delete(&format!("/api/agents/{}", shop.agent)).await.ok())).await;
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn opting_out_stops_a_servers_calls() {
    let shop = Shop::acting(json!({})).await;
    assert_eq!(statuses(&interrupted(&shop, async |_| shop.set_agent(json!({})).await).await), ["denied"]);
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn pausing_stops_all_actions_until_they_are_resumed() {
    let shop = Shop::acting(json!({})).await;
    let paused = interrupted(&shop, async |_| drop(shop.post("/api/actions/pause", json!({})).await.ok())).await;
    // Before any assertion, so that a failure does not leave a shared deployment paused.
    shop.post("/api/actions/resume", json!({})).await.ok();
    assert_eq!((statuses(&paused), shop.ops.calls().len()), (vec!["denied"], 0));
    assert_eq!(statuses(&shop.run().await), ["ok"]);
}
