//! Doing the job that a message names.

use std::time::Duration;

use jiff::Timestamp;
use tares_store::{Condition, Record, Stored, Write};
use tracing::Instrument;

use super::{Due, HORIZON, Job, key};
use crate::{Home, Result, Tares};

/// How early a job's own message can seem. One that is earlier still is a spare copy.
const CLOCK_SKEW: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(300);

/// What becomes of a job after a worker has had it.
pub(crate) enum After {
    Done,
    Again(Timestamp),
    /// Another worker has it.
    Leave,
}

impl Tares {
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
}
