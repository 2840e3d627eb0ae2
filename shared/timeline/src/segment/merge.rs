//! Joins segments column by column, which spares making events of them again.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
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
    let (mut batches, mut merged) = (batches, Vec::new());
    for field in &fields {
        // Each column is freed as soon as it has been copied.
        let take = |batch: &mut RecordBatch| Some(batch.remove_column(batch.schema_ref().index_of(field.name()).ok()?));
        let parts = batches.iter_mut().map(take).collect_vec();
        let column = match field.data_type() {
            _ if field.name() == names::PATTERN => build::cluster(dict(&parts, &order)?).into_arrow(),
            DataType::Dictionary(..) => dict(&parts, &order)?.into_arrow(),
            plain => {
                let whole = |(part, batch): (Option<ArrayRef>, &RecordBatch)| {
                    part.unwrap_or_else(|| new_null_array(plain, batch.num_rows()))
                };
                let parts = parts.into_iter().zip(&batches).map(whole).collect_vec();
                interleave(&parts.iter().map(AsRef::as_ref).collect_vec(), &order).map_err(unreadable)?
            }
        };
        merged.push((field.name(), column));
    }
    merged.retain(|(_, column)| column.null_count() < column.len());
    RecordBatch::try_from_iter(merged).map(Some).map_err(unreadable)
}

/// Unlike `interleave`, this leaves each value in the dictionary once.
fn dict(parts: &[Option<ArrayRef>], order: &[Origin]) -> Result<Dict> {
    let parts: Vec<_> = parts.iter().map(|part| part.as_deref().map(Dict::from_arrow).transpose()).try_collect()?;
    Ok(order.iter().map(|&(part, row)| parts[part].as_ref()?.get(row as u16)).collect())
}
