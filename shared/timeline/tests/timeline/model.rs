//! Queries against a naive model, under late events, compaction, crashes and expiry.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::json;
use tares_store::{Key, Range, Result, Row, StoreError, Table, Write};
use tares_timeline::{AggregateQuery, Event, Filter, Op, ReadQuery, Scope, StatsQuery, StoredEvent, Window};

use crate::rig::{DAY, HOUR, MINUTE, Rig, at, labels, log, with};

/// Fails the nth commit from now, before or after it lands.
struct Crashing(Arc<dyn Table>, Arc<AtomicU32>);

#[async_trait]
impl Table for Crashing {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        self.0.get(key).await
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        self.0.range(range).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        let tick = || self.1.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| n.checked_sub(1)) == Ok(1);
        let crash = || if tick() { Err(StoreError::unavailable("injected")) } else { Ok(()) };
        crash()?;
        self.0.commit(writes).await?;
        crash()
    }
}

const SOURCES: [&str; 2] = ["logs", "findings/Shop é"];

fn random_event(rng: &mut Rng, now: Timestamp) -> Event {
    let late = [0, 30, 600, 3 * 86_400, -900][rng.usize(..5)] * rng.i32(0..=4) / 4;
    let (seconds, id) = (now.duration_since(at(0)).as_secs() as i32 - late, rng.u64(..));
    let mut event = log(seconds, ["api", "db", "web"][rng.usize(..3)], "info", format!("request {id:x} done"));
    event.value = rng.bool().then(|| rng.u8(..).into());
    event.payload = json!({"http": {"ms": rng.u8(..)}, "message": event.text}).to_string();
    if rng.u8(..4) > 0 { with(event, "status", ["200", "404", "500"][rng.usize(..3)]) } else { event }
}

#[tokio::test]
async fn queries_equal_a_naive_count() {
    for seed in 0..8 {
        let (mut rng, fuse) = (Rng::with_seed(seed), Arc::new(AtomicU32::new(0)));
        let mut rig = Rig::wrapping(|table| Arc::new(Crashing(table, fuse.clone())), |blobs| blobs);
        let mut model: Vec<(StoredEvent, Timestamp)> = Vec::new();
        for _ in 0..40 {
            match rng.u8(..10) {
                0..4 => {
                    let source = SOURCES[rng.usize(..2)];
                    rig.retention = [HOUR, 2 * DAY, 2 * DAY][rng.usize(..3)];
                    for _ in 0..[1, 3, 20][rng.usize(..3)] {
                        let (received, size) = (rig.clock.now(), [1, 1, 1, 2, 5, 9, 9, 220][rng.usize(..8)]);
                        let events = (0..size).map(|_| random_event(&mut rng, received)).collect_vec();
                        let stored =
                            |event: &Event| StoredEvent { source: source.to_owned(), received, event: event.clone() };
                        model.extend(events.iter().map(|event| (stored(event), received + rig.retention)));
                        rig.deliver(source, events).await;
                        rig.clock.advance(Duration::from_secs(rng.u64(..60)));
                    }
                }
                4..7 => {
                    fuse.store(rng.u32(..8), Ordering::SeqCst);
                    rig.step().await;
                    fuse.store(0, Ordering::SeqCst);
                }
                7 => _ = rig.pass([MINUTE, 20 * MINUTE, DAY][rng.usize(..3)]).await,
                8 => rig.clock.advance([MINUTE, 40 * MINUTE][rng.usize(..2)]),
                _ => rig.restart(),
            }
            model.retain(|(_, expires)| *expires > rig.clock.now());
            compare(&rig, &model.iter().map(|(stored, _)| stored).collect_vec(), &mut rng).await;
        }
        rig.pass(4 * DAY).await;
        assert_eq!(rig.blobs.list("timeline").await.unwrap(), [""; 0], "seed {seed}");
        assert!(rig.jobs.is_empty(), "seed {seed}");
    }
}

