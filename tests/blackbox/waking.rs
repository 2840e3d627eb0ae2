//! What else starts a run: a schedule, a silence, a handoff, a finding, a bypassed cooldown and a question.

use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, Reply, text};

use crate::shop::*;

fn conclude(verdict: &str) -> Reply {
    Reply::call("conclude", json!({"outcome": "finding", "summary": "The pool ran dry.", "verdict": verdict}))
}

fn hands_to(agent: &str, cooldown: &str) -> Value {
    json!({"handoffs": [{"verdict": "act", "agent": agent, "cooldown": cooldown}]})
}

/// Adds an agent that no trigger wakes, and gives its name.
async fn add_agent(shop: &Shop, suffix: &str, fields: Value) -> String {
    let name = format!("{}-{suffix}", shop.agent);
    shop.set_agent(with(json!({"name": name, "trigger": null}), fields)).await;
    name
}

#[tokio::test]
async fn a_schedule_opens_with_counts_and_goes_on_after_a_restart() {
    let mut shop = Shop::local().await;
    shop.ingest(&shop.logs, json!((0..3).map(|_| shop.line(0, "pool exhausted")).collect::<Vec<_>>())).await;
    let condition = json!({"every": "1s", "summary_by": ["service"]});
    shop.set("triggers", shop.trigger_with(json!({"sources": [shop.logs], "filters": [], "condition": condition})))
        .await;
    let run = shop.first_run().await;
    assert_eq!((text(&run["status"]), &run["entity"]), ("ok", &json!({})));
    assert_holds(&run["steps"][0]["text"], &["every 1s", &shop.service]);

    shop.process().restart().await;
    let runs = shop.settled_runs(&shop.agent, shop.runs(&shop.agent).await.len() + 1).await;
    assert!(runs.windows(2).all(|pair| pair[0]["created_at"] != pair[1]["created_at"]));
}

#[tokio::test]
async fn a_silence_fires_once_for_its_entity_even_across_a_restart() {
    let mut shop = Shop::local().await;
    let silence = json!({"sources": [shop.logs], "filters": [], "condition": {"absent": "1s"}, "cooldown": "0s"});
    shop.set("triggers", shop.trigger_with(silence)).await;
    shop.log("heartbeat").await;
    shop.process().restart().await;
    assert_eq!(shop.first_run().await["entity"], shop.entity());

    shop.ingest(&shop.logs, json!({"service": "later", "message": "heartbeat"})).await;
    let runs = shop.settled_runs(&shop.agent, 2).await;
    assert_eq!(runs.iter().map(|run| text(&run["entity"]["service"])).collect::<Vec<_>>(), [&shop.service, "later"]);
}

#[tokio::test]
async fn a_handoff_needs_its_verdict_a_switched_on_target_and_no_cooldown() {
    let shop = Shop::open().await;
    let second = add_agent(&shop, "second", json!({"enabled": false})).await;
    shop.set_agent(hands_to(&second, "30m")).await;
    shop.play([conclude("act")]);
    shop.run().await;
    add_agent(&shop, "second", json!({})).await;
    shop.play([conclude("watch")]);
    shop.run().await;
    assert!(shop.runs(&second).await.is_empty());

    shop.play([conclude("act")]);
    let first = shop.run().await;
    shop.run().await;
    let [handed] = &shop.settled_runs(&second, 1).await[..] else { panic!("not one run") };
    assert_eq!((&handed["entity"], &handed["cause"]["run"]), (&shop.entity(), &first["id"]));
    assert_holds(&handed["steps"][0]["text"], &["The pool ran dry."]);
}

#[tokio::test]
async fn a_chain_of_handoffs_stops_at_depth_three() {
    let shop = Shop::open().await;
    shop.set_agent(hands_to(&shop.agent, "0s")).await;
    shop.play([conclude("act")]);
    shop.start().await;
    shop.settled_runs(&shop.agent, 3).await;
    assert_eq!(shop.runs(&shop.agent).await.len(), 3);
}

#[tokio::test]
async fn an_agent_that_its_own_findings_wake_stops_at_depth_three() {
    let shop = Shop::open().await;
    shop.set("triggers", shop.trigger_with(json!({"sources": ["findings"], "filters": [], "cooldown": "0s"}))).await;
    shop.start().await;
    shop.settled_runs(&shop.agent, 3).await;
    // A second chain shows that the first one's last finding has been evaluated.
    shop.post("/api/runs", json!({"agent": shop.agent, "entity": {"service": "later"}})).await.ok();
    let runs = shop.settled_runs(&shop.agent, 6).await;
    assert_eq!(runs.iter().filter(|run| run["entity"] == shop.entity()).count(), 3);
}

#[tokio::test]
async fn a_delivery_can_bypass_the_cooldown_of_its_own_entity_only() {
    let shop = Shop::open().await;
    shop.set("triggers", shop.trigger_with(json!({"sources": [shop.logs], "filters": []}))).await;
    shop.ingest(&shop.logs, json!([shop.line(0, "first"), {"service": "other", "message": "first"}])).await;
    shop.settled_runs(&shop.agent, 2).await;
    shop.log("cooling down").await;
    let request = shop.request(Method::POST, &format!("/ingest/{}", shop.logs)).json(&shop.line(0, "again"));
    Answer::to(request.header("x-tares-bypass-cooldown", "true")).await.ok();
    let runs = shop.settled_runs(&shop.agent, 3).await;
    assert_eq!((runs.len(), &runs[2]["entity"]), (3, &shop.entity()));
}

#[tokio::test]
async fn a_question_reads_the_timeline_and_its_notes_and_files_no_finding() {
    let shop = Shop::open().await;
    let notes = json!([{"labels": shop.entity(), "text": "Owned by payments."}, {"labels": {"service": "x"}, "text": "Not this."}]);
    let source =
        json!({"name": "notes", "connector": "reference", "projects": [shop.project], "config": {"notes": notes}});
    shop.set("sources", source).await;
    shop.log("pool exhausted").await;
    shop.play([shop.read_call()]);
    let asked =
        shop.post("/api/ask", json!({"question": "Why are carts failing?", "project": shop.project})).await.ok();
    assert_eq!(shop.ended(id(&asked)).await["summary"], "The connection pool ran dry.");
    assert_holds(shop.model.last().opening(), &["Why are carts failing?"]);
    assert_holds(shop.model.last().results().concat(), &["pool exhausted", "Owned by payments."]);
    assert_lacks(shop.timeline().await, &["ran dry", "Not this."]);
}

#[tokio::test]
async fn a_follow_up_knows_its_run_and_cannot_act_or_hand_off() {
    let shop = Shop::open().await;
    let second = add_agent(&shop, "second", json!({})).await;
    let fixed = json!({"on_verdict": [{"verdict": "act", "call": "ops__restart"}]});
    shop.opt_in(with(fixed, hands_to(&second, "0s"))).await;
    let run = shop.run().await;
    shop.play([shop.call("restart"), conclude("act")]);
    let asked = shop.post("/api/ask", json!({"question": "Restart it, please.", "run": id(&run)})).await.ok();
    let answer = shop.ended(id(&asked)).await;
    assert_eq!((text(&answer["status"]), statuses(&answer)), ("ok", vec!["denied"]));
    assert_holds(shop.model.last().opening(), &["Restart it, please.", "The connection pool ran dry."]);
    assert!(shop.ops.calls().is_empty() && shop.runs(&second).await.is_empty());
}
