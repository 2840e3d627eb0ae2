//! Storing, compacting and cleaning up.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use itertools::Itertools;
use jiff::Timestamp;
use tares_store::{Key, Range, Result, Row, Table, Write};
use tares_timeline::{Event, Kind, ReadQuery, Scope, StatsQuery, Timeline, Window};

use crate::rig::{DAY, HOUR, MINUTE, Rig, at, event, every, labels, log, metric, with};

fn lines(count: usize) -> Vec<Event> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| log(-rng.i32(1..600), "api", "info", format!("served {:x}", rng.u128(..)))).collect()
}

async fn count(timeline: &Timeline, scope: &Scope) -> u64 {
    let query = StatsQuery { by: "source".to_owned(), top: 10, ..StatsQuery::default() };
    timeline.stats(scope, &query).await.unwrap().rows.iter().map(|row| row.now).sum()
}

#[tokio::test]
async fn an_odd_event_comes_back_as_it_was_sent() {
    let mut odd = event(Kind::Alert, -5, "", "nul \0, \u{1}, 🙂 and\r\na second line");
    (odd.sender_time, odd.value, odd.event_type) = (Some(at(-7_200)), Some(-0.1), "Disk full".into());
    odd.payload = serde_json::json!({"text": odd.text}).to_string();
    for name in ["", "a.b", "A.b", "time", "other_labels", "名前 with space"] {
        odd.labels.set(name, "x".repeat(1_000));
    }
    let mut rig = Rig::new();
    rig.deliver("alerts", [odd.clone(), Event { time: Timestamp::MIN, ..Event::default() }]).await;
    for _ in 0..2 {
        assert_eq!(rig.timeline.events(&rig.last(HOUR), &labels(&[]), &[Kind::Alert], 9).await.unwrap()[0].event, odd);
        let ever = Scope::new(["alerts"], Window::ending(Timestamp::MAX, Duration::MAX));
        assert_eq!(rig.timeline.read(&ever, &ReadQuery::default()).await.unwrap().count, 2);
        rig.timeline.suspects(&ever, "service").await.unwrap();
        rig.pass(HOUR).await;
        assert_eq!(rig.blobs.list("timeline").await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn absurd_numbers_give_finite_scores() {
    let (extremes, mut rng) = ([f64::MAX, f64::MIN, f64::MIN_POSITIVE, 0.0, 1.0], fastrand::Rng::with_seed(1));
    for (before, now) in extremes.into_iter().cartesian_product(extremes) {
        let mut rig = Rig::new();
        for name in ["latency", "free", "success", "sent_total"] {
            let sample = |t| metric(t, "api", name, if t < -300 && rng.u8(..9) > 0 { before } else { now });
            rig.deliver("metrics", every(1, -900..0, sample)).await;
        }
        let scope = rig.last(5 * MINUTE);
        assert_eq!(rig.timeline.read(&scope, &ReadQuery::default()).await.unwrap().count, 1_200);
        let found = rig.timeline.suspects(&scope, "service").await.unwrap();
        assert!(found.suspects.iter().all(|suspect| suspect.score < 100.0), "{}", found.text);
    }
}

#[tokio::test]
async fn a_file_stays_cached_only_while_queries_use_it() {
    let mut rig = Rig::new();
    let scope = |source| Scope::new([source], Window::ending(at(0), HOUR));
    for source in ["watched", "forgotten"] {
        rig.deliver(source, lines(400)).await;
        assert_eq!(count(&rig.timeline, &scope(source)).await, 400);
    }
    // From here on, only the cache can answer.
    for name in rig.blobs.list("timeline").await.unwrap() {
        rig.blobs.delete(&name).await.unwrap();
    }
    for _ in 0..12 {
        rig.clock.advance(MINUTE);
        assert_eq!(count(&rig.timeline, &scope("watched")).await, 400);
    }
    let query = StatsQuery { by: "source".to_owned(), ..StatsQuery::default() };
    assert!(rig.timeline.stats(&scope("forgotten"), &query).await.is_err());
}

#[tokio::test]
async fn thousands_of_label_names_are_all_kept() {
    let mut rig = Rig::new();
    rig.deliver("logs", lines(3_000).into_iter().zip(0..).map(|(line, n)| with(line, &format!("name{n}"), "yes")))
        .await;
    let found = rig.timeline.events(&rig.last(HOUR), &labels(&[("name2999", "yes")]), &[], 9).await.unwrap();
    assert_eq!(found.iter().map(|stored| stored.event.labels.iter().len()).collect_vec(), [3]);
}

#[tokio::test]
async fn a_delivery_larger_than_a_segment_is_one_write() {
    let mut rig = Rig::new();
    let events = (0..66_000).map(|n| event(Kind::Log, -f64::from(n) / 100.0, "api", "")).collect_vec();
    rig.deliver("logs", events).await;
    assert_eq!(count(&rig.timeline, &rig.last(HOUR)).await, 66_000);
    rig.pass(HOUR).await;
    assert_eq!(count(&rig.timeline, &rig.last(HOUR)).await, 66_000);
    assert_eq!(rig.timeline.latest("logs", 1).await.unwrap()[0].event.time, at(-659.99));
}

#[tokio::test]
async fn a_stage_that_is_never_committed_loses_neither_upkeep_nor_its_file() {
    let mut rig = Rig::new();
    rig.timeline.stage("logs", lines(400), rig.clock.now(), DAY).await.unwrap();
    rig.deliver("logs", lines(1)).await;
    assert_eq!(count(&rig.timeline, &rig.last(HOUR)).await, 1);
    rig.pass(2 * DAY).await;
    assert_eq!(rig.blobs.list("timeline").await.unwrap().len(), 1);
}

#[tokio::test]
async fn upkeep_is_seldom_asked_for_and_sleeps_when_idle() {
    let (mut rig, mut asked) = (Rig::new(), 0);
    for _ in 0..100 {
        let staged = rig.timeline.stage("logs", lines(1), rig.clock.now(), 14 * DAY).await.unwrap();
        rig.table.commit(staged.writes).await.unwrap();
        asked += usize::from(staged.upkeep.is_some());
        rig.jobs.extend(staged.upkeep.map(|upkeep| (upkeep.id, upkeep.due)));
    }
    assert_eq!(asked, 1);
    rig.pass(2 * DAY).await;
    assert_eq!(rig.pass(11 * DAY).await, 0);
}

#[tokio::test]
async fn a_trickle_ends_up_in_few_files() {
    let mut rig = Rig::new();
    for _ in 0..400 {
        rig.deliver("logs", lines(1)).await;
        rig.pass(MINUTE).await;
    }
    let files = rig.blobs.list("timeline").await.unwrap().len();
    assert!(files <= 12, "{files} files");
    assert_eq!(count(&rig.timeline, &rig.last(HOUR)).await, 400);
}

type Interruption = Arc<Mutex<Option<(usize, BoxFuture<'static, ()>)>>>;

/// Runs something else just before the nth read.
struct Interrupted(Arc<dyn Table>, Interruption);

impl Interrupted {
    async fn pause(&self) {
        let due = self.1.lock().unwrap().take_if(|(reads, _)| reads.checked_sub(1).map(|left| *reads = left).is_none());
        if let Some((_, other)) = due {
            other.await;
        }
    }
}

#[async_trait]
impl Table for Interrupted {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        self.pause().await;
        let row = self.0.get(key).await;
        self.pause().await;
        row
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        self.pause().await;
        self.0.range(range).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        self.0.commit(writes).await
    }
}

#[tokio::test]
async fn compaction_at_any_point_of_a_query_or_of_another_compaction_changes_no_count() {
    for (point, compacting) in (0..10).cartesian_product([false, true]) {
        let interruption = Interruption::default();
        let mut rig = Rig::wrapping(|table| Arc::new(Interrupted(table, interruption.clone())), |blobs| blobs);
        for size in [300].into_iter().chain([1; 20]) {
            rig.deliver("logs", lines(size)).await;
        }
        let (timeline, scope) = (rig.timeline.clone(), rig.last(HOUR));
        rig.restart();
        let other = async move { _ = rig.pass(MINUTE).await };
        *interruption.lock().unwrap() = Some((point, Box::pin(other)));
        if compacting {
            timeline.upkeep("logs").await.unwrap();
        }
        assert_eq!(count(&timeline, &scope).await, 320, "at read {point}");
    }
}

#[tokio::test]
async fn every_call_can_be_spawned() {
    let (rig, scope) = (Rig::new(), Scope::default());
    let all = async move {
        let (timeline, selector) = (rig.timeline, labels(&[]));
        assert_eq!(timeline.read(&scope, &Default::default()).await?.count, 0);
        assert!(timeline.stats(&scope, &Default::default()).await?.rows.is_empty());
        assert!(timeline.suspects(&scope, "service").await?.suspects.is_empty());
        assert!(timeline.aggregate(&scope, &Default::default()).await?.is_empty());
        assert!(timeline.events(&scope, &selector, &[], 1).await?.is_empty());
        assert!(timeline.latest("logs", 1).await?.is_empty());
        assert!(timeline.labels(&scope).await?.is_empty());
        timeline.histogram(&scope, &selector, 0).await
    };
    assert_eq!(tokio::spawn(all).await.unwrap().unwrap().len(), 1);
}
