//! What Tares promises its users, a test each.

use reqwest::Method;
use serde_json::json;
use tares_testkit::{Answer, Behaviour, ClosedPort, Mcp, Reply, column, text, unique};

use crate::shop::*;

#[tokio::test]
async fn by_default_an_agent_reads_and_concludes_and_does_nothing_else() {
    let shop = Shop::open().await;
    shop.log("pool exhausted").await;
    shop.play([shop.read_call(), Reply::call("stats", json!({"by": "service"})), shop.call("restart")]);
    shop.fire().await;

    let run = shop.first_run().await;
    assert_eq!((&run["status"], &run["outcome"], &run["entity"]), (&json!("ok"), &json!("finding"), &shop.entity()));
    assert_eq!(run["external_tools"], json!([]));
    let mut tools = shop.model.last().tools();
    tools.sort();
    assert_eq!(tools, ["conclude", "read", "stats"]);
    let results = shop.model.last().results();
    assert_holds(&results[0], &["pool exhausted"]);
    assert_holds(&results[1], &[&shop.service]);
    assert!(shop.ops.received().is_empty());
    assert_holds(shop.timeline().await, &[text(&run["summary"])]);
}

#[tokio::test]
async fn read_gives_one_timeline_of_an_entity_across_sources() {
    let shop = Shop::open().await;
    let other = with(shop.line(5, "another service's line"), json!({"service": "search"}));
    shop.ingest(&shop.logs, json!([shop.line(2, "pool \"main\" exhausted"), shop.line(20, "cache warmed"), other]))
        .await;
    shop.ingest(&shop.deploys, shop.line(10, "shipped blue")).await;

    let answer = shop.post("/read", json!({"selector": shop.entity(), "project": shop.project})).await.ok();
    assert_eq!(answer["count"], 3);
    assert_in_order(text(&answer["payload"]), &["cache warmed", "shipped blue", "pool \"main\" exhausted"]);
    assert_holds(&answer["payload"], &["level=error"]);
    assert_lacks(&answer["payload"], &["another service's line"]);
}

#[tokio::test]
async fn stats_compares_two_windows_with_the_largest_change_first() {
    let shop = Shop::open().await;
    let counts = [("grew", 9, 2), ("vanished", 0, 5), ("appeared", 3, 0), ("steady", 20, 20)];
    let mut lines = Vec::new();
    for (service, now, before) in counts {
        for (minutes_ago, count) in [(5, now), (45, before)] {
            lines.extend(vec![with(shop.line(minutes_ago, "request"), json!({"service": service})); count]);
        }
    }
    shop.ingest(&shop.logs, lines.into()).await;

    let answer = shop.post("/stats", json!({"by": "service", "project": shop.project})).await.ok();
    let rows = answer["rows"].as_array().unwrap().iter().map(|row| json!([row["value"], row["now"], row["before"]]));
    assert_eq!(rows.collect::<serde_json::Value>(), json!(counts));
    assert_in_order(text(&answer["stats"]), &counts.map(|(service, ..)| service));
}

#[tokio::test]
async fn an_agent_sees_its_project_unless_it_names_other_sources() {
    let shop = Shop::open().await;
    let [shared, private] = ["billing", "payroll"].map(unique);
    for (source, is_private, line) in [(&shared, false, "invoice stuck"), (&private, true, "salary paid")] {
        shop.set("sources", json!({"name": source, "connector": "webhook", "private": is_private})).await;
        shop.ingest(source, with(shop.line(1, line), json!({"level": "fatal"}))).await;
    }
    shop.log("pool exhausted").await;
    let read = |source: &str| Reply::call("read", json!({"selector": shop.entity(), "sources": [source]}));
    let stats =
        Reply::call("stats", json!({"by": "level"})).and_call("stats", json!({"by": "level", "sources": [shared]}));
    shop.play([shop.read_call(), read(&shared), stats, read(&private)]);
    shop.run().await;

    let results = shop.model.last().results();
    assert_holds(&results[0], &["pool exhausted"]);
    assert_lacks(&results[0], &["invoice stuck"]);
    assert_holds(&results[1], &["invoice stuck"]);
    assert_lacks(&results[2], &["fatal"]);
    assert_holds(&results[3], &["fatal"]);
    assert_lacks(shop.model.last().request.body, &["salary paid"]);
}

