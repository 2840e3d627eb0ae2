//! A data folder as one file: a SQLite database that holds each of the folder's files, in pieces.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, params};
use tempfile::{NamedTempFile, TempDir};

use super::files::{create_folder, open_private, parent, sync_folder, unless_missing, walk};
use super::{BLOBS, DATABASE, FORMAT, SECRETS, STAMP, check_format, writer};
use crate::check_name;

/// "TARS", which tells a backup from any other SQLite file.
const APPLICATION_ID: i32 = 0x5441_5253;
const PIECE_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

type Result<T> = std::result::Result<T, BackupError>;

fn refuse<T>(path: &Path, why: impl std::fmt::Display) -> Result<T> {
    Err(BackupError::Refused(format!("{} {why}", path.display())))
}

/// Writes `file`, owner-only, whole or not at all. Tares may be running on `data_dir`.
pub fn save(data_dir: &Path, file: &Path) -> Result<()> {
    if !check_format(data_dir).map_err(|error| BackupError::Refused(error.to_string()))? {
        return refuse(data_dir, "is not a data folder of Tares. Name one with --data-dir");
    }
    if file.exists() {
        return refuse(file, "already exists. Name a new file");
    }
    let (unfinished, snapshot) = (NamedTempFile::new_in(parent(file))?, NamedTempFile::new_in(parent(file))?);
    let archive = Connection::open(unfinished.path())?;
    archive.execute_batch(&format!(
        "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; BEGIN;
         CREATE TABLE file (name TEXT NOT NULL, piece INTEGER NOT NULL, content BLOB NOT NULL, UNIQUE (name, piece));"
    ))?;
    // A file is written before the row that names it, never changes, and is deleted after that row. So the pass before
    // the snapshot has those that are about to go, and the pass after it has those that had only just come.
    add_files(&archive, data_dir)?;
    let database = Connection::open_with_flags(data_dir.join(DATABASE), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    database.execute("VACUUM INTO ?1", [snapshot.path().to_string_lossy()])?;
    add_files(&archive, data_dir)?;
    add(&archive, DATABASE, snapshot.path())?;
    archive.execute_batch("COMMIT")?;
    drop(archive);
    unfinished.as_file().sync_all()?;
    unfinished.persist_noclobber(file).map_err(|failed| failed.error)?;
    Ok(sync_folder(parent(file))?)
}

fn add_files(archive: &Connection, data_dir: &Path) -> Result<()> {
    let mut names = vec![STAMP.to_owned()];
    for folder in [BLOBS, SECRETS] {
        let mut inside = Vec::new();
        walk(&data_dir.join(folder), "", &mut inside)?;
        names.extend(inside.iter().map(|name| format!("{folder}/{name}")));
    }
    for name in names {
        if !archive.prepare_cached("SELECT 1 FROM file WHERE name = ?1")?.exists([&name])? {
            add(archive, &name, &data_dir.join(&name))?;
        }
    }
    Ok(())
}

fn add(archive: &Connection, name: &str, path: &Path) -> Result<()> {
    let Some(file) = unless_missing(File::open(path))? else { return Ok(()) };
    for piece in 0_u32.. {
        let mut content = Vec::new();
        let length = (&file).take(PIECE_BYTES).read_to_end(&mut content)?;
        archive.prepare_cached("INSERT INTO file VALUES (?1, ?2, ?3)")?.execute(params![name, piece, content])?;
        if (length as u64) < PIECE_BYTES {
            break;
        }
    }
    Ok(())
}

/// Unpacks `file` into `data_dir`, which must be empty or missing, and adds `row`. A refusal touches nothing.
pub fn restore(file: &Path, data_dir: &Path, row: &crate::Write) -> Result<()> {
    if unless_missing(fs::read_dir(data_dir))?.is_some_and(|mut entries| entries.next().is_some()) {
        return refuse(data_dir, "is not empty. Move it aside, or name another folder with --data-dir");
    }
    let (archive, names) = match open_archive(file) {
        Err(BackupError::Sqlite(error)) => return refuse(file, format!("cannot be read as a backup: {error}")),
        opened => opened?,
    };
    create_folder(data_dir)?;
    let unfinished = TempDir::new_in(data_dir)?;
    for name in names {
        extract(&archive, &name, &unfinished.path().join(&name))?;
    }
    writer::apply(&Connection::open(unfinished.path().join(DATABASE))?, row)?;
    for entry in [BLOBS, SECRETS, DATABASE, STAMP] {
        unless_missing(fs::rename(unfinished.path().join(entry), data_dir.join(entry)))?;
    }
    Ok(sync_folder(data_dir)?)
}

/// A sound backup that this version can read, and the names of its files.
fn open_archive(file: &Path) -> Result<(Connection, Vec<String>)> {
    let archive = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let number = |pragma| archive.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    if number("application_id")? != i64::from(APPLICATION_ID) {
        return refuse(file, "was not written by `tares backup`");
    }
    if number("user_version")? > i64::from(FORMAT) {
        return refuse(file, "was written by a newer version of Tares. Upgrade Tares");
    }
    let check: String = archive.pragma_query_value(None, "quick_check", |row| row.get(0))?;
    let names: Vec<String> = archive
        .prepare("SELECT DISTINCT name FROM file")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    if check != "ok" || names.iter().any(|name| check_name(name).is_err()) {
        return refuse(file, "is damaged");
    }
    Ok((archive, names))
}

fn extract(archive: &Connection, name: &str, path: &Path) -> Result<()> {
    create_folder(parent(path))?;
    let mut file = open_private(path)?;
    let mut select = archive.prepare_cached("SELECT content FROM file WHERE name = ?1 ORDER BY piece")?;
    for piece in select.query_map([name], |row| row.get::<_, Vec<u8>>(0))? {
        file.write_all(&piece?)?;
    }
    file.sync_all()?;
    Ok(sync_folder(parent(path))?)
}
