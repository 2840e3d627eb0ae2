//! What pollers poll: an HTTP server, Docker's socket and PostgreSQL, each with an answer that is set beforehand.

use std::time::Duration;

use axum::Router;
use axum::routing::get;
use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};
use tares_sources::{Connector, Decoder, SourceSecrets};
use tares_testkit::CannedPostgres;
use tempfile::TempDir;
use tokio::net::UnixListener;

use crate::mutate;
use crate::stub::Canned;

const SOCKET: &str = "engine.sock";

pub struct Servers {
    http: Canned,
    /// Holds the socket, where a container's logs are the same answer as over HTTP.
    docker: TempDir,
    postgres: CannedPostgres,
}

/// A source, and what its server would say.
pub struct Case {
    pub name: String,
    pub decoder: Decoder,
    pub answer: Answer,
}

pub enum Answer {
    Json(Value),
    Rows(Vec<Value>),
    /// Dated lines, which Docker sends in frames.
    Lines(Vec<String>),
}

impl Servers {
    pub async fn start() -> Self {
        let (http, docker) = (Canned::start().await, tempfile::tempdir().unwrap());
        let (containers, logs) = (json!([{"Id": "1", "Names": ["/cart"]}]).to_string(), http.clone());
        let engine = Router::new().route("/containers/json", get(containers)).fallback(async move || logs.body());
        tokio::spawn(axum::serve(UnixListener::bind(docker.path().join(SOCKET)).unwrap(), engine).into_future());
        Self { http, docker, postgres: CannedPostgres::start().await }
    }

    pub fn secrets(&self) -> SourceSecrets {
        [("dsn".to_owned(), self.postgres.dsn().into())].into()
    }

    pub fn set(&self, answer: &Answer) {
        match answer {
            Answer::Json(value) => self.http.set(value.to_string()),
            Answer::Rows(rows) => self.postgres.set(rows.iter().map(Value::to_string)),
            Answer::Lines(lines) => self.http.set(lines.iter().flat_map(|line| frame(line)).collect_vec()),
        }
    }

    pub fn set_mutated(&self, answer: &Answer, rng: &mut Rng) {
        match answer {
            Answer::Json(value) => self.http.set(mutate::body(value, rng)),
            Answer::Rows(rows) => self.postgres.set(rows.iter().map(|row| mutate::body(row, rng))),
            Answer::Lines(lines) => {
                let frames = lines.iter().flat_map(|line| frame(&mutate::text(line, rng))).collect();
                self.http.set(if rng.bool() { mutate::bytes(frames, rng) } else { frames });
            }
        }
    }

    /// Every way of polling, each with an answer of `count` items.
    pub fn cases(&self, count: usize) -> Vec<Case> {
        let (url, then) = (&self.http.url, Timestamp::now() - Duration::from_secs(10));
        let each = |item: &dyn Fn(usize) -> Value| (0..count).map(item).collect_vec();
        let series = each(&|n| json!({"metric": {"job": format!("svc-{n}")}, "values": [[then.as_second(), "0.5"]]}));
        let alerts = each(
            &|n| json!({"labels": {"alertname": "Down", "service": n.to_string()}, "state": "firing", "activeAt": then}),
        );
        let lines = each(&|n| json!([(then.as_nanosecond() + n as i128).to_string(), format!("order {n} failed")]));
        let commits =
            each(&|n| json!({"sha": format!("{n:040}"), "commit": {"message": "Fix", "committer": {"date": then}}}));
        let items = each(&|n| json!({"id": n, "message": "up", "time": then}));
        let slow = each(&|n| json!({"pid": n, "started": then, "duration_ms": 5_001, "message": "slow query"}));
        let printed = |n| [format!("{then} ERROR order {n} failed\n"), format!("{then} {{\"msg\":\"order {n}\"}}\n")];
        let case = |connector: Connector, manner: &str, config: Value, answer| Case {
            name: format!("{connector}{manner}"),
            decoder: Decoder::new(connector, config.as_object().unwrap()).unwrap(),
            answer,
        };
        let http = |connector, config, answer| case(connector, "", config, Answer::Json(answer));
        let postgres = |manner, config, rows| case(Connector::Postgres, manner, config, Answer::Rows(rows));
        vec![
            http(
                Connector::Prometheus,
                json!({"url": url, "queries": [{"name": "up", "expr": "up"}]}),
                json!({"data": {"result": series}}),
            ),
            http(Connector::PrometheusAlerts, json!({"url": url}), json!({"data": {"alerts": alerts}})),
            http(
                Connector::Loki,
                json!({"url": url, "query": "{app=\"cart\"}"}),
                json!({"data": {"result": [{"stream": {"app": "cart"}, "values": lines}]}}),
            ),
            http(Connector::Github, json!({"repo": "shop/cart", "api_url": url}), json!(commits)),
            http(Connector::HttpPoll, json!({"url": url, "id_field": "id"}), json!({"items": items})),
            postgres("", json!({"query": "TABLE jobs"}), items.clone()),
            postgres(" by cursor", json!({"query": "TABLE jobs", "cursor_column": "id"}), items),
            postgres(" for slow queries", json!({"preset": "slow_queries"}), slow),
            case(
                Connector::DockerLogs,
                "",
                json!({"socket": self.docker.path().join(SOCKET)}),
                Answer::Lines((0..count).flat_map(printed).take(count).collect()),
            ),
        ]
    }
}

fn frame(line: &str) -> Vec<u8> {
    [&[1, 0, 0, 0], &(line.len() as u32).to_be_bytes(), line.as_bytes()].concat()
}
