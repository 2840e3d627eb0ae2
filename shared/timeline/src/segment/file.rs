//! A segment as a Parquet file of one row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use bytes::{Buf, Bytes};
use itertools::Itertools;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask, parquet_to_arrow_schema};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length};
use tares_store::Result;

use super::merge::merge;
use super::{Arrival, MAX_EVENTS, MAX_WEIGHT, build, names, no_column, spans};
use crate::archive::{Id, Part};
use crate::scope::Micros;
use crate::unreadable;

/// Text is read a page at a time, so showing one example does not cost a whole column.
const TEXT_PAGE_BYTES: usize = 96 << 10;
const PAYLOAD_PAGE_BYTES: usize = 512 << 10;

/// A sender is waiting, and the file will soon be merged.
const QUICK_ZSTD: i32 = 1;
const THOROUGH_ZSTD: i32 = 3;

pub(crate) fn write(source: &str, arrivals: Vec<Arrival>, blob: Id, retention: Micros) -> Result<(Part, Bytes)> {
    let batch = build::columns(source, &arrivals)?;
    let weight = arrivals.into_iter().map(|arrival| arrival.event.weight()).sum();
    file(&batch, blob, retention, weight, QUICK_ZSTD)
}

/// One file of the live events in `files` and `arrivals`, if there are any. `blob` has the time.
pub(crate) fn rewrite(
    source: &str,
    files: Vec<Bytes>,
    arrivals: Vec<Arrival>,
    blob: Id,
    retention: Micros,
    weight: usize,
) -> Result<Option<(Part, Bytes)>> {
    let inline = (!arrivals.is_empty()).then(|| build::columns(source, &arrivals));
    drop(arrivals);
    let batches = files.into_iter().map(read_whole).chain(inline).try_collect()?;
    let merged = merge(source, batches, blob.0 - retention)?;
    merged.map(|batch| file(&batch, blob, retention, weight, THOROUGH_ZSTD)).transpose()
}

fn file(batch: &RecordBatch, blob: Id, retention: Micros, weight: usize, level: i32) -> Result<(Part, Bytes)> {
    let (times, received) = (build::instants(batch, names::TIME)?, build::instants(batch, names::RECEIVED)?);
    let (first_received, last_received) = received.iter().copied().minmax().into_option().unwrap_or_default();
    let (bytes, tail) = encode(batch, level).map_err(unreadable)?;
    let (size, events, spans) = (bytes.len() as u64, times.len(), spans(times));
    Ok((Part { blob, size, tail, events, weight, spans, first_received, last_received, retention }, bytes.into()))
}

fn encode(batch: &RecordBatch, level: i32) -> ParquetResult<(Vec<u8>, u64)> {
    let zstd = Compression::ZSTD(ZstdLevel::try_new(level)?);
    let mut properties = WriterProperties::builder()
        // In one delivery the other columns are so small that setting zstd up for each costs more than it saves.
        .set_compression(if level == QUICK_ZSTD { Compression::UNCOMPRESSED } else { zstd })
        .set_column_compression(names::TEXT.into(), zstd)
        .set_column_compression(names::PAYLOAD.into(), zstd)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_statistics_enabled(names::TIME.into(), EnabledStatistics::Chunk)
        .set_dictionary_page_size_limit(4 * MAX_WEIGHT)
        .set_data_page_row_count_limit(MAX_EVENTS)
        .set_column_data_page_size_limit(names::TEXT.into(), TEXT_PAGE_BYTES)
        .set_column_data_page_size_limit(names::PAYLOAD.into(), PAYLOAD_PAGE_BYTES);
    for (name, encoding) in [
        (names::TIME, Encoding::DELTA_BINARY_PACKED),
        (names::POSITION, Encoding::DELTA_BINARY_PACKED),
        (names::VALUE, Encoding::PLAIN),
        (names::TEXT, Encoding::PLAIN),
        (names::PAYLOAD, Encoding::PLAIN),
    ] {
        properties =
            properties.set_column_dictionary_enabled(name.into(), false).set_column_encoding(name.into(), encoding);
    }
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?;
    writer.write(batch)?;
    writer.flush()?;
    let tail = writer.bytes_written() as u64;
    Ok((writer.into_inner()?, tail))
}

fn read_whole(file: Bytes) -> Result<RecordBatch> {
    let pieces = Pieces { size: file.len() as u64, held: vec![(0, file)] };
    let footer = Footer::parse(&pieces)?;
    footer.decode(pieces, &(0..footer.names().count()).collect_vec(), None)
}

