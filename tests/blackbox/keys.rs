//! API keys and their roles.

use reqwest::Method;
use serde_json::json;
use tares_testkit::{Answer, text, unique};

use crate::shop::*;

#[tokio::test]
async fn only_health_needs_no_key() {
    let shop = Shop::open().await;
    assert_eq!(Answer::to(shop.anonymous(Method::GET, "/health")).await.status, 200);
    let ingest = format!("/ingest/{}", shop.logs);
    let posts = ["/read", "/stats", "/api/runs", "/api/catalog/import", "/api/mcp-servers/ops/test", &ingest];
    let gets = ["/api/runs", "/api/catalog/export", "/api/mcp-servers", "/api/keys"];
    for (method, path) in posts.map(|path| (Method::POST, path)).into_iter().chain(gets.map(|path| (Method::GET, path)))
    {
        for request in [shop.anonymous(method.clone(), path), shop.with_key("wrong").request(method, path)] {
            let answer = Answer::to(request.json(&json!({}))).await;
            assert_eq!((answer.status, answer.json.is_object()), (401, true), "{path}: {}", answer.text);
        }
    }
}

#[tokio::test]
async fn each_role_may_do_its_own_work_and_no_more() {
    let shop = Shop::open().await;
    let requests = [
        ("/read".to_owned(), json!({"selector": shop.entity(), "project": shop.project})),
        ("/api/runs".to_owned(), json!({"agent": shop.agent, "entity": shop.entity()})),
        ("/api/catalog/import".to_owned(), json!({"yaml": "skills: []", "mode": "merge"})),
        ("/api/keys".to_owned(), json!({"name": unique("more"), "role": "admin"})),
    ];
    for (role, allowed) in [("ingest", 0), ("read", 1), ("operator", 2), ("admin", 4)] {
        let client = shop.key(role, None).await;
        for (index, (path, body)) in requests.iter().enumerate() {
            let status = client.post(path, body.clone()).await.status;
            assert!(if index < allowed { status < 300 } else { status == 403 }, "{role} got {status} from {path}");
        }
    }
    let reader = shop.key("read", None).await;
    assert_eq!(reader.post(&format!("/ingest/{}", shop.logs), shop.line(0, "forged")).await.status, 403);
    shop.first_run().await;
}

#[tokio::test]
async fn only_an_ingest_key_works_as_a_basic_password_or_in_the_url() {
    let shop = Shop::open().await;
    let (key, path) = (shop.key("ingest", None).await.key, format!("/ingest/{}", shop.logs));
    let post = |path: &str| shop.anonymous(Method::POST, path).json(&shop.line(0, "hello"));
    for request in
        [post(&path).bearer_auth(&key), post(&path).basic_auth("any", Some(&key)), post(&format!("{path}?key={key}"))]
    {
        assert_eq!(Answer::to(request).await.status, 202);
    }
    Answer::to(shop.anonymous(Method::GET, &format!("/api/runs?key={}", shop.key))).await.refused();
}

#[tokio::test]
async fn a_key_held_to_a_project_reaches_no_other() {
    let shop = Shop::acting(json!({"tool_rules": [{"tool": "*", "mode": "ask"}]})).await;
    let other = unique("Other");
    shop.set("projects", json!({"name": other})).await;
    shop.log("pool exhausted").await;
    shop.play([shop.call("restart")]);
    let run = shop.run().await;

    let outsider = shop.key("operator", Some(&other)).await;
    for scope in [json!({}), json!({"project": shop.project}), json!({"sources": [shop.logs]})] {
        assert_lacks(
            outsider.post("/read", with(scope, json!({"selector": shop.entity()}))).await.text,
            &["pool exhausted"],
        );
    }
    outsider.get(&format!("/api/sources/{}/events", shop.logs)).await.refused();
    outsider.get(&format!("/api/runs/{}", id(&run))).await.refused();
    outsider.post("/api/runs", json!({"agent": shop.agent, "entity": shop.entity()})).await.refused();
    decide(&outsider, &run, "approve").await.refused();
    for listing in ["/api/runs", "/api/agents", "/api/catalog/export", "/api/overview", "/api/audit/calls"] {
        assert_lacks(outsider.get(listing).await.text, &[&shop.agent]);
    }
    shop.key("ingest", Some(&other)).await.post(&format!("/ingest/{}", shop.logs), json!({})).await.refused();
    decide(&shop.key("operator", Some(&shop.project)).await, &run, "reject").await.ok();
}

#[tokio::test]
async fn a_key_is_shown_once_and_stops_working_when_deleted() {
    let shop = Shop::open().await;
    let name = unique("ci");
    let created = shop.post("/api/keys", json!({"name": name, "role": "read"})).await.ok();
    let client = shop.with_key(text(&created["key"]));
    client.get("/api/runs").await.ok();
    let listed = shop.get("/api/keys").await.text;
    assert_holds(&listed, &[&name]);
    assert_lacks(&listed, &[&client.key]);
    shop.delete(&format!("/api/keys/{name}")).await.ok();
    assert_eq!(client.get("/api/runs").await.status, 401);
}
