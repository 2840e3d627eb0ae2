//! Both sides of each limit. Every case gets a new process, so that its peak memory is its own.

use std::path::Path;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::join_all;
use itertools::Itertools;
use reqwest::Method;
use serde_json::{Map, Value, json};
use tares_testkit::{Answer, ClosedPort, Model, Process, Reply, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::incident::{Incident, ended_runs};
use crate::inputs::{catalog, gzip, logs};
use crate::measure::{peak_megabytes, timed};
use crate::stub;

const MB: usize = 1 << 20;
const MEMORY_CAP: u64 = 2_000;
const FLOOD_TIME: Duration = Duration::from_secs(5);
const INGEST: &str = "/ingest/logs";
const IMPORT: &str = "/api/catalog/import";

struct Cases<'a> {
    binary: &'a Path,
    only: &'a str,
}

pub async fn run(binary: &Path, only: &str) {
    let (cases, nowhere) = (Cases { binary, only }, ClosedPort::reserve());
    let import = |yaml: String| json!({"yaml": yaml}).to_string();
    let labels = |n: usize| (0..n).map(|n| (format!("label{n}"), json!("value"))).collect::<Map<_, _>>();
    let long_lines = |kilobytes| format!("{}\n", "word ".repeat(205)[..1023].to_owned()).repeat(kilobytes);

    cases.sizes("body, KB", INGEST, &[1_024, 10_240], 10_241, long_lines).await;
    cases.sizes("unpacked, KB", INGEST, &[6_500, 65_536], 65_537, |n| gzip(long_lines(n))).await;
    cases.sizes("events", INGEST, &[20_000, 200_000], 200_001, |n| gzip(logs(n))).await;
    cases.sizes("one line, MB", INGEST, &[6, 63], 65, |n| gzip("token=a1 ".repeat(n * MB / 9))).await;
    cases.sizes("fields", INGEST, &[40_000, 400_000], 500_000, |n| json!(labels(n)).to_string()).await;
    cases
        .sizes("nesting", INGEST, &[10, 100], 1_000_000, |n| format!("{}1{}", r#"{"a":"#.repeat(n), "}".repeat(n)))
        .await;
    cases.sizes("selector labels", "/read", &[6, 64], 40_000, |n| json!({"selector": labels(n)}).to_string()).await;
    cases
        .sizes("`contains`", "/read", &[400, 4_000], 900_000, |n| json!({"contains": "x".repeat(n)}).to_string())
        .await;
    cases
        .sizes("named sources", "/read", &[200, 2_000], 2_000_000, |n| json!({"sources": vec!["logs"; n]}).to_string())
        .await;
    cases.sizes("window, days", "/read", &[40, 400], 401, |n| json!({"window": format!("{n}d")}).to_string()).await;
    cases
        .sizes("catalog items", IMPORT, &[199, 1_998], 2_001, |n| import(catalog(n, &nowhere.url()).to_string()))
        .await;
    cases
        .sizes("catalog items, far past", IMPORT, &[], 100_000, |n| {
            import(json!({"projects": (0..n).map(|n| json!({"name": format!("p{n}")})).collect_vec()}).to_string())
        })
        .await;
    cases.sizes("YAML nesting", IMPORT, &[], 1_000_000, |n| import("[".repeat(n))).await;
    cases
        .sizes("YAML aliases", IMPORT, &[], 30, |n| {
            import((1..n).fold("a0: &a0 [x]\n".to_owned(), |yaml, n| {
                format!("{yaml}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
            }))
        })
        .await;
    cases
        .sizes("YAML aliases of text", IMPORT, &[], 5_000, |n| {
            import(format!("a: &a {}\nb: [{}]", "x".repeat(MB), "*a,".repeat(n)))
        })
        .await;
    cases
        .sizes("redaction patterns", IMPORT, &[10, 100], 20_000, |n| {
            import(json!({"settings": {"redact": (0..n).map(|n| format!(r"\w{{8}}-{n}")).collect_vec()}}).to_string())
        })
        .await;

    cases.at_once("at once, 10 MB", true, 200, || long_lines(10_240).into()).await;
    cases.at_once("at once, 200,000 events", true, 40, || gzip(logs(200_000)).into()).await;
    cases.at_once("at once, 10 MB with no key", false, 200, || long_lines(10_240).into()).await;
    for (turns, calls) in [(1, 30), (1, 300), (100, 10), (100, 300), (1, 50_000)] {
        cases.calls(turns, calls).await;
    }
    for properties in [2_000, 20_000, 200_000] {
        cases.schema(properties).await;
    }
    cases.request_rate().await;
    cases.slow_headers().await;
}

impl Cases<'_> {
    async fn case(&self, name: String, work: impl AsyncFnOnce(&Process) -> String) {
        if name.contains(self.only) {
            let tares = Process::start(self.binary, &[]).await;
            let _incident = Incident::set_up(&tares, 50, Duration::ZERO).await;
            Answer::to(tares.request(Method::POST, INGEST).body(logs(1_000))).await.ok();
            let (outcome, peak) = (work(&tares).await, peak_megabytes(&tares));
            println!("{name:<38} peak {peak:>4} MB  {outcome:.170}");
            assert!(peak < MEMORY_CAP);
        }
    }

    /// What is accepted must also be readable.
    async fn sizes<B: Into<Bytes>>(
        &self,
        name: &str,
        path: &str,
        within: &[usize],
        past: usize,
        body: impl Fn(usize) -> B,
    ) {
        for size in within.iter().copied().chain([past]) {
            self.case(format!("{name}: {size}"), async |tares| {
                let (answer, time) = timed(Answer::to(tares.request(Method::POST, path).body(body(size).into()))).await;
                let (status, (reading, read)) = (answer.status, timed(tares.post("/read", json!({}))).await);
                reading.ok();
                let said = if size == past { answer.refused() } else { answer.ok()["warnings"].to_string() };
                format!("{status} in {time:.0?}, then a read in {read:.0?}; {said}")
            })
            .await;
        }
    }

    async fn at_once(&self, name: &str, has_key: bool, count: usize, body: impl FnOnce() -> Bytes) {
        self.case(format!("{name}: {count}"), async |tares| {
            let body = body();
            let request =
                || if has_key { tares.request(Method::POST, INGEST) } else { tares.anonymous(Method::POST, INGEST) };
            // A sender that is refused in mid-body may see only a reset.
            let send = async |_| request().body(body.clone()).send().await.ok().map(|answer| answer.status().as_u16());
            let health = async {
                tokio::time::sleep(Duration::from_millis(300)).await;
                timed(tares.get("/health")).await.1
            };
            let ((answers, time), health) = tokio::join!(timed(join_all((0..count).map(send))), health);
            format!("{:?} in {time:.0?}; /health in {health:.0?}", answers.iter().counts())
        })
        .await;
    }

    async fn calls(&self, turns: usize, calls: usize) {
        self.case(format!("calls: {turns} turns of {calls}"), async |tares| {
            let turn = (0..calls).fold(Reply::say(&"Checking. ".repeat(200)), |reply, _| reply.and_call("ops__status", json!({})));
            let model = Model::playing(vec![turn; turns]).await;
            let provider = json!({"name": "busy", "kind": "openai", "base_url": model.url(), "model": "m"});
            let agent = json!({"name": "fixer", "enabled": true, "provider": "busy", "mcp_servers": ["ops"], "max_rounds": 100});
            tares.import(json!({"providers": [provider], "agents": [agent]}), "merge").await.ok();
            tares.post("/api/runs", json!({"agent": "fixer"})).await.ok();
            let run = ended_runs(tares, 1).await.remove(0);
            let [from, to] = ["created_at", "ended_at"].map(|field| text(&run[field]).parse::<jiff::Timestamp>().unwrap());
            let (page, shown) = timed(tares.get(&format!("/api/runs/{}", text(&run["id"])))).await;
            let (made, time) = (page.ok()["calls"].as_array().unwrap().len(), to.duration_since(from).unsigned_abs());
            format!("{} with {made} calls in {time:.0?}, shown in {shown:.0?}; {}", run["status"], run["reason"])
        }).await;
    }

    async fn schema(&self, properties: usize) {
        self.case(format!("tool schema, properties: {properties}"), async |tares| {
            let names = (0..properties).map(|n| format!("p{n}")).collect_vec();
            let properties: Map<_, _> = names.iter().map(|name| (name.clone(), json!({}))).collect();
            let schema = json!({"properties": properties, "required": names, "anyOf": [{"$ref": "#"}, {"$ref": "#"}]});
            let tools = json!({"tools": [{"name": "wide", "inputSchema": schema}]});
            let url = stub::mcp(move |request: &Value| {
                (request["method"] == "tools/list").then(|| stub::result(request, tools.clone()))
            })
            .await;
            let (answer, time) = timed(tares.post("/api/test/mcp-server", json!({"name": "wide", "url": url}))).await;
            format!("ok: {} in {time:.0?}", answer.ok()["ok"])
        })
        .await;
    }

    /// Strangers knock as fast as they can, while a sender with a key goes on delivering.
    async fn request_rate(&self) {
        self.case("requests a second, with no key".to_owned(), async |tares| {
            let until = Instant::now() + FLOOD_TIME;
            let knock = async |_| {
                let mut statuses = Vec::new();
                while Instant::now() < until {
                    statuses.push(Answer::to(tares.anonymous(Method::POST, INGEST)).await.status);
                }
                statuses
            };
            let deliver = async {
                let mut slowest = Duration::ZERO;
                while Instant::now() < until {
                    let (answer, time) = timed(tares.post(INGEST, json!({"message": "still here"}))).await;
                    answer.ok();
                    slowest = slowest.max(time);
                }
                slowest
            };
            let (statuses, slowest) = tokio::join!(join_all((0..32).map(knock)), deliver);
            let statuses = statuses.into_iter().flatten().counts();
            assert!(statuses.contains_key(&503), "the flood did not reach the limit: {statuses:?}");
            format!("{statuses:?} in {FLOOD_TIME:?}; the slowest delivery took {slowest:.0?}")
        })
        .await;
    }

    async fn slow_headers(&self) {
        self.case("unfinished headers: 3000".to_owned(), async |tares| {
            let (began, mut connections) = (Instant::now(), Vec::new());
            for _ in 0..3_000 {
                let mut connection = TcpStream::connect(tares.url.trim_start_matches("http://")).await.unwrap();
                connection.write_all(b"POST /ingest/logs HTTP/1.1\r\nHost: tares\r\n").await.unwrap();
                connections.push(connection);
            }
            let newcomer = tares_testkit::Client::new(&tares.url, &tares.key);
            let (answer, time) = timed(newcomer.post(INGEST, json!({"message": "still here"}))).await;
            answer.ok();
            let mut last = connections.pop().unwrap();
            let closed = tokio::time::timeout(Duration::from_secs(90), last.read_to_end(&mut Vec::new())).await;
            assert!(closed.is_ok(), "the connection is still open");
            format!("a new sender is answered in {time:.0?}; the last is closed after {:.0?}", began.elapsed())
        })
        .await;
    }
}
