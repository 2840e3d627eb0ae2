//! Slack, played by a stub: threads, buttons and incoming webhooks.

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, Latch, Reply, Sink, column, text};

use crate::approvals::ask_first;
use crate::shop::*;
use crate::webhooks::{notified, sign};

const TOKEN: &str = "xoxb-bot-token-for-tests";
const SIGNING_SECRET: &str = "signing-secret-for-tests";
const APPROVER: &str = "U0APPROVER";

/// Sets Slack up. Its nth message has the `ts` `n.0`.
async fn install(shop: &Shop) -> Sink {
    let posted = AtomicUsize::new(0);
    let slack = Sink::answering(move |request| {
        let answer = match request.json["channel"].as_str() {
            Some("#gone") => json!({"ok": false, "error": "channel_not_found"}),
            _ => {
                json!({"ok": true, "channel": "C01", "ts": format!("{}.0", posted.fetch_add(1, Ordering::SeqCst) + 1)})
            }
        };
        (200, vec![], answer.to_string())
    })
    .await;
    let app =
        json!({"api_url": slack.url(), "bot_token": TOKEN, "signing_secret": SIGNING_SECRET, "approvers": [APPROVER]});
    shop.import(json!({"settings": {"slack": app}}), "merge").await.ok();
    slack
}

fn buttons(message: &Value) -> Option<&Value> {
    message["blocks"].as_array()?.iter().find(|block| block["type"] == "actions").map(|block| &block["elements"])
}

async fn press(shop: &Shop, slack: &Sink, button: &Value, user: &str, (secret, age): (&str, i64)) -> u16 {
    let (user, reply_to) = (json!({"id": user, "username": "on.call"}), format!("{}/respond", slack.url()));
    let payload = json!({"type": "block_actions", "user": user, "actions": [button], "response_url": reply_to});
    let request = shop.anonymous(Method::POST, "/slack/interactions").form(&[("payload", payload.to_string())]);
    let built = request.try_clone().unwrap().build().unwrap();
    let (body, timestamp) = (built.body().unwrap().as_bytes().unwrap(), Timestamp::now().as_second() - age);
    let signature = sign(secret.as_bytes(), &format!("v0:{timestamp}:{}", str::from_utf8(body).unwrap()));
    let request = request.header("x-slack-request-timestamp", timestamp);
    Answer::to(request.header("x-slack-signature", format!("v0={}", hex::encode(signature)))).await.status
}

const SIGNED: (&str, i64) = (SIGNING_SECRET, 0);

#[tokio::test]
async fn an_incident_is_one_thread_until_it_has_recovered() {
    let shop = Shop::acting(json!({"slack_channel": "#ops", "verify_after": "0s"})).await;
    let slack = install(&shop).await;
    let resolved = Latch::default();
    shop.play([shop.call("status"), shop.call("restart"), done().held_by(&resolved)]);
    shop.fire().await;
    shop.ops.wait_for_calls(2).await;
    shop.resolve().await;
    resolved.open();
    let run = shop.run_when(id(&shop.first_run().await), |run| run["verification"] == "recovered").await;
    assert_eq!(column(&notified(&shop, &run).await, "event"), ["action", "finding", "verification"]);

    shop.play([]);
    notified(&shop, &shop.run().await).await;
    let sent = slack.received();
    let threads: Vec<_> = sent.iter().map(|message| message.json["thread_ts"].as_str()).collect();
    assert_eq!(threads, [None, Some("1.0"), Some("1.0"), None]);
    assert_eq!(
        (sent[0].path.as_str(), sent[0].header("authorization")),
        ("/chat.postMessage", Some(&*format!("Bearer {TOKEN}")))
    );
    assert_holds(&sent[0].body, &["ops__restart", "restart done"]);
    assert_holds(&sent[1].body, &["The connection pool ran dry.", "\"reply_broadcast\":true"]);
    assert_holds(&sent[2].body, &["Recovered"]);
}

#[tokio::test]
async fn agents_that_race_share_a_thread_and_another_entity_gets_its_own() {
    let shop = Shop::open().await;
    let slack = install(&shop).await;
    for suffix in ["", "-b", "-c"] {
        shop.set_agent(json!({"name": format!("{}{suffix}", shop.agent), "slack_channel": "#ops"})).await;
    }
    shop.notify("firing", &[shop.alert(&shop.service, "firing"), shop.alert("search", "firing")]).await;
    let sent = slack.wait_for(6).await;
    for service in [shop.service.as_str(), "search"] {
        let about = sent.iter().filter(|message| message.body.contains(service));
        let threads: Vec<_> = about.map(|message| message.json["thread_ts"].as_str()).collect();
        assert!(matches!(threads[..], [None, Some(second), Some(third)] if second == third), "{threads:?}");
    }
}

