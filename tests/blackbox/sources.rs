//! Connectors as their senders and servers meet them. What each makes of a body is tested in its own crate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, Client, Sink, column, eventually, text, unique};

use crate::shop::*;

/// Adds a source, and gives its name.
pub async fn add(shop: &Shop, connector: &str, config: Value) -> String {
    let name = unique(connector);
    let source =
        json!({"name": name, "connector": connector, "projects": [shop.project], "poll": "1s", "config": config});
    shop.set("sources", source).await;
    name
}

/// A source's events, newest first, once `holds` is true of them.
pub async fn events_when(tares: &Client, source: &str, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    eventually(async || {
        let events = tares.get(&format!("/api/sources/{source}/events?limit=1000")).await.ok();
        let events = events.as_array().unwrap().clone();
        if holds(&events) { Ok(events) } else { Err(format!("{events:?}\n{}", health(tares, source).await)) }
    })
    .await
}

async fn health(tares: &Client, source: &str) -> Value {
    let all = tares.get("/api/source-health").await.ok();
    all.as_array().unwrap().iter().find(|health| health["name"] == source).unwrap().clone()
}

/// Waits until the source's `poll_error` or `warning` holds `words`.
pub async fn shows(tares: &Client, source: &str, problem: &str, words: &str) {
    eventually(async || {
        let health = health(tares, source).await;
        if health[problem].to_string().contains(words) { Ok(()) } else { Err(health.to_string()) }
    })
    .await;
}

async fn connectors(tares: &Client) -> Vec<Value> {
    tares.get("/api/connectors").await.ok().as_array().unwrap().clone()
}

/// A connector's set-up snippet, filled in for `source` as the console would.
pub async fn snippet(shop: &Shop, connector: &str, source: &str) -> String {
    let info = connectors(shop).await.into_iter().find(|info| info["name"] == connector).unwrap();
    let key = shop.key("ingest", None).await.key;
    text(&info["snippet"]).replace("{url}", &format!("{}/ingest/{source}", shop.url)).replace("{key}", &key)
}

#[tokio::test]
async fn every_pushed_connector_takes_its_sample_with_no_config() {
    let shop = Shop::open().await;
    for info in connectors(&shop).await.iter().filter(|info| info["pushed"] == true) {
        let source = add(&shop, text(&info["name"]), json!({})).await;
        shop.post(&format!("/ingest/{source}"), text(&info["sample"]).parse().unwrap()).await.ok();
        let events = events_when(&shop, &source, |events| events.len() == 1).await;
        assert_eq!(events[0]["primary"], "service", "{events:?}");
    }
}

#[tokio::test]
async fn the_snippets_that_are_catalogs_import() {
    let shop = Shop::open().await;
    for info in connectors(&shop).await.iter().filter(|info| info["pushed"] == false && info["name"] != "docker_logs") {
        // Paused, so that the example hosts are never called.
        shop.import(text(&info["snippet"]).replace("    config:", "    paused: true\n    config:"), "merge").await.ok();
    }
}

