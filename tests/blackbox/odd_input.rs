//! Input at the edges: it is handled or clearly refused, and every run ends.

use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, Behaviour, Format, Latch, Mcp, Reply, text};

use crate::shop::*;

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!([inner]))
}

/// Every operation in the OpenAPI file but `/health`, with `placeholder` for its path's parameters.
async fn operations(shop: &Shop, placeholder: &str) -> Vec<(Method, String)> {
    let document = shop.get("/api/openapi.json").await.ok();
    let mut found = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/health") {
        let parts: Vec<&str> =
            path.split('/').map(|part| if part.starts_with('{') { placeholder } else { part }).collect();
        let methods = methods.as_object().unwrap().keys();
        found.extend(methods.map(|method| (method.to_uppercase().parse().unwrap(), parts.join("/"))));
    }
    assert!(found.len() > 40);
    found
}

#[tokio::test]
async fn every_documented_operation_needs_a_key() {
    let shop = Shop::open().await;
    for (method, path) in operations(&shop, "logs").await {
        let answer = Answer::to(shop.anonymous(method.clone(), &path).json(&json!({}))).await;
        assert_eq!(answer.status, 401, "{method} {path}: {}", answer.text);
    }
}

#[tokio::test]
async fn nonsense_is_never_a_server_error() {
    let shop = Shop::local().await;
    let deep = "[".repeat(5_000);
    for placeholder in ["ops", "%00%F0%9F%99%82", &"x".repeat(3_000)] {
        for (method, path) in operations(&shop, placeholder).await {
            let bodies: &[&str] =
                if method == Method::GET { &[""] } else { &["", "null", r#"{"name": 1e999}"#, &deep] };
            for body in bodies {
                let answer = Answer::to(shop.request(method.clone(), &path).body(body.to_string())).await;
                let is_clear = answer.status < 300 || (answer.status < 500 && answer.json.is_object());
                assert!(is_clear, "{method} {path:.80} with {body:.20}: {} {:.200}", answer.status, answer.text);
            }
        }
    }
}

#[tokio::test]
async fn an_alert_wakes_an_agent_whatever_its_labels() {
    let shop = Shop::open().await;
    let labels = [
        json!({"alertname": "NoService"}),
        json!({"alertname": "Empty", "service": ""}),
        json!({"alertname": "Odd", "service": "カート/a b\n\"c\"\u{0}"}),
        json!({"alertname": "Long", "service": "é".repeat(5_000)}),
    ];
    let alerts = labels.map(|labels| with(shop.alert(text(&labels["alertname"]), "firing"), json!({"labels": labels})));
    shop.notify("firing", &alerts).await;
    assert!(shop.settled_runs(&shop.agent, 4).await.iter().all(|run| run["status"] == "ok"));
}

#[tokio::test]
async fn a_run_ends_whatever_arguments_the_model_makes_up() {
    let shop = Shop::acting(json!({})).await;
    let deep = |depth| json!({"service": nested(depth)});
    let huge = json!({"service": "x".repeat(500_000)});
    for format in [Format::Anthropic, Format::Openai] {
        shop.set("providers", shop.provider(format.kind())).await;
        for arguments in [deep(60), deep(122), huge.clone(), json!([]), json!({"": "\u{0}"})] {
            let calls = ["read", "conclude", "ops__restart", ""];
            shop.play([calls.iter().fold(Reply::default(), |reply, tool| reply.and_call(tool, arguments.clone()))]);
            let run = shop.run().await;
            assert_eq!(run["status"], "ok", "{:.300}", run["reason"].to_string());
        }
    }
    shop.get("/api/audit/calls").await.ok();
}

#[tokio::test]
async fn built_in_tools_answer_extreme_arguments() {
    let shop = Shop::open().await;
    shop.log("pool exhausted").await;
    let extremes = [
        json!({"window": "99999999999999d"}),
        json!({"window": "0s"}),
        json!({"window": "-5m"}),
        json!({"until": "9999-12-31T23:59:59Z"}),
        json!({"until": "0000-01-01T00:00:00Z", "window": "400d"}),
        json!({"sources": []}),
        json!({"top": u64::MAX}),
    ];
    let ask = |reply: Reply, extreme: &Value| {
        let read = with(json!({"selector": shop.entity()}), extreme.clone());
        reply.and_call("read", read).and_call("stats", with(json!({"by": "level"}), extreme.clone()))
    };
    shop.play([extremes.iter().fold(Reply::default(), ask)]);
    assert_eq!(shop.run().await["status"], "ok");
    assert_eq!(shop.model.last().results().len(), extremes.len() * 2);
}

#[tokio::test]
async fn many_tools_many_calls_and_a_huge_result_fit_in_a_run() {
    let shop = Shop::acting(json!({})).await;
    let wordy = |number| with(Mcp::tool(&format!("tool_{number}"), true), json!({"description": "word ".repeat(400)}));
    shop.ops.set(|ops| ops.tools.extend((0..120).map(wordy)));
    shop.ops.on("tool_0", Behaviour::Text("a line of a long log\n".repeat(100_000)));
    shop.play([
        (0..30).fold(Reply::default(), |reply, number| reply.and_call(&format!("ops__tool_{number}"), json!({})))
    ]);
    assert_eq!(statuses(&shop.run().await), ["ok"; 30]);
}

#[tokio::test]
async fn a_call_beside_a_conclusion_is_on_the_record_and_sent_at_most_once() {
    let shop = Shop::acting(json!({})).await;
    shop.play([done().and_call("ops__restart", shop.entity())]);
    let run = shop.run().await;
    assert_eq!((text(&run["status"]), statuses(&run).len()), ("ok", 1));
    assert_ne!(statuses(&run), ["pending"]);
    assert_eq!(run["external_tools"].as_array().unwrap().len(), shop.ops.calls().len());
}

#[tokio::test]
async fn cancelling_mid_call_keeps_the_record_of_the_call() {
    let (shop, latch) = (Shop::acting(json!({})).await, Latch::default());
    shop.ops.on("restart", Behaviour::Held(latch.clone()));
    shop.play([shop.call("restart"), shop.call("rollback")]);
    let run = shop.start().await;
    shop.ops.wait_for_calls(1).await;
    shop.post(&format!("/api/runs/{run}/cancel"), json!({})).await.ok();
    latch.open();
    let run = shop.ended(&run).await;
    assert_eq!((text(&run["status"]), statuses(&run)), ("cancelled", vec!["ok"]));
}

#[tokio::test]
async fn deeply_nested_schemas_events_and_settings_leave_every_record_readable() {
    let mut shop = Shop::local().await;
    shop.opt_in(json!({})).await;
    shop.play([shop.read_call(), shop.call("status")]);
    for depth in [118, 120, 123, 125] {
        if depth <= 120 {
            shop.ops
                .set(|ops| ops.tools[0]["inputSchema"] = json!({"properties": {"deep": {"default": nested(depth)}}}));
        }
        shop.post(&format!("/ingest/{}", shop.logs), with(shop.line(0, "deep"), json!({"deep": nested(depth)}))).await;
        let rules = json!([{"tool": "ops__rollback", "require": {"deep": nested(depth - 2)}}]);
        let agent = shop.agent_with(json!({"mcp_servers": ["ops"], "tool_rules": rules}));
        shop.put(&format!("/api/agents/{}", shop.agent), agent).await;
        // So that the catalog is read back from the store.
        shop.process().restart().await;
        assert_eq!(statuses(&shop.run().await), ["ok"], "at depth {depth}");
    }
}
