use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;
use tokio::sync::Semaphore;

use super::{blocking, io_failure};
use crate::{Blobs, Result, Secrets, StoreError, check_name};

/// Holds files until they are whole. No blob's name can contain a `+`.
const UNFINISHED: &str = "+unfinished";
/// Callers ask for many blobs at once, as suits S3. Here each would take a thread, and each thread keeps memory.
const READS_AT_ONCE: usize = 4;

/// Blobs as owner-only files.
#[derive(Clone)]
pub struct FolderBlobs {
    root: Arc<Path>,
    turns: Arc<Semaphore>,
}

impl FolderBlobs {
    pub fn open(root: &Path) -> Result<Self> {
        let unfinished = root.join(UNFINISHED);
        unless_missing(fs::remove_dir_all(&unfinished))
            .and_then(|_| create_folder(&unfinished))
            .map_err(|error| io_failure(root, error))?;
        Ok(Self { root: root.into(), turns: Arc::new(Semaphore::new(READS_AT_ONCE)) })
    }

    pub(super) fn write_once(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.root.join(UNFINISHED))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        create_folder(parent(path))?;
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => sync_folder(parent(path)),
        }
    }

    async fn at<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        check_name(name)?;
        let path = self.root.join(name);
        blocking(move || work(&path).map_err(|error| io_failure(&path, error))).await
    }

    /// For work that waits for no sync. Gives nothing if there is no such blob.
    async fn in_turn<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let _turn = self.turns.acquire().await.map_err(StoreError::unavailable)?;
        self.at(name, |path| unless_missing(work(path))).await
    }
}

#[async_trait]
impl Blobs for FolderBlobs {
    async fn put(&self, name: &str, content: Bytes) -> Result<()> {
        let this = self.clone();
        self.at(name, move |path| this.write_once(path, &content)).await
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.in_turn(name, |path| fs::read(path).map(Bytes::from)).await
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Option<Bytes>> {
        self.in_turn(name, |path| read_range(path, range)).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.in_turn(name, |path| fs::remove_file(path)).await.map(drop)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let folder = folder.trim_end_matches('/');
        let prefix =
            if folder.is_empty() { String::new() } else { check_name(folder).map(|()| format!("{folder}/"))? };
        let path: PathBuf = self.root.join(folder);
        blocking(move || {
            let mut names = Vec::new();
            walk(&path, &prefix, &mut names).map_err(|error| io_failure(&path, error))?;
            names.sort_unstable();
            Ok(names)
        })
        .await
    }
}

/// One owner-only file for each secret.
pub struct FileSecrets {
    files: FolderBlobs,
}

impl FileSecrets {
    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self { files: FolderBlobs::open(root)? })
    }
}

#[async_trait]
impl Secrets for FileSecrets {
    async fn put(&self, id: &str, value: &SecretString) -> Result<()> {
        self.files.put(id, Bytes::copy_from_slice(value.expose_secret().as_bytes())).await
    }

    async fn get(&self, id: &str) -> Result<Option<SecretString>> {
        let Some(bytes) = self.files.get(id).await? else { return Ok(None) };
        let text = str::from_utf8(&bytes).map_err(|error| StoreError::Unreadable(format!("secret {id}: {error}")))?;
        Ok(Some(text.into()))
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.files.delete(id).await
    }
}

fn read_range(path: &Path, range: Range<u64>) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    if range.start > range.end || range.end > file.metadata()?.len() {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes.into())
}

pub(super) fn walk(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in unless_missing(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if check_name(&name).is_err() {
            continue;
        }
        if entry.file_type()?.is_dir() {
            walk(&entry.path(), &format!("{name}/"), names)?;
        } else {
            names.push(name);
        }
    }
    Ok(())
}

pub(super) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates `folder` and those above it, owner-only and durably.
pub(super) fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if parent(folder) != folder {
        create_folder(parent(folder))?;
    }
    DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    sync_folder(parent(folder))
}

/// Opens a file, creating it owner-only if it is missing.
pub(super) fn open_private(path: &Path) -> io::Result<File> {
    File::options().mode(0o600).write(true).create(true).truncate(false).open(path)
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
