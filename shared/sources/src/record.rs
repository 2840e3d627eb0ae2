//! A record of any shape as an event. Whatever the config leaves open is found under the usual field names.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use tares_base::text::clip;
use tares_timeline::{Event, Kind};

use crate::batch::Batch;
use crate::delivery::{DecodeError, Decoded};
use crate::fields::{self, Fields};
use crate::json::{self, Json};
use crate::labels::AddLabels;
use crate::vocabulary::{self, Role};
use crate::{body, time};

/// Adds the event for an object, or for a string that is one line of a log.
pub(crate) fn push(batch: &mut Batch, record: &Json) -> Decoded {
    if let Some(whole) = fields::with_inner_line(record) {
        let whole = Json::new(&whole);
        let event = Event { payload: record.raw().to_owned(), ..from_object(batch, &whole, batch.received) };
        return batch.push(event, &whole);
    }
    let event = if record.is_object() {
        from_object(batch, record, batch.received)
    } else if record.is_string() {
        let line = uncoloured(record.scalar().unwrap_or_default());
        let stated = time::stated_in(&line).and_then(|stated| sole_time(batch, "", &stated));
        from_line(batch, &line, stated.unwrap_or(batch.received))
    } else {
        let (place, found) = (batch.delivery.events.len() + 1, clip(record.raw(), 40));
        return Err(DecodeError::Malformed(format!(
            "record {place} is `{found}`; expected an object or a line of text"
        )));
    };
    batch.push(event, record)
}

/// The event for a log line, which may itself be a JSON object. `time` holds unless that object has its own.
pub(crate) fn from_line(batch: &mut Batch, line: &str, time: Timestamp) -> Event {
    if let Some(object) = body::object_in(line) {
        return match fields::with_inner_line(&object) {
            Some(whole) => from_object(batch, &Json::new(&whole), time),
            None => from_object(batch, &object, time),
        };
    }
    let mut event = Event { time, ..typed(batch, None, uncoloured(line.into()).trim_end().to_owned()) };
    event.labels.add("level", vocabulary::level_in(&event.text));
    event
}

/// Without the colour codes and padding that were meant for a terminal.
fn uncoloured(text: Cow<str>) -> Cow<str> {
    static CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|\x00").expect("the pattern is valid"));
    let has_codes = text.as_bytes().contains(&0x1b) || text.as_bytes().contains(&0);
    if has_codes { CODES.replace_all(&text, "").into_owned().into() } else { text }
}

pub(crate) fn from_object(batch: &mut Batch, record: &Json, time: Timestamp) -> Event {
    let mapping = batch.mapping;
    let fields = Fields::of(record);
    let own_text = fields.text(Role::Text).map(uncoloured);
    let value = record.text("value").filter(|_| !mapping.has_labels() && own_text.is_none());
    let value = value.and_then(|value| json::number(&value));
    let is_metric = value.is_some() || mapping.makes_metrics();

    let named_type = match (&mapping.type_field, &mapping.event_type) {
        (Some(field), _) => record.text(field),
        (None, Some(_)) => None,
        (None, None) => fields.text(Role::MetricName).filter(|_| is_metric).or_else(|| fields.text(Role::Type)),
    };
    let mut event = typed(batch, named_type.as_deref(), String::new());
    let stated = match &mapping.time_field {
        Some(field) => configured_time(batch, record, field),
        None => fields.time(batch, record, time),
    };
    event.time = stated.unwrap_or(time);
    event.text = match mapping.template.as_ref().map(|template| template.render(record)) {
        Some(Some(text)) => uncoloured(text.into()).into_owned(),
        None if let Some(value) = value => format!("{} {value}", event.event_type),
        unmatched => {
            if unmatched.is_some() {
                batch.warn("template", || "a record has none of the fields in `text_template`".to_owned());
            }
            fields.describe(own_text.as_deref(), record)
        }
    };

    event.labels.add("service", fields.text(Role::Service).as_deref().map(|name| name.trim_start_matches('/')));
    let level = fields.text(Role::Level).map(|level| vocabulary::level(&level));
    event.labels.add("level", level.or_else(|| vocabulary::level_in(own_text.as_deref()?)));
    event.labels.add("status", fields.text(Role::Status).as_deref().map(json::without_zero_fraction));
    if mapping.has_labels() {
        event.labels.add("calls", record.text("calls"));
    } else {
        event.labels.add_all(fields.labels().filter(|(name, _)| value.is_none() || *name != "value"));
    }

    if value.is_some() {
        (event.kind, event.value) = (Kind::Metric, value);
    } else if fields.all_of(Role::Type).any(|kind| vocabulary::is_change(&kind)) {
        event.kind = Kind::Change;
    } else if fields.all_of(Role::Type).any(|kind| kind == "alert")
        || mapping.event_type.as_deref() == Some("alert")
        || has_alert_status(&event, record)
    {
        as_alert(&mut event, batch.received);
    }
    event
}

fn configured_time(batch: &mut Batch, record: &Json, field: &str) -> Option<Timestamp> {
    let text = record.get(field).and_then(Json::display);
    if text.is_none() {
        batch.warn("time", || format!("a record has no `{field}`, so the time of arrival was used"));
    }
    sole_time(batch, field, &text?)
}

/// A time with nothing but its arrival to check it against.
fn sole_time(batch: &mut Batch, field: &str, text: &str) -> Option<Timestamp> {
    let stated = batch.read_time(field, text)?;
    Some(batch.check_zone(text, stated, [batch.received]))
}

fn typed(batch: &Batch, named: Option<&str>, text: String) -> Event {
    let event_type = named.or(batch.mapping.event_type.as_deref()).unwrap_or("log");
    let is_change = !matches!(event_type, "log" | "info" | "warn" | "error") && vocabulary::is_change(event_type);
    batch.event(if is_change { Kind::Change } else { Kind::Log }, event_type, text)
}

fn alert_state(event: &Event) -> Option<&'static str> {
    let status = event.labels.get("status")?;
    ["firing", "resolved"].into_iter().find(|state| status.eq_ignore_ascii_case(state))
}

/// Only alerts fire, but tickets are resolved too.
fn has_alert_status(event: &Event, record: &Json) -> bool {
    alert_state(event)
        .is_some_and(|state| state == "firing" || ["alertname", "alert"].iter().any(|name| record.get(name).is_some()))
}

/// A record that calls itself an alert is one, unless its `status` means something else.
fn as_alert(event: &mut Event, received: Timestamp) {
    event.labels.add("status", Some("firing"));
    if let Some(state) = alert_state(event) {
        event.labels.set("status", state);
        (event.kind, event.sender_time, event.time) = (Kind::Alert, Some(event.time), received);
    }
}
