use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use secrecy::SecretString;

use crate::{Result, StoreError};

/// Refuses a blob name or secret id that is malformed or could leave its folder.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |part: &str| {
        (1..=255).contains(&part.len())
            && !matches!(part, "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-=".contains(&byte))
    };
    if name.split('/').all(is_plain) {
        Ok(())
    } else {
        Err(StoreError::Refused(format!("{name:?} is not a valid name")))
    }
}

/// Immutable files. A name is made of letters, digits and `._-=`, with `/` between folders.
#[async_trait]
pub trait Blobs: Send + Sync {
    /// Durable on return. If the name is taken, the first content stays and this succeeds.
    async fn put(&self, name: &str, content: Bytes) -> Result<()>;

    async fn get(&self, name: &str) -> Result<Option<Bytes>>;

    /// `range` must lie inside the blob.
    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Option<Bytes>>;

    /// Succeeds if there is no such blob.
    async fn delete(&self, name: &str) -> Result<()>;

    /// The names of all blobs under `folder`, at any depth, in order.
    async fn list(&self, folder: &str) -> Result<Vec<String>>;
}

/// Secret values. An id is `<kind>/<random>`, is written once and is never reused, so a value may be cached.
///
/// The kinds are `source`, `mcp`, `credential`, `provider` and `notify`; access is granted by kind.
#[async_trait]
pub trait Secrets: Send + Sync {
    async fn put(&self, id: &str, value: &SecretString) -> Result<()>;

    async fn get(&self, id: &str) -> Result<Option<SecretString>>;

    /// Succeeds if there is no such secret.
    async fn delete(&self, id: &str) -> Result<()>;
}

/// Wake-ups for jobs. A message may come twice, late or never: the job's row is the truth.
#[async_trait]
pub trait Queue: Send + Sync {
    /// An adapter may deliver a long `delay` early.
    async fn send(&self, message: String, delay: Duration) -> Result<()>;
}
