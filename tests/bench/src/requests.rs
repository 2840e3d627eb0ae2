//! What a cold query asks of the table and the blobs, which on AWS are DynamoDB and S3. This runs the timeline in
//! process, so that it can count at the ports and hold compaction back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tares_base::Clock;
use tares_store::{Blobs, Key, Range, Row, Table, Write, limits};
use tares_timeline::{Event, ReadQuery, Scope, StatsQuery, Timeline, Window};

use crate::load::{self, Line, Lines, SPAN};
use crate::measure::time;

/// The most that one DynamoDB query returns.
const PAGE_BYTES: usize = 1 << 20;

struct Counted<T: ?Sized> {
    requests: AtomicUsize,
    bytes: AtomicUsize,
    inner: Arc<T>,
}

impl<T: ?Sized> Counted<T> {
    fn new(inner: &Arc<T>) -> Arc<Self> {
        Arc::new(Self { requests: 0.into(), bytes: 0.into(), inner: inner.clone() })
    }

    fn count(&self, requests: usize, bytes: usize) {
        self.requests.fetch_add(requests, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
    }

    fn cell(&self) -> String {
        format!("{}, {:.0} KB", self.requests.load(Relaxed), self.bytes.load(Relaxed) as f64 / 1e3)
    }
}

fn size(row: &Row) -> usize {
    row.key.partition.len() + row.key.sort.len() + row.value.len()
}

#[async_trait]
impl Table for Counted<dyn Table> {
    async fn get(&self, key: &Key) -> tares_store::Result<Option<Row>> {
        self.inner.get(key).await.inspect(|row| self.count(1, row.as_ref().map_or(0, size)))
    }

    async fn range(&self, range: &Range) -> tares_store::Result<Vec<Row>> {
        let rows = self.inner.range(range).await?;
        let bytes = rows.iter().map(size).sum();
        self.count(1 + bytes / PAGE_BYTES, bytes);
        Ok(rows)
    }

    async fn commit(&self, _: Vec<Write>) -> tares_store::Result<()> {
        unreachable!("a query writes nothing")
    }
}

#[async_trait]
impl Blobs for Counted<dyn Blobs> {
    async fn get_range(&self, name: &str, range: std::ops::Range<u64>) -> tares_store::Result<Option<Bytes>> {
        self.count(1, (range.end - range.start) as usize);
        self.inner.get_range(name, range).await
    }

    async fn get(&self, name: &str) -> tares_store::Result<Option<Bytes>> {
        self.inner.get(name).await.inspect(|blob| self.count(1, blob.as_ref().map_or(0, Bytes::len)))
    }

    async fn put(&self, _: &str, _: Bytes) -> tares_store::Result<()> {
        unreachable!("a query writes nothing")
    }

    async fn delete(&self, _: &str) -> tares_store::Result<()> {
        unreachable!("a query deletes nothing")
    }

    async fn list(&self, _: &str) -> tares_store::Result<Vec<String>> {
        unreachable!("a query finds its files in the table")
    }
}

fn event(line: Line) -> Result<Event> {
    let labels = [
        ("service", &*line.service),
        ("level", line.level),
        ("status", &line.status.to_string()),
        ("route", line.route),
    ];
    let (labels, payload) = (labels.into_iter().collect(), serde_json::to_string(&line)?);
    Ok(Event {
        time: line.time,
        text: line.message,
        labels,
        primary: Some("service".into()),
        payload,
        ..Event::default()
    })
}

pub async fn run() -> Result<()> {
    println!(
        "| Events | Deliveries | Compacted | Query | Table requests | Blob requests | Time |\n|---|---|---|---|---|---|---|"
    );
    for (events, size) in [(100_000, 1), (100_000, 1_000), (1_000_000, 1_000)] {
        let (folder, clock) = (tempfile::tempdir()?, Clock::manual(Timestamp::now()));
        let ports = tares_store::local::open(folder.path(), clock.clone())?.ports;
        let timeline = Timeline::new(ports.table.clone(), ports.blobs.clone(), clock.clone());
        let (mut lines, mut writes) = (load::lines(events, Lines::Short), Vec::new());
        for _ in 0..events / size {
            let batch = lines.by_ref().take(size).map(event).collect::<Result<_>>()?;
            writes.extend(timeline.stage("logs", batch, clock.now(), 100 * SPAN).await?.writes);
            clock.advance(Duration::from_micros(1));
        }
        for batch in writes.chunks(limits::WRITES) {
            ports.table.commit(batch.to_vec()).await?;
        }
        let scope = Scope::new(["logs"], Window::ending(clock.now(), SPAN / 2));
        for compacted in ["no", "yes"] {
            for query in ["stats", "read"] {
                let (table, blobs) = (Counted::new(&ports.table), Counted::new(&ports.blobs));
                let cold = Timeline::new(table.clone(), blobs.clone(), clock.clone());
                let took = time(async { ask(&cold, &scope, query).await.expect("the query is answered") }).await;
                println!(
                    "| {events} | {} | {compacted} | `{query}` | {} | {} | {took:.0} ms |",
                    events / size,
                    table.cell(),
                    blobs.cell()
                );
            }
            clock.advance(Duration::from_secs(600));
            while timeline.upkeep("logs").await?.is_some_and(|due| due <= clock.now()) {}
        }
    }
    Ok(())
}

async fn ask(timeline: &Timeline, scope: &Scope, query: &str) -> tares_store::Result<()> {
    let selector = [("service".to_owned(), load::service(0))].into();
    match query {
        "stats" => timeline
            .stats(scope, &StatsQuery { by: "service".to_owned(), top: 20, ..Default::default() })
            .await
            .map(drop),
        _ => timeline.read(scope, &ReadQuery { selector, ..Default::default() }).await.map(drop),
    }
}
