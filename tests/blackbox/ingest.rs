//! Webhook bodies as senders really send them.

use std::io::Write;

use flate2::write::GzEncoder;
use reqwest::Method;
use serde_json::json;
use tares_testkit::{Answer, column};

use crate::shop::*;

async fn send(shop: &Shop, headers: &[(&str, &str)], body: impl Into<reqwest::Body>) -> Answer {
    let request = shop.request(Method::POST, &format!("/ingest/{}", shop.logs)).body(body);
    Answer::to(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))).await
}

async fn stored(shop: &Shop) -> serde_json::Value {
    shop.get(&format!("/api/sources/{}/events", shop.logs)).await.ok()
}

#[tokio::test]
async fn every_object_is_read_whatever_the_framing_and_content_type() {
    let shop = Shop::open().await;
    let line = json!({"service": shop.service, "message": "a+b=c & 100%"}).to_string();
    let form = format!("payload={}", line.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>());
    for (content_type, body, count) in [
        ("application/json", format!("[{line},{line}]"), 2),
        ("application/x-ndjson", format!("{line}\r\n\r\n{line}\n"), 2),
        ("application/json", format!("{line}{line}"), 2),
        ("text/plain; charset=UTF-8", format!("\u{feff}{line}"), 1),
        ("application/x-www-form-urlencoded", line.clone(), 1),
        ("application/x-www-form-urlencoded", form, 1),
    ] {
        assert_eq!(
            send(&shop, &[("content-type", content_type)], body.clone()).await.ok()["ingested"],
            count,
            "{body}"
        );
    }
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(line.as_bytes()).unwrap();
    send(&shop, &[("content-encoding", "gzip")], gzip.finish().unwrap()).await.ok();
    assert_eq!(column(&stored(&shop).await, "text"), ["a+b=c & 100%"; 10]);
}

#[tokio::test]
async fn nothing_that_was_sent_is_lost() {
    let shop = Shop::open().await;
    let line = with(shop.line(1, "pool exhausted"), json!({"nested": {"ids": [1, 2.5, null]}}));
    shop.ingest(&shop.logs, line.clone()).await;
    let event = &stored(&shop).await[0];
    assert_eq!((&event["payload"], &event["labels"]["service"]), (&line, &json!(shop.service)));
}

#[tokio::test]
async fn only_a_redelivery_is_dropped() {
    let shop = Shop::open().await;
    for key in ["first", "first", "second"] {
        assert_eq!(send(&shop, &[("idempotency-key", key)], r#"{"message": "same"}"#).await.status, 202);
    }
    assert_eq!(column(&stored(&shop).await, "text"), ["same"; 2]);
}

#[tokio::test]
async fn a_bad_delivery_is_refused_whole_with_its_cause() {
    let shop = Shop::open().await;
    let broken = r#"[{"message": "fine"}, {"message": "#;
    assert_holds(send(&shop, &[("content-type", "application/json")], broken).await.refused(), &["JSON"]);
    assert_eq!(stored(&shop).await, json!([]));
    let unknown = shop.post("/ingest/nowhere", json!({})).await;
    assert_eq!(unknown.status, 404);
    assert_holds(unknown.refused(), &["nowhere"]);
}
