//! A canary in every kind of secret, and a search for it everywhere that it must not be.

use std::path::Path;

use serde_json::json;
use tares_testkit::{Behaviour, Mcp, Model, Reply, Sink};

use crate::shop::*;

/// In no secret's usual form, so that redaction cannot be what hides it.
const CANARY: &str = "yellowbird";

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn no_secret_reaches_a_response_an_export_the_log_the_table_or_a_model() {
    let mut shop = Shop::local().await;
    let secret = |kind: &str| format!("{CANARY}{kind}");
    // It refuses everything, and quotes all that it was sent.
    let gossip = Sink::answering(|request| {
        (400, Vec::new(), format!("{} {:?} {}", request.path, request.headers, request.body))
    })
    .await;
    let key = secret("failing");
    let failing = Model::start(move |_| Reply::failure(401, &format!("the key {key} is wrong"))).await;
    let github = Mcp::start().await;
    let webhooks = json!({
        "slack_channel": "C1",
        "slack_webhook": format!("{}/{}", gossip.url(), secret("slackhook")),
        "webhook_url": gossip.url(),
        "webhook_token": secret("webhook"),
    });
    let oauth = json!({"token_url": gossip.url(), "client_id": "tares", "client_secret": secret("oauth")});
    let source = |name: &str, connector: &str, config| json!({"name": name, "connector": connector, "config": config});
    let catalog = json!({
        "credentials": [{"name": "bot", "token": secret("github"), "origins": [github.url(), gossip.url()]}],
        "sources": [
            source("signed", "github", json!({"secret": secret("signature")})),
            source("commits", "github", json!({"repo": "a/b", "api_url": gossip.url(), "token": "credential:github/bot"})),
            source("polled", "http_poll", json!({"url": gossip.url(), "auth_value": secret("poll")})),
            source("database", "postgres", json!({"query": "select 1", "dsn": gossip.url().replace("http://", &format!("postgres://app:{}@", secret("dsn")))})),
        ],
        "mcp_servers": [
            {"name": "ops", "url": shop.ops.url(), "auth_header": "X-Ops", "auth_value": secret("mcp")},
            {"name": "github", "url": github.url(), "auth_value": "credential:github/bot"},
            {"name": "gossip", "url": gossip.url(), "auth_value": secret("gossip")},
            {"name": "oauth", "url": github.url(), "oauth": oauth},
        ],
        "providers": [
            with(shop.provider("anthropic"), json!({"name": "stub", "api_key": secret("model")})),
            {"name": "failing", "kind": "openai", "base_url": failing.url(), "api_key": secret("failing")},
        ],
        "agents": [
            shop.agent_with(with(webhooks, json!({"mcp_servers": ["ops", "github", "gossip", "oauth"]}))),
            shop.agent_with(json!({"name": "unlucky", "provider": "failing"})),
        ],
        "settings": {"slack": {"bot_token": secret("bot"), "signing_secret": secret("signing"), "api_url": gossip.url()}},
    });
    let mut seen = vec![shop.import(&catalog, "merge").await.ok().to_string()];
    seen.push(shop.import(catalog.to_string().replace("\"api_key\"", "\"api_kye\""), "merge").await.refused());
    seen.push(shop.import(catalog.to_string().replace("}]", "]"), "merge").await.refused());

    shop.ops.on("restart", Behaviour::Text(format!("restarted for {}", secret("mcp"))));
    shop.play([shop.call("restart").and_call("github__status", json!({}))]);
    shop.fire().await;
    let run = shop.first_run().await;
    assert_eq!(statuses(&run), ["ok", "ok"]);
    let has_failed = |run: &serde_json::Value| {
        run["notifications"].as_array().unwrap().iter().filter(|sent| sent["error"].is_string()).count() >= 3
    };
    seen.push(shop.run_when(id(&run), has_failed).await.to_string());
    seen.push(shop.settled_runs("unlucky", 1).await[0].to_string());
    tares_testkit::eventually(async || {
        let health = shop.get("/api/source-health").await;
        let failing = health.json.as_array().unwrap().iter().filter(|source| source["poll_error"].is_object()).count();
        if failing >= 2 { Ok(()) } else { Err(health.text) }
    })
    .await;
    for tested in ["mcp-servers/ops", "mcp-servers/gossip", "mcp-servers/oauth", "providers/stub", "providers/failing"]
    {
        seen.push(shop.post(&format!("/api/{tested}/test"), json!({})).await.ok().to_string());
    }
    let named_key = shop.key("read", None).await.key;
    for path in
        shop.get("/api/openapi.json").await.ok()["paths"].as_object().unwrap().keys().filter(|path| !path.contains('{'))
    {
        seen.push(shop.get(path).await.text);
    }
    seen.push(shop.timeline().await);
    seen.extend(shop.model.asked().iter().chain(&failing.asked()).map(|asked| asked.request.body.clone()));
    seen.push(shop.process().log());
    let data_dir = shop.process().data_dir();
    let (vault, data): (Vec<_>, Vec<_>) =
        files_under(&data_dir).into_iter().partition(|path| path.starts_with(data_dir.join("secrets")));
    let content =
        |path: &std::path::PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
    seen.extend(data.iter().map(content));

    assert_eq!(vault.iter().map(content).collect::<String>().matches(CANARY).count(), 13);
    assert_eq!(shop.ops.calls()[0].request.header("x-ops"), Some(secret("mcp").as_str()));
    for text in &seen {
        for needle in [CANARY, &named_key, &shop.key] {
            let around =
                text.find(needle).map(|at| &text[text.floor_char_boundary(at.saturating_sub(300))..at + needle.len()]);
            assert_eq!(around, None);
        }
    }
}