#[tokio::test]
async fn a_project_with_skills_offers_them_and_the_run_records_those_loaded() {
    let shop = Shop::open().await;
    let file = "\u{feff}---\r\nname: crash-loop\r\ndescription: For pods that keep dying\r\n---\r\nCheck the memory limit.\r\n";
    let upload = shop.request(Method::POST, &format!("/api/skill-files?project={}", shop.project));
    Answer::to(upload.body(file)).await.ok();
    shop.set("skills", json!({"name": "elsewhere", "description": "Another project's", "body": "Not for the shop."}))
        .await;
    shop.play(["crash-loop", "elsewhere"].map(|name| Reply::call("skill", json!({"name": name}))));

    assert_eq!(shop.run().await["skills"], json!(["crash-loop"]));
    let asked = shop.model.last();
    assert!(asked.tools().contains(&"skill".to_owned()));
    assert_holds(&asked.results()[0], &["Check the memory limit."]);
    assert_holds(&asked.request.body, &["For pods that keep dying"]);
    assert_lacks(&asked.request.body, &["Not for the shop."]);
}

#[tokio::test]
async fn a_server_is_registered_once_for_every_project_and_stdio_is_refused() {
    let (shop, server, agent) = (Shop::open().await, Mcp::start().await, unique("other"));
    shop.post("/api/mcp-servers", json!({"name": "infra", "url": server.url()})).await.ok();
    shop.post("/api/mcp-servers", json!({"name": "infra", "url": server.url()})).await.refused();
    shop.set_agent(json!({"mcp_servers": ["infra"]})).await;
    shop.set("agents", json!({"name": agent, "enabled": true, "prompt": "Look.", "mcp_servers": ["infra"]})).await;
    shop.play([Reply::call("infra__status", json!({}))]);
    shop.run().await;
    shop.ended(id(&shop.post("/api/runs", json!({"agent": agent, "entity": shop.entity()})).await.ok())).await;
    assert_eq!(server.called(), ["status", "status"]);

    for stdio in
        [json!({"name": "files", "command": "npx", "args": ["files"]}), json!({"name": "files", "url": "npx files"})]
    {
        assert_holds(shop.post("/api/mcp-servers", stdio).await.refused(), &["stdio"]);
    }
}

#[tokio::test]
async fn an_auth_value_is_sent_but_never_shown() {
    let shop = Shop::acting(json!({})).await;
    shop.ops.set(|ops| ops.required_header = Some(("x-api-key", "open-sesame".into())));
    let server = json!({"name": "ops", "url": shop.ops.url(), "auth_header": "X-Api-Key"});
    let saved = shop.put("/api/mcp-servers/ops", with(server.clone(), json!({"auth_value": "open-sesame"}))).await.ok();
    // A form sends the secret back blank.
    shop.put("/api/mcp-servers/ops", with(server, json!({"auth_value": ""}))).await.ok();
    shop.ops.on("status", Behaviour::Text("you sent open-sesame".into()));
    shop.play([shop.call("status")]);

    let run = shop.run().await;
    assert_eq!(statuses(&run), ["ok"]);
    let mut seen = vec![saved.to_string(), run.to_string(), shop.model.last().request.body];
    for path in ["/api/mcp-servers", "/api/mcp-servers/ops", "/api/catalog/export", "/api/providers"] {
        seen.push(shop.get(path).await.text);
    }
    assert_lacks(seen.concat(), &["open-sesame", "model-key-123"]);
}

#[tokio::test]
async fn rotating_a_github_credential_rotates_every_server_that_uses_it() {
    let (shop, name) = (Shop::open().await, unique("bot"));
    let origins = [shop.ops.url().replace("/mcp", "")];
    shop.post("/api/integrations/github", json!({"name": name, "token": "first-token", "origins": origins})).await.ok();
    for server in ["ops", "code"] {
        shop.set_server(json!({"name": server, "auth_value": format!("credential:github/{name}")})).await;
    }
    for token in ["first-token", "second-token"] {
        shop.put(&format!("/api/integrations/github/{name}"), json!({"name": name, "token": token})).await.ok();
        shop.ops.set(|ops| ops.required_header = Some(("authorization", format!("Bearer {token}"))));
        for server in ["ops", "code"] {
            assert_eq!(shop.post(&format!("/api/mcp-servers/{server}/test"), json!({})).await.ok()["ok"], true);
        }
    }
    assert_lacks(shop.get("/api/integrations/github").await.text, &["second-token"]);
}

