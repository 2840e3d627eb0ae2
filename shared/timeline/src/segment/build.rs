//! Events to columns, and back.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use foldhash::HashMap;
use itertools::Itertools;
use tares_store::Result;

use super::column::{Dict, DictBuilder, Row};
use super::{Arrival, names, no_column};
use crate::pattern::magnitude::write_magnitudes;
use crate::pattern::signals::{Severity, names_changes, tells_of_change};
use crate::pattern::{generalise, mark_exact, write_template};
use crate::scope::{Micros, timestamp};
use crate::{Event, Kind, Labels, unreadable};

/// The most used labels get a column each. The rest share one, as JSON.
pub(super) const MAX_LABEL_COLUMNS: usize = 96;
/// More templates than this are clustered now, to spare every query the work.
const FEW_TEMPLATES: usize = 256;
/// A log line that tells of a change this often in one segment is routine.
const ROUTINE: usize = 64;

/// The columns of `arrivals`. A column that no event has a value for is left out.
pub(super) fn columns(source: &str, arrivals: &[Arrival]) -> Result<RecordBatch> {
    let place = |(index, row): (usize, &Arrival)| (row.event.time.as_microsecond(), row.received, row.position, index);
    let order = arrivals.iter().enumerate().map(place).sorted_unstable().collect_vec();
    let events = order.iter().map(|row| &arrivals[row.3].event).collect_vec();
    let times = order.iter().map(|row| row.0).collect_vec();

    let in_utc = |array: TimestampMicrosecondArray| Arc::new(array.with_timezone("UTC")) as ArrayRef;
    let dict =
        |value: fn(&Event) -> Option<&str>| events.iter().map(|event| value(event)).collect::<Dict>().into_arrow();
    let text = |value: fn(&Event) -> &str| {
        let mut column = StringBuilder::with_capacity(events.len(), events.iter().map(|e| value(e).len()).sum());
        events.iter().for_each(|event| column.append_value(value(event)));
        Arc::new(column.finish()) as ArrayRef
    };
    let (patterns, severities) = patterns(source, &events);
    let values: Float64Array = events.iter().map(|event| event.value.filter(|value| value.is_finite())).collect();
    let sender_times = events.iter().map(|event| event.sender_time.map(|time| time.as_microsecond())).collect();

    let own = [
        (names::TIME, in_utc(times.into())),
        (names::KIND, dict(|event| Some(event.kind.as_str()))),
        (names::EVENT_TYPE, dict(|event| Some(&event.event_type))),
        (names::SEVERITY, severities.into_arrow()),
        (names::PRIMARY, dict(|event| event.primary.as_deref())),
        (names::PATTERN, patterns.into_arrow()),
        (names::MAGNITUDES, magnitudes(&events).into_arrow()),
        (names::VALUE, Arc::new(values)),
        (names::RECEIVED, in_utc(order.iter().map(|row| row.1).collect_vec().into())),
        (names::POSITION, Arc::new(Int64Array::from_iter_values(order.iter().map(|row| row.2)))),
        (names::SENDER_TIME, in_utc(sender_times)),
        (names::TEXT, text(|event| &event.text)),
        (names::PAYLOAD, text(|event| &event.payload)),
    ];
    let owned = |(name, column): (&str, ArrayRef)| (name.to_owned(), column);
    let all = own.into_iter().map(owned).chain(labels(&events)?).sorted_by_key(|(name, _)| names::rank(name));
    let used = all.filter(|(_, column)| column.null_count() < column.len());
    RecordBatch::try_from_iter(used).map_err(unreadable)
}

/// What `write` makes of each event.
fn written(events: &[&Event], write: impl Fn(&Event, &mut String)) -> StringArray {
    let (mut all, mut one) = (StringBuilder::new(), String::new());
    for event in events {
        one.clear();
        write(event, &mut one);
        all.append_value(&one);
    }
    all.finish()
}

fn magnitudes(events: &[&Event]) -> Dict {
    let all = written(events, |event, out| {
        if event.kind == Kind::Log {
            write_magnitudes(event, out);
        }
    });
    all.iter().map(|letters| letters.filter(|letters| !letters.is_empty())).collect()
}

fn patterns(source: &str, events: &[&Event]) -> (Dict, Dict) {
    let all = written(events, |event, out| {
        if event.kind != Kind::Metric {
            write_template(&event.text, out);
        }
    });
    let severities =
        events.iter().zip(&all).map(|(event, words)| Severity::of(event, words.unwrap_or_default()).name());
    (keep_changes_apart(source, events, cluster(all.iter().collect())), severities.collect())
}

pub(super) fn cluster(patterns: Dict) -> Dict {
    if patterns.size() <= FEW_TEMPLATES {
        return patterns;
    }
    let templates = patterns.values().flatten().collect_vec();
    let general = generalise(&templates);
    let chosen = general.iter().zip(&templates).map(|(general, own)| general.as_deref().or(Some(own)));
    patterns.map(&std::iter::once(None).chain(chosen).collect_vec())
}

