//! Secrets in events and tool results.

use serde_json::json;
use tares_testkit::{Behaviour, Reply};

use crate::shop::*;

#[tokio::test]
async fn secrets_reach_neither_the_model_nor_the_record_and_ids_are_left_alone() {
    let shop = Shop::acting(json!({})).await;
    let ids = ["3f2c9a7e-51b4-4c0d-9e6a-7d8b1c2e3f40", "9fceb02d0ae598e95dc970b74767f19372d61af8"];
    let github_token = format!("ghp_{}", "aB3".repeat(12));
    shop.log("cannot reach postgres://cart:tr0ub4dor@db.internal/cart").await;
    shop.log(&format!("request {} at commit {} sent Authorization: Bearer c2VjcmV0LXRva2Vu", ids[0], ids[1])).await;
    let environment = format!("{{\"DB_PASSWORD\": \"hunter2hunter2\"}}\nGITHUB={github_token}\nrevision {}", ids[1]);
    shop.ops.on("status", Behaviour::Text(environment));
    shop.play([shop.read_call(), shop.call("status")]);
    let annotations = json!({"summary": "login failed with password=sw0rdfish9"});
    shop.notify("firing", &[with(shop.alert(&shop.service, "firing"), json!({"annotations": annotations}))]).await;

    let run = shop.first_run().await;
    for seen in [shop.model.last().request.body, run.to_string()] {
        assert_lacks(&seen, &["tr0ub4dor", "c2VjcmV0LXRva2Vu", "hunter2", &github_token, "sw0rdfish9"]);
        assert_holds(&seen, &[ids[0], ids[1], "db.internal"]);
    }
}

#[tokio::test]
async fn a_secret_across_the_cap_leaves_no_part_behind() {
    let shop = Shop::acting(json!({})).await;
    let tokens = format!("ghp_{} ", "aB3".repeat(12)).repeat(2_000);
    shop.ops.on("status", Behaviour::Text(tokens));
    shop.play([shop.call("status")]);
    assert_lacks(shop.run().await, &["aB3"]);
}

#[tokio::test]
async fn operators_can_add_patterns() {
    let shop = Shop::open().await;
    shop.import(json!({"settings": {"redact": [r"CUST-\d+"]}}), "merge").await.ok();
    shop.ingest(&shop.logs, with(shop.line(0, "refund for CUST-88231 failed"), json!({"level": "CUST-77120"}))).await;
    shop.play([shop.read_call(), Reply::call("stats", json!({"by": "level"}))]);
    shop.run().await;
    assert_holds(shop.model.last().results().concat(), &["refund for"]);
    assert_lacks(shop.model.last().request.body, &["88231", "77120"]);
}
