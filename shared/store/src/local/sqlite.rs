use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use tares_base::Clock;
use tokio::sync::Semaphore;
use tokio::task::coop::consume_budget;

use super::writer::Writer;
use super::{blocking, files, io_failure};
use crate::{Key, Range, Result, Row, StoreError, Table, Version, Write};

const READERS: usize = 8;
/// Fewer rows than this are read in place, which takes less time than handing the read to another thread.
const FEW_ROWS: usize = 4;

/// A rowid table, because SQLite reads all of a large WITHOUT ROWID row to compare its key.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA cache_size = -1024;
    CREATE TABLE IF NOT EXISTS row (
        part TEXT NOT NULL,
        sort TEXT NOT NULL,
        version INTEGER NOT NULL,
        expires INTEGER,
        value BLOB NOT NULL,
        UNIQUE (part, sort)
    );
    CREATE INDEX IF NOT EXISTS row_expiry ON row (expires) WHERE expires IS NOT NULL;";

const GET: &str = "SELECT sort, version, value FROM row
    WHERE part = ?1 AND sort = ?2 AND (expires IS NULL OR expires > ?3)";
/// Any text sorts below a blob, so an empty blob stands for no upper bound.
const ASCENDING: &str = "SELECT sort, version, value FROM row
    WHERE part = ?1 AND sort >= ?2 AND sort < coalesce(?3, x'') AND (expires IS NULL OR expires > ?4) ORDER BY sort";
const DESCENDING: &str = "SELECT sort, version, value FROM row
    WHERE part = ?1 AND sort >= ?2 AND sort < coalesce(?3, x'') AND (expires IS NULL OR expires > ?4) ORDER BY sort DESC";

/// The table in one SQLite file. Every commit is synced to disk before it returns.
pub struct SqliteTable {
    readers: Arc<Readers>,
    writer: Writer,
    clock: Clock,
    /// Last, so that it is released only once the file is closed.
    folder_lock: Option<File>,
}

struct Readers {
    path: PathBuf,
    turns: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl SqliteTable {
    pub fn open(path: &Path, clock: Clock) -> Result<Self> {
        files::open_private(path).map_err(|error| io_failure(path, error))?;
        let connection = connect(path, SCHEMA)?;
        let readers = Readers { path: path.to_owned(), turns: Semaphore::new(READERS), idle: Mutex::default() };
        let writer = Writer::start(connection, clock.clone())?;
        Ok(Self { readers: Arc::new(readers), writer, clock, folder_lock: None })
    }

    pub(super) fn holding(mut self, folder_lock: File) -> Self {
        self.folder_lock = Some(folder_lock);
        self
    }
}

impl Readers {
    fn query<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let connection = spare.map_or_else(|| connect(&self.path, "PRAGMA cache_size = -256"), Ok)?;
        let found = query(&connection).map_err(StoreError::unavailable)?;
        idle().push(connection);
        Ok(found)
    }

    fn range(&self, range: &Range, limit: usize, now: i64) -> Result<Vec<Row>> {
        let Range { partition, from, to, descending, .. } = range;
        let from = from.as_deref().unwrap_or_default();
        self.query(|db| {
            db.prepare_cached(if *descending { DESCENDING } else { ASCENDING })?
                .query_map(params![partition, from, to, now], |row| decode(partition, row))?
                .take(limit)
                .collect()
        })
    }
}

#[async_trait]
impl Table for SqliteTable {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        consume_budget().await;
        let (Key { partition, sort }, now) = (key, self.clock.now().as_second());
        self.readers.query(|db| {
            db.prepare_cached(GET)?.query_row(params![partition, sort, now], |row| decode(partition, row)).optional()
        })
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        consume_budget().await;
        let (limit, now) = (range.limit.unwrap_or(usize::MAX), self.clock.now().as_second());
        let first = self.readers.range(range, limit.min(FEW_ROWS), now)?;
        if first.len() < FEW_ROWS {
            return Ok(first);
        }
        let _turn = self.readers.turns.acquire().await.map_err(StoreError::unavailable)?;
        let (readers, range) = (self.readers.clone(), range.clone());
        blocking(move || readers.range(&range, limit, now)).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        Write::check_limits(&writes)?;
        self.writer.commit(writes).await
    }
}

fn connect(path: &Path, setup: &str) -> Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .and_then(|connection| connection.execute_batch(setup).map(|()| connection))
        .map_err(|error| StoreError::Unavailable(format!("{}: {error}", path.display())))
}

fn decode(partition: &str, row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    Ok(Row {
        key: Key::new(partition, row.get::<_, String>(0)?),
        version: Version(row.get::<_, i64>(1)?.cast_unsigned()),
        value: Bytes::from(row.get::<_, Vec<u8>>(2)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_disk_refuses_a_commit_whole_and_takes_the_next_that_fits() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut table = SqliteTable::open(file.path(), Clock::system()).unwrap();
        let cramped = connect(file.path(), "PRAGMA max_page_count = 20").unwrap();
        table.writer = Writer::start(cramped, Clock::system()).unwrap();
        let put = |sort: &str, bytes| Write::put(Key::new("p", sort), vec![0; bytes]);

        let refused = table.commit(vec![put("small", 1), put("large", 300_000)]).await;
        assert!(matches!(refused, Err(StoreError::Unavailable(cause)) if cause.contains("full")));
        table.commit(vec![put("next", 1)]).await.unwrap();
        let rows = table.range(&Range::of("p")).await.unwrap();
        assert_eq!(rows.iter().map(|row| row.key.sort.as_str()).collect::<Vec<_>>(), ["next"]);
    }
}
