//! Gets the bytes of files for a query, in as few requests as will do, and many at a time.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tares_store::{Blobs, Result, StoreError};
use tokio::runtime::Handle;

use super::cache::{Cache, Key};
use super::file::{Footer, Page, Pieces};
use super::view::{Body, File};
use super::{Row, Segment, names};
use crate::scope::Micros;

/// A file this small is fetched whole.
const SMALL_FILE: u64 = 128 << 10;
/// Bytes that are cheaper to fetch than to skip with another request.
const GAP: u64 = 128 << 10;
/// What a query keeps of the bytes it has fetched, in case it comes back to them.
const KEPT_BYTES: usize = 24 << 20;
const REQUESTS_AT_ONCE: usize = 32;
const FOOTER: &str = "footer";

/// What a query is about to ask of each segment. Only a hint: anything else is fetched when it is asked for.
#[derive(Clone, Copy)]
pub(crate) enum Want<'a> {
    Column(&'static str),
    /// The times, if there are events on both sides of this one.
    TimesAround(Micros),
    Field(&'a str),
    Shapes(Option<&'a str>),
}

/// One query's way to the blobs. It blocks, so it is used off the async runtime.
pub(crate) struct Reader {
    pub(super) cache: Arc<Cache>,
    blobs: Arc<dyn Blobs>,
    runtime: Handle,
    held: Cell<usize>,
    /// A file was compacted away after the query had listed it.
    pub outdated: Cell<bool>,
}

impl Reader {
    pub fn new(blobs: Arc<dyn Blobs>, cache: Arc<Cache>, runtime: Handle) -> Self {
        Self { cache, blobs, runtime, held: Cell::new(0), outdated: Cell::new(false) }
    }

    pub fn prefetch(&self, segments: &[&Segment], wants: &[Want]) -> Result<()> {
        let files = || segments.iter().filter_map(|segment| segment.file());
        self.fetch(files().filter(|file| !file.has(&[FOOTER])).map(|file| (file, vec![file.footer_bytes()])))?;
        self.fetch(files().map(|file| Ok((file, file.missing(wants)?))).collect::<Result<Vec<_>>>()?)
    }

    pub fn prefetch_texts<'a>(&self, rows: impl IntoIterator<Item = (&'a Segment, Row)>) -> Result<()> {
        let files = rows.into_iter().filter_map(|(segment, row)| Some((segment.file()?, row)));
        let mut wanted = Vec::new();
        for rows in files.into_group_map_by(|(file, _)| file.part.blob).into_values() {
            let file = rows[0].0;
            let mut pages: Vec<Page> =
                rows.iter().map(|(_, row)| file.footer()?.page(names::TEXT, (*row).into())).try_collect()?;
            pages.retain(|page| !file.has(&[names::TEXT, &page.rows.start.to_string()]));
            wanted.push((file, pages.into_iter().map(|page| page.bytes).collect()));
        }
        self.fetch(wanted)
    }

    /// Drops the bytes of these segments if the query holds too many.
    pub fn release(&self, segments: &[&Segment]) {
        for file in segments.iter().filter_map(|segment| segment.file()).filter(|_| self.held.get() > KEPT_BYTES) {
            let dropped: usize = file.pieces.borrow_mut().held.drain(..).map(|(_, bytes)| bytes.len()).sum();
            self.held.set(self.held.get() - dropped);
        }
    }

    fn fetch<'a>(&self, wanted: impl IntoIterator<Item = (&'a File, Vec<Range<u64>>)>) -> Result<()> {
        let mut requests = Vec::new();
        for (file, mut ranges) in wanted {
            ranges.retain(|range| file.pieces.borrow().covering(range).is_none());
            ranges.sort_by_key(|range| range.start);
            let join = |a: Range<u64>, b: Range<u64>| {
                if b.start <= a.end + GAP { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
            };
            requests.extend(ranges.into_iter().coalesce(join).map(|range| (file, range)));
        }
        if requests.is_empty() {
            return Ok(());
        }
        let get = async |(file, range): (&File, Range<u64>)| {
            let Some(bytes) = self.blobs.get_range(&file.name, range.clone()).await? else {
                self.outdated.set(true);
                return Err(StoreError::Unavailable(format!("{} is gone", file.name)));
            };
            self.held.set(self.held.get() + bytes.len());
            file.pieces.borrow_mut().held.push((range.start, bytes));
            Ok(())
        };
        self.runtime.block_on(stream::iter(requests).map(get).buffer_unordered(REQUESTS_AT_ONCE).try_collect())
    }
}