/// Two deploys, or two alerts, that differ only in a number are still two things.
fn keep_changes_apart(source: &str, events: &[&Event], patterns: Dict) -> Dict {
    let mut uses = vec![0; patterns.size()];
    patterns.codes.iter().for_each(|&code| uses[usize::from(code)] += 1);
    let told = patterns.values().map(|pattern| pattern.is_some_and(tells_of_change)).collect_vec();
    let named = names_changes(source);
    let mut exact = HashMap::default();
    for (row, (event, &code)) in events.iter().zip(&patterns.codes).enumerate() {
        let apart = match event.kind {
            Kind::Metric => false,
            Kind::Log => (named || told[usize::from(code)]) && uses[usize::from(code)] < ROUTINE,
            Kind::Alert | Kind::Change | Kind::Finding | Kind::Note => true,
        };
        if apart {
            let mut pattern = patterns.value(code).unwrap_or_default().to_owned();
            mark_exact(&event.text, &mut pattern);
            exact.insert(row, pattern);
        }
    }
    if exact.is_empty() {
        return patterns;
    }
    (0..events.len()).map(|row| exact.get(&row).map(String::as_str).or(patterns.get(row as Row))).collect()
}

fn labels(events: &[&Event]) -> Result<Vec<(String, ArrayRef)>> {
    let mut uses: HashMap<&str, (Reverse<usize>, usize)> = HashMap::default();
    for (name, _) in events.iter().flat_map(|event| event.labels.iter()) {
        let order = uses.len();
        uses.entry(name).or_insert((Reverse(0), order)).0.0 += 1;
    }
    let most_used = uses.into_iter().k_smallest_by_key(MAX_LABEL_COLUMNS, |(_, rank)| *rank);
    let chosen = most_used.sorted_by_key(|(_, (_, order))| *order).map(|(name, _)| name).collect_vec();
    let places: HashMap<&str, usize> = chosen.iter().copied().zip(0..).collect();

    let mut builders = chosen.iter().map(|_| DictBuilder::default()).collect_vec();
    let mut others = Vec::with_capacity(events.len());
    for (row, event) in events.iter().enumerate() {
        let mut other = Labels::default();
        for (index, (name, value)) in event.labels.iter().enumerate() {
            match if chosen.get(index) == Some(&name) { Some(&index) } else { places.get(name) } {
                Some(&place) => builders[place].set(row, value),
                None => other.set(name, value),
            }
        }
        others.push((other.iter().len() > 0).then(|| serde_json::to_string(&other)).transpose().map_err(unreadable)?);
    }
    let column =
        |(name, builder): (&str, DictBuilder)| (format!("{}{name}", names::LABEL), builder.finish(events.len()));
    let others = (names::OTHER_LABELS.to_owned(), others.iter().map(Option::as_deref).collect());
    Ok(chosen
        .into_iter()
        .zip(builders)
        .map(column)
        .chain([others])
        .map(|(name, dict)| (name, dict.into_arrow()))
        .collect())
}

pub(super) fn required<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    batch.column_by_name(name).ok_or_else(|| no_column(name))
}

pub(super) fn instants<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a [Micros]> {
    Ok(required(batch, name)?.as_primitive::<TimestampMicrosecondType>().values())
}

/// The events in a batch that has every column.
pub(super) fn arrivals(batch: &RecordBatch) -> Result<Vec<Arrival>> {
    let required = |name| required(batch, name);
    let dict = |name: &str| Dict::from_column(batch.column_by_name(name), batch.num_rows());
    let (kinds, types) = (dict(names::KIND)?, dict(names::EVENT_TYPE)?);
    let (primaries, others) = (dict(names::PRIMARY)?, dict(names::OTHER_LABELS)?);
    let (times, received) = (instants(batch, names::TIME)?, instants(batch, names::RECEIVED)?);
    let positions = required(names::POSITION)?.as_primitive::<Int64Type>();
    let (texts, payloads) = (required(names::TEXT)?.as_string::<i32>(), required(names::PAYLOAD)?.as_string::<i32>());
    let values = batch.column_by_name(names::VALUE).map(|column| column.as_primitive::<Float64Type>());
    let sent = batch.column_by_name(names::SENDER_TIME).map(|column| column.as_primitive::<TimestampMicrosecondType>());
    let mut labels = Vec::new();
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        if let Some(name) = field.name().strip_prefix(names::LABEL) {
            labels.push((name, Dict::from_arrow(column)?));
        }
    }
    let arrival = |index: usize| {
        let row = index as Row;
        let other: Labels =
            others.get(row).map(serde_json::from_str).transpose().map_err(unreadable)?.unwrap_or_default();
        let event = Event {
            time: timestamp(times[index]),
            sender_time: sent.filter(|sent| sent.is_valid(index)).map(|sent| timestamp(sent.value(index))),
            kind: Kind::named(kinds.get(row)),
            event_type: types.get(row).unwrap_or_default().into(),
            text: texts.value(index).to_owned(),
            labels: labels
                .iter()
                .filter_map(|(name, dict)| Some((*name, dict.get(row)?)))
                .chain(other.iter())
                .collect(),
            primary: primaries.get(row).map(Into::into),
            value: values.filter(|values| values.is_valid(index)).map(|values| values.value(index)),
            payload: payloads.value(index).to_owned(),
        };
        Ok(Arrival { event, received: received[index], position: positions.value(index) })
    };
    (0..batch.num_rows()).map(arrival).collect()
}
