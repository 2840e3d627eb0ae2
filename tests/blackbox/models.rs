//! Models and providers as they behave in the field.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tares_testkit::{Format, Reply, text};

use crate::shop::*;

#[tokio::test]
async fn every_kind_of_provider_drives_a_run_and_its_cost_is_recorded() {
    let shop = Shop::acting(json!({})).await;
    shop.log("pool exhausted").await;
    shop.play([shop.read_call().thinking("c2lnbmVk").and_call("ops__status", shop.entity())]);
    for format in Format::ALL {
        shop.set("providers", with(shop.provider(format.kind()), json!({"model": "claude-sonnet-5-5"}))).await;
        let run = shop.run().await;
        assert_eq!((text(&run["status"]), statuses(&run)), ("ok", vec!["ok"]), "{run}");
        let asked = shop.model.last();
        assert_eq!(asked.format, format);
        assert_holds(asked.results().concat(), &["pool exhausted", "status done"]);
        assert_holds(&asked.request.body, &["c2lnbmVk", "Find the cause."]);
        assert_holds(format!("{:?}", asked.request.headers), &["model-key-123"]);
        assert_eq!((&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]), (&json!(2_000), &json!(200)));
        assert!((run["usage"]["cost_usd"].as_f64().unwrap() - 0.00608).abs() < 1e-6, "{}", run["usage"]);
    }
}

#[tokio::test]
async fn an_overloaded_provider_is_asked_again_and_the_action_is_not_repeated() {
    let shop = Shop::acting(json!({})).await;
    let (restart, requests) = (shop.call("restart"), AtomicUsize::new(0));
    shop.script(move |_| match requests.fetch_add(1, Ordering::SeqCst) {
        0 => restart.clone(),
        1 => Reply::failure(429, "slow down").header("retry-after", "0"),
        2 => Reply::failure(529, "overloaded").header("retry-after", "0"),
        _ => done(),
    });
    assert_eq!(shop.run().await["status"], "ok");
    assert_eq!(shop.ops.called(), ["restart"]);
}

#[tokio::test]
async fn when_the_provider_gives_out_the_action_stays_on_record_and_the_triage_leaves_a_finding() {
    let shop = Shop::acting(json!({})).await;
    shop.log("OOMKilled: back-off restarting failed container").await;
    shop.play([shop.call("restart"), Reply::failure(400, "your credit is spent, model-key-123")]);
    shop.fire().await;

    let run = shop.first_run().await;
    assert_eq!((text(&run["status"]), statuses(&run), shop.model.asked().len()), ("failed", vec!["ok"], 2));
    assert_holds(&run, &["your credit is spent"]);
    assert_lacks(&run, &["model-key-123"]);
    assert_eq!(run["outcome"], "finding");
    assert_holds(shop.timeline().await, &[text(&run["headline"])]);
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object_and_broken_ones_can_be_corrected() {
    let shop = Shop::acting(json!({})).await;
    shop.set("providers", shop.provider("openai")).await;
    let broken = Reply::call("ops__restart", json!(r#"{"service": "ca"#));
    shop.play([Reply::call("ops__status", json!("")), broken, Reply::call("stats", json!({"bye": "service"}))]);

    assert_eq!(shop.run().await["status"], "ok");
    assert_eq!(shop.ops.called(), ["status"]);
    assert_eq!(shop.ops.calls()[0].arguments, json!({}));
    let results = shop.model.last().results();
    assert_holds(&results[1], &["not valid JSON"]);
    assert_holds(&results[2], &["`by`"]);
}

#[tokio::test]
async fn a_model_that_loops_is_asked_once_in_words_with_its_tools_still_declared() {
    let shop = Shop::open().await;
    shop.set_agent(json!({"max_rounds": 2})).await;
    shop.play(vec![Reply::say("The pool looks dry.").and_call("read", json!({"selector": shop.entity()})); 9]);

    let run = shop.run().await;
    assert_eq!(run["status"], "exhausted");
    assert_holds(&run["summary"], &["The pool looks dry."]);
    let asked = shop.model.asked();
    assert_eq!((asked.len(), asked[2].tools(), asked[2].system()), (3, asked[0].tools(), asked[0].system()));
    assert_holds(asked[2].user_texts().last().unwrap(), &["conclude"]);
    assert_lacks(&asked[2].request.body, &["tool_choice"]);
}

#[tokio::test]
async fn a_model_that_stops_without_concluding_is_asked_once_and_its_words_are_kept() {
    let shop = Shop::open().await;
    shop.play([Reply::default()]);
    assert_eq!(shop.run().await["status"], "ok");

    shop.play(vec![Reply::say("It was the deploy."); 9]);
    assert_holds(&shop.run().await["summary"], &["It was the deploy."]);
    assert_eq!(shop.model.asked().len(), 4);
}

#[tokio::test]
async fn finding_nothing_is_a_good_answer() {
    let shop = Shop::open().await;
    shop.play([Reply::call("conclude", json!({"outcome": "no_op", "summary": "Nothing is wrong."}))]);
    let run = shop.run().await;
    assert_eq!((text(&run["status"]), text(&run["outcome"])), ("ok", "no_op"));
    assert_holds(shop.model.last().system().to_lowercase(), &["no cause found"]);
}

#[tokio::test]
async fn a_budget_holds_during_a_run_and_after_it() {
    let shop = Shop::open().await;
    // A turn costs a little over $1.
    shop.set(
        "providers",
        with(shop.provider("anthropic"), json!({"price": {"input": 1000, "output": 1, "cache_read": 0}})),
    )
    .await;
    shop.set_agent(json!({"budget_usd": 1.5})).await;
    shop.log("OOMKilled: back-off restarting failed container").await;
    shop.play(vec![shop.read_call(); 5]);
    for _ in 0..2 {
        let run = shop.run().await;
        assert_eq!(run["status"], "capped");
        assert_holds(&run, &["budget"]);
        assert!(!text(&run["summary"]).is_empty());
    }
    assert!(shop.model.asked().len() <= 2);
}

#[tokio::test]
async fn a_budget_holds_under_an_alert_storm() {
    let shop = Shop::open().await;
    shop.set(
        "providers",
        with(shop.provider("anthropic"), json!({"price": {"input": 1000, "output": 1, "cache_read": 0}})),
    )
    .await;
    shop.set_agent(json!({"budget_usd": 2.5})).await;
    shop.play([done().after(std::time::Duration::from_millis(100))]);
    let alerts: Vec<_> = (0..12).map(|number| shop.alert(&format!("{}-{number}", shop.service), "firing")).collect();
    shop.notify("firing", &alerts).await;

    let runs = shop.settled_runs(&shop.agent, 12).await;
    assert!(runs.iter().all(|run| !text(&run["summary"]).is_empty()));
    let turns = shop.model.asked().len();
    assert!((1..=3).contains(&turns), "{turns} turns");
}
