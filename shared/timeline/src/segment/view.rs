//! A segment as one query sees it: columns are fetched and decoded when they are first asked for.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use itertools::Itertools;
use tares_store::Result;

use super::cache::Key;
use super::column::{Dict, MagnitudeColumn, Row, Times};
use super::fetch::Reader;
use super::file::{Footer, Pieces};
use super::{Arrival, build, names, no_column, overlap};
use crate::archive::{Part, Shelf};
use crate::scope::Micros;
use crate::{Labels, unreadable};

pub(crate) struct Segment {
    pub source: Rc<str>,
    pub events: usize,
    /// The first and last time of each run of events.
    pub spans: Vec<(Micros, Micros)>,
    pub last_received: Micros,
    /// Set when some events have expired: those received at this time or earlier.
    pub expired_through: Option<Micros>,
    pub(super) body: Body,
}

pub(super) enum Body {
    /// The events of small deliveries.
    Memory(RecordBatch),
    File(File),
}

pub(super) struct File {
    pub reader: Rc<Reader>,
    pub name: String,
    pub part: Part,
    pub footer: OnceCell<Arc<Footer>>,
    pub pieces: RefCell<Pieces>,
}

impl Segment {
    pub fn of_events(source: Rc<str>, arrivals: &[Arrival]) -> Result<Self> {
        let batch = build::columns(&source, arrivals)?;
        let times = build::instants(&batch, names::TIME)?;
        let last_received = arrivals.iter().map(|arrival| arrival.received).max().unwrap_or_default();
        let (events, spans) = (times.len(), super::spans(times));
        Ok(Self { source, events, spans, last_received, expired_through: None, body: Body::Memory(batch) })
    }

    pub fn of_file(source: Rc<str>, shelf: &Shelf, part: Part, reader: Rc<Reader>, now: Micros) -> Self {
        let pieces = RefCell::new(Pieces { size: part.size, held: Vec::new() });
        Self {
            source,
            events: part.events,
            spans: part.spans.clone(),
            last_received: part.last_received,
            expired_through: Some(now - part.retention).filter(|&cutoff| cutoff >= part.first_received),
            body: Body::File(File { reader, name: shelf.blob(part.blob), part, footer: OnceCell::new(), pieces }),
        }
    }

    pub fn last_time(&self) -> Micros {
        self.spans.last().map_or(0, |span| span.1)
    }

    pub fn overlaps(&self, span: &Range<Micros>) -> bool {
        overlap(&self.spans, span)
    }

    pub fn lies_within(&self, span: &Range<Micros>) -> bool {
        self.spans.iter().all(|(first, last)| span.contains(first) && span.contains(last))
    }

    pub fn times(&self) -> Result<Arc<Times>> {
        let load = || Ok(Times::new(self.required(names::TIME)?.as_primitive::<TimestampMicrosecondType>().values()));
        self.cached(&[names::TIME], load, Times::weight)
    }

    pub fn received(&self) -> Result<Arc<Vec<Micros>>> {
        let load = || Ok(self.required(names::RECEIVED)?.as_primitive::<TimestampMicrosecondType>().values().to_vec());
        self.cached(&[names::RECEIVED], load, |times| 8 * times.len())
    }

    pub fn positions(&self) -> Result<Vec<i64>> {
        Ok(self.required(names::POSITION)?.as_primitive::<Int64Type>().values().to_vec())
    }

    /// NaN where an event has no value, and empty if none has.
    pub fn values(&self) -> Result<Arc<Vec<f64>>> {
        let numbers =
            |array: ArrayRef| array.as_primitive::<Float64Type>().iter().map(|n| n.unwrap_or(f64::NAN)).collect();
        let load = || Ok(self.column(names::VALUE)?.map_or_else(Vec::new, numbers));
        self.cached(&[names::VALUE], load, |values| 8 * values.len())
    }

    pub fn magnitudes(&self) -> Result<Arc<MagnitudeColumn>> {
        let load = || self.uncached_dict(names::MAGNITUDES).map(MagnitudeColumn::new);
        self.cached(&[names::MAGNITUDES], load, MagnitudeColumn::weight)
    }

    /// A text column other than a label.
    pub fn dict(&self, name: &str) -> Result<Arc<Dict>> {
        self.cached(&[name], || self.uncached_dict(name), Dict::weight)
    }

    pub fn label(&self, name: &str) -> Result<Arc<Dict>> {
        self.cached(&[names::LABEL, name], || self.uncached_label(name), Dict::weight)
    }

