//! A source's events as they were sent, and what a body would become.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::catalog::{Address, FINDINGS, HoldsSecrets, Source};
use crate::evidence::findings_of;
use crate::ingest::Request;
use crate::{Caller, Result, Tares};

const MAX_EVENTS: usize = 1_000;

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
        let mut source: Source = crate::catalog::parse_body(source)?;
        source.take_secrets();
        let (turn, now) = (self.turn_to_decode(&request).await?, self.now());
        let delivery = self.decode(Arc::new(source.decoder()?), request, now, &turn).await?;
        let events = delivery.events.into_iter().take(MAX_EVENTS).map(|event| EventView::new(event, now)).collect();
        Ok(Preview { events, warnings: delivery.warnings })
    }
}
