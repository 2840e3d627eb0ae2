//! Which rows of a segment are repeats of each other: one pattern, from one entity, with the same telling labels.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use itertools::Itertools;
use tares_store::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Dict, Row, Segment, names};
use crate::Kind;
use crate::pattern::signals::{Severity, names_one_event, tells_lines_apart};

pub(super) const SHAPES: &str = "shapes";
/// A source names its primary label in its settings, so there is seldom more than one.
const MAX_PRIMARIES: usize = 16;

pub(crate) type Label = (CompactString, CompactString);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub kind: Kind,
    pub severity: Severity,
    pub event_type: CompactString,
    pub pattern: CompactString,
    pub entity: Option<Label>,
    /// By name. For a metric, all that tell its series apart.
    pub labels: Vec<Label>,
}

impl Shape {
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// Its columns have a row for each shape.
pub(crate) struct Shapes {
    pub of_row: Vec<u16>,
    /// The same for one shape in every segment.
    pub hashes: Vec<u64>,
    /// Kind, severity, event type, pattern, and the entity's label and value.
    own: Vec<Dict>,
    labels: Vec<(String, Dict)>,
}

impl Shapes {
    /// The number of a row's shape.
    pub fn of(&self, row: Row) -> usize {
        self.of_row[usize::from(row)].into()
    }

    pub fn get(&self, shape: Row) -> Shape {
        let own = |column: usize| self.own[column].get(shape);
        let label = |(name, dict): &(String, Dict)| Some((name.into(), dict.get(shape)?.into()));
        Shape {
            kind: Kind::named(own(0)),
            severity: Severity::named(own(1)),
            event_type: own(2).unwrap_or_default().into(),
            pattern: own(3).unwrap_or_default().into(),
            entity: own(4).zip(own(5)).map(|(name, value)| (name.into(), value.into())),
            labels: self.labels.iter().filter_map(label).collect(),
        }
    }

    fn weight(&self) -> usize {
        let dicts = self.own.iter().chain(self.labels.iter().map(|(_, dict)| dict));
        2 * self.of_row.len() + 8 * self.hashes.len() + dicts.map(Dict::weight).sum::<usize>()
    }
}

impl Segment {
    /// The name and value of each event's entity: the label `by`, or else its own primary label.
    pub fn entities(&self, by: Option<&str>) -> Result<(Arc<Dict>, Arc<Dict>)> {
        self.entities_with(by, || self.dict(names::PRIMARY))
    }

    fn entities_with(
        &self,
        by: Option<&str>,
        primaries: impl FnOnce() -> Result<Arc<Dict>>,
    ) -> Result<(Arc<Dict>, Arc<Dict>)> {
        if let Some(by) = by {
            return Ok((Arc::new(Dict::constant(Some(by), self.events)), self.field(by)?));
        }
        let names = primaries()?;
        let labels: Vec<_> = names.values().flatten().take(MAX_PRIMARIES).map(|name| self.label(name)).try_collect()?;
        if let [only] = &labels[..]
            && !names.codes.contains(&0)
        {
            return Ok((names, only.clone()));
        }
        let value = |row: Row| labels.get(usize::from(names.code(row)).checked_sub(1)?)?.get(row);
        let values = (0..self.events as Row).map(value).collect();
        Ok((names, Arc::new(values)))
    }

    pub fn shapes(&self, by: Option<&str>) -> Result<Arc<Shapes>> {
        self.cached(&[SHAPES, by.unwrap_or_default()], || self.find_shapes(by), Shapes::weight)
    }

    fn find_shapes(&self, by: Option<&str>) -> Result<Shapes> {
        let plain = [names::KIND, names::SEVERITY, names::EVENT_TYPE, names::PATTERN];
        // The shapes stand in for these columns, so caching them too would only take room.
        let column = |name| self.uncached_dict(name).map(Arc::new);
        let mut own: Vec<Arc<Dict>> = plain.into_iter().map(column).try_collect()?;
        let (entity_names, entities) = self.entities_with(by, || column(names::PRIMARY))?;
        own.extend([entity_names.clone(), entities]);

        let metric = own[0].code_of(Kind::Metric.as_str());
        let mut labels = Vec::new();
        for name in self.label_names(false)?.into_iter().sorted() {
            let telling = tells_lines_apart(&name);
            if !telling && (metric.is_none() || names_one_event(&name)) {
                continue;
            }
            let (label, entity) = (self.uncached_label(&name)?, entity_names.code_of(&name));
            let counts =
                |row: Row| Some(entity_names.code(row)) != entity && (telling || Some(own[0].code(row)) == metric);
            let codes = (0..self.events as Row).map(|row| if counts(row) { label.code(row) } else { 0 }).collect();
            labels.push((name, label.with_codes(codes)));
        }

        let columns = || own.iter().map(|dict| &**dict).chain(labels.iter().map(|(_, dict)| dict));
        let (of_row, examples) = combine(self.events, columns());
        let narrow = |dict: &Dict| dict.with_codes(examples.iter().map(|&row| dict.code(row)).collect());
        let hash = |&row: &Row| {
            let own = own.iter().map(|dict| dict.get(row).unwrap_or("\0"));
            let labels = labels.iter().filter_map(|(name, dict)| Some([name.as_str(), dict.get(row)?]));
            own.chain(labels.flatten()).fold(0, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed))
        };
        Ok(Shapes {
            of_row,
            hashes: examples.iter().map(hash).collect(),
            own: own.iter().map(|dict| narrow(dict)).collect(),
            labels: labels.iter().map(|(name, dict)| (name.clone(), narrow(dict))).collect(),
        })
    }
}

/// Numbers the distinct combinations of codes. Gives each row's number, and a row for each number.
pub(crate) fn combine<'a>(rows: usize, columns: impl IntoIterator<Item = &'a Dict>) -> (Vec<u16>, Vec<Row>) {
    let (mut numbers, mut count) = (vec![0_u16; rows], 1);
    for column in columns.into_iter().filter(|column| column.codes.iter().any(|&code| code != column.codes[0])) {
        let mut known: HashMap<u32, u16> = HashMap::default();
        for (number, &code) in numbers.iter_mut().zip(&column.codes) {
            let next = known.len() as u16;
            *number = *known.entry(u32::from(*number) << 16 | u32::from(code)).or_insert(next);
        }
        count = known.len();
    }
    let mut examples = vec![0; count];
    numbers.iter().zip(0..=Row::MAX).for_each(|(&number, row)| examples[usize::from(number)] = row);
    (numbers, examples)
}
