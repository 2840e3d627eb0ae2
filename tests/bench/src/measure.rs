//! The timed operations that every benchmark shares.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::json;

use crate::load::{SPAN, service};
use crate::server::Server;

pub const QUERIES: usize = 41;

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// In milliseconds.
pub async fn time<T>(work: impl Future<Output = T>) -> f64 {
    let began = Instant::now();
    work.await;
    milliseconds(began.elapsed())
}

/// Sends the bodies one after another. Returns the seconds spent waiting for answers.
pub async fn ingest(server: &Server, bodies: impl IntoIterator<Item = Bytes>) -> f64 {
    let mut total = 0.0;
    for body in bodies {
        total += time(server.ingest("logs", body)).await;
    }
    total / 1e3
}

#[derive(Clone, Copy)]
pub enum Query {
    Stats,
    StatsWhere,
    StatsByUser,
    Read,
    ReadMost,
    ReadContains,
    Suspects,
}

impl Query {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stats => "`stats`",
            Self::StatsWhere => "`stats` with `where`",
            Self::StatsByUser => "`stats` by that label",
            Self::Read => "`read` of one service",
            Self::ReadMost => "`read` of 90% of all events",
            Self::ReadContains => "`read` with `contains`",
            Self::Suspects => "`suspects`",
        }
    }

    /// No two turns have the same window. Each covers, together with the window before it, nearly all the load.
    pub async fn ask(self, server: &Server, turn: usize) {
        let window = format!("{}s", SPAN.as_secs() as usize / 2 + turn * 83 % 3_600);
        let selector = json!({"service": service(turn)});
        let (answer, field) = match self {
            Self::Stats => (server.stats(json!({"by": "service", "window": window})).await, "stats"),
            Self::StatsWhere => {
                (server.stats(json!({"by": "status", "where": selector, "window": window})).await, "stats")
            }
            Self::StatsByUser => (server.stats(json!({"by": "user", "window": window})).await, "stats"),
            Self::Read => (server.read(json!({"selector": selector, "window": window})).await, "payload"),
            Self::ReadMost => (server.read(json!({"selector": {"level": "info"}, "window": window})).await, "payload"),
            Self::ReadContains => {
                (server.read(json!({"selector": selector, "window": window, "contains": "pool"})).await, "payload")
            }
            Self::Suspects => {
                server
                    .client
                    .post("/suspects", json!({"by": "service", "window": format!("{}s", 900 + turn)}))
                    .await
                    .ok();
                return;
            }
        };
        let text = tares_testkit::text(&answer[field]);
        assert!(text.lines().count() > 1 && answer["count"] != 0 && answer["complete"] != false, "{text}");
    }

    /// The median, in milliseconds.
    pub async fn time(self, server: &Server, turns: usize) -> f64 {
        let mut times = Vec::new();
        for turn in 0..turns {
            times.push(time(self.ask(server, turn)).await);
        }
        median(times)
    }
}
