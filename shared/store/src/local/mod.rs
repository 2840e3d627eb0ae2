//! The adapters of `tares up`, all inside one data folder.

pub mod backup;
mod files;
mod queue;
mod sqlite;
mod writer;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use secrecy::SecretString;
use tares_base::Clock;
use tokio::sync::mpsc::UnboundedReceiver;

pub use files::{FileSecrets, FolderBlobs};
pub use queue::LocalQueue;
pub use sqlite::SqliteTable;

use crate::{Ports, Result, StoreError};

/// The layout of the data folder. Raise it when an older Tares would misread the folder.
const FORMAT: u32 = 1;
const STAMP: &str = "format";
const BLOBS: &str = "blobs";
const SECRETS: &str = "secrets";
const DATABASE: &str = "tares.db";

pub struct Local {
    pub ports: Ports,
    /// What was sent to the queue, as it falls due.
    pub wakeups: UnboundedReceiver<String>,
}

/// Opens `data_dir`, creating it if need be, and keeps other processes out of it until the ports are dropped.
pub fn open(data_dir: &Path, clock: Clock) -> Result<Local> {
    let failed = |error| io_failure(data_dir, error);
    files::create_folder(data_dir).map_err(failed)?;
    let is_stamped = check_format(data_dir)?;
    make_private(data_dir);
    let lock = lock(data_dir)?;
    let blobs = FolderBlobs::open(&data_dir.join(BLOBS))?;
    if !is_stamped {
        blobs.write_once(&data_dir.join(STAMP), format!("{FORMAT}\n").as_bytes()).map_err(failed)?;
    }
    let secrets = FileSecrets::open(&data_dir.join(SECRETS))?;
    let table = SqliteTable::open(&data_dir.join(DATABASE), clock)?.holding(lock);
    let (queue, wakeups) = LocalQueue::new();
    let ports =
        Ports { table: Arc::new(table), blobs: Arc::new(blobs), secrets: Arc::new(secrets), queue: Arc::new(queue) };
    Ok(Local { ports, wakeups })
}

/// Reads one secret without opening the folder, which a running Tares may hold.
pub fn peek_secret(data_dir: &Path, id: &str) -> Result<Option<SecretString>> {
    let secret = files::unless_missing(fs::read_to_string(data_dir.join(SECRETS).join(id)));
    Ok(secret.map_err(|error| io_failure(data_dir, error))?.map(Into::into))
}

/// Says whether the folder has a stamp, and refuses one that this version cannot read.
fn check_format(data_dir: &Path) -> Result<bool> {
    match fs::read_to_string(data_dir.join(STAMP)) {
        Ok(stamp) if stamp.trim().parse().is_ok_and(|format: u32| format <= FORMAT) => Ok(true),
        Ok(_) => Err(StoreError::Unreadable(format!(
            "{} was written by a newer version of Tares. Upgrade Tares, or choose another folder with --data-dir",
            data_dir.display()
        ))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(io_failure(data_dir, error)),
    }
}

fn lock(data_dir: &Path) -> Result<File> {
    let file = files::open_private(&data_dir.join("lock")).map_err(|error| io_failure(data_dir, error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::Unavailable(format!(
            "another Tares is using {}. Stop it, or choose another folder with --data-dir",
            data_dir.display()
        ))),
        Err(TryLockError::Error(error)) => Err(io_failure(data_dir, error)),
    }
}

/// A folder that others own or share, such as a mounted volume or /tmp, keeps its mode: what Tares puts in it is private.
fn make_private(folder: &Path) {
    const STICKY: u32 = 0o1000;
    if fs::metadata(folder).is_ok_and(|folder| folder.permissions().mode() & STICKY == 0)
        && let Err(error) = fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
    {
        tracing::warn!(folder = %folder.display(), %error, "cannot make the data folder owner-only");
    }
}

fn io_failure(path: &Path, error: io::Error) -> StoreError {
    StoreError::Unavailable(format!("{}: {error}", path.display()))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(StoreError::unavailable)?
}
