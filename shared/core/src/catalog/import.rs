//! The catalog as one YAML document.

use serde::{Deserialize, Serialize};
use tares_base::strict;
use utoipa::ToSchema;

use super::parse::{parse_yaml, without_nulls};
use super::resources::visible;
use super::secrets::displayed;
use super::snapshot::Document;
use super::validate::check_lists;
use super::{Catalog, Change, Credential, Item, Project, Settings, Snapshot, for_each_kind, python};
use crate::{Caller, Error, Result, Tares};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportMode {
    /// Adds the document's items and replaces those of the same names.
    #[default]
    Merge,
    /// Also removes all other items. Credentials and settings stay unless the document has those sections.
    Replace,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    /// False for a dry run.
    pub applied: bool,
    pub changes: Vec<Change>,
    /// Whatever was not carried over, and what to do about it.
    pub notes: Vec<String>,
}

impl Tares {
    /// All or nothing.
    pub async fn import(&self, caller: &Caller, yaml: &str, mode: ImportMode, dry_run: bool) -> Result<ImportReport> {
        let mut document = without_nulls(parse_yaml(yaml)?);
        if !document.is_object() {
            return Err(Error::invalid("", "a catalog is a YAML mapping with keys such as `sources` and `agents`"));
        }
        let mut notes = python::translate(&mut document, &*self.catalog().await?);
        let incoming: Catalog = strict::parse(&document)?;
        check_lists(&incoming)?;
        let apply = |_: &Snapshot, draft: &mut Document| {
            for_each_kind!(T => {
                let stays = T::SECTION == Credential::SECTION && document.get(T::SECTION).is_none();
                if mode == ImportMode::Replace && !stays {
                    T::all_mut(&mut draft.catalog).retain(is_beyond(caller));
                }
                draft.catalog.upsert(T::all(&incoming));
            });
            if document.get(Settings::SECTION).is_some() {
                draft.catalog.settings = incoming.settings.clone();
            }
            Ok(())
        };
        let (changes, more_notes) = if dry_run {
            self.draft(caller, &*self.catalog().await?, &apply).map(|draft| (draft.changes, draft.notes))?
        } else {
            self.edit(caller, apply).await.map(|saved| (saved.changes, saved.notes))?
        };
        notes.extend(more_notes);
        Ok(ImportReport { applied: !dry_run, changes, notes })
    }

    /// What `caller` may see of the catalog, with no secret.
    pub async fn export(&self, caller: &Caller) -> Result<String> {
        let snapshot = self.catalog().await?;
        let mut catalog = Catalog { settings: snapshot.settings.clone(), ..Catalog::default() };
        for_each_kind!(T => {
            let visible = visible::<T>(&snapshot, caller).into_iter();
            *T::all_mut(&mut catalog) = visible.map(|item| displayed(item, &snapshot.document.seals)).collect();
        });
        serde_saphyr::to_string(&catalog).map_err(|error| Error::invalid("", error.to_string()))
    }
}

/// A key that is held to a project replaces only what is in that project.
fn is_beyond<T: Item>(caller: &Caller) -> impl Fn(&T) -> bool {
    |item| caller.project.is_some() && (T::SECTION == Project::SECTION || item.projects() != caller.project.as_slice())
}
