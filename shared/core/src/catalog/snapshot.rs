//! Reading the catalog: the pointer on every request, the document once per version.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tares_sources::Decoder;
use tares_store::{Key, Record, StoreError, Version};

use super::secrets::{Sealed, Seals, place_of};
use super::{Catalog, Item, Source};
use crate::redact::Redactor;
use crate::{Error, Result, Tares};

/// Names the blob that holds the current [`Document`].
#[derive(Serialize, Deserialize)]
pub(super) struct Pointer {
    pub blob: String,
}

impl Record for Pointer {}

impl Pointer {
    pub fn key() -> Key {
        Key::new("catalog", "current")
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Document {
    pub catalog: Catalog,
    pub seals: Seals,
}

impl Record for Document {}

/// One version of the catalog, with what is compiled from it.
pub(crate) struct Snapshot {
    pub(super) document: Document,
    /// The pointer's; none before the first change.
    pub(super) version: Option<Version>,
    /// Those of a draft that is being tried before it is saved.
    pub(super) unsaved_secrets: BTreeMap<String, SecretString>,
    decoders: HashMap<String, OnceLock<std::result::Result<Arc<Decoder>, tares_base::strict::Invalid>>>,
    redactor: OnceLock<Arc<Redactor>>,
}

impl Deref for Snapshot {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.document.catalog
    }
}

impl Snapshot {
    pub(super) fn new(document: Document, version: Option<Version>) -> Self {
        let decoders = document.catalog.sources.iter().map(|source| (source.name.clone(), OnceLock::new())).collect();
        Self { document, version, unsaved_secrets: BTreeMap::new(), decoders, redactor: OnceLock::new() }
    }

    pub fn decoder(&self, source: &Source) -> Result<Arc<Decoder>> {
        let compiled =
            self.decoders.get(&source.name).ok_or_else(|| Error::NotFound(self.missing::<Source>(&source.name)))?;
        Ok(compiled.get_or_init(|| source.decoder().map(Arc::new)).clone()?)
    }

    pub fn redactor(&self) -> &Arc<Redactor> {
        self.redactor.get_or_init(|| Arc::new(Redactor::new(&self.settings.redact)))
    }

    pub fn has_secret<T: Item>(&self, item: &T, field: &str) -> bool {
        self.is_sealed(&place_of(item), field)
    }

    pub fn is_sealed(&self, place: &str, field: &str) -> bool {
        self.sealed(place, field).is_some()
    }

    pub(super) fn uses_credential<T: Item>(&self, item: &T) -> bool {
        let fields = self.document.seals.get(&place_of(item));
        fields.is_some_and(|fields| fields.values().any(|sealed| matches!(sealed, Sealed::Credential(_))))
    }

    pub(super) fn sealed(&self, place: &str, field: &str) -> Option<&Sealed> {
        self.document.seals.get(place)?.get(field)
    }
}

#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<Arc<Snapshot>>>);

impl Cache {
    fn get(&self, version: Option<Version>) -> Option<Arc<Snapshot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone().filter(|cached| cached.version == version)
    }

    pub(super) fn keep(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(Arc::new(snapshot)).clone()
    }
}

impl Tares {
    /// The catalog as it is now.
    pub(crate) async fn catalog(&self) -> Result<Arc<Snapshot>> {
        let pointer = self.table().load::<Pointer>(&Pointer::key()).await?;
        let version = pointer.as_ref().map(|pointer| pointer.version);
        if let Some(cached) = self.catalog_cache.get(version) {
            return Ok(cached);
        }
        let document = match pointer {
            None => Document { catalog: Catalog::default().with_default_project(), seals: Seals::new() },
            Some(pointer) => {
                let missing = || StoreError::Unreadable("the catalog's document is missing".to_owned());
                Document::decode(&self.ports.blobs.get(&pointer.value.blob).await?.ok_or_else(missing)?)?
            }
        };
        Ok(self.catalog_cache.keep(Snapshot::new(document, version)))
    }

    /// Whether anything has ever been saved to the catalog.
    pub async fn has_catalog(&self) -> Result<bool> {
        Ok(self.catalog().await?.version.is_some())
    }
}
