//! A restored backup knows nothing of the calls that were sent after it was taken.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Key, Record, Write};

use crate::runs::Origin;
use crate::{Result, Tares};

#[derive(Serialize, Deserialize)]
struct Restored(Timestamp);

impl Record for Restored {}

fn key() -> Key {
    Key::new("switches", "restored")
}

/// The write that keeps whatever began before `at` from acting. It goes into a backup as that is restored.
pub fn mark_restored(at: Timestamp) -> Write {
    Restored(at).put(key())
}

impl Tares {
    /// Whether the install that was backed up may have taken this run, or one like it, further.
    pub(super) async fn predates_restore(&self, origin: &Origin) -> Result<bool> {
        Ok(self.table().load::<Restored>(&key()).await?.is_some_and(|restored| origin.since <= restored.value.0))
    }
}
