//! Notifications to an agent's `webhook_url`.

use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tares_testkit::{Client, Received, Reply, Sink, column, text};
use tokio::net::TcpListener;

use crate::approvals::ask_first;
use crate::shop::*;

pub fn sign(key: &[u8], message: &str) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
    mac.update(message.as_bytes());
    mac.finalize().into_bytes().to_vec()
}

fn is_signed_with(request: &Received, key: &[u8]) -> bool {
    let [id, timestamp, signature] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| request.header(name).unwrap());
    signature == format!("v1,{}", STANDARD.encode(sign(key, &format!("{id}.{timestamp}.{}", request.body))))
}

/// A run's notifications, once it has ended and none is pending.
pub async fn notified(client: &Client, run: &Value) -> Value {
    client.ended(id(run)).await;
    let is_done = |run: &Value| !column(&run["notifications"], "status").contains(&"pending");
    client.run_when(id(run), is_done).await["notifications"].take()
}

#[tokio::test]
async fn approvals_findings_and_failures_arrive_signed_in_order_and_redacted() {
    let (sink, key) = (Sink::start().await, b"twenty-four byte key....");
    let target = json!({"webhook_url": sink.url(), "webhook_token": format!("whsec_{}", STANDARD.encode(key))});
    let shop = Shop::acting(with(ask_first(), target)).await;
    shop.import(json!({"settings": {"console_url": "https://tares.example.com/"}}), "merge").await.ok();
    let arguments = with(shop.entity(), json!({"password": "hunter2"}));
    shop.play([Reply::call("ops__rollback", arguments), Reply::failure(400, "no such model")]);
    let run = shop.run().await;
    decide(&shop, &run, "approve").await.ok();

    assert_eq!(column(&notified(&shop, &run).await, "status"), ["delivered"; 3]);
    let received = sink.received();
    assert_eq!(
        received.iter().map(|sent| text(&sent.json["type"])).collect::<Vec<_>>(),
        ["approval", "finding", "failure"]
    );
    assert!(received.iter().all(|sent| is_signed_with(sent, key)));
    let approval = &received[0].json["data"];
    assert_eq!(approval["arguments"], with(shop.entity(), json!({"password": "[REDACTED]"})));
    assert_eq!(approval["url"], format!("https://tares.example.com/runs/{}", id(&run)));
    assert_holds(&received[2].json["data"]["reason"], &["no such model"]);
}

#[tokio::test]
async fn a_passing_failure_is_retried_under_the_same_id_across_a_restart() {
    let requests = AtomicUsize::new(0);
    let sink = Sink::answering(move |_| match requests.fetch_add(1, Ordering::SeqCst) {
        0 => (429, vec![("retry-after", "2".into())], String::new()),
        _ => (204, vec![], String::new()),
    })
    .await;
    let mut shop = Shop::local().await;
    shop.set_agent(json!({"webhook_url": sink.url(), "webhook_token": "plain token"})).await;
    let run = shop.run().await;
    shop.run_when(id(&run), |run| run["notifications"][0]["attempts"] != 0).await;
    shop.process().restart().await;

    let sent = &notified(&shop, &run).await[0];
    assert_eq!((text(&sent["status"]), &sent["attempts"], &sent["error"]), ("delivered", &json!(2), &Value::Null));
    let [first, second] = &sink.received()[..] else { panic!("not two attempts") };
    assert_eq!((first.header("webhook-id"), &first.body), (second.header("webhook-id"), &second.body));
    let second_of = |sent: &Received| sent.header("webhook-timestamp").unwrap().parse::<i64>().unwrap();
    assert!(second_of(second) - second_of(first) >= 2);
    assert!(is_signed_with(second, b"plain token"));
}

#[tokio::test]
async fn a_410_stops_the_rest_and_shows_on_the_run_and_in_the_overview() {
    let (shop, sink) = (Shop::local().await, Sink::answering(|_| (410, vec![], String::new())).await);
    shop.set_agent(json!({"webhook_url": sink.url()})).await;
    shop.play([Reply::failure(400, "no such model")]);
    let notifications = notified(&shop, &shop.run().await).await;
    assert_eq!((column(&notifications, "status"), sink.received().len()), (vec!["failed"; 2], 1));
    assert_holds(&shop.get("/api/overview").await.ok()["concerns"], &["`webhook` has not been delivered", "410"]);
}

#[tokio::test]
async fn a_hanging_target_holds_up_neither_triggers_nor_runs_nor_another_target() {
    let (shop, slack) = (Shop::local().await, Sink::start().await);
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    shop.set_agent(json!({"webhook_url": url, "slack_webhook": slack.url()})).await;
    let alerts: Vec<_> = (0..40).map(|number| shop.alert(&format!("service-{number}"), "firing")).collect();
    shop.notify("firing", &alerts).await;
    slack.wait_for(40).await;
    shop.fire().await;
    slack.wait_for(41).await;
    let oldest = shop.first_run().await;
    assert_eq!(
        (text(&oldest["status"]), column(&oldest["notifications"], "status")),
        ("ok", vec!["delivered", "pending"])
    );
}

#[tokio::test]
async fn questions_and_runs_that_found_nothing_notify_nobody() {
    let (shop, sink) = (Shop::open().await, Sink::start().await);
    shop.set_agent(json!({"webhook_url": sink.url()})).await;
    shop.play([Reply::call("conclude", json!({"outcome": "no_op", "summary": "All is well."}))]);
    let quiet = shop.run().await;
    shop.play([]);
    let question = shop.post("/api/ask", json!({"question": "Why?", "run": id(&quiet)})).await.ok();
    assert_eq!([notified(&shop, &quiet).await, notified(&shop, &question).await], [json!([]), json!([])]);
}
