//! Whether what woke a run is still going on.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_base::Period;
use tares_store::{Key, Range, Record, Write};
use tares_timeline::{Scope, StoredEvent, Window};

use super::threshold::Measure;
use super::{RESOLVED, STATUS};
use crate::catalog::{Rule, Snapshot, Trigger};
use crate::runs::Origin;
use crate::{Entity, Error, Result, Tares};

const MAX_ALERTS: usize = 1_000;
/// How far back a run that no trigger woke looks for the alerts that it is about. Alertmanager reminds every 4 hours.
const LOOKBACK: Period = Period::hours(5);
/// Labels that a sender may change when an alert resolves.
const STATE_LABELS: [&str; 5] = [STATUS, "level", "priority", "state", "transition"];

/// How the alerts that a run is about stand now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alerts {
    None,
    Firing,
    Resolved,
}

/// When the action was taken after which an entity was seen to recover. Earlier events no longer count against it.
#[derive(Serialize, Deserialize)]
struct Mended(Timestamp);

impl Record for Mended {}

fn mended_partition(trigger: &Trigger) -> String {
    format!("mended/{}", trigger.name)
}

/// The write that keeps the events before `acted_at` from firing `trigger` for `entity` again.
pub(crate) fn mark_mended(trigger: &Trigger, entity: &Entity, acted_at: Timestamp) -> Write {
    let until = acted_at + trigger.condition.rule().span().duration();
    Mended(acted_at).put(Key::new(mended_partition(trigger), entity.key())).expiring(until)
}

fn is_same_alert(a: &StoredEvent, b: &StoredEvent) -> bool {
    // A plain webhook's labels may be anything, so there only the alert's name tells two apart.
    let identifies =
        |name: &str| if a.event.event_type == "alert" { !STATE_LABELS.contains(&name) } else { name == "alertname" };
    let agrees = |(name, value)| !identifies(name) || b.event.labels.get(name).is_none_or(|other| other == value);
    a.source == b.source && a.event.labels.iter().all(agrees)
}

impl Tares {
    pub(crate) async fn alerts_of(&self, catalog: &Arc<Snapshot>, origin: &Origin) -> Result<Alerts> {
        let trigger = origin.trigger(catalog);
        let (sources, lookback) = match trigger {
            Some(trigger) => (trigger.streams(), trigger.condition.rule().span()),
            None => (origin.viewer(catalog.clone()).own_streams(), LOOKBACK),
        };
        let window =
            Window { from: origin.since - lookback.duration(), until: self.now() + Period::minutes(5).duration() };
        let scope = Scope { sources, window, deadline: None, redact: None };
        let with_status = async |status: &str| {
            let mut selector = origin.entity.labels.clone();
            selector.insert(STATUS.to_owned(), status.to_owned());
            let mut events = self.timeline.events(&scope, &selector, &[], MAX_ALERTS).await?;
            events.sort_by_key(|event| Reverse(event.received));
            Ok::<_, Error>(events)
        };
        let (firing, resolved) = (with_status("firing").await?, with_status(RESOLVED).await?);
        let is_resolved = |alert: &StoredEvent, by: Timestamp| {
            let latest = |events: &[StoredEvent]| {
                events
                    .iter()
                    .find(|other| other.received <= by && is_same_alert(alert, other))
                    .map(|other| other.received)
            };
            latest(&resolved) > latest(&firing)
        };
        let woke_it = |alert: &&StoredEvent| {
            alert.received <= origin.since
                && trigger.is_none_or(|trigger| trigger.passes(&alert.source, &alert.event))
                && !is_resolved(alert, origin.since)
        };
        // The same alert on another pod of the entity is the same trouble.
        let names: HashSet<_> =
            firing.iter().filter(woke_it).map(|alert| alert.event.labels.get("alertname")).collect();
        let same = firing.iter().filter(|alert| names.contains(&alert.event.labels.get("alertname")));
        let standing: Vec<bool> = same.map(|alert| !is_resolved(alert, Timestamp::MAX)).collect();
        Ok(match (standing.is_empty(), standing.contains(&true)) {
            (true, _) => Alerts::None,
            (false, true) => Alerts::Firing,
            (false, false) => Alerts::Resolved,
        })
    }

    /// `measures` without those that meet the threshold only through events from before a verified fix.
    pub(super) async fn without_mended(&self, trigger: &Trigger, measures: Vec<Measure>) -> Result<Vec<Measure>> {
        if measures.is_empty() {
            return Ok(measures);
        }
        let mended = self.table().load_range::<Mended>(&Range::of(mended_partition(trigger))).await?;
        let mended: HashMap<_, _> = mended.into_iter().map(|row| (row.key.sort, row.value.0)).collect();
        let mut standing = Vec::new();
        for measure in measures {
            let is_met = match mended.get(&measure.entity.key()) {
                Some(&since) => self.still_meets(trigger, &measure.entity, since).await? != Some(false),
                None => true,
            };
            standing.extend(is_met.then_some(measure));
        }
        Ok(standing)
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
