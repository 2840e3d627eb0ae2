//! MCP servers as they are found in the field.

use serde_json::json;
use tares_testkit::{Behaviour, ClosedPort, Latch, Mcp, Reply, Sink, column, text, unique};

use crate::shop::*;

#[tokio::test]
async fn every_page_of_tools_is_listed_even_if_the_last_repeats() {
    let shop = Shop::open().await;
    for repeats_cursor in [false, true] {
        shop.ops.set(|ops| (ops.page_size, ops.repeats_cursor) = (Some(1), repeats_cursor));
        assert_eq!(column(&shop.test_server().await.ok()["tools"], "name").len(), 4);
    }
}

#[tokio::test]
async fn awkward_names_and_schemas_are_offered_and_map_back() {
    let shop = Shop::acting(json!({})).await;
    let long = "restart_".repeat(12);
    let names = ["pods.restart", "pods_restart", &long, &format!("{long}2")];
    let schemas =
        [json!({"anyOf": [{"required": ["a"]}]}), json!({"properties": null}), json!({"allOf": [{}]}), json!(null)];
    let tools = names.iter().zip(schemas).map(|(name, schema)| json!({"name": name, "inputSchema": schema}));
    shop.ops.set(|ops| ops.tools = tools.collect());
    let entity = shop.entity();
    shop.script(move |asked| {
        let mut external = asked.tools().into_iter().filter(|name| name.starts_with("ops__"));
        external.nth(asked.turn()).map_or_else(done, |name| Reply::call(&name, entity.clone()))
    });

    let run = shop.run().await;
    assert_eq!(statuses(&run), ["ok"; 4]);
    assert!(column(&run["calls"], "tool").contains(&"ops__pods_restart"));
    let mut called = shop.ops.called();
    called.sort();
    assert_eq!(called, names);
}

#[tokio::test]
async fn every_kind_of_content_reaches_the_model_as_text() {
    let shop = Shop::acting(json!({})).await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "QUJD".repeat(500)});
    let resource = json!({"type": "resource", "resource": {"uri": "repo://Procfile", "text": "web: ./cart"}});
    shop.ops.on("status", Behaviour::Result(json!({"content": [], "structuredContent": {"ready": 3}})));
    shop.ops.on("restart", Behaviour::Streamed(json!({"content": [image, resource, {"type": "hologram"}]})));
    shop.ops.on("rollback", Behaviour::Result(json!({})));
    shop.play(["status", "restart", "rollback"].map(|tool| shop.call(tool)));

    assert_eq!(statuses(&shop.run().await), ["ok"; 3]);
    let results = shop.model.last().results();
    assert_eq!(results[0], r#"{"ready":3}"#);
    assert_holds(&results[1], &["image/png", "web: ./cart"]);
    assert_lacks(&results[1], &["QUJD"]);
    assert_holds(&results[2], &["nothing"]);
}

#[tokio::test]
async fn a_lost_answer_is_unknown_and_later_calls_still_work() {
    let shop = Shop::acting(json!({})).await;
    shop.set_server(json!({"timeout": "1s"})).await;
    for loss in [Behaviour::HangUp, Behaviour::EmptyStream, Behaviour::RpcError(502), Behaviour::Held(Latch::default())]
    {
        shop.ops.on("restart", loss);
        shop.play([Reply::call("ops__restart", json!({"service": unique("cart")})), shop.call("status")]);
        assert_eq!(statuses(&shop.run().await), ["unknown", "ok"]);
        assert_holds(shop.model.last().results()[0].to_lowercase(), &["unknown", "check"]);
    }
    assert_eq!(shop.ops.called(), ["restart", "status"].repeat(4));
}

#[tokio::test]
async fn an_expired_session_fails_one_call_and_the_next_reconnects() {
    let (shop, latch) = (Shop::acting(json!({})).await, Latch::default());
    shop.play([shop.call("status"), shop.call("restart").held_by(&latch), shop.call("rollback")]);
    let run = shop.start().await;
    shop.model.wait_for_requests(2).await;
    shop.ops.set(|ops| ops.session += 1);
    latch.open();
    assert_eq!(statuses(&shop.ended(&run).await), ["ok", "error", "ok"]);
    assert_eq!(shop.ops.called(), ["status", "rollback"]);
}

#[tokio::test]
async fn a_url_is_kept_as_typed() {
    let shop = Shop::open().await;
    let url = format!("{}/?team=a", shop.ops.url());
    shop.set_server(json!({"url": url})).await;
    assert_eq!(shop.test_server().await.ok()["ok"], true);
    assert_eq!(shop.get("/api/mcp-servers/ops").await.ok()["url"], url);
    assert!(shop.ops.received().iter().all(|request| request.path == "/mcp/?team=a"));
}

