//! A timeline on in-memory adapters, driven as the core drives it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tares_base::Clock;
use tares_store::memory::{MemoryBlobs, MemoryTable};
use tares_store::{Blobs, Table};
use tares_timeline::{Event, Kind, Scope, Timeline, Window};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(86_400);

pub struct Rig {
    pub timeline: Timeline,
    pub table: Arc<dyn Table>,
    pub blobs: Arc<dyn Blobs>,
    pub clock: Clock,
    pub jobs: BTreeMap<String, Timestamp>,
    pub sources: Vec<String>,
    pub retention: Duration,
}

/// Seconds from when a rig starts.
pub fn at(seconds: impl Into<f64>) -> Timestamp {
    Timestamp::constant(1_800_000_000, 0) + SignedDuration::from_micros((seconds.into() * 1e6) as i64)
}

pub fn event(kind: Kind, seconds: impl Into<f64>, service: &str, text: impl Into<String>) -> Event {
    let (labels, primary) = ([("service", service)].into_iter().collect(), Some("service".into()));
    Event { time: at(seconds), kind, text: text.into(), labels, primary, payload: "{}".to_owned(), ..Event::default() }
}

pub fn log(seconds: impl Into<f64>, service: &str, level: &str, text: impl Into<String>) -> Event {
    with(event(Kind::Log, seconds, service, text), "level", level)
}

pub fn metric(seconds: impl Into<f64>, service: &str, name: &str, value: f64) -> Event {
    Event {
        event_type: name.into(),
        value: Some(value),
        ..event(Kind::Metric, seconds, service, format!("{name} {value}"))
    }
}

pub fn every(step: usize, seconds: std::ops::Range<i32>, make: impl FnMut(i32) -> Event) -> Vec<Event> {
    seconds.step_by(step).map(make).collect()
}

pub fn with(mut event: Event, name: &str, value: &str) -> Event {
    event.labels.set(name, value);
    event
}

pub fn labels(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Rig {
    pub fn new() -> Self {
        Self::wrapping(|table| table, |blobs| blobs)
    }

    pub fn wrapping(
        table: impl FnOnce(Arc<dyn Table>) -> Arc<dyn Table>,
        blobs: impl FnOnce(Arc<dyn Blobs>) -> Arc<dyn Blobs>,
    ) -> Self {
        let clock = Clock::manual(at(0));
        let (table, blobs) =
            (table(Arc::new(MemoryTable::new(clock.clone()))), blobs(Arc::new(MemoryBlobs::default())));
        let timeline = Timeline::new(table.clone(), blobs.clone(), clock.clone());
        Self { timeline, table, blobs, clock, jobs: BTreeMap::new(), sources: Vec::new(), retention: 14 * DAY }
    }

    /// A new process on the same store.
    pub fn restart(&mut self) {
        self.timeline = Timeline::new(self.table.clone(), self.blobs.clone(), self.clock.clone());
    }

    pub async fn deliver(&mut self, source: &str, events: impl IntoIterator<Item = Event>) {
        let staged = self.timeline.stage(source, events.into_iter().collect(), self.clock.now(), self.retention);
        let staged = staged.await.unwrap();
        self.table.commit(staged.writes).await.unwrap();
        self.jobs.extend(staged.upkeep.map(|upkeep| (upkeep.id, upkeep.due)));
        if !self.sources.iter().any(|known| known == source) {
            self.sources.push(source.to_owned());
        }
        self.clock.advance(Duration::from_micros(1));
    }

    /// Runs one step of a job that is due, and says whether there was one. A step that fails stays due.
    pub async fn step(&mut self) -> bool {
        let due = self.jobs.iter().find(|(_, due)| **due <= self.clock.now());
        let Some(id) = due.map(|(id, _)| id.clone()) else { return false };
        match self.timeline.upkeep(&id).await {
            Ok(Some(due)) => self.jobs.insert(id, due),
            Ok(None) => self.jobs.remove(&id),
            Err(error) => {
                assert!(error.to_string().contains("injected"), "{error}");
                None
            }
        };
        true
    }

    /// Lets time pass, running jobs as they come due. Returns how many steps that took.
    pub async fn pass(&mut self, time: Duration) -> usize {
        let (end, mut steps) = (self.clock.now() + time, 0);
        loop {
            while self.step().await {
                steps += 1;
                assert!(steps < 10_000, "upkeep never rests");
            }
            let next = self.jobs.values().copied().fold(end, Timestamp::min);
            if self.clock.now() >= end {
                return steps;
            }
            self.clock.advance(self.clock.until(next));
        }
    }

    /// Every source, up to when the rig started.
    pub fn last(&self, length: Duration) -> Scope {
        Scope::new(&self.sources, Window::ending(at(0), length))
    }
}
