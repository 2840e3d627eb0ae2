//! Waking the jobs whose message was lost or never sent, and keeping polls and watches running.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tares_store::{Range, Stored};

use super::{Due, HORIZON, Job, Lane, SHARDS, SLOW_SHARD, Transaction};
use crate::catalog::{Item, Rule, Snapshot, Source, Trigger};
use crate::{Home, Result, Tares};

const SLOW_SWEEP_MINUTES: i64 = 10;
/// How overdue a job is before its message counts as lost.
const GRACE: Duration = Duration::from_secs(20);

impl Tares {
    /// The scheduler's work, once a minute: wakes what is overdue or soon due. Returns how overdue the worst job is.
    pub async fn tick(&self) -> Result<Duration> {
        let slow_shard = self.options.home == Home::Local || (self.now().as_second() / 60) % SLOW_SWEEP_MINUTES == 0;
        self.sweep(slow_shard, false).await
    }

    /// Takes up every job at once, after a start that has lost the queue's messages.
    pub async fn recover(&self) -> Result<()> {
        self.sweep(true, true).await.map(drop)
    }

    async fn sweep(&self, slow_shard: bool, messages_lost: bool) -> Result<Duration> {
        let partitions =
            (0..SHARDS).map(|shard| format!("jobs/{shard}")).chain(slow_shard.then(|| SLOW_SHARD.to_owned()));
        let (now, mut ids, mut to_wake, mut worst) = (self.now(), HashSet::new(), Vec::new(), Duration::ZERO);
        for partition in partitions.collect::<Vec<_>>() {
            for Stored { key, value: due, .. } in self.table().load_range::<Due>(&Range::of(partition)).await? {
                if key.partition != SLOW_SHARD && Lane::of(&key.sort) == Lane::Short {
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
