//! The catalog one item at a time.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::edit::Saved;
use super::parse::parse_body;
use super::secrets::{displayed, place_of};
use super::snapshot::Document;
use super::{DEFAULT_PROJECT, Item, Project, Settings, Snapshot};
use crate::digest::digest;
use crate::error::no_such;
use crate::{Caller, Error, Result, Tares};

/// An item's fields, and `meta`.
#[derive(Debug, Serialize, ToSchema)]
pub struct Shown<T> {
    #[serde(flatten)]
    pub item: T,
    pub meta: Meta,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Meta {
    /// Send it back as `If-Match`, and the update is refused if somebody else has changed the item since.
    pub etag: String,
    /// The write-only fields that have a value.
    pub secrets: Vec<String>,
    /// What saving it did besides.
    pub notes: Vec<String>,
}

/// Which item a request is about.
#[derive(Clone, Debug, Default)]
pub struct Address {
    pub name: String,
    /// Tells apart skills of the same name.
    pub project: Option<String>,
    /// The version that the caller last saw.
    pub etag: Option<String>,
}

impl Address {
    pub(crate) fn of(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

fn meta(snapshot: &Snapshot, place: &str, fields: &impl Serialize) -> Meta {
    let seals = snapshot.document.seals.get(place);
    let etag = digest(&[&serde_json::json!([fields, seals]).to_string()]);
    Meta { etag, secrets: seals.into_iter().flat_map(|seals| seals.keys().cloned()).collect(), notes: Vec::new() }
}

fn show<T: Item>(snapshot: &Snapshot, item: &T) -> Shown<T> {
    Shown { item: displayed(item, &snapshot.document.seals), meta: meta(snapshot, &place_of(item), item) }
}

pub(super) fn visible<'a, T: Item>(snapshot: &'a Snapshot, caller: &Caller) -> Vec<&'a T> {
    T::all(snapshot).iter().filter(|item| item.projects().is_empty() || caller.sees(item.projects())).collect()
}

fn locate<'a, T: Item>(snapshot: &'a Snapshot, caller: &Caller, address: &Address) -> Result<&'a T> {
    let mut candidates = visible::<T>(snapshot, caller);
    candidates.retain(|item| address.project.as_ref().is_none_or(|project| item.projects().contains(project)));
    match candidates.iter().filter(|item| item.name() == address.name).collect::<Vec<_>>()[..] {
        [item] => {
            check_etag(address.etag.as_deref(), &meta(snapshot, &place_of(*item), item))?;
            Ok(item)
        }
        [] => Err(Error::NotFound(no_such(T::NOUN, &address.name, candidates.iter().map(|item| item.name())))),
        _ => Err(Error::invalid("project", format!("several projects have a {} of this name; add ?project=", T::NOUN))),
    }
}

fn check_etag(seen: Option<&str>, current: &Meta) -> Result<()> {
    if seen.is_some_and(|seen| seen != current.etag) {
        return Err(Error::Conflict(
            "somebody else has changed this since you loaded it; reload, then edit again".to_owned(),
        ));
    }
    Ok(())
}

/// Names a fault in the item being edited by its field alone.
fn relative_to(place: &str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Invalid(invalid) => match invalid.place.strip_prefix(place) {
            Some(field) => Error::invalid(field.trim_start_matches('.'), invalid.message),
            None => invalid.into(),
        },
        other => other,
    }
}

/// The change that adds `item`, or replaces the one of its name.
fn putting<T: Item>(item: &T) -> impl Fn(&Snapshot, &mut Document) -> Result<()> {
    |_, draft| {
        draft.catalog.upsert(std::slice::from_ref(item));
        Ok(())
    }
}

fn shown_after<T: Item>(saved: Saved, id: &str) -> Result<Shown<T>> {
    let item = T::all(&saved.snapshot).iter().find(|item| item.id() == id);
    let mut shown = show(&saved.snapshot, item.ok_or_else(|| Error::NotFound(saved.snapshot.missing::<T>(id)))?);
    shown.meta.notes = saved.notes;
    Ok(shown)
}

impl Tares {
    pub async fn list<T: Item>(&self, caller: &Caller) -> Result<Vec<Shown<T>>> {
        let snapshot = self.catalog().await?;
        Ok(visible::<T>(&snapshot, caller).into_iter().map(|item| show(&snapshot, item)).collect())
    }

    pub async fn get<T: Item>(&self, caller: &Caller, address: &Address) -> Result<Shown<T>> {
        let snapshot = self.catalog().await?;
        Ok(show(&snapshot, locate::<T>(&snapshot, caller, address)?))
    }

