//! Pollers against stubs. Each poll gets a new decoder and only the cursor, as after a restart.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query};
use axum::routing::{MethodRouter, get};
use jiff::{SignedDuration, Timestamp};
use tares_sources::{PollError, SourceSecrets};
use tares_testkit::{CannedPostgres, ClosedPort, Sink};

use crate::support::*;

type Parameters = BTreeMap<String, String>;

struct Poller {
    connector: Connector,
    config: Value,
    cursor: Option<String>,
}

impl Poller {
    fn new(connector: Connector, config: Value) -> Self {
        Self { connector, config, cursor: None }
    }

    /// Polls until nothing more is waiting, `seconds` after [`NOW`].
    async fn drain(&mut self, seconds: i64) -> Result<Vec<Event>, PollError> {
        let mut secrets: SourceSecrets = ["token", "auth_value"].map(|name| (name.to_owned(), "s3cret".into())).into();
        let given = |name: &&str| Some((name.to_string(), self.config[name].as_str()?.into()));
        secrets.extend(self.connector.secret_fields().iter().filter_map(given));
        let (mut events, now) = (Vec::new(), NOW + SignedDuration::from_secs(seconds));
        loop {
            let polled =
                decoder(self.connector, self.config.clone()).poll(&secrets, self.cursor.as_deref(), now).await?;
            events.extend(polled.events);
            self.cursor = polled.cursor;
            assert!(self.cursor.as_ref().is_none_or(|cursor| cursor.len() < 100_000));
            if !polled.more {
                return Ok(events);
            }
        }
    }
}

async fn serve(answer: impl Fn(&Parameters) -> Value + Send + Sync + 'static) -> Sink {
    Sink::answering(move |request| {
        assert_eq!(request.header("authorization"), Some("Bearer s3cret"));
        let query = request.path.split_once('?').unwrap_or_default().1;
        (200, vec![], answer(&url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()).to_string())
    })
    .await
}

/// A stub whose answer the test sets.
async fn serve_latest() -> (Sink, impl Fn(Value)) {
    let latest = Arc::new(Mutex::new(Value::Null));
    let shared = latest.clone();
    (serve(move |_| shared.lock().unwrap().clone()).await, move |value| *latest.lock().unwrap() = value)
}

#[tokio::test]
async fn prometheus_points_come_once_each_across_an_outage() {
    let stub = serve(|query| {
        let [start, end, step] = ["start", "end", "step"].map(|name| query[name].parse::<usize>().unwrap());
        let values: Vec<_> = (start..=end).step_by(step).map(|time| json!([time, "0.5"])).collect();
        json!({"data": {"result": [{"metric": {"job": "cart"}, "values": values}, {"metric": {}, "values": [[start, "NaN"]]}]}})
    })
    .await;
    let mut poller = Poller::new(Prometheus, json!({"url": stub.url(), "queries": [{"name": "errors", "expr": "up"}]}));
    let mut points = Vec::new();
    for seconds in [0, 1, 29, 30, 95, 20_000, 19_000, 20_010] {
        points.extend(poller.drain(seconds).await.unwrap());
    }
    let offsets: Vec<_> = points.iter().map(|point| point.time.duration_since(NOW).as_secs()).collect();
    assert_eq!(offsets, (-1800..=20_010).step_by(30).collect::<Vec<_>>());
    assert_eq!((&*points[0].event_type, points[0].value, entity(&points[0])), ("errors", Some(0.5), Some("cart")));

    poller.config["queries"] = json!([{"name": "renamed", "expr": "up"}, {"name": "added", "expr": "down"}]);
    let points = poller.drain(20_040).await.unwrap();
    let count = |name| points.iter().filter(|point| point.event_type == name).count();
    assert_eq!((count("renamed"), count("added")), (1, 61));
}

