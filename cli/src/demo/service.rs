//! One of the shop's services: an HTTP server under a supervisor, the ways it can break, and what mends each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::telemetry::Telemetry;

const PRICES: &str = r#"{"mug": 900, "teapot": 2400, "kettle": 3900}"#;
const BACK_OFF: Duration = Duration::from_millis(250);
const REPORT_HOLDS_LOCK: Duration = Duration::from_millis(600);
const REPORT_PID: u32 = 4121;
const SLOW_QUERY: Duration = Duration::from_millis(300);
const PRIMARY: &str = "eu-west";
const STANDBY: &str = "eu-north";

#[derive(Clone, Copy)]
struct Release {
    version: &'static str,
    /// The price that it puts on the front page.
    featured: &'static str,
}

const RELEASES: [Release; 2] =
    [Release { version: "v2.3.1", featured: "mug" }, Release { version: "v2.4.0", featured: "samovar" }];

#[derive(Clone, Copy)]
pub enum Fault {
    CorruptCache,
    LockedTable,
    BadRelease,
    GatewayOutage,
}

struct State {
    /// None while it is down.
    url: Option<String>,
    /// The file on its scratch volume, which outlives a crash.
    price_cache: &'static str,
    /// An index into [`RELEASES`].
    release: usize,
    report: Option<AbortHandle>,
    region: &'static str,
    failed_region: Option<&'static str>,
}

pub struct Service {
    pub name: &'static str,
    pub telemetry: Telemetry,
    state: Mutex<State>,
    table: tokio::sync::Mutex<()>,
    exit: Notify,
    gateway: String,
    http: reqwest::Client,
}

