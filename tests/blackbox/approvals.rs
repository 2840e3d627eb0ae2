//! Calls that wait for a person.

use futures::future::join_all;
use serde_json::{Value, json};
use tares_testkit::{Behaviour, Mcp, Reply, text};

use crate::shop::*;

pub fn ask_first() -> Value {
    json!({"tool_rules": [{"tool": "ops__rollback", "mode": "ask"}]})
}

/// A shop whose run, woken by an alert, waits to roll back.
async fn waiting() -> (Shop, Value) {
    let shop = Shop::acting(ask_first()).await;
    shop.play([Reply::say("The deploy broke it.").and_call("ops__rollback", shop.entity())]);
    shop.fire().await;
    let run = shop.first_run().await;
    (shop, run)
}

#[tokio::test]
async fn an_operator_sees_the_call_and_the_reason_and_decides_once() {
    let (shop, run) = waiting().await;
    assert_eq!((statuses(&run), &run["calls"][0]["arguments"]), (vec!["pending"], &shop.entity()));
    assert_holds(&run["calls"][0], &["The deploy broke it."]);
    assert_eq!(decide(&shop.key("read", None).await, &run, "approve").await.status, 403);
    assert!(shop.ops.calls().is_empty());

    let operator = shop.key("operator", None).await;
    let answers = join_all((0..4).map(|_| decide(&operator, &run, "approve"))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status < 300).count(), 1);
    assert_eq!(decide(&shop, &run, "reject").await.status, 409);
    let run = shop.ended(id(&run)).await;
    assert_eq!((text(&run["status"]), statuses(&run)), ("ok", vec!["ok"]));
    assert_holds(&run["calls"][0], &["operator-"]);
    assert_eq!(shop.ops.called(), ["rollback"]);
}

#[tokio::test]
async fn a_rejected_call_is_not_sent_and_the_model_is_told() {
    let (shop, run) = waiting().await;
    decide(&shop, &run, "reject").await.ok();
    assert_eq!(statuses(&shop.ended(id(&run)).await), ["denied"]);
    assert_holds(shop.model.last().results().concat(), &["reject"]);
    assert!(shop.ops.calls().is_empty());
}

#[tokio::test]
async fn an_approval_covers_one_call() {
    let shop = Shop::acting(ask_first()).await;
    shop.play([shop.call("rollback"), shop.call("rollback")]);
    let run = shop.run().await;
    decide(&shop, &run, "approve").await.ok();
    shop.run_when(id(&run), |run| statuses(run) == ["ok", "pending"]).await;
    assert_eq!(shop.ops.calls().len(), 1);
}

#[tokio::test]
async fn an_approved_call_that_fails_shows_on_the_run() {
    let (shop, run) = waiting().await;
    shop.ops.on("rollback", Behaviour::RpcError(200));
    decide(&shop, &run, "approve").await.ok();
    let run = shop.ended(id(&run)).await;
    assert_eq!(statuses(&run), ["error"]);
    assert_holds(&run["calls"][0]["result"], &["the stub says no"]);
}

/// Approves a call that must nonetheless not be sent, and gives the reason.
async fn refused_despite_approval(shop: &Shop, run: &Value) -> String {
    decide(shop, run, "approve").await;
    let run = shop.ended(id(run)).await;
    assert_eq!((statuses(&run), shop.ops.calls().len()), (vec!["denied"], 0));
    text(&run["calls"][0]["result"]).to_owned()
}

#[tokio::test]
async fn an_approved_call_is_refused_if_the_alert_has_resolved() {
    let (shop, run) = waiting().await;
    shop.resolve().await;
    assert_holds(refused_despite_approval(&shop, &run).await, &["resolved"]);
}

#[tokio::test]
async fn an_approved_call_is_refused_if_the_rules_now_deny_it() {
    let (shop, run) = waiting().await;
    shop.opt_in(json!({"tool_rules": [{"tool": "*", "mode": "deny"}]})).await;
    refused_despite_approval(&shop, &run).await;
}

#[tokio::test]
async fn an_approved_call_is_refused_if_the_server_has_moved() {
    let ((shop, run), elsewhere) = (waiting().await, Mcp::start().await);
    shop.set_server(json!({"url": elsewhere.url()})).await;
    refused_despite_approval(&shop, &run).await;
    assert!(elsewhere.calls().is_empty());
}

#[tokio::test]
async fn after_an_unknown_outcome_the_identical_call_needs_approval_in_any_run() {
    let shop = Shop::acting(json!({})).await;
    shop.ops.on("restart", Behaviour::HangUp);
    shop.play([shop.call("restart"), shop.call("restart")]);
    let first = shop.run().await;
    assert_eq!(statuses(&first), ["unknown", "pending"]);
    assert_eq!(statuses(&shop.run().await), ["pending"]);
    assert_eq!(shop.ops.calls().len(), 1);

    shop.ops.on("restart", Behaviour::Text("restarted".into()));
    decide(&shop, &first, "approve").await.ok();
    assert_eq!(statuses(&shop.ended(id(&first)).await), ["unknown", "ok"]);
}
