//! One entity's firing: its cooldown is claimed and its runs are created in one transaction.

use std::time::Duration;

use futures::{TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Condition, Key, Record, Write};

use crate::catalog::{Snapshot, Trigger};
use crate::digest::digest;
use crate::jobs::Transaction;
use crate::runs::{Cause, Origin};
use crate::{Entity, Result, Tares};

/// How long past its cooldown a firing is remembered, against a job that runs again late.
const MEMORY: Duration = Duration::from_secs(35 * 86_400);
const CONCURRENCY: usize = 16;

pub(super) struct Firing {
    pub entity: Entity,
    /// When its cause arrived. Judging the same cause again gives the same time, and so no second run.
    pub at: Timestamp,
    pub cooldown: Duration,
    pub why: String,
    pub depth: u32,
}

/// When an entity last fired a trigger or a handoff.
#[derive(Serialize, Deserialize)]
pub(crate) struct Cooldown {
    pub fired_at: Timestamp,
}

impl Record for Cooldown {}

impl Cooldown {
    pub fn key(of: &[&str], entity: &Entity) -> Key {
        Key::new(format!("cooldown/{}", digest(of)), entity.key())
    }
}

impl Tares {
    /// The write that claims a firing `at`, unless the entity is resting.
    pub(crate) async fn claim_cooldown(&self, key: Key, at: Timestamp, cooldown: Duration) -> Result<Option<Write>> {
        let last = self.table().load::<Cooldown>(&key).await?;
        if last.as_ref().is_some_and(|last| at <= last.value.fired_at || at < last.value.fired_at + cooldown) {
            return Ok(None);
        }
        let unchanged = Condition::as_loaded(&last);
        Ok(Some(Cooldown { fired_at: at }.put(key).when(unchanged).expiring(self.now() + cooldown + MEMORY)))
    }

    pub(super) async fn fire_all(&self, catalog: &Snapshot, trigger: &Trigger, firings: Vec<Firing>) -> Result<()> {
        if catalog.woken_by(trigger).next().is_none() {
            return Ok(());
        }
        let firings = stream::iter(firings.into_iter().map(Ok));
        firings.try_for_each_concurrent(CONCURRENCY, |firing| self.fire(catalog, trigger, firing)).await
    }

    async fn fire(&self, catalog: &Snapshot, trigger: &Trigger, firing: Firing) -> Result<()> {
        let key = Cooldown::key(&[&trigger.name], &firing.entity);
        while let Some(claim) = self.claim_cooldown(key.clone(), firing.at, firing.cooldown).await? {
            let mut transaction = Transaction::of(vec![claim]);
            for agent in catalog.woken_by(trigger) {
                let cause = Cause::Trigger { trigger: trigger.name.clone(), why: firing.why.clone() };
                let origin = Origin {
                    depth: firing.depth,
                    ..Origin::new(catalog, agent, firing.entity.clone(), cause, firing.at)
                };
                self.queue_run(&mut transaction, catalog, origin, &key.partition);
            }
            if self.try_commit(transaction).await? {
                tracing::info!(trigger = trigger.name, entity = %catalog.redactor().redact(&firing.entity.to_string()), "fired");
                break;
            }
        }
        Ok(())
    }
}