#[tokio::test]
async fn only_a_signed_press_by_an_approver_decides_and_the_message_says_who() {
    let shop = Shop::acting(with(ask_first(), json!({"slack_channel": "#ops"}))).await;
    let slack = install(&shop).await;
    shop.play([shop.call("rollback")]);
    let run = shop.run().await;
    let request = slack.wait_for(1).await.remove(0).json;
    assert_holds(text(&request["blocks"][1]["text"]["text"]), &[&shop.entity().to_string()]);
    let [approve, reject] = [0, 1].map(|index| &buttons(&request).unwrap()[index]);

    assert_eq!(press(&shop, &slack, approve, APPROVER, ("another secret", 0)).await, 401);
    assert_eq!(press(&shop, &slack, approve, APPROVER, (SIGNING_SECRET, 600)).await, 401);
    assert_eq!(press(&shop, &slack, approve, "U0BYSTANDER", SIGNED).await, 200);
    assert_holds(&slack.received()[1].body, &["ephemeral", "not among the approvers"]);
    assert_eq!(shop.settled(id(&run)).await["calls"][0]["decision"], Value::Null);

    assert_eq!(press(&shop, &slack, approve, APPROVER, SIGNED).await, 200);
    notified(&shop, &run).await;
    assert_eq!(shop.ended(id(&run)).await["calls"][0]["decision"]["by"], "on.call (Slack U0APPROVER)");
    let edit = slack.received().into_iter().rfind(|sent| sent.path == "/chat.update").unwrap().json;
    assert_eq!((text(&edit["channel"]), text(&edit["ts"]), buttons(&edit)), ("C01", "1.0", None));
    assert_holds(&edit, &["Approved by on.call", "rollback done"]);

    assert_eq!(press(&shop, &slack, reject, APPROVER, SIGNED).await, 200);
    assert_holds(slack.received().pop().unwrap().body, &["already approved"]);
    assert_eq!(shop.ops.called(), ["rollback"]);
}

#[tokio::test]
async fn reject_sends_nothing_and_a_call_too_long_to_show_has_no_buttons() {
    let shop = Shop::acting(with(ask_first(), json!({"slack_channel": "#ops"}))).await;
    let slack = install(&shop).await;
    shop.play([shop.call("rollback"), Reply::call("ops__rollback", json!({"service": "x".repeat(4_000)}))]);
    shop.start().await;
    let request = slack.wait_for(1).await.remove(0).json;
    press(&shop, &slack, &buttons(&request).unwrap()[1], APPROVER, SIGNED).await;
    let sent = slack.wait_for(3).await;
    assert_holds(&sent[1].body, &["Rejected by on.call"]);
    assert_holds(&sent[2].body, &["Approval needed", "cannot be shown whole"]);
    assert!(buttons(&sent[2].json).is_none() && shop.ops.calls().is_empty());
}

#[tokio::test]
async fn text_stays_text_within_slacks_limits_and_holds_no_secret() {
    let (shop, slack) = (Shop::open().await, Sink::start().await);
    shop.set_agent(json!({"slack_webhook": slack.url()})).await;
    let summary = format!("<!channel> <https://example.com|look> password=hunter2 {}", "<&>🙂".repeat(3_000));
    shop.play([Reply::call("conclude", json!({"outcome": "finding", "headline": "<@U0BOSS>", "summary": summary}))]);
    shop.run().await;
    let sent = slack.wait_for(1).await.remove(0);
    assert_lacks(&sent.body, &["<", "hunter2"]);
    assert_holds(&sent.body, &["&lt;!channel&gt;", "\"unfurl_links\":false"]);
    let section = &sent.json["blocks"][1]["text"];
    assert!(text(&section["text"]).encode_utf16().count() <= 3_000 && section["verbatim"] == true);
}

#[tokio::test]
async fn a_target_that_cannot_work_is_shown_and_its_address_is_not() {
    let mut shop = Shop::local().await;
    let unusable =
        shop.import(json!({"agents": [shop.agent_with(json!({"slack_webhook": "hooks/T0SECRET"}))]}), "merge");
    let refusal = unusable.await.refused();
    assert_holds(&refusal, &["slack_webhook", "must be a URL"]);

    let echo = Sink::answering(|request| (404, vec![], format!("Cannot POST {}", request.path))).await;
    shop.set_agent(json!({"slack_channel": "#gone", "slack_webhook": format!("{}/T0SECRET", echo.url())})).await;
    assert_holds(&shop.get("/api/overview").await.ok()["concerns"], &["needs a `bot_token`"]);
    let _slack = install(&shop).await;
    assert_eq!(shop.get("/api/overview").await.ok()["healthy"], true);

    let notifications = notified(&shop, &shop.run().await).await;
    assert_eq!(column(&notifications, "error"), ["Slack said channel_not_found", "it answered 404 Not Found"]);
    let overview = shop.get("/api/overview").await;
    assert_eq!(overview.json["healthy"], false);
    for shown in [refusal, overview.text, shop.get("/api/catalog/export").await.text, shop.process().log()] {
        assert_lacks(shown, &["T0SECRET", TOKEN, SIGNING_SECRET]);
    }
}
