//! Write-only fields. Their values go to the secret store; the catalog keeps an id and the origins they were entered for.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tares_base::outbound;
use tares_base::strict::{self, Invalid};
use utoipa::ToSchema;

use super::{Catalog, Credential, Item, Settings, Snapshot, for_each_kind};
use crate::digest::random_id;
use crate::{Result, Tares};

const CREDENTIAL_PREFIX: &str = "credential:github/";
const MAX_SECRET_BYTES: usize = 16_384;

/// A value that is stored as a secret and never shown again.
#[derive(Clone, Debug, ToSchema)]
#[schema(value_type = String, format = Password)]
pub struct Secret(SecretString);

impl Secret {
    fn credential(&self) -> Option<&str> {
        self.0.expose_secret().strip_prefix(CREDENTIAL_PREFIX)
    }
}

impl From<String> for Secret {
    /// A pasted token often brings a newline with it.
    fn from(text: String) -> Self {
        Self(text.trim().into())
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        strict::scalar(deserializer).map(Self::from)
    }
}

impl Serialize for Secret {
    /// Only a reference to a credential can be written out.
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.credential().map(|_| self.0.expose_secret()).serialize(serializer)
    }
}

pub trait HoldsSecrets {
    /// The folder of the secret store that `field` goes in.
    fn secret_kind(&self, _field: &str) -> &'static str {
        ""
    }

    /// Empties each write-only field, and returns what was entered in it.
    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        Vec::new()
    }

    /// Says why `value` could never work, without quoting it.
    fn check_secret(&self, _field: &str, _value: &str) -> std::result::Result<(), String> {
        Ok(())
    }

    /// The origins that `field` is sent to.
    fn destinations(&self, _field: &str) -> Vec<String> {
        Vec::new()
    }

    fn takes_credential(&self, _field: &str) -> bool {
        false
    }

    /// Puts back a reference to a credential, which is no secret, for display.
    fn show_credential(&mut self, _field: &str, _reference: String) {}
}

pub(super) fn origins(urls: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    urls.into_iter()
        .filter_map(|url| outbound::parse_url(url.as_ref()).ok())
        .map(|url| outbound::origin(&url))
        .collect()
}

/// What the catalog keeps of a write-only field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sealed {
    Stored { id: String, origins: Vec<String> },
    Credential(String),
}

/// Sealed fields by their item's place, such as `mcp_servers[ops]`, and then by field.
pub(crate) type Seals = BTreeMap<String, BTreeMap<String, Sealed>>;

pub(super) fn place_of<T: Item>(item: &T) -> String {
    format!("{}[{}]", T::SECTION, item.id())
}

/// The outcome of taking the secrets out of a draft.
#[derive(Default)]
pub(super) struct Sealing {
    pub seals: Seals,
    /// To be stored, by id.
    pub entered: BTreeMap<String, SecretString>,
    pub notes: Vec<String>,
}

impl Sealing {
    /// A blank field keeps what it had in `old`, unless that would send it somewhere new.
    pub fn of(draft: &mut Catalog, old: &Seals) -> Result<Self> {
        let mut sealing = Self::default();
        for_each_kind!(T => for item in T::all_mut(draft) {
            sealing.add(place_of(item), item, old)?;
        });
        sealing.add(Settings::SECTION.to_owned(), &mut draft.settings, old)?;
        for (place, fields) in &sealing.seals {
            for (field, sealed) in fields {
                if let Sealed::Credential(name) = sealed
                    && draft.find::<Credential>(name).is_none()
                {
                    return Err(Invalid::new(field, draft.missing::<Credential>(name)).within(place).into());
                }
            }
        }
        Ok(sealing)
    }

    fn add(&mut self, place: String, holder: &mut dyn HoldsSecrets, old: &Seals) -> Result<()> {
        for (field, entered) in holder.take_secrets() {
            let kept = old.get(&place).and_then(|fields| fields.get(field));
            let sealed = match (entered.filter(|secret| !secret.0.expose_secret().is_empty()), kept) {
                (Some(secret), _) => {
                    self.enter(holder, field, secret).map_err(|fault| Invalid::new(field, fault).within(&place))?
                }
                (None, Some(Sealed::Stored { origins, .. })) if !covers(origins, &holder.destinations(field)) => {
                    self.notes.push(format!(
                        "{place}: `{field}` was entered for another address and has been removed; enter it again"
                    ));
                    continue;
                }
                (None, Some(kept)) => kept.clone(),
                (None, None) => continue,
            };
            self.seals.entry(place.clone()).or_default().insert(field.to_owned(), sealed);
        }
        Ok(())
    }

