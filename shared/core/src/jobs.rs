//! All deferred work. A job is a row, written in the same transaction as its cause and deleted when it is done.
//!
//! The queue only wakes a worker, and the sweep wakes whatever is overdue, so every job must be safe to run twice.

use std::collections::HashSet;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Condition, Key, Range, Record, StoreError, Stored, Write};
use tracing::Instrument;

use crate::catalog::{Item, Rule, Snapshot, Source, Trigger};
use crate::notify::NotificationTarget;
use crate::{Home, Result, Tares};

const SHARDS: u32 = 4;
/// Jobs that may wait for days. There can be thousands, so on AWS they are swept less often.
const SLOW_LANE: &str = "jobs/upkeep";
const SLOW_SWEEP_MINUTES: i64 = 10;
/// A job due within this is woken by a delayed message; a later one waits for a sweep to come this near.
const HORIZON: Duration = Duration::from_secs(70);
/// How overdue a job is before its message counts as lost.
const GRACE: Duration = Duration::from_secs(20);
/// How early a job's own message can seem. One that is earlier still is a spare copy.
const CLOCK_SKEW: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(300);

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

fn key(id: &str) -> Key {
    let shard = id.bytes().map(u32::from).sum::<u32>() % SHARDS;
    Key::new(if id.starts_with("upkeep/") { SLOW_LANE.to_owned() } else { format!("jobs/{shard}") }, id)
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

/// What becomes of a job after a worker has had it.
pub(crate) enum After {
    Done,
    Again(Timestamp),
    /// Another worker has it.
    Leave,
}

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

    /// Whether `message` may wait on a model or a server, and so should not hold up the rest.
    pub fn is_long_job(message: &str) -> bool {
        message.starts_with("run/") || Self::is_notification(message)
    }

    pub fn is_notification(message: &str) -> bool {
        message.starts_with("notify/")
    }

    /// Does the job that a queue message names, if it is due, starting nothing that could outlast `deadline`.
    ///
    /// A job that fails is put off and tried again. An error here means that not even that could be recorded.
    pub async fn work(&self, message: &str, deadline: Timestamp) -> Result<()> {
        let Some(Stored { key, value: due, version }) = self.table().load::<Due>(&key(message)).await? else {
            return Ok(());
        };
        if due.at > self.now() {
            // The local queue merges copies of a message. On SQS each copy would follow a recurring job for ever.
            let near = if self.options.home == Home::Local { HORIZON } else { CLOCK_SKEW };
            if due.at <= self.now() + near {
                self.wake(key.sort, due.at).await;
            }
            return Ok(());
        }
        let next = match self.perform(&due, deadline).await {
            Ok(After::Leave) => return Ok(()),
            Ok(After::Done) => None,
            Ok(After::Again(at)) => Some(self.due(due.job, at, 0)),
            Err(error) => {
                tracing::error!(%error, job = message, failures = due.failures + 1, "a job failed and will be tried again");
                let backoff = Duration::from_secs(1 << due.failures.min(16)).min(MAX_BACKOFF);
                Some(self.due(due.job, self.now() + backoff, due.failures + 1))
            }
        };
        let write = next.as_ref().map_or_else(|| Write::delete(key.clone()), |next| next.put(key.clone()));
        if !self.table().try_commit(vec![write.when(Condition::Is(version))]).await? {
            // It was asked for again meanwhile, and that message may have found this worker in the way.
            self.wake(key.sort, self.now()).await;
        } else if let Some(next) = next.filter(|next| next.woken) {
            self.wake(key.sort, next.at).await;
        }
        Ok(())
    }

    async fn perform(&self, due: &Due, deadline: Timestamp) -> Result<After> {
        match &due.job {
            Job::Evaluate { trigger, at, bypass_cooldown } => self.evaluate(trigger, *at, *bypass_cooldown).await,
            Job::Watch { trigger } => self.watch(trigger, due.at).await,
            Job::Poll { source } => self.poll(source).await,
            Job::Run { id } => self.drive(id, deadline).instrument(tracing::info_span!("run", run_id = id)).await,
            Job::Verify { run } => self.verify(run).instrument(tracing::info_span!("verify", run_id = run)).await,
            Job::Notify { run, target } => self.notify(run, *target, deadline).await,
            Job::Upkeep { id } => Ok(self.timeline.upkeep(id).await?.map_or(After::Done, After::Again)),
            Job::Forget { folder } => {
                for name in self.ports.blobs.list(folder).await? {
                    self.ports.blobs.delete(&name).await?;
                }
                Ok(After::Done)
            }
        }
    }

    /// The scheduler's work, once a minute: wakes what is overdue or soon due. Returns how overdue the worst job is.
    pub async fn tick(&self) -> Result<Duration> {
        let slow_lane = self.options.home == Home::Local || (self.now().as_second() / 60) % SLOW_SWEEP_MINUTES == 0;
        self.sweep(slow_lane, false).await
    }

    /// Takes up every job at once, after a start that has lost the queue's messages.
    pub async fn recover(&self) -> Result<()> {
        self.sweep(true, true).await.map(drop)
    }

    async fn sweep(&self, slow_lane: bool, messages_lost: bool) -> Result<Duration> {
        let partitions =
            (0..SHARDS).map(|shard| format!("jobs/{shard}")).chain(slow_lane.then(|| SLOW_LANE.to_owned()));
        let (now, mut ids, mut to_wake, mut worst) = (self.now(), HashSet::new(), Vec::new(), Duration::ZERO);
        for partition in partitions.collect::<Vec<_>>() {
            for Stored { key, value: due, .. } in self.table().load_range::<Due>(&Range::of(partition)).await? {
                if key.partition != SLOW_LANE && !Self::is_long_job(&key.sort) {
                    worst = worst.max(due.at.duration_until(now).try_into().unwrap_or_default());
                }
                ids.insert(key.sort);
                if due.at <= if due.woken && !messages_lost { now - GRACE } else { now + HORIZON } {
                    to_wake.push(due);
                }
            }
        }
        self.wake_all(to_wake).await;
        let catalog = self.catalog().await?;
        let polls = catalog.sources.iter().filter_map(|source| self.poll_job(&catalog, source));
        let watches = catalog.triggers.iter().filter_map(|trigger| self.watch_job(trigger));
        let missing: Vec<_> = polls.chain(watches).filter(|(job, _)| !ids.contains(&job.id())).collect();
        for standing in missing {
            self.commit(Transaction { writes: Vec::new(), jobs: vec![standing] }).await?;
        }
        Ok(worst)
    }

    /// Starts afresh the job that a source or a trigger keeps running, if it has one.
    pub(crate) async fn restart_standing_job(&self, catalog: &Snapshot, section: &str, name: &str) -> Result<()> {
        let standing = match section {
            Source::SECTION => catalog.find(name).and_then(|source| self.poll_job(catalog, source)),
            _ => catalog.find(name).and_then(|trigger| self.watch_job(trigger)),
        };
        if let Some(standing) = standing {
            self.commit(Transaction { writes: Vec::new(), jobs: vec![standing] }).await?;
        }
        Ok(())
    }

    fn poll_job(&self, catalog: &Snapshot, source: &Source) -> Option<(Job, Timestamp)> {
        let polls = !source.paused && catalog.decoder(source).is_ok_and(|decoder| decoder.polls());
        polls.then(|| (Job::Poll { source: source.name.clone() }, self.now()))
    }

    fn watch_job(&self, trigger: &Trigger) -> Option<(Job, Timestamp)> {
        let rule = trigger.condition.rule();
        let watches = !trigger.paused && !matches!(rule, Rule::Threshold(_));
        watches.then(|| (Job::Watch { trigger: trigger.name.clone() }, crate::triggers::next_check(rule, self.now())))
    }
}
