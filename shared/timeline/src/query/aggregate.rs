//! What triggers evaluate: the events that pass some filters, summed up by entity.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use tares_store::Result;
use utoipa::ToSchema;

use super::scan::{Reach, Scan};
use super::select::{Selector, keep, select, try_keep};
use crate::filter::{in_payload, number};
use crate::scope::{Micros, timestamp};
use crate::segment::{Dict, Row, Segment, Strings, Want, combine, names};
use crate::{Filter, Kind, Scope, Timeline};

#[derive(Clone, Debug, Default)]
pub struct AggregateQuery {
    pub filters: Vec<Filter>,
    /// The label that names the entity. With none, each event's own primary label does.
    pub key: Option<String>,
    pub group_by: Vec<String>,
    /// The number to sum, named as a filter's field is. With none, the event's value.
    pub field: Option<String>,
    pub skip_resolved_alerts: bool,
    /// Exclusive.
    pub arrived_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Group {
    /// The label's name and value; none if the events lack it.
    pub entity: Option<(String, String)>,
    /// Those of `group_by` that the events have.
    pub labels: BTreeMap<String, String>,
    pub count: u64,
    /// How many of the events have the number. With none, `sum`, `min` and `max` are 0.
    pub numbers: u64,
    pub sum: f64,
    pub min: f64,
    pub max: f64,
    pub newest_arrival: Timestamp,
    pub newest_time: Timestamp,
}

#[derive(Clone, Copy)]
struct Totals {
    count: u64,
    numbers: u64,
    sum: f64,
    min: f64,
    max: f64,
    arrival: Micros,
    time: Micros,
}

impl Totals {
    const NONE: Self =
        Self { count: 0, numbers: 0, sum: 0.0, min: f64::NAN, max: f64::NAN, arrival: Micros::MIN, time: Micros::MIN };

    fn add(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            numbers: self.numbers + other.numbers,
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            arrival: self.arrival.max(other.arrival),
            time: self.time.max(other.time),
        };
    }
}

impl Timeline {
    /// Groups come in order of entity, then labels.
    pub async fn aggregate(&self, scope: &Scope, query: &AggregateQuery) -> Result<Vec<Group>> {
        let query = query.clone();
        self.scan(scope, Reach::Times(scope.window.span()), move |scan| aggregate(scan, &query)).await
    }
}

fn aggregate(scan: &Scan, query: &AggregateQuery) -> Result<Vec<Group>> {
    let fields = query.filters.iter().map(|filter| &filter.field).chain(&query.key).chain(&query.group_by);
    let columns = [names::TIME, names::RECEIVED, names::PRIMARY, names::VALUE].map(Want::Column);
    let wants = fields.chain(&query.field).map(|name| Want::Field(name)).chain(columns).collect_vec();
    let mut groups = BTreeMap::new();
    scan.visit_all(&wants, |segment| {
        let rows = passing(segment, scan, query)?;
        if rows.is_empty() {
            return Ok(());
        }
        let (entity_names, entities) = segment.entities(query.key.as_deref())?;
        let labels: Vec<_> = query.group_by.iter().map(|name| segment.field(name)).try_collect()?;
        let keys = [&entity_names, &entities]
            .into_iter()
            .chain(&labels)
            .map(|dict| dict.with_codes(rows.iter().map(|&row| dict.code(row)).collect()));
        let (group_of, examples) = combine(rows.len(), &keys.collect_vec());
        let (times, received, values) = (segment.times()?, segment.received()?, segment.values()?);
        let mut field = query.field.as_deref().map(|name| Field::new(segment, name)).transpose()?;
        let mut totals = vec![Totals::NONE; examples.len()];
        for (&row, group) in rows.iter().zip(group_of) {
            let value = match &mut field {
                Some(field) => field.with(row, |text| text.and_then(number))?,
                None => value_at(&values, row),
            };
            let (min, sum) = (value.unwrap_or(f64::NAN), value.unwrap_or_default());
            let (numbers, arrival, time) = (value.is_some().into(), received[usize::from(row)], times.get(row));
            totals[usize::from(group)].add(Totals { count: 1, numbers, sum, min, max: min, arrival, time });
        }
        for (example, totals) in examples.into_iter().zip(totals) {
            let row = rows[usize::from(example)];
            let pair = |name: Option<&str>, dict: &Dict| Some((name?.to_owned(), dict.get(row)?.to_owned()));
            let labels = query.group_by.iter().zip(&labels).filter_map(|(name, dict)| pair(Some(name), dict));
            let key = (pair(entity_names.get(row), &entities), labels.collect());
            groups.entry(key).or_insert(Totals::NONE).add(totals);
        }
        Ok(())
    })?;
    let group = |((entity, labels), Totals { count, numbers, sum, min, max, arrival, time })| {
        let (min, max) = if numbers == 0 { (0.0, 0.0) } else { (min, max) };
        Group {
            entity,
            labels,
            count,
            numbers,
            sum,
            min,
            max,
            newest_arrival: timestamp(arrival),
            newest_time: timestamp(time),
        }
    };
    Ok(groups.into_iter().map(group).collect())
}

fn passing(segment: &Segment, scan: &Scan, query: &AggregateQuery) -> Result<Vec<Row>> {
    let mut rows = select(segment, &scan.scope.window.span(), &Selector::new())?;
    if let Some(limit) = query.arrived_before {
        let (received, limit) = (segment.received()?, limit.as_microsecond());
        keep(&mut rows, |row| received[usize::from(row)] < limit);
    }
    if query.skip_resolved_alerts {
        let kinds = segment.dict(names::KIND)?;
        if let Some(alert) = kinds.code_of(Kind::Alert.as_str()) {
            let status = segment.label("status")?;
            keep(&mut rows, |row| kinds.code(row) != alert || status.get(row) != Some("resolved"));
        }
    }
    for filter in &query.filters {
        let mut field = Field::new(segment, &filter.field)?;
        let mut verdicts = vec![None; field.label.size()];
        try_keep(&mut rows, |row| match field.label.code(row) {
            0 => field.with(row, |found| filter.accepts(found)),
            code => Ok(*verdicts[usize::from(code)].get_or_insert_with(|| filter.accepts(field.label.value(code)))),
        })?;
    }
    Ok(rows)
}

fn value_at(values: &[f64], row: Row) -> Option<f64> {
    values.get(usize::from(row)).copied().filter(|value| !value.is_nan())
}

/// A filter's field in a segment's columns, found as [`Filter::matches`] finds it in an event.
struct Field<'a> {
    name: &'a str,
    label: Arc<Dict>,
    values: Arc<Vec<f64>>,
    strings: Strings<'a>,
}

impl<'a> Field<'a> {
    fn new(segment: &'a Segment, name: &'a str) -> Result<Self> {
        let values = if name == names::VALUE { segment.values()? } else { Arc::default() };
        let strings = segment.strings(if name == names::TEXT { names::TEXT } else { names::PAYLOAD });
        Ok(Self { name, label: segment.field(name)?, values, strings })
    }

    fn with<T>(&mut self, row: Row, read: impl FnOnce(Option<&str>) -> T) -> Result<T> {
        Ok(match (self.label.get(row), value_at(&self.values, row)) {
            (Some(label), _) => read(Some(label)),
            (None, Some(value)) => read(Some(&value.to_string())),
            (None, None) if self.name == names::TEXT => read(Some(self.strings.get(row)?)),
            (None, None) => read(in_payload(self.strings.get(row)?, self.name).as_deref()),
        })
    }
}
