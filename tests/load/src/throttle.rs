//! A store that refuses some requests, and carries out others but loses the answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tares_base::Clock;
use tares_store::local::Local;
use tares_store::{Blobs, Key, Ports, Range, Result, Row, StoreError, Table, Write};
use tares_testkit::Client;
use tokio::time::sleep;

use crate::incident::{Incident, deliver, stored};
use crate::inputs::{alerts, logs};
use crate::measure::timed;
use crate::{in_process, stub};

const LENGTH: Duration = Duration::from_secs(20);
const REFUSED: f64 = 0.1;
const ANSWERS_LOST: f64 = 0.02;
/// A lease that a worker could not give up lasts this long.
const INVOCATION: Duration = Duration::from_secs(10);

struct Throttled {
    ports: Ports,
    is_on: AtomicBool,
}

impl Throttled {
    async fn pass<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let fails = |share| self.is_on.load(Relaxed) && fastrand::f64() < share;
        if fails(REFUSED) {
            return Err(StoreError::unavailable("throttled"));
        }
        let answer = request.await;
        if fails(ANSWERS_LOST) { Err(StoreError::unavailable("timed out")) } else { answer }
    }
}

#[async_trait]
impl Table for Throttled {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        self.pass(self.ports.table.get(key)).await
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        self.pass(self.ports.table.range(range)).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        self.pass(self.ports.table.commit(writes)).await
    }
}

#[async_trait]
impl Blobs for Throttled {
    async fn put(&self, name: &str, content: Bytes) -> Result<()> {
        self.pass(self.ports.blobs.put(name, content)).await
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.pass(self.ports.blobs.get(name)).await
    }

    async fn get_range(&self, name: &str, range: std::ops::Range<u64>) -> Result<Option<Bytes>> {
        self.pass(self.ports.blobs.get_range(name, range)).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.pass(self.ports.blobs.delete(name)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.pass(self.ports.blobs.list(folder)).await
    }
}

pub async fn run() {
    let Local { ports, mut wakeups } = tares_store::memory::ports(Clock::system());
    let store = Arc::new(Throttled { ports: ports.clone(), is_on: false.into() });
    let tares = in_process::tares(Ports { table: store.clone(), blobs: store.clone(), ..ports });
    let client = Client::new(&stub::serve(tares_api::router(tares.clone())).await, in_process::KEY);
    tokio::spawn(async move {
        let mut ticks = tokio::time::interval(Duration::from_secs(5));
        loop {
            let tares = tares.clone();
            tokio::select! {
                Some(job) = wakeups.recv() => drop(tokio::spawn(async move { tares.work(&job, Timestamp::now() + INVOCATION).await })),
                _ = ticks.tick() => drop(tares.tick().await),
            }
        }
    });
    let incident = Incident::set_up(&client, 10_000, Duration::ZERO).await;

    store.is_on.store(true, Relaxed);
    let (began, mut rounds, mut refused) = (Instant::now(), 0, 0);
    while began.elapsed() < LENGTH {
        for (source, body) in [("logs", logs(200)), ("alerts", alerts(rounds..rounds + 1))] {
            while deliver(&client, source, &rounds.to_string(), &body).await != Some(202) {
                assert!(began.elapsed() < 2 * LENGTH, "no delivery gets through");
                refused += 1;
            }
        }
        rounds += 1;
        sleep(Duration::from_millis(100)).await;
    }
    store.is_on.store(false, Relaxed);

    let (outcome, recovery) = timed(incident.account_for(&client, rounds)).await;
    assert_eq!((stored(&client, "logs").await, stored(&client, "alerts").await), (200 * rounds, rounds));
    println!("{} deliveries stored once each, after {refused} answers of 503", 2 * rounds);
    println!("all runs had ended {recovery:.0?} after the store recovered: {outcome}");
}
