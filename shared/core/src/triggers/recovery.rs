//! Whether what woke a run is still going on.

use std::sync::Arc;

use jiff::Timestamp;
use tares_base::Period;
use tares_timeline::{Kind, Scope, StoredEvent, Window};

use super::{RESOLVED, STATUS};
use crate::catalog::{Rule, Snapshot, Trigger};
use crate::runs::Origin;
use crate::{Entity, Result, Tares};

const MAX_ALERTS: usize = 1_000;
/// How far back a run that no trigger woke looks for the alerts that it is about. Alertmanager reminds every 4 hours.
const LOOKBACK: Period = Period::hours(5);
/// Labels that a sender may change when an alert resolves.
const STATE_LABELS: [&str; 6] = [STATUS, "level", "severity", "priority", "state", "transition"];

/// How the alerts that a run is about stand now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alerts {
    None,
    Firing,
    Resolved,
}

fn is_same_alert(a: &StoredEvent, b: &StoredEvent) -> bool {
    // A plain webhook's labels may be anything, so there only the alert's name tells two apart.
    let identifies =
        |name: &str| if a.event.kind == Kind::Alert { !STATE_LABELS.contains(&name) } else { name == "alertname" };
    let agrees = |(name, value)| !identifies(name) || b.event.labels.get(name).is_none_or(|other| other == value);
    a.source == b.source && a.event.labels.iter().all(agrees)
}

impl Tares {
    pub(crate) async fn alerts_of(&self, catalog: &Arc<Snapshot>, origin: &Origin) -> Result<Alerts> {
        let trigger = origin.woken_by.as_ref().and_then(|name| catalog.find::<Trigger>(name));
        let (sources, lookback) = match trigger {
            Some(trigger) => (trigger.streams(), trigger.condition.rule().span()),
            None => (origin.viewer(catalog.clone()).streams(None)?, LOOKBACK),
        };
        let window =
            Window { from: origin.since - lookback.duration(), until: self.now() + Period::minutes(5).duration() };
        let scope = Scope { sources, window, deadline: None, redact: None };
        let with_status = async |status: &str| {
            let mut selector = origin.entity.labels.clone();
            selector.insert(STATUS.to_owned(), status.to_owned());
            self.timeline.events(&scope, &selector, &[], MAX_ALERTS).await
        };
        let (firing, resolved) = (with_status("firing").await?, with_status(RESOLVED).await?);
        let is_resolved = |alert: &StoredEvent, by: Timestamp| {
            let latest = |events: &[StoredEvent]| {
                events
                    .iter()
                    .filter(|other| other.received <= by && is_same_alert(alert, other))
                    .map(|other| other.received)
                    .max()
            };
            latest(&resolved) > latest(&firing)
        };
        let woke_it = |alert: &&StoredEvent| {
            alert.received <= origin.since
                && trigger.is_none_or(|trigger| trigger.passes(&alert.source, &alert.event))
                && !is_resolved(alert, origin.since)
        };
        let standing: Vec<bool> =
            firing.iter().filter(woke_it).map(|alert| !is_resolved(alert, Timestamp::MAX)).collect();
        Ok(match (standing.is_empty(), standing.contains(&true)) {
            (true, _) => Alerts::None,
            (false, true) => Alerts::Firing,
            (false, false) => Alerts::Resolved,
        })
    }

    /// Whether the events since `since` still meet `trigger` for `entity`. None for a schedule, which nothing meets.
    pub(crate) async fn still_meets(
        &self,
        trigger: &Trigger,
        entity: &Entity,
        since: Timestamp,
    ) -> Result<Option<bool>> {
        let (rule, now) = (trigger.condition.rule(), self.now());
        let window = Window { from: since.max(now - rule.span().duration()), until: now };
        let is_it = |other: &Entity| entity.labels.iter().all(|(name, value)| other.labels.get(name) == Some(value));
        Ok(match rule {
            Rule::Every(_) => None,
            Rule::Threshold(threshold) => {
                let measures = self.measure(trigger, threshold, window, None).await?;
                Some(measures.iter().any(|measure| measure.is_met && is_it(&measure.entity)))
            }
            Rule::Absent(_) => {
                let heard = self.timeline.aggregate(&trigger.scope(window), &trigger.query()).await?;
                Some(!heard.iter().any(|group| is_it(&trigger.entity_of(group))))
            }
        })
    }
}
