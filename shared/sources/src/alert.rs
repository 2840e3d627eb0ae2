//! Alerts, which look the same on the timeline whoever raised them.

use std::borrow::Cow;

use jiff::Timestamp;
use tares_timeline::{Event, Kind};

use crate::batch::Batch;
use crate::labels::AddLabels;

pub(crate) struct Alert<'a> {
    pub name: &'a str,
    pub firing: bool,
    /// When it began or ended, by the sender's clock.
    pub since: Option<Timestamp>,
    /// Summary, description, runbook and so on. Repeats are left out.
    pub details: Vec<Option<Cow<'a, str>>>,
}

impl Alert<'_> {
    pub fn into_event(self, batch: &Batch) -> Event {
        let status = if self.firing { "firing" } else { "resolved" };
        let mut text = format!("{} {status}", self.name);
        let mut said = vec![self.name];
        for detail in self.details.iter().flatten().map(|detail| detail.trim()) {
            if !detail.is_empty() && !said.contains(&detail) {
                text.extend([if said.len() == 1 { ": " } else { " | " }, detail]);
                said.push(detail);
            }
        }
        let mut event = Event { sender_time: self.since, ..batch.event(Kind::Alert, "alert", text) };
        event.labels.add_all([("alertname", self.name), ("status", status)]);
        event
    }
}

/// `name: value`, for [`Alert::details`].
pub(crate) fn named<'a>(name: &str, value: Option<impl AsRef<str>>) -> Option<Cow<'a, str>> {
    value.map(|value| format!("{name}: {}", value.as_ref()).into())
}
