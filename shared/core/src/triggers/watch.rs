//! Triggers that no delivery sets off: a schedule, and a silence.

use std::time::Duration;

use jiff::Timestamp;
use tares_base::Period;
use tares_timeline::{Group, Window};

use super::fire::Firing;
use crate::catalog::{Rule, Trigger};
use crate::jobs::After;
use crate::{Entity, Result, Tares};

fn interval(rule: Rule) -> Duration {
    match rule {
        Rule::Absent(silence) => (silence.duration() / 4).clamp(Duration::from_secs(1), Duration::from_secs(60)),
        _ => rule.span().duration(),
    }
}

/// Checks fall on whole multiples of their interval, so two workers agree on which one they are making.
fn last_check(rule: Rule, now: Timestamp) -> Timestamp {
    now - Duration::from_nanos(now.as_nanosecond().rem_euclid(interval(rule).as_nanos() as i128) as u64)
}

pub(crate) fn next_check(rule: Rule, now: Timestamp) -> Timestamp {
    last_check(rule, now) + interval(rule)
}

impl Tares {
    pub(crate) async fn watch(&self, name: &str, due: Timestamp) -> Result<After> {
        let catalog = self.catalog().await?;
        let Some(trigger) = catalog.find::<Trigger>(name).filter(|trigger| !trigger.paused) else {
            return Ok(After::Done);
        };
        let (rule, now) = (trigger.condition.rule(), self.now());
        let firing = |entity, at, cooldown, why| Firing { entity, at, cooldown, why, depth: 1 };
        let firings = match rule {
            Rule::Threshold(_) => return Ok(After::Done),
            // A schedule is its own cooldown.
            Rule::Every(every) => {
                vec![firing(Entity::default(), last_check(rule, now), Duration::ZERO, format!("it runs every {every}"))]
            }
            Rule::Absent(silence) => {
                let silent = |group: &Group| {
                    let why = format!("nothing has come since {:.0}, which is over {silence}", group.newest_time);
                    firing(
                        trigger.entity_of(group),
                        group.newest_arrival + silence.duration(),
                        trigger.cooldown.duration(),
                        why,
                    )
                };
                let heard = self.heard_lately(trigger, silence, due).await?;
                heard.iter().filter(|group| group.newest_arrival + silence.duration() <= now).map(silent).collect()
            }
        };
        self.fire_all(&catalog, trigger, firings).await?;
        Ok(After::Again(next_check(rule, self.now())))
    }

    /// The entities that may have fallen silent since the check before the one due at `due`.
    pub(super) async fn heard_lately(&self, trigger: &Trigger, silence: Period, due: Timestamp) -> Result<Vec<Group>> {
        let reach = silence.duration() * 2 + Duration::from_secs(120);
        let window = Window { from: due - reach, until: self.now() + reach };
        Ok(self.timeline.aggregate(&trigger.scope(window), &trigger.query()).await?)
    }
}
