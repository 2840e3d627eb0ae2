//! Bodies and catalogs of any size.

use std::io::Write;
use std::ops::Range;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

pub fn logs(count: usize) -> String {
    let line = |_| {
        let (service, order, level) =
            (fastrand::u8(..20), fastrand::u32(..), ["error", "info"][fastrand::usize(..20).min(1)]);
        format!(r#"{{"service":"svc-{service}","level":"{level}","message":"order {order} took {} ms"}}"#, order % 900)
    };
    (0..count).map(line).join("\n")
}

/// One Alertmanager notification, for the services `svc-N`.
pub fn alerts(services: Range<usize>) -> String {
    let alert = |n| {
        json!({"status": "firing", "labels": {"alertname": "Down", "service": format!("svc-{n}")},
            "annotations": {"summary": "No healthy replica"}, "startsAt": Timestamp::now(), "fingerprint": format!("{n:016x}")})
    };
    json!({"version": "4", "status": "firing", "alerts": services.map(alert).collect_vec()}).to_string()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// `count` items of each kind, which refer to each other. Every URL is `url`.
pub fn catalog(count: usize, url: &str) -> Value {
    let each = |item: &dyn Fn(String) -> Value| (0..count).map(|n| item(format!("item-{n}"))).collect_vec();
    json!({
        "projects": each(&|name| json!({"name": name})),
        "sources": each(&|name| json!({"name": name, "connector": "webhook", "projects": [name]})),
        "triggers": each(&|name| json!({"name": name, "project": name, "sources": [name]})),
        "mcp_servers": each(&|name| json!({"name": name, "url": url})),
        "providers": each(&|name| json!({"name": name, "kind": "openai", "base_url": url, "model": "m"})),
        "skills": each(&|name| json!({"name": name, "project": name, "description": "When", "body": "Check the pool."})),
        "agents": each(&|name| json!({"name": name, "project": name, "trigger": name, "provider": name, "enabled": true,
            "mcp_servers": [name], "tool_rules": [{"tool": format!("{name}__restart"), "mode": "ask"}]})),
    })
}
