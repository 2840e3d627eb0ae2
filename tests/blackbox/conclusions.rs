//! Verdicts, what follows from them, and the triage.

use serde_json::{Value, json};
use tares_testkit::{Reply, text, unique};

use crate::shop::*;

fn restart_on(verdict: &str) -> Value {
    let call = json!({"verdict": verdict, "call": "ops__restart", "arguments": {"service": "{entity}"}});
    json!({"verdicts": [{"verdict": verdict}, {"verdict": "other"}], "on_verdict": [call]})
}

fn verdict(verdict: &str) -> Reply {
    let words = json!({"summary": "It runs out of memory.", "headline": "Crash loop", "next_step": "Raise the limit."});
    Reply::call("conclude", with(words, json!({"outcome": "finding", "verdict": verdict})))
}

async fn crash(shop: &Shop) {
    let lines =
        ["container terminated: OOMKilled, exit code 137", "Back-off restarting failed container (CrashLoopBackOff)"];
    shop.ingest(&shop.logs, (0..20).map(|n| shop.line(n / 8, lines[n as usize % 2])).collect()).await;
    shop.fire().await;
}

#[tokio::test]
async fn a_verdict_makes_its_fixed_call_and_no_other_does() {
    let shop = Shop::acting(restart_on("crash_loop")).await;
    shop.play([verdict("other")]);
    assert_eq!(shop.run().await["calls"], json!([]));

    shop.play([verdict("made_up"), verdict("crash_loop")]);
    let run = shop.run().await;
    assert_eq!(
        ["verdict", "headline", "next_step"].map(|field| text(&run[field])),
        ["crash_loop", "Crash loop", "Raise the limit."]
    );
    assert_eq!((statuses(&run), &shop.ops.calls()[0].arguments), (vec!["ok"], &shop.entity()));
}

#[tokio::test]
async fn a_fixed_call_passes_the_same_gate() {
    let shop =
        Shop::acting(with(restart_on("crash_loop"), json!({"tool_rules": [{"tool": "*", "mode": "ask"}]}))).await;
    shop.play([verdict("crash_loop")]);
    let run = shop.run().await;
    assert!(shop.ops.calls().is_empty());
    decide(&shop, &run, "approve").await.ok();
    assert_eq!(statuses(&shop.ended(id(&run)).await), ["ok"]);
}

#[tokio::test]
async fn the_triage_explains_with_no_model_and_acts_only_on_its_verdict() {
    let shop = Shop::acting(json!({"provider": "triage"})).await;
    crash(&shop).await;
    let run = shop.first_run().await;
    assert_eq!(["status", "outcome", "verdict"].map(|field| text(&run[field])), ["ok", "finding", "crash_loop"]);
    assert_holds(run.to_string().to_lowercase(), &["rule"]);
    assert!(shop.model.asked().is_empty() && shop.ops.calls().is_empty());

    shop.opt_in(with(restart_on("crash_loop"), json!({"provider": "triage"}))).await;
    assert_eq!(shop.run().await["external_tools"], json!(["ops__restart"]));
}

#[tokio::test]
async fn an_action_is_a_change_on_the_timeline_and_the_next_run_is_told_of_it() {
    let shop = Shop::acting(json!({})).await;
    shop.play([shop.call("restart")]);
    shop.run().await;
    assert_holds(shop.timeline().await, &["ops__restart"]);
    shop.play([]);
    shop.run().await;
    assert_holds(shop.model.last().opening(), &["ops__restart"]);
}

#[tokio::test]
async fn a_handoff_wakes_its_target_unless_that_is_switched_off() {
    let shop = Shop::open().await;
    let [on, off] = ["on", "off"].map(unique);
    shop.set_agent(json!({"name": on, "trigger": null})).await;
    shop.set_agent(json!({"name": off, "trigger": null, "enabled": false})).await;
    let handoffs = [&off, &on].map(|agent| json!({"verdict": "act", "agent": agent}));
    shop.set_agent(json!({"verdicts": [{"verdict": "act"}], "handoffs": handoffs})).await;
    shop.play([Reply::call(
        "conclude",
        json!({"outcome": "finding", "summary": "It needs a restart.", "verdict": "act"}),
    )]);
    shop.run().await;
    assert_eq!(shop.settled_runs(&on, 1).await[0]["entity"], shop.entity());
    assert_holds(shop.model.last().opening(), &["It needs a restart."]);
    assert!(shop.runs(&off).await.is_empty());
}