/// `model` is in order of arrival.
async fn compare(rig: &Rig, model: &[&StoredEvent], rng: &mut Rng) {
    let length = [MINUTE, HOUR, 3 * DAY][rng.usize(..3)];
    // Ending on an event's own time tries the window's edges.
    let until = rng.choice(model).map_or(rig.clock.now(), |stored| stored.event.time + length * rng.u32(..3));
    let scope = Scope::new(SOURCES, Window::ending(until, length));
    let Window { from, .. } = scope.window;
    let selector = if rng.bool() { labels(&[("service", "api")]) } else { labels(&[]) };
    let selected =
        model.iter().filter(|stored| selector.iter().all(|(name, value)| stored.event.labels.get(name) == Some(value)));
    let inside = |stored: &&&StoredEvent| (from..=until).contains(&stored.event.time);

    let mut expected: BTreeMap<String, (u64, u64)> = BTreeMap::new();
    for StoredEvent { event, .. } in
        selected.clone().filter(|stored| (from - length..=until).contains(&stored.event.time))
    {
        if let Some(status) = event.labels.get("status") {
            let (now, before) = expected.entry(status.to_owned()).or_default();
            *if event.time >= from { now } else { before } += 1;
        }
    }
    let query = StatsQuery { by: "status".to_owned(), filter: selector.clone(), top: 20 };
    let rows = rig.timeline.stats(&scope, &query).await.unwrap().rows;
    assert!(rows.is_sorted_by_key(|row| Reverse(row.now.abs_diff(row.before))));
    assert_eq!(rows.into_iter().map(|row| (row.value, (row.now, row.before))).collect::<BTreeMap<_, _>>(), expected);

    let matching = selected.filter(inside).collect_vec();
    match rng.u8(..4) {
        0 => {
            let reading = rig
                .timeline
                .read(&scope, &ReadQuery { selector: selector.clone(), ..ReadQuery::default() })
                .await
                .unwrap();
            assert_eq!(reading.count, matching.len() as u64);
            let buckets = rig.timeline.histogram(&scope, &selector, 7).await.unwrap();
            assert_eq!(buckets.iter().map(|bucket| bucket.events).sum::<u64>(), reading.count);
        }
        1 => {
            let newest = matching.iter().sorted_by_key(|stored| stored.event.time).rev().take(5);
            let newest = newest.map(|stored| &stored.event.text).collect_vec();
            let found = rig.timeline.events(&scope, &selector, &[], 5).await.unwrap();
            assert_eq!(found.iter().map(|stored| &stored.event.text).collect_vec(), newest);
        }
        2 => {
            let limit = [1, 30][rng.usize(..2)];
            let latest = model.iter().rev().filter(|stored| stored.source == "logs").take(limit);
            let last_arrival = latest.clone().next().map(|stored| stored.received);
            assert_eq!(rig.timeline.last_arrival("logs").await.unwrap(), last_arrival);
            assert_eq!(
                rig.timeline.latest("logs", limit).await.unwrap().iter().collect_vec(),
                latest.copied().collect_vec()
            );
        }
        _ => compare_aggregate(rig, &scope, &model.iter().filter(inside).copied().collect_vec(), rng).await,
    }
}

async fn compare_aggregate(rig: &Rig, scope: &Scope, model: &[&StoredEvent], rng: &mut Rng) {
    let filters = [
        ("status", Op::Gte, json!(500)),
        ("status", Op::Neq, json!("200")),
        ("status", Op::In, json!([404, "500"])),
        ("http.ms", Op::Lt, json!(100)),
        ("value", Op::Gt, json!("50")),
        ("text", Op::Contains, json!("REQUEST A")),
        ("source", Op::Eq, json!("logs")),
    ];
    let filters = rng.choose_multiple(filters, 2).into_iter();
    let filters = filters.map(|(field, op, value)| Filter { field: field.to_owned(), op, value }).collect_vec();
    let passing =
        model.iter().filter(|stored| filters.iter().all(|filter| filter.matches(&stored.source, &stored.event)));
    let expected = passing.into_group_map_by(|stored| stored.event.labels.get("service").unwrap().to_owned());
    let groups = rig.timeline.aggregate(scope, &AggregateQuery { filters, ..AggregateQuery::default() }).await.unwrap();
    assert_eq!(groups.len(), expected.len());
    for group in groups {
        let events = &expected[&group.entity.unwrap().1];
        assert_eq!(group.count, events.len() as u64);
        assert_eq!(group.sum, events.iter().filter_map(|stored| stored.event.value).sum::<f64>());
        assert_eq!(Some(group.newest_arrival), events.iter().map(|stored| stored.received).max());
    }
}