#[tokio::test]
async fn a_polled_alert_fires_once_and_resolves_once_even_in_a_storm() {
    let (stub, set) = serve_latest().await;
    let mut poller = Poller::new(PrometheusAlerts, json!({"url": stub.url()}));
    let alert = |n, state| json!({"labels": {"alertname": "Down", "service": format!("shop-{n}")}, "state": state, "activeAt": NOW});
    for (state, count, expected, status) in [
        ("pending", 1, 0, ""),
        ("firing", 2000, 2000, "firing"),
        ("firing", 2000, 0, ""),
        ("firing", 1999, 1, "resolved"),
    ] {
        set(json!({"data": {"alerts": (0..count).map(|n| alert(n, state)).collect::<Value>()}}));
        let events = poller.drain(0).await.unwrap();
        assert_eq!(events.len(), expected);
        assert!(events.iter().all(|event| event.labels.get("status") == Some(status) && entity(event).is_some()));
    }
}

#[tokio::test]
async fn loki_lines_come_once_each_when_pages_end_among_equal_times() {
    // Seven lines an instant, of which two are identical.
    let line = |n: usize| (NOW.as_nanosecond() + (n / 7) as i128 * 10_000_000, format!("line {}", n - n % 7 / 6));
    let stub = serve(move |query| {
        let [start, end, limit] = ["start", "end", "limit"].map(|name| query[name].parse::<i128>().unwrap());
        let lines = (0..12_000).map(line).filter(|(time, _)| (start..end).contains(time)).take(limit as usize);
        let values: Vec<_> = lines.map(|(time, line)| json!([time.to_string(), line])).collect();
        json!({"data": {"result": [{"stream": {"app": "cart"}, "values": values}]}})
    })
    .await;
    let mut poller = Poller::new(Loki, json!({"url": stub.url(), "query": "{app=\"cart\"}"}));
    let mut events = Vec::new();
    for seconds in [0, 16, 16, 100_000] {
        events.extend(poller.drain(seconds).await.unwrap());
    }
    assert!(texts(&events) == (0..12_000).map(|n| line(n).1).collect::<Vec<_>>(), "{} lines", events.len());
    assert_eq!(entity(&events[0]), Some("cart"));
}

#[tokio::test]
async fn commits_come_once_each_across_pages_and_merges() {
    let history = Arc::new(Mutex::new((0..150).rev().collect::<Vec<usize>>()));
    let shared = history.clone();
    let stub = serve(move |query| {
        let page: usize = query["page"].parse().unwrap();
        let commit = |n| json!({"sha": format!("{n:07}"), "commit": {"message": "Fix\nmore"}});
        shared.lock().unwrap().iter().skip(100 * (page - 1)).take(100).map(commit).collect()
    })
    .await;
    let mut poller = Poller::new(Github, json!({"repo": "shop/cart", "api_url": stub.url()}));
    assert_eq!(decoder(Github, poller.config.clone()).origins(), [stub.url()]);
    assert_eq!(poller.drain(0).await.unwrap().len(), 100);
    history.lock().unwrap().splice(..0, (150..380).rev());
    let expected: Vec<_> = (150..380).map(|n| format!("commit {n:07}: Fix")).collect();
    assert_eq!(texts(&poller.drain(0).await.unwrap()), expected);
    history.lock().unwrap().insert(20, 999);
    assert_eq!(texts(&poller.drain(0).await.unwrap()), ["commit 0000999: Fix"]);
    assert_eq!(poller.drain(0).await.unwrap(), []);
    assert!(!decoder(Github, json!({})).polls());
}

