//! Importing and exporting the catalog.

use serde_json::json;
use tares_testkit::unique;

use crate::shop::*;

async fn export(shop: &Shop) -> String {
    let answer = shop.get("/api/catalog/export").await;
    assert_eq!(answer.status, 200);
    answer.text
}

#[tokio::test]
async fn an_invalid_import_changes_nothing() {
    let shop = Shop::open().await;
    let before = export(&shop).await;
    let valid_source = json!({"name": unique("new"), "connector": "webhook"});
    let dangling = json!({"sources": [valid_source], "agents": [{"name": "a", "trigger": "missing"}]}).to_string();
    for mode in ["replace", "merge"] {
        for yaml in [&dangling, "sources: [", "just words", ""] {
            shop.import(yaml, mode).await.refused();
        }
    }
    assert_eq!(export(&shop).await, before);
}

#[tokio::test]
async fn a_misspelt_key_is_named_with_its_place_and_the_nearest_valid_one() {
    let shop = Shop::open().await;
    let agent = shop.agent_with(json!({"tool_rules": [{"tool": "ops__*", "mdoe": "deny"}]}));
    assert_holds(
        shop.import(json!({"agents": [agent]}), "merge").await.refused(),
        &["agents[0].tool_rules[0]", "mdoe", "`mode`"],
    );
    let source = json!({"name": "typo", "connector": "webhook", "config": {"text_templat": "{message}"}});
    assert_holds(shop.post("/api/sources", source).await.refused(), &["text_templat", "`text_template`"]);
}

#[tokio::test]
async fn an_export_imports_again_and_keeps_its_secrets() {
    let shop = Shop::acting(json!({"tool_rules": [{"tool": "ops__status", "require": {"service": "{entity}"}}]})).await;
    shop.set_server(json!({"auth_value": "Bearer open-sesame", "headers": {"X-MCP-Readonly": "true"}})).await;
    shop.ops.set(|ops| ops.required_header = Some(("authorization", "Bearer open-sesame".into())));
    let yaml = export(&shop).await;
    shop.import(&yaml, "replace").await.ok();
    assert_eq!(export(&shop).await, yaml);
    shop.play([shop.call("status")]);
    assert_eq!(statuses(&shop.run().await), ["ok"]);
}

#[tokio::test]
async fn merge_keeps_what_replace_removes() {
    let shop = Shop::open().await;
    let name = unique("extra");
    let catalog = json!({"sources": [{"name": name, "connector": "webhook"}]});
    shop.import(&catalog, "merge").await.ok();
    assert_holds(export(&shop).await, &[&name, &shop.agent]);
    shop.import(&catalog, "replace").await.ok();
    assert_lacks(export(&shop).await, &[&shop.agent]);
}

#[tokio::test]
async fn edits_that_race_are_all_kept() {
    let shop = Shop::open().await;
    let names = ["a", "b", "c", "d"].map(unique);
    futures::future::join_all(
        names.iter().map(|name| shop.set("sources", json!({"name": name, "connector": "webhook"}))),
    )
    .await;
    assert_holds(export(&shop).await, &names.each_ref().map(String::as_str));
}

#[tokio::test]
async fn an_item_in_use_cannot_be_deleted() {
    let shop = Shop::acting(json!({})).await;
    assert_holds(shop.delete("/api/mcp-servers/ops").await.refused(), &[&shop.agent]);
    shop.delete(&format!("/api/agents/{}", shop.agent)).await.ok();
    shop.delete("/api/mcp-servers/ops").await.ok();
    assert_eq!(shop.get("/api/mcp-servers/ops").await.status, 404);
}

#[tokio::test]
async fn a_put_with_no_name_changes_only_its_fields_and_a_stale_etag_is_a_conflict() {
    let shop = Shop::open().await;
    let path = format!("/api/agents/{}", shop.agent);
    let before = shop.get(&path).await.ok();
    let after = shop.put(&path, json!({"enabled": false})).await.ok();
    assert_eq!(with(after, json!({"enabled": true, "meta": before["meta"]})), before);
    let stale =
        shop.request(reqwest::Method::PUT, &path).header("if-match", tares_testkit::text(&before["meta"]["etag"]));
    assert_eq!(tares_testkit::Answer::to(stale.json(&before)).await.status, 409);
}

#[tokio::test]
async fn values_mean_what_their_author_meant() {
    let shop = Shop::open().await;
    let name = unique("typed");
    let yaml = format!(
        "agents:\r\n- name: {name}\r\n  daily_cap: \"10\"\r\n  max_rounds: 4.0\r\n  budget_usd: '2.5'\r\n  enabled: yes\r\n  \
         tool_rules: [{{tool: '*', require: {{account: 012345678901, country: no, build: 1_2}}}}]\r\n"
    );
    let check = async |yaml: String| {
        shop.import(yaml, "merge").await.ok();
        let agent = shop.get(&format!("/api/agents/{name}")).await.ok();
        let read = ["daily_cap", "max_rounds", "budget_usd", "enabled"].map(|field| &agent[field]);
        assert_eq!(json!(read), json!([10, 4, 2.5, true]));
        assert_eq!(
            agent["tool_rules"][0]["require"],
            json!({"account": "012345678901", "country": "no", "build": "1_2"})
        );
    };
    check(yaml).await;
    check(export(&shop).await).await;
    let unquoted = format!("agents:\n- name: {name}\n  slack_channel: #incidents\n");
    assert_holds(shop.import(unquoted, "merge").await.refused(), &["line 3", "quotes"]);
    assert_holds(shop.import("agents: [{name: a, daily_cap: 1.5}]", "merge").await.refused(), &["daily_cap"]);
}

#[tokio::test]
async fn text_that_is_not_utf_8_is_refused_and_never_garbled() {
    let shop = Shop::local().await;
    let (skill, project): (&[u8], &[u8]) = (b"---\nname: menu\n---\ncaf\xe9", b"{\"name\": \"caf\xe9\"}");
    for (path, body) in [("/api/skill-files", skill), ("/api/projects", project)] {
        let answer = tares_testkit::Answer::to(shop.request(reqwest::Method::POST, path).body(body)).await;
        assert_holds(answer.refused(), &["UTF-8"]);
    }
}
