//! What every poller shares.

use std::collections::BTreeMap;

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tares_base::text;
use tares_timeline::Event;
use url::Url;

use crate::batch::Batch;
use crate::delivery::DecodeError;

/// A source's write-only config, by key.
pub type SourceSecrets = BTreeMap<String, SecretString>;

#[async_trait]
pub(crate) trait Poller: Sync {
    /// What is polled, as far as a cursor depends on it, and with no password or token.
    ///
    /// A cursor is dropped when this changes: it could skip what has not been read.
    fn subject(&self, secrets: &SourceSecrets) -> Value;

    /// Where a poll sends the source's secrets.
    fn target(&self) -> Option<&Url> {
        None
    }

    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError>;
}

/// What one poll found. The events and the cursor must be stored together.
#[derive(Clone, Debug, Default)]
pub struct Polled {
    pub events: Vec<Event>,
    /// To be handed to the next poll.
    pub cursor: Option<String>,
    /// More is waiting, so poll again at once.
    pub more: bool,
    pub warnings: Vec<String>,
}

/// Why a poll failed, in words that say what to fix and hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PollError(pub String);

impl PollError {
    pub(crate) fn without(self, secrets: &SourceSecrets) -> Self {
        let values = secrets.values().map(ExposeSecret::expose_secret);
        let message = values.fold(self.0, |message, secret| text::without_secret(&message, secret));
        Self(text::clip(&message, 500).into_owned())
    }
}

impl From<DecodeError> for PollError {
    fn from(error: DecodeError) -> Self {
        Self(format!("the answer cannot be used: {error}"))
    }
}

/// Where a poll left off.
pub(crate) struct Progress {
    pub cursor: Option<String>,
    pub more: bool,
}
