//! Real Prometheus, Alertmanager and Python MCP servers. `make test-peers` installs and runs them.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tares_testkit::{ClosedPort, Sink, column, text};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::shop::*;

/// Starts Prometheus or Alertmanager on loopback, and gives its address. `config` is JSON, and therefore YAML.
pub fn start(program: &str, folder: &Path, config: impl ToString, flags: &[&str]) -> (Child, String) {
    let file = format!("{program}.yml");
    std::fs::write(folder.join(&file), config.to_string()).unwrap();
    let address = ClosedPort::reserve().url().replace("http://", "");
    let child = Command::new(program)
        .current_dir(folder)
        .args([&format!("--config.file={file}"), &format!("--web.listen-address={address}"), "--log.level=error"])
        .args(flags)
        .kill_on_drop(true)
        .spawn()
        .unwrap_or_else(|error| panic!("could not start {program}: {error}; run `make peer-tools`"));
    (child, address)
}

/// Prometheus scrapes `target` and alerts on its `shop_failing`; Alertmanager passes that on to the shop.
async fn monitor(shop: &Shop, target: &Sink, folder: &Path) -> [Child; 2] {
    let authorization = json!({"credentials": shop.key("ingest", None).await.key});
    let webhook =
        json!({"url": format!("{}/ingest/{}", shop.url, shop.alerts), "http_config": {"authorization": authorization}});
    let config = json!({
        "route": {"receiver": "tares", "group_by": ["service"], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "tares", "webhook_configs": [webhook]}],
    });
    let (alertmanager, address) =
        start("prometheus-alertmanager", folder, config, &["--cluster.listen-address=", "--storage.path=alerts"]);

    let annotations = json!({"summary": "{{ $labels.service }} is failing"});
    let rule = json!({"alert": "ShopFailing", "expr": "shop_failing > 0", "annotations": annotations});
    std::fs::write(folder.join("rules.yml"), json!({"groups": [{"name": "shop", "rules": [rule]}]}).to_string())
        .unwrap();
    let config = json!({
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [address]}]}]},
        "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [target.url().replace("http://", "")]}]}],
    });
    let (prometheus, _) =
        start("prometheus", folder, config, &["--storage.tsdb.path=metrics", "--rules.alert.resend-delay=1s"]);
    [alertmanager, prometheus]
}

async fn an_alert_ends_in_a_tool_call(generation: usize) {
    let venvs = std::env::var("TARES_TEST_MCP_VENVS").expect("run these with `make test-peers`");
    let mut server = Command::new(Path::new(venvs.split(':').nth(generation - 1).unwrap()).join("bin/python"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/peers/ops_server.py"))
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = printed.next_line().await.unwrap().expect("the server prints its URL");

    let shop = Shop::local().await;
    shop.set_server(json!({"url": url})).await;
    assert_eq!(column(&shop.test_server().await.ok()["tools"], "name"), ["restart", "rollback"]);
    shop.opt_in(json!({"tool_rules": [{"tool": "*", "require": {"service": "{entity}"}}]})).await;
    shop.play([shop.call("rollback"), shop.call("restart")]);

    let metrics = format!("shop_failing{{service=\"{}\"}} 1\n", shop.service);
    let target = Sink::answering(move |_| (200, vec![("content-type", "text/plain".into())], metrics.clone())).await;
    let folder = tempfile::tempdir().unwrap();
    let _monitors = monitor(&shop, &target, folder.path()).await;

    let run = shop.first_run().await;
    assert_eq!((text(&run["status"]), statuses(&run)), ("ok", vec!["error", "ok"]));
    assert_eq!(run["calls"][1]["result"], format!("restarted {}", shop.service));
    assert_holds(shop.model.last().opening(), &["ShopFailing", &format!("{} is failing", shop.service)]);
    server.kill().await.unwrap();
    assert_eq!(printed.next_line().await.unwrap(), Some(format!("restart {}", shop.service)));
    assert_eq!(printed.next_line().await.unwrap(), None);
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn prometheus_to_a_server_on_the_python_sdk_1() {
    an_alert_ends_in_a_tool_call(1).await;
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn prometheus_to_a_server_on_the_python_sdk_2() {
    an_alert_ends_in_a_tool_call(2).await;
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn both_generations_of_the_python_client_read_through_tares() {
    let shop = Shop::local().await;
    shop.log("pool exhausted").await;
    let venvs = std::env::var("TARES_TEST_MCP_VENVS").expect("run these with `make test-peers`");
    for (venv, version) in venvs.split(':').zip(["2025-11-25", "2026-07-28"]) {
        let output = Command::new(Path::new(venv).join("bin/python"))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/peers/mcp_client.py"))
            .args([&format!("{}/mcp", shop.url), "read", &json!({"selector": shop.entity()}).to_string()])
            .env_clear()
            .env("TARES_KEY", shop.key("read", None).await.key)
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let seen = serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap();
        assert_eq!(seen["version"], version);
        assert_holds(seen, &["suspects", "findings", "pool exhausted"]);
    }
}
