//! Labels as connectors build them, and the entity that they name.

use tares_timeline::{Event, Labels};

use crate::json::Json;
use crate::limits;
use crate::vocabulary::{self, Role};

/// Prometheus's and Loki's names for a workload, which is what other senders call a service.
const WORKLOADS: [&str; 5] = ["deployment", "statefulset", "daemonset", "container", "job"];
/// What names the entity when nothing names a service.
const OTHER_ENTITIES: [&str; 7] = ["host", "hostname", "host.name", "instance", "pod", "node", "alertname"];
/// Triggers and the timeline depend on these, so they are never among the surplus.
const CONVENTIONAL: [&str; 5] = ["service", "status", "level", "alertname", "calls"];
/// Bounds the work on a hostile record, while leaving enough to choose [`limits::LABELS`] from.
pub(crate) const GATHERED: usize = 4 * limits::LABELS;
/// The longest value that becomes a label unasked.
pub(crate) const SHORT: usize = 128;

pub(crate) trait AddLabels {
    /// Sets a label, unless the value is absent or empty or the label is already set.
    fn add(&mut self, name: &str, value: Option<impl AsRef<str>>);

    fn add_all(&mut self, pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        for (name, value) in pairs {
            self.add(name.as_ref(), Some(value));
        }
    }

    /// Sets each label from its path in `record`.
    fn add_from(&mut self, record: &Json, paths: &[(&str, &str)]) {
        for (name, path) in paths {
            self.add(name, record.text(path));
        }
    }

    /// Sets `service` from a set of labels in the style of Prometheus.
    fn add_workload_as_service(&mut self);
}

impl AddLabels for Labels {
    fn add(&mut self, name: &str, value: Option<impl AsRef<str>>) {
        let Some(value) = value.as_ref().map(|value| value.as_ref().trim()) else { return };
        let has_room = self.iter().len() < GATHERED || CONVENTIONAL.contains(&name);
        if has_room && !name.is_empty() && !value.is_empty() && self.get(name).is_none() {
            self.set(name, value);
        }
    }

    fn add_workload_as_service(&mut self) {
        let service = named_service(self).or_else(|| WORKLOADS.iter().find_map(|name| self.get(name)));
        self.add("service", service.map(str::to_owned));
    }
}

fn named_service(labels: &Labels) -> Option<&str> {
    let ranked = labels.iter().filter_map(|(name, value)| match vocabulary::role(name)? {
        (Role::Service, rank) => Some((rank, value)),
        _ => None,
    });
    ranked.min().map(|(_, value)| value)
}

/// Makes sure that `primary` names one of the event's labels, if any of them can name an entity.
pub(crate) fn settle_entity(event: &mut Event) {
    if event.labels.get("service").is_none() {
        let service = named_service(&event.labels).map(str::to_owned);
        event.labels.add("service", service);
    }
    let has = |name: &&str| event.labels.get(name).is_some();
    if !event.primary.as_deref().is_some_and(|name| has(&name)) {
        event.primary = ["service"].into_iter().chain(OTHER_ENTITIES).find(has).map(Into::into);
    }
}

/// Brings the labels within the limits, and says whether that took anything away.
pub(crate) fn trim(event: &mut Event) -> bool {
    let too_long = |(name, value): (&str, &str)| name.len().max(value.len()) > limits::LABEL_BYTES;
    if event.labels.iter().len() <= limits::LABELS && !event.labels.iter().any(too_long) {
        return false;
    }
    let mut labels: Vec<_> = event.labels.iter().collect();
    labels.sort_by_key(|(name, _)| !CONVENTIONAL.contains(name) && Some(*name) != event.primary.as_deref());
    event.labels = labels.iter().take(limits::LABELS).map(|(name, value)| (cut(name), cut(value))).collect();
    true
}

pub(crate) fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(limits::LABEL_BYTES)]
}