#[tokio::test]
async fn extra_headers_go_with_every_request() {
    let shop = Shop::acting(json!({})).await;
    shop.set_server(json!({"headers": {"X-MCP-Toolsets": "repos,pull_requests", "X-MCP-Readonly": true}})).await;
    shop.play([shop.call("status")]);
    assert_eq!(statuses(&shop.run().await), ["ok"]);
    for request in shop.ops.received() {
        assert_eq!(request.header("x-mcp-toolsets"), Some("repos,pull_requests"));
        assert_eq!(request.header("x-mcp-readonly"), Some("true"));
    }
}

#[tokio::test]
async fn test_connects_live_and_lists_the_tools() {
    let shop = Shop::open().await;
    for (is_stateless, tool) in [(false, "scale"), (true, "drain")] {
        shop.ops.set(|ops| (ops.is_stateless, ops.tools) = (is_stateless, vec![Mcp::tool(tool, false)]));
        let answer = shop.test_server().await.ok();
        assert_eq!((&answer["ok"], column(&answer["tools"], "name")), (&json!(true), vec![tool]));
        assert_holds(&answer["tools"][0]["description"], &["on a service"]);
    }
}

#[tokio::test]
async fn opting_in_and_out_is_per_agent() {
    let shop = Shop::acting(json!({})).await;
    let bystander = unique("bystander");
    shop.set_agent(json!({"name": bystander})).await;
    let offered = async |agent: &str| {
        shop.ended(id(&shop.post("/api/runs", json!({"agent": agent, "entity": shop.entity()})).await.ok())).await;
        shop.model.last().tools().join(" ")
    };
    assert_holds(offered(&shop.agent).await, &["read", "stats", "conclude", "ops__restart", "ops__status"]);
    assert_lacks(offered(&bystander).await, &["ops__"]);
    shop.set_agent(json!({"mcp_servers": []})).await;
    assert_lacks(offered(&shop.agent).await, &["ops__"]);
}

#[tokio::test]
async fn a_tool_result_is_capped_at_8000_characters() {
    let shop = Shop::acting(json!({})).await;
    let exact = "é🙂".repeat(4_000);
    shop.ops.on("status", Behaviour::Text(exact.clone()));
    shop.ops.on("restart", Behaviour::Text(exact.repeat(3)));
    shop.ops.on(
        "rollback",
        Behaviour::Result(json!({"isError": true, "content": [{"type": "text", "text": exact.repeat(2)}]})),
    );
    shop.play([shop.call("status"), shop.call("restart"), shop.call("rollback")]);

    let run = shop.run().await;
    let results = shop.model.last().results();
    assert_eq!(results[0], exact);
    for cut in &results[1..] {
        assert!((7_000..=8_000).contains(&cut.chars().count()));
        assert_holds(cut, &["truncated"]);
    }
    assert_eq!(column(&run["calls"], "result"), results);
}

#[tokio::test]
async fn a_server_that_is_down_is_skipped_and_a_failed_call_goes_back_to_the_model() {
    let (shop, closed) = (Shop::open().await, ClosedPort::reserve());
    shop.set_server(json!({"name": "down", "url": closed.url()})).await;
    shop.set_agent(json!({"mcp_servers": ["down", "ops"]})).await;
    shop.ops.on(
        "restart",
        Behaviour::Result(json!({"isError": true, "content": [{"type": "text", "text": "no such pod"}]})),
    );
    shop.play([shop.call("restart")]);

    let run = shop.run().await;
    assert_eq!((text(&run["status"]), statuses(&run)), ("ok", vec!["error"]));
    assert_eq!(column(&run["skipped_servers"], "name"), ["down"]);
    assert_holds(&run["skipped_servers"][0]["reason"], &["refused"]);
    assert_holds(shop.model.last().messages().last().unwrap(), &["no such pod", r#""is_error":true"#]);
}

#[tokio::test]
async fn a_run_records_its_external_calls() {
    let shop = Shop::acting(json!({})).await;
    shop.play([shop.call("status"), shop.read_call(), shop.call("restart")]);
    let before = jiff::Timestamp::now();
    let run = shop.run().await;

    assert_eq!(run["external_tools"], json!(["ops__status", "ops__restart"]));
    assert_eq!(column(&run["calls"], "tool"), ["ops__status", "ops__restart"]);
    assert_eq!(column(&run["calls"], "result"), ["status done", "restart done"]);
    assert_eq!((&run["calls"][1]["arguments"], &shop.ops.calls()[1].arguments), (&shop.entity(), &shop.entity()));
    assert!(text(&run["calls"][1]["sent_at"]).parse::<jiff::Timestamp>().unwrap() >= before);
}