    fn enter(&mut self, holder: &dyn HoldsSecrets, field: &str, secret: Secret) -> std::result::Result<Sealed, String> {
        let text = secret.0.expose_secret();
        if let Some(name) = secret.credential().filter(|_| holder.takes_credential(field)) {
            return Ok(Sealed::Credential(name.to_owned()));
        }
        if text.starts_with("credential:") {
            let form = format!("a credential is written `{CREDENTIAL_PREFIX}<name>`");
            return Err(if holder.takes_credential(field) { form } else { "cannot refer to a credential".to_owned() });
        }
        if text.len() > MAX_SECRET_BYTES || text.contains(char::is_control) {
            return Err(format!("must be one line of at most {MAX_SECRET_BYTES} bytes"));
        }
        holder.check_secret(field, text)?;
        let id = format!("{}/{}", holder.secret_kind(field), random_id());
        self.entered.insert(id.clone(), secret.0);
        Ok(Sealed::Stored { id, origins: holder.destinations(field) })
    }
}

fn covers(allowed: &[String], destinations: &[String]) -> bool {
    destinations.iter().all(|origin| allowed.contains(origin))
}

pub(super) fn stored_ids(seals: &Seals) -> impl Iterator<Item = &String> {
    seals.values().flat_map(BTreeMap::values).filter_map(|sealed| match sealed {
        Sealed::Stored { id, .. } => Some(id),
        Sealed::Credential(_) => None,
    })
}

/// `item` as people see it: with its references to credentials, and without its secrets.
pub(super) fn displayed<T: Item>(item: &T, seals: &Seals) -> T {
    let mut item = item.clone();
    for (field, sealed) in seals.get(&place_of(&item)).into_iter().flatten() {
        if let Sealed::Credential(name) = sealed {
            item.show_credential(field, format!("{CREDENTIAL_PREFIX}{name}"));
        }
    }
    item
}

/// A secret, for sending.
pub(crate) struct Revealed {
    pub value: SecretString,
    /// It is a credential's bare token.
    pub is_token: bool,
}

/// A field's secret if it has one; or, as the inner error, why it cannot be used.
pub(crate) type Reveal = Result<std::result::Result<Option<Revealed>, String>>;

impl Tares {
    pub(crate) async fn reveal<T: Item>(&self, snapshot: &Snapshot, item: &T, field: &str) -> Reveal {
        self.reveal_at(snapshot, &place_of(item), field, &item.destinations(field)).await
    }

    /// The one place that reads a secret, and only for the `destinations` that it was entered for.
    pub(crate) async fn reveal_at(
        &self,
        snapshot: &Snapshot,
        place: &str,
        field: &str,
        destinations: &[String],
    ) -> Reveal {
        let (sealed, name) = match snapshot.sealed(place, field) {
            None => return Ok(Ok(None)),
            Some(Sealed::Credential(name)) => {
                let place = format!("{}[{name}]", Credential::SECTION);
                (snapshot.sealed(&place, Credential::TOKEN), Some(name))
            }
            sealed => (sealed, None),
        };
        let what =
            name.map_or_else(|| format!("`{field}`"), |name| format!("the token of the GitHub credential `{name}`"));
        let Some(Sealed::Stored { id, origins }) = sealed else {
            return Ok(Err(format!("{what} has not been entered")));
        };
        if !covers(origins, destinations) {
            let (allowed, wanted) = (origins.join(", "), destinations.join(", "));
            return Ok(Err(format!("{what} goes only to {allowed}; enter it again with {wanted} among its origins")));
        }
        let value = match snapshot.unsaved_secrets.get(id) {
            Some(value) => Some(value.clone()),
            None => self.ports.secrets.get(id).await?,
        };
        Ok(value
            .map(|value| Some(Revealed { value, is_token: name.is_some() }))
            .ok_or_else(|| format!("{what} is missing from the secret store; enter it again")))
    }
}