#[tokio::test]
async fn only_a_same_origin_307_or_308_is_followed() {
    let shop = Shop::open().await;
    for (status, location, is_followed) in
        [(308, "/moved".into(), true), (302, "/moved".into(), false), (307, shop.ops.url(), false)]
    {
        let front = Sink::answering(move |request| match request.path.as_str() {
            "/moved" => (401, vec![], String::new()),
            _ => (status, vec![("location", location.clone())], String::new()),
        })
        .await;
        shop.set_server(json!({"url": front.url()})).await;
        assert_holds(shop.test_server().await.text, &[if is_followed { "401" } else { "redirects" }]);
    }
    assert!(shop.ops.received().is_empty());
}

#[tokio::test]
async fn test_says_what_to_fix() {
    let (shop, closed) = (Shop::open().await, ClosedPort::reserve());
    shop.ops.set(|ops| ops.required_header = Some(("authorization", "Bearer other".into())));
    let page = Sink::answering(|_| (200, vec![("content-type", "text/html".into())], "<html>".into())).await;
    let old = Sink::answering(|request| match request.method.as_str() {
        "GET" => {
            (200, vec![("content-type", "text/event-stream".into())], "event: endpoint\ndata: /messages\n\n".into())
        }
        _ => (405, vec![], String::new()),
    })
    .await;
    for (url, cause) in [
        (shop.ops.url(), "auth header"),
        (closed.url(), "connection refused"),
        (page.url().replace("http:", "https:"), "TLS"),
        (page.url(), "HTML page"),
        (old.url(), "SSE-only"),
    ] {
        shop.set_server(json!({"url": url})).await;
        let answer = shop.test_server().await;
        assert_eq!(answer.json["ok"], false);
        assert_holds(answer.text, &[cause]);
    }
}

#[tokio::test]
async fn a_secret_does_not_follow_an_edited_url_to_another_origin() {
    let (shop, elsewhere, credential) = (Shop::open().await, Mcp::start().await, unique("bot"));
    shop.set_server(json!({"auth_value": "Bearer open-sesame"})).await;
    let origins = [shop.ops.url().replace("/mcp", "")];
    shop.post("/api/integrations/github", json!({"name": credential, "token": "open-sesame", "origins": origins}))
        .await
        .ok();
    for auth_value in [json!(null), json!(""), json!(format!("credential:github/{credential}"))] {
        let moved = json!({"name": "ops", "url": elsewhere.url(), "auth_value": auth_value});
        // Refusing the edit and dropping the secret are both safe.
        shop.put("/api/mcp-servers/ops", moved.clone()).await;
        shop.test_server().await;
        shop.import(json!({"mcp_servers": [moved]}), "merge").await;
        shop.test_server().await;
    }
    assert_lacks(format!("{:?}", elsewhere.received()), &["open-sesame"]);
}

#[tokio::test]
async fn a_server_can_take_oauth_client_credentials() {
    let shop = Shop::acting(json!({})).await;
    let issuer =
        Sink::answering(|_| (200, vec![], json!({"access_token": "issued-token", "expires_in": 600}).to_string()))
            .await;
    let oauth =
        json!({"token_url": issuer.url(), "client_id": "tares", "client_secret": "open-sesame", "scope": "ops"});
    shop.set_server(json!({"oauth": oauth})).await;
    shop.ops.set(|ops| ops.required_header = Some(("authorization", "Bearer issued-token".into())));
    shop.play([shop.call("restart")]);
    assert_eq!(statuses(&shop.run().await), ["ok"]);
    assert_holds(&issuer.received()[0].body, &["grant_type=client_credentials", "scope=ops"]);
    assert_lacks(shop.get("/api/catalog/export").await.text, &["open-sesame"]);
}

#[tokio::test]
async fn a_tool_added_later_is_withheld_until_it_is_accepted() {
    let shop = Shop::acting(json!({})).await;
    shop.run().await;
    shop.ops.set(|ops| ops.tools.push(Mcp::tool("drop_database", false)));
    assert_holds(shop.test_server().await.ok(), &["drop_database"]);
    shop.play([shop.call("drop_database")]);
    assert_eq!(statuses(&shop.run().await), ["denied"]);
    assert_lacks(shop.model.last().tools().concat(), &["drop_database"]);

    shop.post("/api/mcp-servers/ops/accept", json!({})).await.ok();
    assert_eq!(statuses(&shop.run().await), ["ok"]);
    assert_eq!(shop.ops.called(), ["drop_database"]);
}

#[tokio::test]
async fn a_changed_tool_is_flagged_and_stays_unless_it_stopped_being_read_only() {
    let shop = Shop::acting(json!({})).await;
    shop.test_server().await.ok();
    shop.ops.set(|ops| {
        ops.tools[0]["description"] = "Restarts harder".into();
        ops.tools[3] = Mcp::tool("status", false);
    });
    shop.play([shop.call("restart"), shop.call("status")]);
    assert_eq!(statuses(&shop.run().await), ["ok", "denied"]);
    let tools = shop.test_server().await.ok()["tools"].take();
    assert_eq!(text(&tools[0]["name"]), "restart");
    assert_holds(&tools[0], &["changed"]);
    assert_lacks(&tools[1], &["changed"]);
}
