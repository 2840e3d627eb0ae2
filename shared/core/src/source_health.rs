//! What a source has been getting, and what has gone wrong with it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tares_base::text::clip;
use tares_store::{Key, Range, Record, Write};
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::catalog::{Address, FINDINGS, HoldsSecrets, Source};
use crate::evidence::findings_of;
use crate::ingest::Request;
use crate::{Caller, Result, Tares, poll};

const PROBLEMS: &str = "source-problems";
const FAILING_POLLS: &str = "failing-polls";
const PROBLEM_MEMORY: Duration = Duration::from_secs(86_400);
/// A sender that is wrong on every delivery costs one write in this time.
const PROBLEM_INTERVAL: Duration = Duration::from_secs(60);
const MAX_EVENTS: usize = 1_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub at: Timestamp,
    pub message: String,
}

impl Record for Problem {}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceHealth {
    pub name: String,
    pub paused: bool,
    /// When its latest event arrived.
    pub last_event_at: Option<Timestamp>,
    /// Why its polls are failing, and since when.
    pub poll_error: Option<Problem>,
    /// The last delivery of the past day that was refused or only partly understood.
    pub warning: Option<Problem>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct EventView {
    /// The sender's own.
    pub time: Timestamp,
    pub received: Timestamp,
    pub kind: Kind,
    pub event_type: String,
    pub text: String,
    pub labels: BTreeMap<String, String>,
    /// The label that names its entity.
    pub primary: Option<String>,
    pub value: Option<f64>,
    /// What was sent.
    #[schema(value_type = Value)]
    pub payload: Option<Box<RawValue>>,
}

impl EventView {
    fn new(event: Event, received: Timestamp) -> Self {
        Self {
            time: event.sender_time.unwrap_or(event.time),
            received,
            kind: event.kind,
            event_type: event.event_type.into(),
            text: event.text,
            labels: event.labels.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            primary: event.primary.map(Into::into),
            value: event.value,
            payload: RawValue::from_string(event.payload).ok(),
        }
    }
}

/// What a body would become.
#[derive(Debug, Serialize, ToSchema)]
pub struct Preview {
    pub events: Vec<EventView>,
    pub warnings: Vec<String>,
}

impl Tares {
    /// The latest events to arrive, newest first.
    pub async fn latest_events(&self, caller: &Caller, name: &str, limit: Option<usize>) -> Result<Vec<EventView>> {
        let limit = limit.unwrap_or(50).clamp(1, MAX_EVENTS);
        let streams = if name == FINDINGS {
            let catalog = self.catalog().await?;
            let seen = catalog.projects.iter().filter(|project| caller.sees_project(&project.name));
            seen.map(|project| findings_of(&project.name)).collect()
        } else {
            vec![self.get::<Source>(caller, &Address::of(name)).await?.item.name]
        };
        let latest = try_join_all(streams.iter().map(|stream| self.timeline.latest(stream, limit))).await?;
        let merged = latest.into_iter().kmerge_by(|a, b| a.received > b.received);
        Ok(merged.take(limit).map(|stored| EventView::new(stored.event, stored.received)).collect())
    }

    /// Decodes `request` as an unsaved `source` would, and stores nothing.
    pub async fn preview_source(&self, source: Value, request: Request) -> Result<Preview> {
        let mut source: Source = crate::catalog::parse_item(source)?;
        source.take_secrets();
        let (turn, now) = (self.turn_to_decode(&request).await?, self.now());
        let delivery = self.decode(Arc::new(source.decoder()?), request, now, &turn).await?;
        let events = delivery.events.into_iter().take(MAX_EVENTS).map(|event| EventView::new(event, now)).collect();
        Ok(Preview { events, warnings: delivery.warnings })
    }

    pub async fn source_health(&self, caller: &Caller) -> Result<Vec<SourceHealth>> {
        let catalog = self.catalog().await?;
        let problems = self.table().load_range::<Problem>(&Range::of(PROBLEMS)).await?;
        let failing = self.table().load_range::<Problem>(&Range::of(FAILING_POLLS)).await?;
        let sources = catalog.sources.iter().filter(|source| caller.sees(&source.projects)).collect_vec();
        let latest = try_join_all(sources.iter().map(|source| self.timeline.latest(&source.name, 1))).await?;
        let health = sources.into_iter().zip(latest).map(|(source, latest)| {
            let [poll_error, warning] = [&failing, &problems]
                .map(|rows| rows.iter().find(|row| row.key.sort == source.name).map(|row| row.value.clone()));
            let last_event_at = latest.first().map(|event| event.received);
            SourceHealth { name: source.name.clone(), paused: source.paused, last_event_at, poll_error, warning }
        });
        Ok(health.collect())
    }

    pub(crate) async fn note_problem(&self, source: &str, message: String) {
        let message = self.catalog().await.map(|catalog| catalog.redactor().redact(&message).into_owned());
        let is_fresh = |known: &Problem, new: &str| {
            let age = if known.message == new { PROBLEM_INTERVAL } else { Duration::from_secs(1) };
            known.at + age > self.now()
        };
        self.note(Key::new(PROBLEMS, source), message.ok(), is_fresh, Some(self.now() + PROBLEM_MEMORY)).await;
    }

    /// Records why a poll failed or, given none, that it worked.
    pub(crate) async fn note_failing_poll(&self, source: &str, fault: Option<String>) {
        self.note(Key::new(FAILING_POLLS, source), fault, |known, new| known.message == new, None).await;
    }

    /// Never fails the delivery that it is about.
    async fn note(
        &self,
        key: Key,
        message: Option<String>,
        is_noted: impl Fn(&Problem, &str) -> bool,
        expires: Option<Timestamp>,
    ) {
        let message = message.map(|message| clip(&message, 1_000).into_owned());
        let noted = async {
            let write = match (self.table().load::<Problem>(&key).await?, message) {
                (None, None) => return Ok(()),
                (Some(known), Some(message)) if is_noted(&known.value, &message) => return Ok(()),
                (_, Some(message)) => Problem { at: self.now(), message }.put(key),
                (Some(_), None) => Write::delete(key),
            };
            self.table().commit(vec![expires.into_iter().fold(write, Write::expiring)]).await
        };
        if let Err(error) = noted.await {
            tracing::warn!(%error, "could not record a source's problem");
        }
    }

    pub(crate) async fn forget_source(&self, name: &str) -> Result<()> {
        let keys = [Key::new(PROBLEMS, name), Key::new(FAILING_POLLS, name), poll::cursor_key(name)];
        Ok(self.table().commit(keys.map(Write::delete).into()).await?)
    }
}
