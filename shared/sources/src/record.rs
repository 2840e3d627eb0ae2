//! A record of any shape as an event. Whatever the config leaves open is found under the usual field names.

use std::borrow::Cow;
use std::sync::LazyLock;

use compact_str::{CompactString, format_compact};
use jiff::Timestamp;
use regex::Regex;
use tares_base::text::clip;
use tares_timeline::{Event, Kind};

use crate::batch::Batch;
use crate::delivery::{DecodeError, Decoded};
use crate::json::{self, Json};
use crate::labels::AddLabels;
use crate::vocabulary::{self, ROLES, Role};
use crate::{body, limits};

/// The longest value that becomes a label unasked.
const SHORT: usize = 128;
/// How many objects deep fields are looked for.
const DEPTH: usize = 3;
/// Objects whose members are meant as labels, under their bare names.
const LABEL_HOLDERS: [&str; 4] = ["labels", "tags", "attributes", "dimensions"];
const ERROR_FIELDS: [&str; 4] = ["error", "err", "error.message", "err.message"];

/// Adds the event for an object, or for a string that is one line of a log.
pub(crate) fn push(batch: &mut Batch, record: &Json) -> Decoded {
    let event = if record.is_object() {
        from_object(batch, record, batch.received)
    } else if record.is_string() {
        let line = record.scalar().unwrap_or_default();
        let line = uncoloured(line);
        let stated = line.split_whitespace().next().and_then(|word| word.trim_matches(['[', ']']).parse().ok());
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
        return from_object(batch, &object, time);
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
    event.time = fields.time(batch, record).unwrap_or(time);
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
        let is_label = |field: &&Field| field.value.raw().len() <= SHORT && (value.is_none() || field.name != "value");
        for field in fields.other_than(&[Role::Time, Role::Text, Role::Detail]).filter(is_label) {
            event.labels.add(&field.name, field.value.scalar());
        }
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

struct Field<'r, 'a> {
    name: CompactString,
    value: &'r Json<'a>,
    role: Option<(Role, usize)>,
}

/// A record's fields, flattened, and the best one for each role.
struct Fields<'r, 'a> {
    all: Vec<Field<'r, 'a>>,
    best: [Option<usize>; ROLES],
}

impl<'r, 'a> Fields<'r, 'a> {
    fn of(record: &'r Json<'a>) -> Self {
        let mut fields = Self { all: Vec::with_capacity(record.members().len()), best: [None; ROLES] };
        fields.gather("", record, DEPTH);
        fields
    }

    fn gather(&mut self, prefix: &str, object: &'r Json<'a>, depth: usize) {
        for (key, value) in object.members().iter().filter(|(key, _)| key.len() <= limits::LABEL_BYTES) {
            let name = if prefix.is_empty() { CompactString::new(key) } else { format_compact!("{prefix}.{key}") };
            if value.is_object() {
                if depth > 1 && self.all.len() < 8 * limits::LABELS {
                    self.gather(if LABEL_HOLDERS.contains(&name.as_str()) { "" } else { &name }, value, depth - 1);
                }
            } else if value.raw() != "\"\"" {
                // structlog keeps its message in `event`, where others keep a type.
                let is_prose = name == "event" && value.is_string() && value.raw().contains(' ');
                let role = if is_prose { Some((Role::Text, usize::MAX)) } else { vocabulary::role(&name) };
                let role = role.filter(|_| !value.is_array());
                if let Some((role, rank)) = role
                    && self.best(role).and_then(|best| best.role).is_none_or(|(_, best)| rank < best)
                {
                    self.best[role as usize] = Some(self.all.len());
                }
                self.all.push(Field { name, value, role });
            }
        }
    }

    fn best(&self, role: Role) -> Option<&Field<'r, 'a>> {
        self.all.get(self.best[role as usize]?)
    }

    fn text(&self, role: Role) -> Option<Cow<'a, str>> {
        self.best(role)?.value.scalar()
    }

    fn having(&self, role: Role) -> impl Iterator<Item = &Field<'r, 'a>> {
        self.all.iter().filter(move |field| field.role.is_some_and(|(own, _)| own == role))
    }

    fn all_of(&self, role: Role) -> impl Iterator<Item = Cow<'a, str>> {
        self.having(role).filter_map(|field| field.value.scalar())
    }

    /// Every field but the best one of each of `roles`.
    fn other_than(&self, roles: &[Role]) -> impl Iterator<Item = &Field<'r, 'a>> {
        let is_taken = |index| roles.iter().any(|role| self.best[*role as usize] == Some(index));
        self.all.iter().enumerate().filter(move |(index, _)| !is_taken(*index)).map(|(_, field)| field)
    }

    fn time(&self, batch: &mut Batch, record: &Json) -> Option<Timestamp> {
        let (times, now) = (&batch.mapping.times, batch.received);
        if let Some(field) = &batch.mapping.time_field {
            if record.get(field).and_then(Json::display).is_none() {
                batch.warn("time", || format!("a record has no `{field}`, so the time of arrival was used"));
            }
            return batch.sender_time(record, &[field]);
        }
        let best = self.best(Role::Time)?;
        let read = |field: &Field| times.read(&field.value.scalar()?, now);
        let split = || times.read(&format!("{} {}", record.text("date")?, record.text("time")?), now);
        (read(best).or_else(split).or_else(|| self.having(Role::Time).find_map(read)))
            .or_else(|| batch.read_time(&best.name, best.value))
    }

    /// The record's own text with any error that goes with it or, failing that, its fields.
    fn describe(&self, own: Option<&str>, record: &Json) -> String {
        let Some(own) = own else {
            let fields = self.other_than(&[Role::Time, Role::Service, Role::Level]);
            let pairs: Vec<_> = fields.filter_map(|f| Some(format!("{}={}", f.name, f.value.display()?))).collect();
            return if pairs.is_empty() { record.raw().to_owned() } else { pairs.join(" ") };
        };
        let mut text = own.trim_end().to_owned();
        let errors = self.all.iter().filter(|f| f.value.is_string() && ERROR_FIELDS.contains(&f.name.as_str()));
        let error = errors.take(1).filter_map(|field| field.value.scalar()).map(|error| (": ", error));
        for (separator, more) in error.chain(self.text(Role::Detail).map(|detail| ("\n", detail))) {
            if !text.contains(more.as_ref()) {
                text.extend([separator, more.trim_end()]);
            }
        }
        text
    }
}
