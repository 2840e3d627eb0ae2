//! What pollers remember between polls: how far they have read, and what they have seen.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::batch::Batch;
use crate::connector::Connector;
use crate::poll::{PollError, Progress};

const FORMAT: u8 = 1;
const CURSOR_BYTES: usize = 96_000;
/// As many fingerprints as a cursor has room for.
pub(crate) const REMEMBERED: usize = 5_000;
const LONGEST_CATCH_UP: SignedDuration = SignedDuration::from_hours(14 * 24);

/// What a stored cursor starts with, so that it is used only on what it was made for.
pub(crate) fn tag(connector: Connector, subject: &Value) -> String {
    format!("{FORMAT}:{connector}:{:016x}:", xxh3_64(subject.to_string().as_bytes()))
}

/// The state in a cursor. There is none at first.
pub(crate) fn read<T: DeserializeOwned>(cursor: Option<&str>) -> Option<T> {
    let packed = BASE64_STANDARD.decode(cursor?).ok()?;
    serde_json::from_slice(&zstd::decode_all(packed.as_slice()).ok()?).ok()
}

pub(crate) fn write(state: &impl Serialize, more: bool) -> Result<Progress, PollError> {
    let json = serde_json::to_vec(state).map_err(|error| PollError(error.to_string()))?;
    let packed = zstd::encode_all(json.as_slice(), 0).map_err(|error| PollError(error.to_string()))?;
    let cursor = BASE64_STANDARD.encode(packed);
    if cursor.len() > CURSOR_BYTES {
        return Err(PollError("there is too much to keep track of between polls; ask for less".to_owned()));
    }
    Ok(Progress { cursor: Some(cursor), more })
}

/// The next stretch of time to read: from `resume`, at most `longest`, and not past `limit`.
pub(crate) fn window(
    resume: Timestamp,
    limit: Timestamp,
    longest: SignedDuration,
    batch: &mut Batch,
) -> Range<Timestamp> {
    let start = resume.max(limit - LONGEST_CATCH_UP);
    if start > resume {
        batch.warn("gap", || format!("nothing was polled after {resume}, and only the last 14 days are caught up on"));
    }
    start..limit.clamp(start, start + longest)
}

/// Fingerprints of the items that earlier polls have taken, newest first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Seen(Vec<u64>);

impl Seen {
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// Tells the new items of one poll from those seen before. Identical items are counted, so none is lost.
pub(crate) struct Sieve {
    before: Seen,
    known: HashSet<u64>,
    repeats: HashMap<u64, u64>,
    current: Vec<u64>,
}

impl Sieve {
    pub fn new(before: Seen) -> Self {
        Self { known: before.0.iter().copied().collect(), before, repeats: HashMap::default(), current: Vec::new() }
    }

    pub fn is_new(&mut self, item: &str) -> bool {
        let hash = xxh3_64(item.as_bytes());
        let repeats = self.repeats.entry(hash).and_modify(|count| *count += 1).or_default();
        let fingerprint = hash.wrapping_add(*repeats);
        self.current.push(fingerprint);
        !self.known.contains(&fingerprint)
    }

    /// Remembers only the last `count` items, for a reader that resumes at them.
    pub fn last(mut self, count: usize) -> Result<Seen, PollError> {
        self.current.drain(..self.current.len().saturating_sub(count));
        self.current()
    }

    /// Remembers this poll's items, so one that goes away and comes back is new again.
    pub fn current(self) -> Result<Seen, PollError> {
        if self.current.len() > REMEMBERED {
            return Err(PollError(format!(
                "new items cannot be told from old among more than {REMEMBERED}; ask for less"
            )));
        }
        Ok(Seen(self.current))
    }

    /// Remembers this poll's items and as many earlier ones as there is room for.
    pub fn all(mut self) -> Result<Seen, PollError> {
        let current: HashSet<u64> = self.current.iter().copied().collect();
        let room = REMEMBERED.saturating_sub(self.current.len());
        self.current.extend(self.before.0.iter().filter(|old| !current.contains(old)).take(room));
        self.current()
    }
}