    pub async fn create<T: Item>(&self, caller: &Caller, body: Value) -> Result<Shown<T>> {
        let item: T = parse_body(body)?;
        let add = |current: &Snapshot, draft: &mut Document| {
            if T::all(current).iter().any(|known| known.id() == item.id()) {
                return Err(Error::Conflict(format!("the {} `{}` already exists", T::NOUN, item.name())));
            }
            putting(&item)(current, draft)
        };
        shown_after(self.edit(caller, add).await.map_err(relative_to(&place_of(&item)))?, &item.id())
    }

    /// Adds `item`, or replaces the one of its name.
    pub(crate) async fn put<T: Item>(&self, caller: &Caller, item: T) -> Result<Shown<T>> {
        shown_after(self.edit(caller, putting(&item)).await.map_err(relative_to(&place_of(&item)))?, &item.id())
    }

    /// Replaces an item, whose name cannot change. A body with no `name` changes only the fields that it has.
    pub async fn update<T: Item>(&self, caller: &Caller, mut address: Address, mut body: Value) -> Result<Shown<T>> {
        if let Some(fields) = body.as_object_mut().filter(|fields| !fields.contains_key("name")) {
            let Shown { item, meta } = self.get::<T>(caller, &address).await?;
            address.etag = Some(meta.etag);
            for (name, value) in serde_json::json!(item).as_object().into_iter().flatten() {
                fields.entry(name).or_insert_with(|| value.clone());
            }
        }
        let item: T = parse_body(body)?;
        let replace = |current: &Snapshot, draft: &mut Document| {
            let old = locate::<T>(current, caller, &address)?;
            if item.name() != old.name() {
                return Err(Error::invalid("name", format!("a {} cannot be renamed; add a new one", T::NOUN)));
            }
            let mut item = item.clone();
            item.inherit(old);
            T::all_mut(&mut draft.catalog)
                .iter_mut()
                .filter(|known| known.id() == old.id())
                .for_each(|known| *known = item.clone());
            Ok(())
        };
        shown_after(self.edit(caller, replace).await.map_err(relative_to(&place_of(&item)))?, &item.id())
    }

    pub async fn delete<T: Item>(&self, caller: &Caller, address: &Address) -> Result<()> {
        if T::SECTION == Project::SECTION && address.name == DEFAULT_PROJECT {
            return Err(Error::Conflict(format!("the project `{DEFAULT_PROJECT}` is built in")));
        }
        let remove = |current: &Snapshot, draft: &mut Document| {
            let id = locate::<T>(current, caller, address)?.id();
            T::all_mut(&mut draft.catalog).retain(|item| item.id() != id);
            Ok(())
        };
        match self.edit(caller, remove).await {
            // The catalog was valid with it, so whatever is now wrong refers to it.
            Err(Error::Invalid(user)) => {
                Err(Error::Conflict(format!("the {} `{}` is still used by {}", T::NOUN, address.name, user.place)))
            }
            saved => saved.map(drop),
        }
    }

    /// Empties a write-only field, which leaving it blank does not.
    pub async fn delete_secret<T: Item>(&self, caller: &Caller, address: &Address, field: &str) -> Result<()> {
        let remove = |current: &Snapshot, draft: &mut Document| {
            let place = place_of(locate::<T>(current, caller, address)?);
            let removed = draft.seals.get_mut(&place).and_then(|fields| fields.remove(field));
            removed.map(drop).ok_or_else(|| Error::NotFound(format!("{place} has no such secret")))
        };
        self.edit(caller, remove).await.map(drop)
    }

    /// The catalog as it would be with `body` in it, for trying an item before it is saved.
    pub(crate) async fn unsaved<T: Item>(&self, caller: &Caller, body: Value) -> Result<(Snapshot, T)> {
        let item: T = parse_body(body)?;
        let draft =
            self.draft(caller, &*self.catalog().await?, &putting(&item)).map_err(relative_to(&place_of(&item)))?;
        let sealed = draft.snapshot.require::<T>(item.name())?.clone();
        Ok((draft.snapshot, sealed))
    }

    pub async fn settings(&self) -> Result<Shown<Settings>> {
        Ok(shown_settings(&*self.catalog().await?))
    }

    pub async fn update_settings(&self, caller: &Caller, etag: Option<String>, body: Value) -> Result<Shown<Settings>> {
        let settings: Settings = parse_body(body)?;
        let replace = |current: &Snapshot, draft: &mut Document| {
            check_etag(etag.as_deref(), &shown_settings(current).meta)?;
            draft.catalog.settings = settings.clone();
            Ok(())
        };
        let saved = self.edit(caller, replace).await.map_err(relative_to(Settings::SECTION))?;
        let mut shown = shown_settings(&saved.snapshot);
        shown.meta.notes = saved.notes;
        Ok(shown)
    }
}

fn shown_settings(snapshot: &Snapshot) -> Shown<Settings> {
    Shown { item: snapshot.settings.clone(), meta: meta(snapshot, Settings::SECTION, &snapshot.settings) }
}
