//! Polls that get a whole list each time, of which only the new items become events.

use crate::batch::Batch;
use crate::cursor::{self, Sieve};
use crate::json::Json;
use crate::poll::{PollError, Progress};
use crate::record;

/// With `id_field`, an item is taken once. Without, it is taken when it appears or changes, or at every poll if the
/// source maps a metric.
pub(crate) fn push_new(
    batch: &mut Batch,
    items: &[Json],
    id_field: Option<&str>,
    cursor: Option<&str>,
) -> Result<Progress, PollError> {
    if id_field.is_none() && batch.mapping.makes_metrics() {
        items.iter().try_for_each(|item| record::push(batch, item))?;
        return Ok(Progress { cursor: None, more: false });
    }
    let mut sieve = Sieve::new(cursor::read(cursor).unwrap_or_default());
    for item in items {
        let missing = |field| PollError(format!("an item has no `{field}`; check `id_field`"));
        let id = id_field.map(|field| item.text(field).ok_or_else(|| missing(field))).transpose()?;
        if sieve.is_new(id.as_deref().unwrap_or(item.raw())) {
            record::push(batch, item)?;
        }
    }
    cursor::write(&if id_field.is_some() { sieve.all()? } else { sieve.current()? }, false)
}
