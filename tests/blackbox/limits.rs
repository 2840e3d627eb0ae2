//! Refusals that keep one caller, model or server from taking all of Tares.

use reqwest::Method;
use serde_json::{Map, Value, json};
use tares_testkit::{Answer, Reply, eventually};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::shop::*;

#[tokio::test]
async fn strangers_who_use_up_their_allowance_shut_out_only_strangers() {
    let shop = Shop::local().await;
    let path = format!("/ingest/{}", shop.logs);
    let mut stalled = Vec::new();
    for _ in 0..300 {
        let mut stranger = TcpStream::connect(shop.url.trim_start_matches("http://")).await.unwrap();
        let head = format!("POST {path} HTTP/1.1\r\nHost: tares\r\nContent-Length: 100\r\n\r\n");
        stranger.write_all(head.as_bytes()).await.unwrap();
        stalled.push(stranger);
    }
    let knock = async |expected: u16| {
        let answer = shop.anonymous(Method::POST, &path).send().await.unwrap();
        if answer.status() == expected { Ok(answer) } else { Err(answer.status().to_string()) }
    };
    assert_eq!(eventually(async || knock(503).await).await.headers()["retry-after"], "1");
    Answer::to(shop.anonymous(Method::GET, "/health")).await.ok();
    shop.log("pool exhausted").await;
    assert_holds(shop.timeline().await, &["pool exhausted"]);
    drop(stalled);
    eventually(async || knock(401).await).await;
}

#[tokio::test]
async fn an_outsized_query_or_catalog_is_refused_by_name() {
    let shop = Shop::open().await;
    let labels: Map<_, _> = (0..65).map(|n| (format!("label{n}"), json!("value"))).collect();
    for (path, body, cause) in [
        ("/read", json!({"selector": labels}), "64 labels"),
        ("/stats", json!({"by": "service", "where": labels}), "64 labels"),
        ("/read", json!({"contains": "x".repeat(4_001)}), "4000 characters"),
        ("/read", json!({"contains": "x".repeat(1 << 20)}), "1048576 bytes"),
    ] {
        assert_holds(shop.post(path, body).await.refused(), &[cause]);
    }
    let patterns: Value = (0..101).map(|n| format!("pin{n}")).collect();
    assert_holds(shop.import(json!({"settings": {"redact": patterns}}), "merge").await.refused(), &["100 patterns"]);
}

#[tokio::test]
async fn a_turn_with_too_many_calls_ends_the_run_and_sends_none() {
    let shop = Shop::acting(json!({})).await;
    shop.play([(0..501).fold(Reply::default(), |reply, _| reply.and_call("ops__restart", json!({})))]);
    let run = shop.run().await;
    assert_eq!((&run["status"], shop.ops.calls().len()), (&json!("failed"), 0));
    assert_holds(&run["reason"], &["500 tool calls"]);
}