    /// A label; for an event without it, its `source`, `kind` or `event_type` if that is the name.
    pub fn field(&self, name: &str) -> Result<Arc<Dict>> {
        let label = self.label(name)?;
        let own = match name {
            "source" => Arc::new(Dict::constant(Some(&self.source), self.events)),
            names::KIND | names::EVENT_TYPE => self.dict(name)?,
            _ => return Ok(label),
        };
        if label.size() == 1 {
            return Ok(own);
        }
        Ok(Arc::new((0..self.events as Row).map(|row| label.get(row).or(own.get(row))).collect()))
    }

    /// The labels that have a column. A wide one, such as a trace id, is slow to load and says nothing about a group.
    pub fn label_names(&self, wide_too: bool) -> Result<Vec<String>> {
        let label = |column: &str| column.strip_prefix(names::LABEL).map(str::to_owned);
        Ok(match &self.body {
            Body::Memory(batch) => batch.schema_ref().fields().iter().filter_map(|field| label(field.name())).collect(),
            Body::File(file) => {
                let footer = file.footer()?;
                let wanted = footer.names().enumerate().filter(|(column, _)| wide_too || !footer.is_wide(*column));
                wanted.filter_map(|(_, name)| label(name)).collect()
            }
        })
    }

    /// `text` or `payload`, which are read a page at a time.
    pub fn strings(&self, column: &'static str) -> Strings<'_> {
        Strings { segment: self, column, page: None }
    }

    /// Whole events. `rows` are sorted.
    pub fn arrivals(&self, rows: &[Row]) -> Result<Vec<Arrival>> {
        let ranges = rows.iter().map(|&row| usize::from(row)..usize::from(row) + 1);
        let ranges = ranges.coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) });
        match &self.body {
            Body::Memory(batch) => {
                ranges.map(|rows| build::arrivals(&batch.slice(rows.start, rows.len()))).flatten_ok().collect()
            }
            Body::File(_) if rows.is_empty() => Ok(Vec::new()),
            Body::File(file) => build::arrivals(&file.rows(ranges.collect())?),
        }
    }

    pub(super) fn uncached_dict(&self, name: &str) -> Result<Dict> {
        Dict::from_column(self.column(name)?.as_ref(), self.events)
    }

    pub(super) fn uncached_label(&self, name: &str) -> Result<Dict> {
        if let Some(column) = self.column(&format!("{}{name}", names::LABEL))? {
            return Dict::from_arrow(&column);
        }
        let others = self.uncached_dict(names::OTHER_LABELS)?;
        let parse = |json: Option<&str>| json.map_or(Ok(Labels::default()), serde_json::from_str);
        let parsed: Vec<Labels> = others.values().map(parse).try_collect().map_err(unreadable)?;
        Ok(others.map(&parsed.iter().map(|labels| labels.get(name)).collect_vec()))
    }

    pub(super) fn cached<T: Send + Sync + 'static>(
        &self,
        name: &[&str],
        load: impl FnOnce() -> Result<T>,
        weight: impl FnOnce(&T) -> usize,
    ) -> Result<Arc<T>> {
        match &self.body {
            Body::Memory(_) => load().map(Arc::new),
            Body::File(file) => file.reader.cache.get_or_load(Key::new(file.part.blob, name), load, weight),
        }
    }

    fn column(&self, name: &str) -> Result<Option<ArrayRef>> {
        match &self.body {
            Body::Memory(batch) => Ok(batch.column_by_name(name).cloned()),
            Body::File(file) => file.column(name),
        }
    }

    fn required(&self, name: &str) -> Result<ArrayRef> {
        self.column(name)?.ok_or_else(|| no_column(name))
    }
}

pub(crate) struct Strings<'a> {
    segment: &'a Segment,
    column: &'static str,
    page: Option<(Range<usize>, Arc<StringArray>)>,
}

impl Strings<'_> {
    pub fn get(&mut self, row: Row) -> Result<&str> {
        let row = usize::from(row);
        let page = match self.page.take() {
            Some(page) if page.0.contains(&row) => page,
            _ => self.load(row)?,
        };
        let (rows, strings) = self.page.insert(page);
        Ok(strings.value(row - rows.start))
    }

    fn load(&self, row: usize) -> Result<(Range<usize>, Arc<StringArray>)> {
        let Self { segment, column, .. } = self;
        let Body::File(file) = &segment.body else {
            return Ok((0..segment.events, Arc::new(segment.required(column)?.as_string().clone())));
        };
        let page = file.footer()?.page(column, row)?;
        let load = || Ok(file.page(&page)?.as_string().clone());
        let strings =
            segment.cached(&[column, &page.rows.start.to_string()], load, StringArray::get_array_memory_size)?;
        Ok((page.rows, strings))
    }
}
