//! A model and an MCP server that hang, drip or send without end. Every run still ends, in bounded memory.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures::future::join_all;
use futures::{StreamExt, stream};
use itertools::iproduct;
use serde_json::json;
use tares_testkit::{Model, Process, Reply, text};

use crate::incident::ended_runs;
use crate::measure::{peak_megabytes, timed};
use crate::stub;

const MEMORY_CAP: u64 = 200;
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

#[derive(Clone, Copy, Debug)]
enum Vice {
    Hangs,
    Drips,
    /// 4 GB.
    Floods,
}

impl Vice {
    fn response(self, content_type: &'static str) -> Response {
        let (pause, bytes) = match self {
            Self::Hangs => (Duration::from_secs(3_600), 1),
            Self::Drips => (Duration::from_millis(200), 1),
            Self::Floods => (Duration::ZERO, 1 << 20),
        };
        let chunks = stream::repeat(Bytes::from(vec![b' '; bytes])).take(4_096).then(move |chunk| async move {
            tokio::time::sleep(pause).await;
            Ok::<_, Infallible>(chunk)
        });
        ([("content-type", content_type)], Body::from_stream(chunks)).into_response()
    }
}

pub async fn run(binary: &Path) {
    let peers = [("model", JSON), ("tools/list", JSON), ("tools/call", JSON), ("tools/call", EVENTS)];
    let cases = iproduct!(peers, [Vice::Hangs, Vice::Drips, Vice::Floods]);
    join_all(cases.map(|((part, content_type), vice)| case(binary, part, content_type, vice))).await;
}

async fn case(binary: &Path, part: &'static str, content_type: &'static str, vice: Vice) {
    let sound = Model::playing([Reply::call("ops__restart", json!({}))]).await;
    let model = if part == "model" {
        stub::serve(Router::new().fallback(async move |_: Bytes| vice.response(content_type))).await
    } else {
        sound.url()
    };
    let ops = stub::mcp(move |request| (request["method"] == part).then(|| vice.response(content_type))).await;
    let catalog = json!({
        "mcp_servers": [{"name": "ops", "url": ops}],
        "providers": [{"name": "stub", "kind": "anthropic", "base_url": model, "api_key": "test", "model": "m"}],
        "agents": [{"name": "fixer", "enabled": true, "provider": "stub", "mcp_servers": ["ops"]}],
    });
    let tares = Process::start(binary, &[]).await;
    tares.import(catalog, "merge").await.ok();
    tares.post("/api/runs", json!({"agent": "fixer", "entity": {"service": "cart"}})).await.ok();
    let (runs, time) = timed(ended_runs(&tares, 1)).await;
    let run = tares.get(&format!("/api/runs/{}", text(&runs[0]["id"]))).await.ok();
    let (status, call, peak) = (text(&run["status"]), &run["calls"][0], peak_megabytes(&tares));
    let why = match part {
        "model" => &run["reason"],
        "tools/list" => &run["skipped_servers"][0]["reason"],
        _ => &call["result"],
    };
    println!("{part} ({content_type}) {vice:?}: {status} in {time:.0?}, peak {peak} MB: {:.110}", text(why));
    assert_eq!(status, if part == "model" { "failed" } else { "ok" });
    assert!(peak < MEMORY_CAP && run["summary"].is_string() && (part != "tools/call" || call["status"] == "unknown"));
}
