//! When a source was last heard from, and what has gone wrong with it.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_base::text::clip;
use tares_store::{Key, Range, Record, Write};
use utoipa::ToSchema;

use crate::{Caller, Result, Tares, poll};

const PROBLEMS: &str = "source-problems";
const FAILING_POLLS: &str = "failing-polls";
const SOURCES_AT_ONCE: usize = 16;
const PROBLEM_MEMORY: Duration = Duration::from_secs(86_400);
/// A sender that is wrong on every delivery costs one write in this time.
const PROBLEM_INTERVAL: Duration = Duration::from_secs(60);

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

impl Tares {
    pub async fn source_health(&self, caller: &Caller) -> Result<Vec<SourceHealth>> {
        let catalog = self.catalog().await?;
        let sources = catalog.sources.iter().filter(|source| caller.sees(&source.projects)).collect_vec();
        let arrivals = sources.iter().map(|source| self.timeline.last_arrival(&source.name)).collect_vec();
        let arrivals = stream::iter(arrivals).buffered(SOURCES_AT_ONCE).err_into().try_collect::<Vec<_>>();
        let (mut problems, mut failing, arrivals) =
            tokio::try_join!(self.noted(PROBLEMS), self.noted(FAILING_POLLS), arrivals)?;
        let health = sources.into_iter().zip(arrivals).map(|(source, last_event_at)| {
            let (poll_error, warning) = (failing.remove(&source.name), problems.remove(&source.name));
            SourceHealth { name: source.name.clone(), paused: source.paused, last_event_at, poll_error, warning }
        });
        Ok(health.collect())
    }

    /// By source.
    async fn noted(&self, partition: &str) -> Result<HashMap<String, Problem>> {
        let rows = self.table().load_range(&Range::of(partition)).await?;
        Ok(rows.into_iter().map(|row| (row.key.sort, row.value)).collect())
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
