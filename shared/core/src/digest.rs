//! Hashes and ids for row keys.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

/// 32 hex digits that stand for `parts`, whatever their length.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..16])
}

/// 32 unguessable hex digits.
pub(crate) fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

/// Text that sorts as `time` does.
pub(crate) fn sortable(time: Timestamp) -> String {
    format!("{:014x}", time.as_microsecond().max(0))
}
