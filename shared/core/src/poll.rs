//! Polled sources. Events and their cursor commit together, so a restart leaves no gap and no duplicate.

use serde::{Deserialize, Serialize};
use tares_sources::SourceSecrets;
use tares_store::{Condition, Key, Record};

use crate::catalog::{Snapshot, Source};
use crate::jobs::{After, Transaction};
use crate::{Result, Tares};

#[derive(Serialize, Deserialize)]
struct Cursor {
    position: Option<String>,
}

impl Record for Cursor {}

pub(crate) fn cursor_key(source: &str) -> Key {
    Key::new("cursors", source)
}

impl Tares {
    pub(crate) async fn poll(&self, name: &str) -> Result<After> {
        let catalog = self.catalog().await?;
        let Some(source) = catalog.find::<Source>(name).filter(|source| !source.paused) else { return Ok(After::Done) };
        if !catalog.decoder(source)?.polls() {
            return Ok(After::Done);
        }
        let next = self.now() + source.poll_every().duration();
        match self.poll_once(&catalog, source).await? {
            Ok(true) => Ok(After::Again(self.now())),
            Ok(false) => Ok(After::Again(next)),
            Err(fault) => {
                tracing::warn!(source = name, fault, "a poll failed");
                self.note_failing_poll(name, Some(fault)).await;
                Ok(After::Again(next))
            }
        }
    }

    /// Whether there is more to fetch at once, or why the poll failed.
    async fn poll_once(&self, catalog: &Snapshot, source: &Source) -> Result<std::result::Result<bool, String>> {
        let mut secrets = SourceSecrets::new();
        for field in source.connector.secret_fields() {
            match self.reveal(catalog, source, field).await? {
                Ok(secret) => secrets.extend(secret.map(|secret| ((*field).to_owned(), secret.value))),
                Err(fault) => return Ok(Err(fault)),
            }
        }
        let decoder = catalog.decoder(source)?;
        let stored = self.table().load::<Cursor>(&cursor_key(&source.name)).await?;
        let position = stored.as_ref().and_then(|stored| stored.value.position.as_deref());
        let polled = match decoder.poll(&secrets, position, self.now()).await {
            Ok(polled) => polled,
            Err(error) => return Ok(Err(error.to_string())),
        };
        if !polled.events.is_empty() || polled.cursor.as_deref() != position {
            let cursor = Cursor { position: polled.cursor }.put(cursor_key(&source.name));
            let mut transaction = Transaction::of(vec![cursor.when(Condition::as_loaded(&stored))]);
            if !polled.events.is_empty() {
                self.stage(&mut transaction, catalog, &source.name, polled.events, self.now(), false).await?;
            }
            // If this loses, a second worker has stored the same events.
            self.try_commit(transaction).await?;
        }
        self.note_failing_poll(&source.name, None).await;
        if !polled.warnings.is_empty() {
            self.note_problem(&source.name, polled.warnings.join(" ")).await;
        }
        Ok(Ok(polled.more))
    }
}
