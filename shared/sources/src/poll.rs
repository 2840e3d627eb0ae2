//! What every poller shares.

use std::collections::BTreeMap;

use secrecy::SecretString;
use tares_timeline::Event;

/// A source's write-only config, by key.
pub type SourceSecrets = BTreeMap<String, SecretString>;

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

/// Where a poll left off.
#[derive(Default)]
pub(crate) struct Progress {
    pub cursor: Option<String>,
    pub more: bool,
}