#[tokio::test]
async fn an_endpoints_items_come_once_by_id_or_else_when_they_change() {
    let (stub, set) = serve_latest().await;
    let mut by_id = Poller::new(HttpPoll, json!({"url": stub.url(), "id_field": "id"}));
    let mut by_content = Poller::new(HttpPoll, json!({"url": stub.url()}));
    let item = |id, message| json!({"id": id, "message": message});
    for (items, new, changed) in [
        (vec![item(1, "up")], vec!["up"], vec!["up"]),
        (vec![item(1, "up"), item(2, "b")], vec!["b"], vec!["b"]),
        (vec![item(1, "down")], vec![], vec!["down"]),
        (vec![item(1, "up"), item(2, "b")], vec![], vec!["up", "b"]),
    ] {
        set(json!({"items": items}));
        assert_eq!(texts(&by_id.drain(0).await.unwrap()), new);
        assert_eq!(texts(&by_content.drain(0).await.unwrap()), changed);
    }
    set((0..5000).map(|id| item(id + 3, "a")).collect());
    assert_eq!((by_id.drain(0).await.unwrap().len(), by_id.drain(0).await.unwrap().len()), (5000, 0));
}

fn serve_docker(containers: Value, logs: MethodRouter) -> (tempfile::TempDir, std::path::PathBuf) {
    let engine =
        axum::Router::new().route("/containers/json", get(containers.to_string())).route("/containers/{id}/logs", logs);
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("engine.sock");
    tokio::spawn(axum::serve(tokio::net::UnixListener::bind(&socket).unwrap(), engine).into_future());
    (folder, socket)
}

#[tokio::test]
async fn a_long_docker_line_loses_the_times_between_its_parts() {
    let (time, part) = (NOW - SignedDuration::from_secs(9), "a".repeat(16 << 10));
    let output = get(format!("{time} {part}{time} end\n"));
    let (_folder, socket) = serve_docker(json!([{"Id": "1", "Names": ["/db"]}]), output);
    let events = Poller::new(DockerLogs, json!({"socket": socket})).drain(0).await.unwrap();
    assert!(texts(&events) == [part + "end"]);
}

#[tokio::test]
async fn docker_lines_come_once_each_with_and_without_a_terminal() {
    let logs = async |Path(id): Path<String>, Query(query): Query<Parameters>| {
        let [since, until] = ["since", "until"].map(|name| query[name].parse::<f64>().unwrap() as i64);
        let seconds = (NOW.as_second()..NOW.as_second() + 10).filter(|second| (since..=until).contains(second));
        let lines = seconds.map(|second| format!("{} {id} {}\r\n", Timestamp::constant(second, 0), second % 10));
        let head = |line: &str| if id == "tty" { vec![] } else { vec![2, 0, 0, 0, 0, 0, 0, line.len() as u8] };
        lines.flat_map(|line| [head(&line), line.into_bytes()].concat()).collect::<Vec<u8>>()
    };
    let containers = json!([
        {"Id": "framed", "Names": ["/shop-cart-1"], "Labels": {"com.docker.compose.service": "cart"}},
        {"Id": "tty", "Names": ["/db"]},
        {"Id": "other", "Names": ["/other"]},
    ]);
    let (_folder, socket) = serve_docker(containers, get(logs));

    let mut poller = Poller::new(DockerLogs, json!({"socket": socket, "containers": ["cart", "db"]}));
    let mut lines = Vec::new();
    for seconds in [3, 3, 6, 9000] {
        if seconds == 6 {
            poller.config["containers"] = json!(["cart", "db", "other"]);
        }
        lines.extend(poller.drain(seconds).await.unwrap().iter().map(|e| format!("{} {}", entity(e).unwrap(), e.text)));
    }
    lines.sort();
    let expected = ["cart framed", "db tty", "other other"].map(|start| (0..10).map(move |n| format!("{start} {n}")));
    assert_eq!(lines, expected.into_iter().flatten().collect::<Vec<_>>());
}

