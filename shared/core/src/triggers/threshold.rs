//! Triggers that judge the events in a window whenever more arrive.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tares_base::text::word;
use tares_timeline::{AggregateQuery, Filter, Group, Scope, Window};

use super::fire::Firing;
use super::{DEPTH, MAX_DEPTH};
use crate::catalog::{Aggregate, FINDINGS, Rule, Threshold, Trigger};
use crate::evidence::findings_of;
use crate::jobs::After;
use crate::{Entity, Result, Tares};

/// Events from a sender whose clock runs ahead still count.
const MAX_SKEW: Duration = Duration::from_secs(300);

/// How much longer than another a delivery may take to commit.
const MAX_OVERLAP: Duration = Duration::from_secs(10);

/// How one entity stands against a threshold.
pub(super) struct Measure {
    pub entity: Entity,
    /// None when no event had the number to aggregate.
    pub value: Option<f64>,
    pub is_met: bool,
    pub newest_arrival: Timestamp,
}

impl Threshold {
    /// Such as "count > 100 in 5m".
    fn describe(self, field: Option<&str>) -> String {
        let aggregate = word(self.aggregate);
        let of = field.filter(|_| self.aggregate != Aggregate::Count).map(|field| format!(" of {field}"));
        format!("{aggregate}{} {} in {}", of.unwrap_or_default(), self.predicate, self.window)
    }

    fn value(self, group: &Group) -> Option<f64> {
        let number = |value: f64| (group.numbers > 0).then_some(value);
        match self.aggregate {
            Aggregate::Count | Aggregate::Any => Some(group.count as f64),
            Aggregate::Sum => number(group.sum),
            Aggregate::Avg => number(group.sum / group.numbers as f64),
            Aggregate::Min => number(group.min),
            Aggregate::Max => number(group.max),
        }
    }
}

impl Tares {
    pub(super) async fn measure(
        &self,
        trigger: &Trigger,
        threshold: Threshold,
        window: Window,
        arrived_before: Option<Timestamp>,
    ) -> Result<Vec<Measure>> {
        let mut query = AggregateQuery { arrived_before, ..trigger.query() };
        let per_event = query.field.clone().filter(|_| threshold.aggregate == Aggregate::Any);
        let predicate = threshold.predicate;
        query.filters.extend(per_event.clone().map(|field| Filter {
            field,
            op: predicate.op,
            value: predicate.bound.into(),
        }));
        let groups = self.timeline.aggregate(&trigger.scope(window), &query).await?;
        let measure = |group: &Group| {
            let value = threshold.value(group);
            let is_met = per_event.is_some() || value.is_some_and(|value| predicate.holds(value));
            Measure { entity: trigger.entity_of(group), value, is_met, newest_arrival: group.newest_arrival }
        };
        Ok(groups.iter().map(measure).collect())
    }

    /// Judges the window as it stood when a delivery arrived `at`, however late this runs.
    pub(crate) async fn evaluate(&self, name: &str, at: Timestamp, bypass_cooldown: bool) -> Result<After> {
        let catalog = self.catalog().await?;
        let Some(trigger) = catalog.find::<Trigger>(name).filter(|trigger| !trigger.paused) else {
            return Ok(After::Done);
        };
        let Rule::Threshold(threshold) = trigger.condition.rule() else { return Ok(After::Done) };
        // The deliveries of one second share a job. It also counts later ones, which may have committed first.
        let second = Timestamp::from_second(at.as_second()).unwrap_or(at);
        let overlap = Duration::from_secs(1) + MAX_OVERLAP.min(threshold.window.duration() / 10);
        let arrivals = if bypass_cooldown { at..at + Duration::from_micros(1) } else { second..second + overlap };
        let window = Window { from: at - threshold.window.duration(), until: at + MAX_SKEW };
        let mut measures = self.measure(trigger, threshold, window, Some(arrivals.end)).await?;
        measures.retain(|measure| measure.is_met && arrivals.contains(&measure.newest_arrival));
        let measures = self.without_mended(trigger, measures).await?;
        let depths = self.finding_depths(trigger, window).await?;
        let firing = |measure: Measure| {
            let deepest = depths.get(&measure.entity).copied().unwrap_or_default();
            let condition = threshold.describe(trigger.condition.field.as_deref());
            (deepest < MAX_DEPTH).then(|| Firing {
                why: format!("{condition} was met, at {}", measure.value.unwrap_or_default()),
                entity: measure.entity,
                at: measure.newest_arrival,
                cooldown: if bypass_cooldown { Duration::ZERO } else { trigger.cooldown.duration() },
                depth: deepest + 1,
            })
        };
        self.fire_all(&catalog, trigger, measures.into_iter().filter_map(firing).collect_vec()).await?;
        Ok(After::Done)
    }

    /// For a trigger on findings: how long a chain of runs stands behind each entity's.
    async fn finding_depths(&self, trigger: &Trigger, window: Window) -> Result<HashMap<Entity, u32>> {
        if !trigger.sources.iter().any(|source| source == FINDINGS) {
            return Ok(HashMap::new());
        }
        let scope = Scope { sources: vec![findings_of(&trigger.project)], ..trigger.scope(window) };
        let query = AggregateQuery { field: Some(DEPTH.to_owned()), ..trigger.query() };
        let groups = self.timeline.aggregate(&scope, &query).await?;
        Ok(groups.iter().map(|group| (trigger.entity_of(group), group.max as u32)).collect())
    }
}
