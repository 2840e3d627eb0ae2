//! Triggers: judging them, firing them, and saying why they did not fire.

mod explain;
mod fire;
mod recovery;
mod threshold;
mod watch;

use std::borrow::Cow;

use tares_timeline::{AggregateQuery, Event, Filter, Group, Kind, Op, Scope, Window};

pub use explain::{Candidate, TriggerCheck};
pub(crate) use fire::Cooldown;
pub(crate) use recovery::{Alerts, mark_mended};
pub(crate) use watch::next_check;

use crate::Entity;
use crate::catalog::{Catalog, FINDINGS, Rule, Trigger};
use crate::evidence::findings_of;

/// The label of a finding that says how many runs led to it.
pub(crate) const DEPTH: &str = "depth";
/// Chains of findings and handoffs stop at this many runs.
pub(crate) const MAX_DEPTH: u32 = 3;
const STATUS: &str = "status";
const RESOLVED: &str = "resolved";

impl Trigger {
    pub(crate) fn streams(&self) -> Vec<String> {
        self.sources.iter().map(|name| self.stream_of(name).into_owned()).collect()
    }

    fn stream_of<'a>(&self, source: &'a str) -> Cow<'a, str> {
        if source == FINDINGS { findings_of(&self.project).into() } else { source.into() }
    }

    fn scope(&self, window: Window) -> Scope {
        Scope { sources: self.streams(), window, deadline: None, redact: None }
    }

    fn query(&self) -> AggregateQuery {
        let asks_for_resolved = |filter: &Filter| {
            let names_it = filter.value.to_string().to_lowercase().contains(RESOLVED);
            filter.field == STATUS && if filter.op == Op::Neq { filter.value == "firing" } else { names_it }
        };
        AggregateQuery {
            filters: self.filters.clone(),
            key: self.key_field.clone(),
            group_by: self.condition.group_by.clone(),
            field: self.condition.field.clone(),
            skip_resolved_alerts: !self.filters.iter().any(asks_for_resolved),
            arrived_before: None,
        }
    }

    fn passes(&self, stream: &str, event: &Event) -> bool {
        self.filters.iter().all(|filter| filter.matches(stream, event))
    }

    fn entity_of(&self, group: &Group) -> Entity {
        let labels =
            group.labels.clone().into_iter().chain(group.entity.clone()).filter(|(_, value)| !value.is_empty());
        let primary = group.entity.as_ref().map(|(label, _)| label).or(self.condition.group_by.first());
        Entity::new(labels.collect(), primary.map(String::as_str))
    }
}

/// Whether a delivery of `events` could make `trigger` wake an agent.
pub(crate) fn is_affected(catalog: &Catalog, trigger: &Trigger, stream: &str, events: &[Event]) -> bool {
    !trigger.paused
        && matches!(trigger.condition.rule(), Rule::Threshold(_))
        && trigger.sources.iter().any(|source| trigger.stream_of(source) == stream)
        && catalog.woken_by(trigger).next().is_some()
        && events.iter().any(|event| event.kind != Kind::Note && trigger.passes(stream, event))
}
