//! Joins segments column by column, which spares making events of them again.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, RecordBatch};
use arrow_schema::DataType;
use itertools::Itertools;
use tares_store::Result;

use super::build::{self, MAX_LABEL_COLUMNS};
use super::column::Dict;
use super::names;
use crate::scope::Micros;
use crate::unreadable;

/// Which batch, and which row of it.
type Origin = (usize, usize);

/// The events received after `expired_through`, if there are any. They must fit in one segment.
pub(super) fn merge(source: &str, batches: Vec<RecordBatch>, expired_through: Micros) -> Result<Option<RecordBatch>> {
    let fields = batches.iter().flat_map(|batch| batch.schema_ref().fields().iter()).unique_by(|field| field.name());
    let mut fields = fields.cloned().collect_vec();
    fields.sort_by_key(|field| names::rank(field.name()));
    let labels = fields.iter().filter(|field| field.name().starts_with(names::LABEL)).count();
    // Which labels get a column must then be decided afresh.
    if labels > MAX_LABEL_COLUMNS || fields.iter().any(|field| field.name() == names::OTHER_LABELS) {
        let mut arrivals: Vec<_> = batches.iter().map(build::arrivals).flatten_ok().try_collect()?;
        arrivals.retain(|arrival| arrival.received > expired_through);
        return (!arrivals.is_empty()).then(|| build::columns(source, &arrivals)).transpose();
    }

    let mut order = Vec::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
    for (index, batch) in batches.iter().enumerate() {
        let (times, received) = (build::instants(batch, names::TIME)?, build::instants(batch, names::RECEIVED)?);
        let positions = build::required(batch, names::POSITION)?.as_primitive::<Int64Type>().values();
        let live = (0..batch.num_rows()).filter(|&row| received[row] > expired_through);
        order.extend(live.map(|row| (times[row], received[row], positions[row], (index, row))));
    }
    if order.is_empty() {
        return Ok(None);
    }
    order.sort();
    let order = order.into_iter().map(|(.., origin)| origin).collect_vec();
    let mut merged = Vec::new();
    for field in &fields {
        let parts = batches.iter().map(|batch| batch.column_by_name(field.name())).collect_vec();
        let column: ArrayRef = match field.data_type() {
            DataType::Timestamp(..) => {
                Arc::new(numbers::<TimestampMicrosecondType>(&parts, &order).with_timezone("UTC"))
            }
            DataType::Int64 => Arc::new(numbers::<Int64Type>(&parts, &order)),
            DataType::Float64 => Arc::new(numbers::<Float64Type>(&parts, &order)),
            DataType::Utf8 => strings(&parts, &order),
            _ if field.name() == names::PATTERN => build::cluster(dict(&parts, &order)?).into_arrow(),
            _ => dict(&parts, &order)?.into_arrow(),
        };
        merged.push((field.name(), column));
    }
    merged.retain(|(_, column)| column.null_count() < column.len());
    RecordBatch::try_from_iter(merged).map(Some).map_err(unreadable)
}

fn numbers<T: ArrowPrimitiveType>(parts: &[Option<&ArrayRef>], order: &[Origin]) -> PrimitiveArray<T> {
    let parts = parts.iter().map(|part| part.map(|part| part.as_primitive::<T>())).collect_vec();
    order.iter().map(|&(part, row)| parts[part].filter(|part| part.is_valid(row)).map(|part| part.value(row))).collect()
}

fn strings(parts: &[Option<&ArrayRef>], order: &[Origin]) -> ArrayRef {
    let parts = parts.iter().map(|part| part.map(|part| part.as_string::<i32>())).collect_vec();
    let bytes = parts.iter().flatten().map(|part| part.values().len()).sum();
    let mut column = StringBuilder::with_capacity(order.len(), bytes);
    order.iter().for_each(|&(part, row)| column.append_value(parts[part].map_or("", |part| part.value(row))));
    Arc::new(column.finish())
}

fn dict(parts: &[Option<&ArrayRef>], order: &[Origin]) -> Result<Dict> {
    let parts: Vec<_> = parts.iter().map(|part| part.map(|part| Dict::from_arrow(part)).transpose()).try_collect()?;
    Ok(order.iter().map(|&(part, row)| parts[part].as_ref()?.get(row as u16)).collect())
}
