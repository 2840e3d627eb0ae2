//! All deferred work. A job is a row, written in the same transaction as its cause and deleted when it is done.
//!
//! The queue only wakes a worker, and the sweep wakes whatever is overdue, so every job must be safe to run twice.

mod sweep;
mod work;

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Key, Record, StoreError, Write};

pub(crate) use work::After;

use crate::notify::NotificationTarget;
use crate::{Result, Tares};

const SHARDS: u32 = 4;
/// Jobs that may wait for days. There can be thousands, so on AWS they are swept less often.
const SLOW_SHARD: &str = "jobs/upkeep";
/// A job due within this is woken by a delayed message; a later one waits for a sweep to come this near.
const HORIZON: Duration = Duration::from_secs(70);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Job {
    /// Judges a threshold as of a delivery that arrived `at`.
    Evaluate {
        trigger: String,
        at: Timestamp,
        bypass_cooldown: bool,
    },
    /// Keeps a schedule, or listens for silence.
    Watch {
        trigger: String,
    },
    Poll {
        source: String,
    },
    Run {
        id: String,
    },
    Verify {
        run: String,
    },
    Notify {
        run: String,
        target: NotificationTarget,
    },
    Upkeep {
        id: String,
    },
    /// Deletes a folder of expired blobs.
    Forget {
        folder: String,
    },
}

impl Job {
    /// Jobs that share an id are one job. It is also the queue's message.
    fn id(&self) -> String {
        match self {
            Self::Evaluate { trigger, at, bypass_cooldown: false } => format!("evaluate/{trigger}/{}", at.as_second()),
            Self::Evaluate { trigger, at, bypass_cooldown: true } => {
                format!("bypass/{trigger}/{}", at.as_microsecond())
            }
            Self::Watch { trigger } => format!("watch/{trigger}"),
            Self::Poll { source } => format!("poll/{source}"),
            Self::Run { id } => format!("run/{id}"),
            Self::Verify { run } => format!("verify/{run}"),
            Self::Notify { run, target } => format!("notify/{run}/{}", target.name()),
            Self::Upkeep { id } => format!("upkeep/{id}"),
            Self::Forget { folder } => format!("upkeep/forget/{folder}"),
        }
    }
}

/// What a job waits on. A worker keeps these apart, so that a slow peer holds up no other kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// The store, or a polled server.
    Short,
    /// A model or an MCP server.
    Run,
    Notification,
}

impl Lane {
    pub fn of(message: &str) -> Self {
        match message.split('/').next() {
            Some("run") => Self::Run,
            Some("notify") => Self::Notification,
            _ => Self::Short,
        }
    }
}

fn key(id: &str) -> Key {
    let shard = id.bytes().map(u32::from).sum::<u32>() % SHARDS;
    Key::new(if id.starts_with("upkeep/") { SLOW_SHARD.to_owned() } else { format!("jobs/{shard}") }, id)
}

#[derive(Serialize, Deserialize)]
struct Due {
    job: Job,
    at: Timestamp,
    /// A message was sent for it when it was written.
    woken: bool,
    failures: u32,
}

impl Record for Due {}

/// Writes, and the jobs that they cause.
#[derive(Clone, Default)]
pub(crate) struct Transaction {
    pub writes: Vec<Write>,
    jobs: Vec<(Job, Timestamp)>,
}

impl Transaction {
    pub fn of(writes: Vec<Write>) -> Self {
        Self { writes, jobs: Vec::new() }
    }

    pub fn schedule(&mut self, job: Job, at: Timestamp) {
        if !self.jobs.iter().any(|(known, _)| known.id() == job.id()) {
            self.jobs.push((job, at));
        }
    }
}

impl Tares {
    pub(crate) async fn commit(&self, Transaction { mut writes, jobs }: Transaction) -> tares_store::Result<()> {
        let rows: Vec<Due> = jobs.into_iter().map(|(job, at)| self.due(job, at, 0)).collect();
        writes.extend(rows.iter().map(|due| due.put(key(&due.job.id()))));
        self.table().commit(writes).await?;
        self.wake_all(rows.into_iter().filter(|due| due.woken).collect()).await;
        Ok(())
    }

    /// Commits, and says whether the conditions held.
    pub(crate) async fn try_commit(&self, transaction: Transaction) -> Result<bool> {
        match self.commit(transaction).await {
            Err(StoreError::Conflict(_)) => Ok(false),
            committed => Ok(committed.map(|()| true)?),
        }
    }

    fn due(&self, job: Job, at: Timestamp, failures: u32) -> Due {
        Due { job, at, woken: at <= self.now() + HORIZON, failures }
    }

    async fn wake_all(&self, jobs: Vec<Due>) {
        stream::iter(jobs).for_each_concurrent(16, |due| self.wake(due.job.id(), due.at)).await;
    }

    async fn wake(&self, id: String, at: Timestamp) {
        if let Err(error) = self.ports.queue.send(id, self.options.clock.until(at)).await {
            tracing::warn!(%error, "could not wake a job; the sweep will");
        }
    }
}
