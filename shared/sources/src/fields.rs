//! A record's fields, and which of them is its time, its text and so on.

use std::borrow::Cow;

use compact_str::{CompactString, format_compact};
use jiff::Timestamp;
use serde_json::value::RawValue;

use crate::batch::Batch;
use crate::json::Json;
use crate::vocabulary::{self, ROLES, Role};
use crate::{body, labels, limits};

/// How many objects deep fields are looked for.
const DEPTH: usize = 3;
/// Objects whose members are meant as labels, under their bare names.
const LABEL_HOLDERS: [&str; 5] = ["labels", "tags", "attributes", "dimensions", "fields"];
const ERROR_FIELDS: [&str; 4] = ["error", "err", "error.message", "err.message"];

/// A shipper's record whose line is itself a JSON object, as one object with that line's fields first.
pub(crate) fn with_inner_line(record: &Json) -> Option<Box<RawValue>> {
    let (_, line) = record.members().iter().find(|(name, value)| is_json_line(name, value))?;
    let line = line.scalar()?;
    let (inner, outer) = (body::object_in(&line)?.raw().strip_suffix('}')?, record.raw().strip_prefix('{')?);
    RawValue::from_string(format!("{inner},{outer}")).ok()
}

fn is_json_line(name: &str, value: &Json) -> bool {
    value.raw().starts_with("\"{") && has_role(name, Role::Text)
}

fn has_role(name: &str, role: Role) -> bool {
    vocabulary::role(name).is_some_and(|(own, _)| own == role)
}

struct Field<'r, 'a> {
    name: CompactString,
    value: &'r Json<'a>,
    role: Option<(Role, usize)>,
}

/// A record's fields, flattened, and the best one for each role.
pub(crate) struct Fields<'r, 'a> {
    all: Vec<Field<'r, 'a>>,
    best: [Option<usize>; ROLES],
}

impl<'r, 'a> Fields<'r, 'a> {
    pub fn of(record: &'r Json<'a>) -> Self {
        let mut fields = Self { all: Vec::with_capacity(record.members().len()), best: [None; ROLES] };
        fields.gather("", record, DEPTH);
        fields
    }

    fn gather(&mut self, prefix: &str, object: &'r Json<'a>, depth: usize) {
        for (key, value) in object.members().iter().filter(|(key, _)| key.len() <= limits::LABEL_BYTES) {
            let name = if prefix.is_empty() { CompactString::new(key) } else { format_compact!("{prefix}.{key}") };
            if value.is_object() {
                if depth > 1 && self.all.len() < 2 * labels::GATHERED {
                    self.gather(if LABEL_HOLDERS.contains(&name.as_str()) { "" } else { &name }, value, depth - 1);
                }
            } else if value.raw() != "\"\"" {
                // structlog keeps its message in `event`, where others keep a type.
                let is_prose = name == "event" && value.is_string() && value.raw().contains(' ');
                let is_last_resort = is_prose || is_json_line(&name, value);
                let role = if is_last_resort { Some((Role::Text, usize::MAX)) } else { vocabulary::role(&name) };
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

    pub fn text(&self, role: Role) -> Option<Cow<'a, str>> {
        self.best(role)?.value.scalar()
    }

    fn having(&self, role: Role) -> impl Iterator<Item = &Field<'r, 'a>> {
        self.all.iter().filter(move |field| field.role.is_some_and(|(own, _)| own == role))
    }

    pub fn all_of(&self, role: Role) -> impl Iterator<Item = Cow<'a, str>> {
        self.having(role).filter_map(|field| field.value.scalar())
    }

    /// Every field but the best one of each of `roles`.
    fn other_than(&self, roles: &[Role]) -> impl Iterator<Item = &Field<'r, 'a>> {
        let is_taken = |index| roles.iter().any(|role| self.best[*role as usize] == Some(index));
        self.all.iter().enumerate().filter(move |(index, _)| !is_taken(*index)).map(|(_, field)| field)
    }

    /// The short fields that are not already the event's time or text.
    pub fn labels(&self) -> impl Iterator<Item = (&str, Cow<'a, str>)> {
        // Logstash keeps a copy of the line in `event.original`.
        let is_line = |field: &Field| field.name == "event.original" || is_json_line(&field.name, field.value);
        self.other_than(&[Role::Time, Role::Text, Role::Detail])
            .filter(move |field| field.value.raw().len() <= labels::SHORT && !is_line(field))
            .filter_map(|field| Some((field.name.as_str(), field.value.scalar()?)))
    }

    /// The record's time, with a warning if it states one that cannot be read. `carried` is its envelope's.
    pub fn time(&self, batch: &mut Batch, record: &Json, carried: Timestamp) -> Option<Timestamp> {
        let Some(best) = self.best(Role::Time) else {
            let mut nested = record.members().iter().filter(|(_, value)| value.is_object() || value.is_array());
            let (name, value) = nested.find(|(name, _)| has_role(name, Role::Time))?;
            return batch.read_time(name, value.raw());
        };
        let text = best.value.scalar()?;
        let mut others = self.all_of(Role::Time).filter(|other| *other != text);
        let Some(stated) = batch.time_of(&text) else {
            let split = || batch.time_of(&format!("{} {}", record.text("date")?, record.text("time")?));
            let time = split().or_else(|| others.find_map(|other| batch.time_of(&other)));
            return time.or_else(|| batch.read_time(&best.name, &text));
        };
        let zoned = others.filter(|other| !batch.mapping.times.is_guess(other, batch.received));
        let zoned: Vec<_> = zoned.filter_map(|other| batch.time_of(&other)).collect();
        let time = batch.check_zone(&text, stated, zoned.into_iter().chain([carried]));
        // Another field could also be that far off by chance.
        if time != stated && time != carried {
            batch.warn("zone", || {
                format!("`{}` looks like a local time, so {time} was used; set `time_zone`", text.trim())
            });
        }
        Some(time)
    }

    /// The record's own text with any error that goes with it or, failing that, its fields.
    pub fn describe(&self, own: Option<&str>, record: &Json) -> String {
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
