//! Newest-first paging over an index partition.

use tares_store::{Range, Record};

use crate::{Result, Tares};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1_000;
/// Bounds the time that a narrow filter can take. Past it a page comes back short, with a cursor.
const MAX_SCANNED: usize = 20_000;

pub(crate) struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl Tares {
    /// The last rows of `range` that `keep` accepts, below the cursor `before`.
    pub(crate) async fn page<T: Record>(
        &self,
        mut range: Range,
        before: Option<&str>,
        limit: Option<usize>,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Page<T>> {
        let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
        let cursor = before.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.chars().take(200).collect());
        range.to = range.to.into_iter().chain(cursor).min();
        let (mut items, mut scanned, mut batch) = (Vec::new(), 0, limit + 1);
        while scanned < MAX_SCANNED {
            let rows = self.table().load_range::<T>(&range.clone().descending().limit(batch)).await?;
            let is_last = rows.len() < batch;
            for row in rows {
                if keep(&row.value) {
                    if items.len() == limit {
                        return Ok(Page { items, next: range.to });
                    }
                    items.push(row.value);
                }
                range.to = Some(row.key.sort);
            }
            if is_last {
                return Ok(Page { items, next: None });
            }
            scanned += batch;
            batch = MAX_LIMIT;
        }
        Ok(Page { items, next: range.to })
    }
}
