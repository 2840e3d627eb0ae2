//! `/mcp`: Tares as an MCP server.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tares_testkit::{Answer, Client, column, text};

use crate::shop::*;

fn rpc(client: &Client, method: &str, params: Value) -> RequestBuilder {
    let request = client.request(Method::POST, "/mcp").header("accept", "application/json, text/event-stream");
    request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

/// A tool's text, or its error's.
async fn call(client: &Client, tool: &str, arguments: Value) -> Result<String, String> {
    let result =
        &Answer::to(rpc(client, "tools/call", json!({"name": tool, "arguments": arguments}))).await.ok()["result"];
    let said = text(&result["content"][0]["text"]).to_owned();
    if result["isError"] == true { Err(said) } else { Ok(said) }
}

#[tokio::test]
async fn a_read_key_gets_evidence_skills_findings_and_runs_with_no_session() {
    let shop = Shop::acting(json!({})).await;
    let body = "Drain the pool. ".repeat(1_000);
    shop.set("skills", json!({"name": "pools", "project": shop.project, "description": "For dry pools", "body": body}))
        .await;
    shop.log("pool exhausted password=hunter2").await;
    shop.play([shop.call("restart")]);
    let (run, reader) = (shop.run().await, shop.key("read", Some(&shop.project)).await);
    for (tool, arguments, expected) in [
        ("read", json!({"selector": shop.entity()}), "pool exhausted"),
        ("stats", json!({"by": "service"}), &shop.service),
        ("suspects", json!({}), "service"),
        ("skills", json!({}), "For dry pools"),
        ("skill", json!({"name": "pools"}), "part 1 of 3"),
        ("findings", json!({"entity": shop.service}), "The connection pool ran dry."),
        ("runs", json!({"status": "ok"}), id(&run)),
        ("run", json!({"id": id(&run)}), "restart done"),
    ] {
        let said = call(&reader, tool, arguments).await.unwrap();
        assert_holds(&said, &[expected]);
        assert!(said.chars().count() <= 8_000 && !said.contains("hunter2"), "{said}");
    }
    assert_holds(call(&reader, "read", json!({"windw": "1h"})).await.unwrap_err(), &["window"]);
    let unknown = Answer::to(rpc(&reader, "tools/call", json!({"name": "restart"}))).await;
    assert_eq!(unknown.json["error"]["code"], -32602);
}

#[tokio::test]
async fn a_key_sees_only_what_its_role_and_project_allow() {
    let shop = Shop::open().await;
    shop.set("projects", json!({"name": "Other"})).await;
    shop.set("skills", json!({"name": "pools", "project": shop.project, "body": "Drain it."})).await;
    shop.log("pool exhausted").await;
    let (run, outsider) = (shop.run().await, shop.key("read", Some("Other")).await);
    for (tool, arguments) in
        [("read", json!({"selector": shop.entity()})), ("skills", json!({})), ("findings", json!({}))]
    {
        assert_lacks(call(&outsider, tool, arguments).await.unwrap(), &["pool"]);
    }
    for (tool, arguments) in [
        ("read", json!({"project": shop.project})),
        ("read", json!({"sources": [shop.logs]})),
        ("skill", json!({"name": "pools"})),
        ("run", json!({"id": id(&run)})),
    ] {
        call(&outsider, tool, arguments).await.unwrap_err();
    }
    let list = |client: &Client| rpc(client, "tools/list", json!({}));
    assert_eq!(Answer::to(list(&shop.with_key("wrong"))).await.status, 401);
    assert_eq!(Answer::to(list(&shop.key("ingest", None).await)).await.status, 403);
    assert_eq!(Answer::to(list(&shop).header("origin", "https://example.com")).await.status, 403);
    assert_eq!(shop.get("/mcp").await.status, 405);
}

#[tokio::test]
async fn it_answers_under_any_host_name_and_to_its_own_client() {
    let shop = Shop::local().await;
    let listed = Answer::to(rpc(&shop, "tools/list", json!({})).header("host", "tares.example.com")).await.ok();
    shop.set_server(json!({"url": format!("{}/mcp", shop.url), "auth_value": format!("Bearer {}", shop.key)})).await;
    let mut tools = column(&listed["result"]["tools"], "name");
    let tested = shop.test_server().await.ok();
    let mut seen = column(&tested["tools"], "name");
    tools.sort_unstable();
    seen.sort_unstable();
    assert_eq!((tools.len(), &tools), (8, &seen));
}
