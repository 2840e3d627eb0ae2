//! The one thread that writes to SQLite. Commits that wait together share a transaction, and so one sync.

use std::iter;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use tares_base::Clock;
use tokio::sync::oneshot;

use crate::{Change, Condition, Key, Result, StoreError, Version, Write};

const GROUP_COMMITS: usize = 256;
const PURGE_EVERY: Duration = Duration::from_secs(60);
/// Few enough that a commit never waits long behind a purge.
const PURGE_ROWS: usize = 500;

const VERSION: &str = "SELECT version FROM row WHERE part = ?1 AND sort = ?2 AND (expires IS NULL OR expires > ?3)";
const PUT: &str = "INSERT INTO row (part, sort, version, expires, value) VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT (part, sort) DO UPDATE SET version = ?3, expires = ?4, value = ?5";
const DELETE: &str = "DELETE FROM row WHERE part = ?1 AND sort = ?2";
const PURGE: &str = "DELETE FROM row WHERE rowid IN (SELECT rowid FROM row WHERE expires <= ?1 LIMIT ?2)";

struct Commit {
    writes: Vec<Write>,
    outcome: oneshot::Sender<Result<()>>,
}

pub struct Writer {
    commits: Sender<Commit>,
    /// After `commits`, whose drop ends the thread.
    _thread: JoinOnDrop,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Writer {
    pub fn start(db: Connection, clock: Clock) -> Result<Self> {
        let (commits, waiting) = mpsc::channel();
        let thread = thread::Builder::new().name("sqlite-writer".into()).spawn(move || serve(db, &clock, &waiting));
        Ok(Self { commits, _thread: JoinOnDrop(Some(thread.map_err(StoreError::unavailable)?)) })
    }

    pub async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        let (outcome, done) = oneshot::channel();
        self.commits.send(Commit { writes, outcome }).map_err(StoreError::unavailable)?;
        done.await.map_err(StoreError::unavailable)?
    }
}

fn serve(mut db: Connection, clock: &Clock, waiting: &Receiver<Commit>) {
    let mut next_purge = Instant::now();
    loop {
        if Instant::now() >= next_purge && !purge(&db, clock) {
            next_purge = Instant::now() + PURGE_EVERY;
        }
        let first = match waiting.recv_timeout(next_purge.saturating_duration_since(Instant::now())) {
            Ok(commit) => commit,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let group: Vec<Commit> = iter::once(first).chain(waiting.try_iter()).take(GROUP_COMMITS).collect();
        let outcomes = commit_group(&mut db, &group, clock.now().as_second())
            .unwrap_or_else(|error| vec![Err(StoreError::unavailable(error)); group.len()]);
        for (commit, outcome) in group.into_iter().zip(outcomes) {
            let _ = commit.outcome.send(outcome);
        }
    }
}

/// A commit's conditions are all checked before any of its rows change, so one that loses has nothing to undo.
fn commit_group(db: &mut Connection, group: &[Commit], now: i64) -> rusqlite::Result<Vec<Result<()>>> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut outcomes = Vec::with_capacity(group.len());
    for Commit { writes, .. } in group {
        outcomes.push(match first_conflict(&transaction, writes, now)? {
            Some(index) => Err(StoreError::Conflict(index)),
            None => Ok(writes.iter().try_for_each(|write| apply(&transaction, write))?),
        });
    }
    transaction.commit()?;
    Ok(outcomes)
}

fn first_conflict(db: &Connection, writes: &[Write], now: i64) -> rusqlite::Result<Option<usize>> {
    for (index, write) in writes.iter().enumerate().filter(|(_, write)| write.condition != Condition::Always) {
        let Key { partition, sort } = &write.key;
        let current: Option<i64> =
            db.prepare_cached(VERSION)?.query_row(params![partition, sort, now], |row| row.get(0)).optional()?;
        if !write.condition.holds(current.map(|version| Version(version.cast_unsigned()))) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub(super) fn apply(db: &Connection, write: &Write) -> rusqlite::Result<()> {
    let Key { partition, sort } = &write.key;
    match &write.change {
        Change::Put { value, version, .. } => {
            let row = params![partition, sort, version.0.cast_signed(), write.expiry_second(), &value[..]];
            db.prepare_cached(PUT)?.execute(row).map(drop)
        }
        Change::Delete => db.prepare_cached(DELETE)?.execute(params![partition, sort]).map(drop),
        Change::Check => Ok(()),
    }
}

/// Deletes some expired rows, and says whether more may be left.
fn purge(db: &Connection, clock: &Clock) -> bool {
    db.execute(PURGE, params![clock.now().as_second(), PURGE_ROWS as i64])
        .inspect_err(|error| tracing::warn!(%error, "cannot delete expired rows"))
        .is_ok_and(|deleted| deleted == PURGE_ROWS)
}
