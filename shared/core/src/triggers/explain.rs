//! Whether a trigger would have fired lately, and if not, why not.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tares_base::Period;
use tares_timeline::{AggregateQuery, Window};
use utoipa::ToSchema;

use super::Cooldown;
use super::threshold::Measure;
use crate::catalog::{Address, Rule, Snapshot, Trigger};
use crate::{Caller, Result, Tares};

/// How many windows back a check goes, and at most how long that is.
const WINDOWS: u32 = 12;
const MAX_LOOKBACK: Period = Period::days(1);
const MAX_CANDIDATES: usize = 50;

#[derive(Debug, Serialize, ToSchema)]
pub struct TriggerCheck {
    /// The check covers back-to-back windows from here to now.
    pub from: Timestamp,
    /// Those that met the condition first.
    pub entities: Vec<Candidate>,
    /// Whatever keeps it from waking an agent.
    pub obstacles: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Candidate {
    pub entity: BTreeMap<String, String>,
    /// The aggregate in the latest window that met the condition, or else in the latest with events.
    pub value: Option<f64>,
    /// In how many windows it met the condition.
    pub times_met: usize,
    pub last_fired_at: Option<Timestamp>,
    pub cooling_until: Option<Timestamp>,
}

impl Tares {
    pub async fn check_trigger(&self, caller: &Caller, address: &Address) -> Result<TriggerCheck> {
        let trigger = self.get::<Trigger>(caller, address).await?.item;
        self.check(&*self.catalog().await?, &trigger).await
    }

    pub async fn check_unsaved_trigger(&self, caller: &Caller, body: Value) -> Result<TriggerCheck> {
        let (catalog, trigger) = self.unsaved::<Trigger>(caller, body).await?;
        self.check(&catalog, &trigger).await
    }

    async fn check(&self, catalog: &Snapshot, trigger: &Trigger) -> Result<TriggerCheck> {
        let (rule, now) = (trigger.condition.rule(), self.now());
        let span = rule.span().duration();
        let windows = ((MAX_LOOKBACK.duration().as_secs() / span.as_secs()) as u32).clamp(1, WINDOWS);
        let from = now - span * windows;
        let mut measures = Vec::new();
        match rule {
            Rule::Every(_) => {}
            Rule::Threshold(threshold) => {
                for back in 0..windows {
                    measures
                        .extend(self.measure(trigger, threshold, Window::ending(now - span * back, span), None).await?);
                }
            }
            Rule::Absent(silence) => {
                measures.extend(self.heard_lately(trigger, silence, from).await?.iter().map(|group| Measure {
                    entity: trigger.entity_of(group),
                    value: None,
                    is_met: group.newest_arrival + span <= now,
                    newest_arrival: group.newest_arrival,
                }))
            }
        }
        let mut obstacles = Vec::new();
        if trigger.paused {
            obstacles.push("It is paused.".to_owned());
        }
        if catalog.woken_by(trigger).next().is_none() {
            obstacles.push("No agent that is switched on names it as its trigger.".to_owned());
        }
        if !matches!(rule, Rule::Every(_)) && !measures.iter().any(|measure| measure.is_met) {
            obstacles.push(self.why_unmet(trigger, Window { from, until: now }).await?);
        }
        Ok(TriggerCheck { from, entities: self.candidates(trigger, measures).await?, obstacles })
    }

    /// `measures` has the latest window first.
    async fn candidates(&self, trigger: &Trigger, measures: Vec<Measure>) -> Result<Vec<Candidate>> {
        let times_met = |measures: &[Measure]| measures.iter().filter(|measure| measure.is_met).count();
        let by_entity = measures.into_iter().into_group_map_by(|measure| measure.entity.key()).into_values();
        let ranked =
            by_entity.sorted_by_key(|measures| std::cmp::Reverse((times_met(measures), measures[0].newest_arrival)));
        let mut candidates = Vec::new();
        for measures in ranked.take(MAX_CANDIDATES) {
            let shown = measures.iter().find(|measure| measure.is_met).unwrap_or(&measures[0]);
            let fired = self.table().load::<Cooldown>(&Cooldown::key(&[&trigger.name], &shown.entity)).await?;
            let last_fired_at = fired.map(|fired| fired.value.fired_at);
            candidates.push(Candidate {
                entity: shown.entity.labels.clone(),
                value: shown.value,
                times_met: times_met(&measures),
                last_fired_at,
                cooling_until: last_fired_at
                    .map(|at| at + trigger.cooldown.duration())
                    .filter(|until| *until > self.now()),
            });
        }
        Ok(candidates)
    }

    /// Adds the filters one at a time, to find the one that lets nothing through.
    async fn why_unmet(&self, trigger: &Trigger, window: Window) -> Result<String> {
        for applied in 0..=trigger.filters.len() {
            let query = AggregateQuery { filters: trigger.filters[..applied].to_vec(), ..AggregateQuery::default() };
            if self.timeline.aggregate(&trigger.scope(window), &query).await?.is_empty() {
                return Ok(match trigger.filters[..applied].last() {
                    None => "Its sources have no events from this time.".to_owned(),
                    Some(filter) => format!("No event gets past the filter on `{}` ({}).", filter.field, filter.value),
                });
            }
        }
        Ok("Events passed its filters, but no entity met the condition.".to_owned())
    }
}