impl Segment {
    fn file(&self) -> Option<&File> {
        match &self.body {
            Body::File(file) => Some(file),
            Body::Memory(_) => None,
        }
    }
}

impl File {
    pub fn footer(&self) -> Result<&Footer> {
        if let Some(footer) = self.footer.get() {
            return Ok(footer);
        }
        let load = || Footer::parse(&self.pieces(vec![self.footer_bytes()])?);
        let footer = self.reader.cache.get_or_load(Key::new(self.part.blob, &[FOOTER]), load, Footer::weight)?;
        Ok(self.footer.get_or_init(|| footer))
    }

    pub fn column(&self, name: &str) -> Result<Option<ArrayRef>> {
        let footer = self.footer()?;
        let Some(column) = footer.position(name) else { return Ok(None) };
        Ok(Some(footer.decode(self.pieces(vec![footer.bytes(column)])?, &[column], None)?.column(0).clone()))
    }

    pub fn page(&self, page: &Page) -> Result<ArrayRef> {
        let pieces = self.pieces(vec![page.bytes.clone()])?;
        Ok(self.footer()?.decode(pieces, &[page.column], Some(vec![page.rows.clone()]))?.column(0).clone())
    }

    /// Every column that an event is made from.
    pub fn rows(&self, rows: Vec<Range<usize>>) -> Result<RecordBatch> {
        let footer = self.footer()?;
        let (mut columns, mut bytes) = (Vec::new(), Vec::new());
        let derived = [names::PATTERN, names::MAGNITUDES];
        for (column, name) in footer.names().enumerate().filter(|(_, name)| !derived.contains(name)) {
            columns.push(column);
            if name == names::TEXT || name == names::PAYLOAD {
                for row in rows.iter().cloned().flatten() {
                    bytes.push(footer.page(name, row)?.bytes);
                }
            } else {
                bytes.push(footer.bytes(column));
            }
        }
        footer.decode(self.pieces(bytes)?, &columns, Some(rows))
    }

    fn pieces(&self, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        self.reader.fetch([(self, ranges)])?;
        Ok(self.pieces.borrow().clone())
    }

    fn footer_bytes(&self) -> Range<u64> {
        if self.part.size <= SMALL_FILE { 0..self.part.size } else { self.part.tail..self.part.size }
    }

    fn has(&self, name: &[&str]) -> bool {
        self.reader.cache.has(Key::new(self.part.blob, name))
    }

    fn missing(&self, wants: &[Want]) -> Result<Vec<Range<u64>>> {
        let (footer, mut columns) = (self.footer()?, Vec::new());
        let label = |name: &str| footer.position(&format!("{}{name}", names::LABEL));
        for want in wants {
            match *want {
                Want::Column(names::TEXT) if self.has(&[names::TEXT, "0"]) => {}
                Want::Column(name) if !self.has(&[name]) => columns.extend(footer.position(name)),
                Want::TimesAround(time) if self.part.straddles(time) && !self.has(&[names::TIME]) => {
                    columns.extend(footer.position(names::TIME));
                }
                Want::Field(name) if !self.has(&[names::LABEL, name]) => {
                    columns.extend(label(name).or(footer.position(names::OTHER_LABELS)));
                    columns.extend(footer.position(name).filter(|_| name == names::KIND || name == names::EVENT_TYPE));
                }
                Want::Shapes(by) if !self.has(&[super::shapes::SHAPES, by.unwrap_or_default()]) => {
                    let (start, end) = (footer.position(names::KIND), footer.position(names::RECEIVED));
                    let all = start.unwrap_or_default()..end.unwrap_or_default();
                    columns
                        .extend(all.filter(|&column| !footer.is_wide(column)).chain(footer.position(names::PATTERN)));
                }
                Want::Column(_) | Want::TimesAround(_) | Want::Field(_) | Want::Shapes(_) => {}
            }
        }
        Ok(columns.into_iter().map(|column| footer.bytes(column)).collect())
    }
}