#[tokio::test]
async fn the_curl_snippet_runs() {
    let shop = Shop::local().await;
    let script = snippet(&shop, "webhook", &shop.logs).await;
    let output = tokio::process::Command::new("sh").args(["-c", &script]).output().await.unwrap();
    assert_holds(String::from_utf8_lossy(&output.stdout), &[r#""ingested":1"#]);
}

#[tokio::test]
async fn a_signature_stands_in_for_a_key_and_a_redelivery_is_stored_once() {
    const BODY: &str = r#"{"action":"published","release":{"tag_name":"v2"},"repository":{"name":"cart"}}"#;
    // From `openssl dgst -sha256 -hmac hook-secret-123`.
    const SIGNATURE: &str = "sha256=3bc3f9ff6ac27247f972b325ac52e96fb6cc956750c3c74890f3aeb6e0979190";
    let shop = Shop::open().await;
    let source = add(&shop, "github", json!({"secret": "hook-secret-123"})).await;
    let deliver = async |body: String| {
        let request = shop.anonymous(Method::POST, &format!("/ingest/{source}")).header("X-GitHub-Delivery", "d-1");
        Answer::to(request.header("X-Hub-Signature-256", SIGNATURE).body(body)).await.status
    };
    assert_eq!(deliver(BODY.replace("v2", "v3")).await, 401);
    assert_eq!([deliver(BODY.to_owned()).await, deliver(BODY.to_owned()).await], [202, 202]);
    let events = events_when(&shop, &source, |events| !events.is_empty()).await;
    assert_eq!(column(&json!(events), "text"), ["release v2 published"]);
}

#[tokio::test]
async fn otlp_goes_to_the_only_source_or_to_the_one_named() {
    let shop = Shop::open().await;
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "boom"}}]}]}]});
    let first = add(&shop, "otlp", json!({})).await;
    let answer = shop.post("/v1/logs", logs.clone()).await;
    assert_eq!((answer.status, answer.json), (200, json!({})));
    let second = add(&shop, "otlp", json!({})).await;
    assert_holds(shop.post("/v1/logs", logs.clone()).await.refused(), &["X-Tares-Source"]);
    Answer::to(shop.request(Method::POST, "/v1/logs").header("X-Tares-Source", &second).json(&logs)).await.ok();
    for source in [first, second] {
        events_when(&shop, &source, |events| events.len() == 1).await;
    }
}

#[tokio::test]
async fn firehose_brings_its_key_in_its_own_header_and_gets_its_request_id_back() {
    let shop = Shop::open().await;
    let source = add(&shop, "aws", json!({})).await;
    let key = shop.key("ingest", None).await.key;
    for _retry in 0..2 {
        let request =
            shop.anonymous(Method::POST, &format!("/ingest/{source}")).header("X-Amz-Firehose-Access-Key", &key);
        let answer = Answer::to(request.json(&json!({"requestId": "r-1", "records": [{"data": "Ym9vbQ=="}]}))).await;
        assert_eq!(
            (answer.status, text(&answer.json["requestId"]), answer.json["timestamp"].is_u64()),
            (200, "r-1", true)
        );
    }
    assert_eq!(column(&json!(events_when(&shop, &source, |events| !events.is_empty()).await), "text"), ["boom"]);
}

#[tokio::test]
async fn an_unreadable_time_shows_on_the_source() {
    let shop = Shop::open().await;
    shop.ingest(&shop.logs, json!({"time": "half past two", "message": "boom"})).await;
    shows(&shop, &shop.logs, "warning", "half past two").await;
}

#[tokio::test]
async fn a_poll_resumes_after_a_kill_and_a_failure_shows_until_it_passes() {
    let mut shop = Shop::local().await;
    let listed = Arc::new(AtomicUsize::new(0));
    let count = listed.clone();
    let server = Sink::answering(move |request| match count.load(Ordering::SeqCst) {
        0 => (500, vec![], format!("no upstream for {}", request.header("authorization").unwrap())),
        count => (200, vec![], (0..count).map(|id| json!({"id": id, "message": id})).collect::<Value>().to_string()),
    })
    .await;
    let source =
        add(&shop, "http_poll", json!({"url": server.url(), "id_field": "id", "auth_value": "poll-token-123"})).await;
    shows(&shop, &source, "poll_error", "no upstream for Bearer [REDACTED]").await;
    listed.store(2, Ordering::SeqCst);
    events_when(&shop, &source, |events| events.len() == 2).await;
    shows(&shop, &source, "poll_error", "null").await;

    shop.process().kill().await;
    listed.store(3, Ordering::SeqCst);
    shop.process().restart().await;
    let events = json!(events_when(&shop, &source, |events| events.len() > 2).await);
    assert_eq!(column(&events, "text"), ["2", "1", "0"]);
}

#[tokio::test]
async fn a_reference_note_shows_on_its_entitys_reads_only() {
    let shop = Shop::open().await;
    let note = |service: &str, text| json!({"labels": {"service": service}, "text": text});
    add(&shop, "reference", json!({"notes": [note(&shop.service, "Never restart it"), note("other", "Not this")]}))
        .await;
    let timeline = shop.timeline().await;
    assert_holds(&timeline, &["Never restart it"]);
    assert_lacks(&timeline, &["Not this"]);
}