/// The stretches of a file that have been fetched.
#[derive(Clone, Default)]
pub(super) struct Pieces {
    pub size: u64,
    pub held: Vec<(u64, Bytes)>,
}

impl Pieces {
    /// From the start of `range` to the end of a piece that covers it.
    pub fn covering(&self, range: &Range<u64>) -> Option<Bytes> {
        let covers = |(start, bytes): &&(u64, Bytes)| *start <= range.start && range.end <= start + bytes.len() as u64;
        self.held.iter().find(covers).map(|(start, bytes)| bytes.slice((range.start - start) as usize..))
    }

    fn required(&self, range: Range<u64>) -> ParquetResult<Bytes> {
        self.covering(&range).ok_or_else(|| ParquetError::General(format!("bytes {range:?} were not fetched")))
    }
}

impl Length for Pieces {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Pieces {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(self.required(start..start + 1)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        Ok(self.required(start..start + length as u64)?.slice(..length))
    }
}

/// Where in a file each column and page is.
pub(super) struct Footer(ArrowReaderMetadata);

pub(super) struct Page {
    pub column: usize,
    pub rows: Range<usize>,
    pub bytes: Range<u64>,
}

impl Footer {
    pub fn parse(pieces: &Pieces) -> Result<Self> {
        let parse = || {
            let reader = ParquetMetaDataReader::new().with_offset_index_policy(PageIndexPolicy::Required);
            let metadata = reader.parse_and_finish(pieces)?;
            let plain = parquet_to_arrow_schema(metadata.file_metadata().schema_descr(), None)?;
            let coded = DataType::Dictionary(DataType::UInt16.into(), DataType::Utf8.into());
            let fields = plain.fields().iter().map(|field| match (field.data_type(), field.name().as_str()) {
                (DataType::Utf8, name) if name != names::TEXT && name != names::PAYLOAD => {
                    Arc::new(Field::new(name, coded.clone(), field.is_nullable()))
                }
                _ => field.clone(),
            });
            let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect_vec())));
            ArrowReaderMetadata::try_new(Arc::new(metadata), options)
        };
        parse().map(Self).map_err(unreadable)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.schema().fields().iter().map(|field| field.name().as_str())
    }

    pub fn bytes(&self, column: usize) -> Range<u64> {
        let (start, length) = self.0.metadata().row_group(0).column(column).byte_range();
        start..start + length
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names().position(|known| known == name)
    }

    /// Whether a text column holds a great many different values.
    pub fn is_wide(&self, column: usize) -> bool {
        let text = matches!(self.0.schema().field(column).data_type(), DataType::Dictionary(..));
        let size = self.0.metadata().row_group(0).column(column).uncompressed_size() as usize;
        text && size > 2 * self.rows() + (128 << 10)
    }

    fn rows(&self) -> usize {
        self.0.metadata().row_group(0).num_rows() as usize
    }

    pub fn page(&self, name: &str, row: usize) -> Result<Page> {
        let column = self.position(name).ok_or_else(|| no_column(name))?;
        let index = self.0.metadata().page_index_for_row_group(0);
        let pages = index.offset_index(column).ok_or_else(|| unreadable("a file has no page index"))?.page_locations();
        let next = pages.partition_point(|page| page.first_row_index as usize <= row);
        let page = pages.get(next.wrapping_sub(1)).ok_or_else(|| unreadable("a column has no pages"))?;
        let end = pages.get(next).map_or(self.rows(), |next| next.first_row_index as usize);
        let bytes = page.offset as u64..page.offset as u64 + page.compressed_page_size as u64;
        Ok(Page { column, rows: page.first_row_index as usize..end, bytes })
    }

    /// `rows` are sorted ranges.
    pub fn decode(&self, pieces: Pieces, columns: &[usize], rows: Option<Vec<Range<usize>>>) -> Result<RecordBatch> {
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(pieces, self.0.clone())
            .with_projection(ProjectionMask::leaves(self.0.parquet_schema(), columns.iter().copied()))
            .with_batch_size(rows.as_ref().map_or(self.rows(), |rows| rows.iter().map(Range::len).sum()));
        if let Some(rows) = rows {
            let selection = RowSelection::from_consecutive_ranges(rows.into_iter(), self.rows());
            builder = builder.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        builder.build().map_err(unreadable)?.next().ok_or_else(|| unreadable("a file is empty"))?.map_err(unreadable)
    }

    pub fn weight(&self) -> usize {
        2 * self.0.metadata().memory_size()
    }
}