#[tokio::test]
async fn an_edit_starts_a_poller_afresh_only_if_it_changes_what_is_polled() {
    let second = NOW.as_second() - 60;
    let stub = Sink::answering(move |request| {
        let series = json!({"stream": {}, "metric": {}, "values": [[second.to_string(), "1"]]});
        let answer = if request.path.contains("/api/v1/") {
            json!({"data": {"result": [series], "alerts": [{"state": "firing"}]}})
        } else {
            json!([{"id": 1, "sha": "a"}])
        };
        (200, vec![], answer.to_string())
    })
    .await;
    let database = CannedPostgres::start().await;
    database.set([r#"{"id": 1, "at": 1}"#]);
    let (url, dsn) = (stub.url(), database.dsn());
    let (slashed, elsewhere, labels) = (format!("{url}/"), format!("{url}/other"), json!([{"name": "id"}]));
    // A config, the edits that keep its place, and those that do not.
    let cases = [
        (
            Postgres,
            json!({"dsn": dsn, "query": "SELECT * FROM jobs", "cursor_column": "id"}),
            json!({"dsn": dsn.replace("password-1", "password-2"), "query": "SELECT *\nFROM jobs;", "labels": labels}),
            json!({"dsn": dsn.replace("shop", "other"), "query": "SELECT * FROM orders", "cursor_column": "at"}),
        ),
        (
            Loki,
            json!({"url": url, "query": "{a=\"b\"}"}),
            json!({"url": slashed, "token": "new", "labels": labels}),
            json!({"url": elsewhere, "query": "{a=\"c\"}", "tenant_id": "t", "username": "u"}),
        ),
        (
            Prometheus,
            json!({"url": url, "queries": [{"expr": "up"}]}),
            json!({"url": slashed, "token": "new", "step": "1m"}),
            json!({"url": elsewhere, "queries": [{"expr": "down"}]}),
        ),
        (PrometheusAlerts, json!({"url": url}), json!({"token": "new", "labels": labels}), json!({"url": elsewhere})),
        (
            Github,
            json!({"api_url": url, "repo": "shop/cart"}),
            json!({"token": "new", "repo": "Shop/Cart", "branch": "main"}),
            json!({"api_url": elsewhere, "repo": "shop/fork"}),
        ),
        (
            HttpPoll,
            json!({"url": url, "id_field": "id"}),
            json!({"auth_value": "new", "event_type": "audit"}),
            json!({"url": format!("{url}/?team=2"), "headers": {"X-Team": "2"}}),
        ),
    ];
    for (connector, config, same, other) in cases {
        let mut first = Poller::new(connector, config.clone());
        assert_eq!(first.drain(0).await.unwrap().len(), 1, "{connector}");
        for (edits, expected) in [(same, 0), (other, 1)] {
            for (key, value) in edits.as_object().unwrap() {
                let mut edited = Poller { connector, config: config.clone(), cursor: first.cursor.clone() };
                edited.config[key] = value.clone();
                assert_eq!(edited.drain(0).await.unwrap().len(), expected, "{connector} with {key}: {value}");
            }
        }
    }
}

#[tokio::test]
async fn a_failed_poll_says_what_to_fix_and_holds_no_secret() {
    let failure = async |url: String| Poller::new(PrometheusAlerts, json!({"url": url})).drain(0).await.unwrap_err().0;
    for (status, body, expected) in [
        (401, "no", "credentials"),
        (400, r#"{"error": "bad token s3cret"}"#, "bad token [REDACTED]"),
        (200, "<html>", "not JSON"),
        (200, "{}", "not Prometheus's"),
    ] {
        let stub = Sink::answering(move |_| (status, vec![], body.to_owned())).await;
        let message = failure(stub.url()).await;
        assert!(message.contains(expected), "{message}");
    }
    let closed = ClosedPort::reserve();
    assert!(failure(closed.url()).await.contains("refused"));
}

#[test]
fn a_note_shows_on_reads_that_select_its_entity() {
    let notes = json!([{"labels": {"service": "cart"}, "text": "cart"}, {"labels": {"service": "db"}, "text": "db"}, {"text": "all"}]);
    let selector = [("service", "cart"), ("level", "error")].map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(decoder(Reference, json!({"notes": notes})).notes(&selector.into()), ["cart", "all"]);
}
