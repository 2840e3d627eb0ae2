//! Connectors against real Prometheus, Alertmanager, PostgreSQL and OpenTelemetry. `make test-peers` runs them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Value, json};
use tares_testkit::{ClosedPort, Sink, eventually, text};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::peers::start;
use crate::shop::*;
use crate::sources::{add, events_when, shows, snippet};

async fn run(command: &mut Command) -> Result<(), String> {
    let output = command.kill_on_drop(true).output().await.map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn prometheus_is_polled_for_queries_and_alerts() {
    let failing = Arc::new(AtomicU8::new(1));
    let gauge = failing.clone();
    let metrics = move || format!("shop_failing{{service=\"cart\"}} {}\n", gauge.load(Ordering::SeqCst));
    let target = Sink::answering(move |_| (200, vec![("content-type", "text/plain".into())], metrics())).await;
    let folder = tempfile::tempdir().unwrap();
    let rule = json!({"alert": "ShopFailing", "expr": "shop_failing > 0", "annotations": {"summary": "It fails"}});
    std::fs::write(folder.path().join("rules.yml"), json!({"groups": [{"name": "shop", "rules": [rule]}]}).to_string())
        .unwrap();
    let config = json!({
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [target.url().replace("http://", "")]}]}],
    });
    let (_prometheus, address) = start("prometheus", folder.path(), config, &["--storage.tsdb.path=metrics"]);

    let (shop, url) = (Shop::local().await, format!("http://{address}"));
    let queries = |expr| json!({"url": url, "step": "1s", "queries": [{"expr": expr}]});
    let points = add(&shop, "prometheus", queries("shop_failing")).await;
    let broken = add(&shop, "prometheus", queries("rate(")).await;
    let alerts = add(&shop, "prometheus_alerts", json!({"url": url})).await;
    events_when(&shop, &alerts, |events| !events.is_empty()).await;
    events_when(&shop, &points, |events| events.iter().any(|point| point["value"] == 1.0)).await;
    failing.store(0, Ordering::SeqCst);

    let alerts = events_when(&shop, &alerts, |events| events.len() > 1).await;
    let said: Vec<_> =
        alerts.iter().map(|alert| (text(&alert["labels"]["status"]), text(&alert["labels"]["service"]))).collect();
    assert_eq!(said, [("resolved", "cart"), ("firing", "cart")]);
    let points = events_when(&shop, &points, |events| events.iter().any(|point| point["value"] == 0.0)).await;
    let seconds: Vec<_> =
        points.iter().map(|point| text(&point["time"]).parse::<jiff::Timestamp>().unwrap().as_second()).collect();
    assert!(seconds.windows(2).all(|pair| pair[0] == pair[1] + 1), "{seconds:?}");
    assert_eq!((text(&points[0]["event_type"]), text(&points[0]["labels"]["service"])), ("shop_failing", "cart"));
    shows(&shop, &broken, "poll_error", "parse error").await;
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn alertmanager_runs_on_the_snippet() {
    let (shop, folder) = (Shop::local().await, tempfile::tempdir().unwrap());
    let config = snippet(&shop, "alertmanager", &shop.alerts).await.replace("route:", "route:\n  group_wait: 0s");
    let flags = ["--cluster.listen-address=", "--storage.path=alerts"];
    let (_alertmanager, address) = start("prometheus-alertmanager", folder.path(), config, &flags);
    let alertmanager = tares_testkit::Client::new(&format!("http://{address}"), "");
    eventually(async || {
        let alert = json!([{"labels": {"alertname": "Down", "app": "cart"}}]);
        alertmanager
            .anonymous(reqwest::Method::POST, "/api/v2/alerts")
            .json(&alert)
            .send()
            .await
            .map_err(|error| error.to_string())
    })
    .await;
    assert_eq!(events_when(&shop, &shop.alerts, |events| events.len() == 1).await[0]["labels"]["service"], "cart");
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn opentelemetrys_python_exporter_runs_on_the_snippet_and_on_the_standard_paths() {
    let venv = std::env::var("TARES_TEST_OTEL_VENV").expect("run these with `make test-peers`");
    let sender = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/peers/otel_sender.py");
    for standard_paths in [false, true] {
        let shop = Shop::local().await;
        let source = add(&shop, "otlp", json!({})).await;
        let mut setup = snippet(&shop, "otlp", &source).await;
        if standard_paths {
            setup = setup.lines().filter(|line| !line.contains("_ENDPOINT")).collect::<Vec<_>>().join("\n");
            setup += &format!("\nexport OTEL_EXPORTER_OTLP_ENDPOINT={} OTEL_EXPORTER_OTLP_COMPRESSION=gzip", shop.url);
        }
        let script = format!("{setup}\nexec '{venv}/bin/python' '{sender}'");
        run(Command::new("/bin/sh").args(["-c", &script]).env_clear().env("OTEL_SERVICE_NAME", "cart")).await.unwrap();

        let events = events_when(&shop, &source, |events| events.len() == 4).await;
        let of = |event_type| events.iter().find(|event| event["event_type"] == event_type).unwrap();
        assert!(events.iter().all(|event| event["labels"]["service"] == "cart"));
        assert_eq!((text(&of("log")["text"]), text(&of("log")["labels"]["level"])), ("card declined", "error"));
        assert_eq!((&of("orders")["value"], &of("latency")["value"]), (&json!(3.0), &json!(200.0)));
        assert_holds(of("span"), &["charge failed", "no answer", r#""calls":"payments""#, r#""level":"error""#]);
    }
}

/// A server on loopback that takes only TLS, with a certificate for `localhost`.
struct Postgres {
    _server: Child,
    folder: TempDir,
    port: String,
}

impl Postgres {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = ClosedPort::reserve().url().rsplit(':').next().unwrap().to_owned();
        let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout data/server.key -out data/server.crt";
        let prepare = format!(
            "echo db-password-123 > password && initdb -D data -U admin --pwfile password --no-sync && {certify} \
             && echo 'hostssl all all all scram-sha-256' > data/pg_hba.conf"
        );
        run(&mut Self::shell(folder.path(), &prepare)).await.unwrap();
        let serve = format!("exec postgres -D data -h 127.0.0.1 -p {port} -k '' -c ssl=on -c fsync=off 2> log");
        let server = Self::shell(folder.path(), &serve).kill_on_drop(true).spawn().unwrap();
        let postgres = Self { _server: server, folder, port };
        eventually(async || run(&mut postgres.psql("CREATE TABLE jobs (id serial, batch int, message text)")).await)
            .await;
        postgres
    }

    /// PostgreSQL will not run as root, and Debian keeps its programs off the path.
    fn shell(folder: &Path, script: &str) -> Command {
        const NOBODY: u32 = 65534;
        let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
        let path = std::env::var_os("PATH").unwrap();
        let path: Vec<PathBuf> =
            versions.map(|version| version.path().join("bin")).chain(std::env::split_paths(&path)).collect();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(folder).env_clear().env("PATH", std::env::join_paths(path).unwrap());
        if matches!(folder.metadata().unwrap().uid(), 0 | NOBODY) {
            std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn dsn(&self, host: &str, mode: &str) -> String {
        format!("postgres://admin:db-password-123@{host}:{}/postgres?sslmode={mode}", self.port)
    }

    fn psql(&self, sql: &str) -> Command {
        let mut psql = Self::shell(self.folder.path(), r#"exec psql "$DSN" -qc "$SQL""#);
        psql.env("DSN", self.dsn("127.0.0.1", "require"))
            .env("SQL", sql)
            .env("PGAPPNAME", "checkout")
            .kill_on_drop(true);
        psql
    }
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn postgres_reports_a_slow_query_and_follows_a_table_without_writing() {
    let (shop, postgres) = (Shop::local().await, Postgres::start().await);
    let source = async |config: Value| {
        add(&shop, "postgres", with(json!({"dsn": postgres.dsn("127.0.0.1", "require")}), config)).await
    };

    let slow = source(json!({"preset": "slow_queries", "slower_than": "1s"})).await;
    run(&mut postgres.psql("SELECT pg_sleep(4)")).await.unwrap();
    let found = events_when(&shop, &slow, |events| !events.is_empty()).await;
    assert_eq!((found.len(), text(&found[0]["labels"]["service"])), (1, "checkout"));
    assert_holds(&found[0]["text"], &["slow query", "Timeout:PgSleep", "SELECT pg_sleep(4)"]);

    // Later rows share the cursor's value, and the row at the cursor changes between polls.
    let query =
        "SELECT *, random() FROM jobs WHERE message IS NULL UNION ALL SELECT *, 0 FROM jobs WHERE message <> '';";
    let jobs = source(json!({"query": query, "cursor_column": "batch"})).await;
    let insert = "INSERT INTO jobs (batch, message) SELECT";
    for (rows, total) in
        [("1, 'a'", 1), ("1, 'b'", 2), ("2 + n / 7, 'c' FROM generate_series(1, 4500) n", 4502), ("9999, NULL", 4503)]
    {
        run(&mut postgres.psql(&format!("{insert} {rows}"))).await.unwrap();
        eventually(async || {
            let read =
                shop.post("/read", json!({"selector": {}, "project": shop.project, "sources": [jobs]})).await.ok();
            if read["count"] == total { Ok(()) } else { Err(format!("{} of {total}", read["count"])) }
        })
        .await;
    }

    let certificate = std::fs::read_to_string(postgres.folder.path().join("data/server.crt")).unwrap();
    let one = "SELECT 'ok' AS message";
    let verified =
        source(json!({"query": one, "dsn": postgres.dsn("localhost", "verify-full"), "ca_certificate": certificate}))
            .await;
    events_when(&shop, &verified, |events| events.len() == 1).await;
    for (config, words) in [
        (json!({"query": one, "dsn": postgres.dsn("localhost", "verify-full")}), "certificate"),
        (
            json!({"query": one, "dsn": postgres.dsn("127.0.0.1", "require").replace("123@", "456@")}),
            "password authentication",
        ),
        (json!({"query": "SELECT nextval('jobs_id_seq')"}), "read-only transaction"),
        (json!({"query": "SELECT 1) AS tares_row; COMMIT; SELECT * FROM (SELECT 1"}), "multiple commands"),
    ] {
        shows(&shop, &source(config).await, "poll_error", words).await;
    }
    let latest = events_when(&shop, &jobs, |_| true).await;
    assert_eq!(latest.iter().filter(|event| event["payload"]["batch"] == 9999).count(), 1);
}

#[tokio::test]
#[ignore = "needs real peers: make test-peers"]
async fn postgres_keeps_its_place_when_its_password_changes_and_not_when_its_query_does() {
    let (shop, postgres) = (Shop::local().await, Postgres::start().await);
    let sql = async |sql| run(&mut postgres.psql(sql)).await.unwrap();
    sql(
        "INSERT INTO jobs (id, message) VALUES (500, 'job'); CREATE TABLE orders AS SELECT 1 AS id, 'order' AS message",
    )
    .await;
    let config = |dsn, table| json!({"dsn": dsn, "query": format!("SELECT * FROM {table}"), "cursor_column": "id"});
    let dsn = postgres.dsn("127.0.0.1", "require");
    let name = add(&shop, "postgres", config(&dsn, "jobs")).await;
    events_when(&shop, &name, |events| events.len() == 1).await;

    sql("INSERT INTO jobs (id, message) VALUES (501, 'later'); ALTER ROLE admin PASSWORD 'db-password-456'").await;
    let rotated = dsn.replace("123@", "456@");
    for (table, expected) in [("jobs", &["later", "job"][..]), ("orders", &["order", "later", "job"])] {
        let source = json!({"name": name, "connector": "postgres", "projects": [shop.project], "poll": "1s"});
        shop.set("sources", with(source, json!({"config": config(&rotated, table)}))).await;
        let events = events_when(&shop, &name, |events| events.len() >= expected.len()).await;
        assert_eq!(tares_testkit::column(&json!(events), "text"), expected);
    }
}
