//! Made-up logs of twenty services.

use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use jiff::Timestamp;
use serde::Serialize;

pub const BATCH: usize = 1_000;
/// The events are spread over this much time, ending when the load is made.
pub const SPAN: Duration = Duration::from_secs(7_200);
const SERVICES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    /// About 170 bytes of JSON each.
    Short,
    /// With a `user` label that no two share.
    UniqueUsers,
    /// About 900 bytes each: response dumps, and a stack trace for each error.
    Long,
}

#[derive(Serialize)]
pub struct Line {
    pub time: Timestamp,
    pub service: String,
    pub level: &'static str,
    pub status: u16,
    pub route: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    pub message: String,
}

pub fn service(number: usize) -> String {
    format!("service-{}", number % SERVICES)
}

pub fn lines(count: usize, sort: Lines) -> impl Iterator<Item = Line> {
    let (mut rng, start) = (Rng::with_seed(7), (Timestamp::now() - SPAN).as_millisecond());
    (0..count).map(move |index| {
        let time =
            Timestamp::from_millisecond(start + (SPAN.as_millis() as usize * index / count) as i64).unwrap_or_default();
        let route =
            ["/cart", "/checkout", "/search", "/login", "/orders", "/products", "/health", "/pay"][rng.usize(..8)];
        let (id, took) = (rng.u32(..1_000_000), rng.u32(1..900));
        let (level, status, mut message) = match rng.u8(..100) {
            0 => ("error", 500, format!("order {id} failed: upstream timed out after {took}ms")),
            1 => ("error", 503, format!("connection pool exhausted, {} waiting", took / 9)),
            2..6 => ("warn", 404, format!("no product with id {id}")),
            6..10 => ("warn", 200, format!("slow query on {route} took {took}ms")),
            10..30 => ("info", 200, format!("cache hit for session {id}")),
            _ => ("info", 200, format!("GET {route} completed in {took}ms for customer {id}")),
        };
        if sort == Lines::Long {
            message += &detail(&mut rng, level == "error");
        }
        let user = (sort == Lines::UniqueUsers).then(|| format!("{:016x}", rng.u64(..)));
        Line { time, service: service(rng.usize(..)), level, status, route, user, message }
    })
}

fn detail(rng: &mut Rng, failed: bool) -> String {
    if failed {
        let frames: String = (0..30)
            .map(|depth| format!("\n\tat com.shop.orders.Handler{depth}.call(Handler.java:{})", depth * 7))
            .collect();
        return format!("{frames}\nCaused by: java.net.SocketTimeoutException: Read timed out{frames}");
    }
    let towns = ["Lisbon", "Oslo", "Nairobi", "Osaka", "Quito", "Perth", "Tallinn", "Halifax"];
    let items = (0..rng.usize(2..8)).map(|_| {
        let (id, town, price) = (rng.u64(..), towns[rng.usize(..8)], rng.u32(100..90_000));
        format!("Item(id={id:x}, warehouse={town}, price={price}, currency=EUR, status=RESERVED, giftWrap=false)")
    });
    let headers =
        "[vary:\"Origin\", x-content-type-options:\"nosniff\", cache-control:\"no-cache, no-store, max-age=0\"]";
    format!(" [result is <Response(msg=Success, data=[{}]),{headers}>]", items.collect::<Vec<_>>().join(", "))
}

/// JSON arrays of `size` lines.
pub fn bodies(count: usize, size: usize, sort: Lines) -> impl Iterator<Item = Bytes> {
    let mut lines = lines(count, sort);
    std::iter::from_fn(move || {
        let batch: Vec<Line> = lines.by_ref().take(size).collect();
        serde_json::to_vec(&batch).ok().filter(|_| !batch.is_empty()).map(Bytes::from)
    })
}