impl Service {
    /// Starts the outside gateway that it depends on.
    pub async fn new(name: &'static str, telemetry: Telemetry) -> Result<Arc<Self>> {
        let (listener, gateway) = super::listen().await?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build()?;
        let state =
            State { url: None, price_cache: PRICES, release: 0, report: None, region: PRIMARY, failed_region: None };
        let (state, table, exit) = (Mutex::new(state), Default::default(), Notify::new());
        let service = Arc::new(Self { name, telemetry, state, table, exit, gateway, http });
        let this = service.clone();
        let answer = move |axum::extract::Path(region): axum::extract::Path<String>| {
            let is_out = this.state().failed_region == Some(&region);
            async move { if is_out { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK } }
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/{region}", get(answer))).into_future());
        Ok(service)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A customer's request: its status, or none if nothing answered, and how long it took.
    pub async fn visit(&self) -> (Option<StatusCode>, Duration) {
        let (start, url) = (Instant::now(), self.state().url.clone());
        let Some(url) = url else { return (None, Duration::ZERO) };
        (self.http.get(url).send().await.ok().map(|answer| answer.status()), start.elapsed())
    }

    pub async fn supervise(self: Arc<Self>) -> Result<()> {
        loop {
            if self.prices().is_some() {
                let ((listener, url), this) = (super::listen().await?, self.clone());
                let router = Router::new().route("/", get(async move || this.answer().await));
                self.state().url = Some(url);
                self.telemetry.log("info", "listening");
                tokio::select! {
                    served = axum::serve(listener, router).into_future() => served?,
                    () = self.exit.notified() => self.state().url = None,
                }
            } else {
                self.telemetry.log("warn", "exited with code 101; back-off restarting failed container");
                tokio::time::sleep(BACK_OFF).await;
            }
        }
    }

    /// None if the process dies reading them.
    fn prices(&self) -> Option<HashMap<String, u32>> {
        let died = |error| self.telemetry.log("fatal", format!("panicked reading /scratch/prices.json: {error}"));
        serde_json::from_str(self.state().price_cache).map_err(died).ok()
    }

    async fn answer(&self) -> StatusCode {
        let (start, result) = (Instant::now(), self.handle().await);
        let (status, level) = result.map_or_else(|status| (status, "error"), |()| (StatusCode::OK, "info"));
        let (code, millis) = (status.as_u16(), start.elapsed().as_millis());
        self.telemetry.log(level, format!("GET /{} {code} in {millis} ms", self.name));
        status
    }

    async fn handle(&self) -> Result<(), StatusCode> {
        let Some(prices) = self.prices() else {
            self.exit.notify_one();
            return Err(StatusCode::INTERNAL_SERVER_ERROR);
        };
        let Release { version, featured } = RELEASES[self.state().release];
        if !prices.contains_key(featured) {
            self.telemetry.log("error", format!("{version}: no price for the featured item `{featured}`"));
            return Err(StatusCode::INTERNAL_SERVER_ERROR);
        }
        self.query().await;
        let region = self.state().region;
        match self.http.get(format!("{}/{region}", self.gateway)).send().await.map(|answer| answer.status()) {
            Ok(StatusCode::OK) => Ok(()),
            answer => {
                let answer = answer.map_or("nothing".to_owned(), |status| status.to_string());
                self.telemetry.log("error", format!("the card gateway in {region} returned {answer}"));
                Err(StatusCode::BAD_GATEWAY)
            }
        }
    }

    async fn query(&self) {
        let start = Instant::now();
        drop(self.table.lock().await);
        if start.elapsed() > SLOW_QUERY {
            let (millis, table) = (start.elapsed().as_millis(), self.name);
            let line = format!("slow query: {millis} ms, blocked by pid {REPORT_PID}: SELECT * FROM {table} LIMIT 20");
            self.telemetry.log("warn", line);
        }
    }

    async fn run_report(self: Arc<Self>) {
        self.telemetry.log("info", format!("pid {REPORT_PID} began the yearly report: LOCK TABLE {}", self.name));
        loop {
            let _table = self.table.lock().await;
            tokio::time::sleep(REPORT_HOLDS_LOCK).await;
        }
    }

    pub fn suffer(self: &Arc<Self>, fault: Fault) {
        match fault {
            Fault::CorruptCache => self.state().price_cache = &PRICES[..PRICES.len() / 2],
            Fault::LockedTable => self.state().report = Some(tokio::spawn(self.clone().run_report()).abort_handle()),
            Fault::BadRelease => drop(self.deploy(1, "upgraded")),
            Fault::GatewayOutage => self.state().failed_region = Some(PRIMARY),
        }
    }

    fn deploy(&self, release: usize, verb: &str) -> String {
        let version = RELEASES[release].version;
        let message = format!("{verb} {} to {version}", self.name);
        self.telemetry.deployed(version, message.clone());
        self.state().release = release;
        message
    }

    pub fn status(&self) -> Result<String, String> {
        let State { url, release, report, region, .. } = &*self.state();
        let (process, version) = (if url.is_some() { "running" } else { "down" }, RELEASES[*release].version);
        let blocking = usize::from(report.is_some());
        Ok(format!("{} is {process} at {version}; gateway region: {region}; blocking queries: {blocking}", self.name))
    }

    pub fn restart(&self) -> Result<String, String> {
        self.state().price_cache = PRICES;
        self.exit.notify_waiters();
        Ok(format!("replaced the instance of {}, with a clean scratch volume", self.name))
    }

    pub fn cancel_blocking_query(&self) -> Result<String, String> {
        self.state().report.take().ok_or("no query is blocking others")?.abort();
        Ok(format!("cancelled pid {REPORT_PID}, which held a lock on {}", self.name))
    }

    pub fn rollback(&self) -> Result<String, String> {
        let earlier = self.state().release.checked_sub(1).ok_or("there is no earlier release")?;
        Ok(self.deploy(earlier, "rolled back"))
    }

    pub fn fail_over(&self) -> Result<String, String> {
        self.state().region = STANDBY;
        Ok(format!("{} now uses the card gateway in {STANDBY}", self.name))
    }
}
