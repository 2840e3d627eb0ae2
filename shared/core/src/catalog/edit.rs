//! Changing the catalog: all or nothing, and never over somebody else's change.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use tares_store::{Condition, Record};

use super::diff::{Action, Change, changes};
use super::secrets::{Sealing, stored_ids};
use super::snapshot::{Document, Pointer};
use super::validate::{oddities, validate};
use super::{Agent, Catalog, Item, McpServer, Project, Provider, Snapshot, Source, Trigger};
use crate::digest::{random_id, sortable};
use crate::{Caller, Error, Result, Tares, servers};

const MAX_ATTEMPTS: usize = 30;

/// A checked catalog that has not been saved.
pub(super) struct Draft {
    pub snapshot: Snapshot,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

pub(super) struct Saved {
    pub snapshot: Arc<Snapshot>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

impl Tares {
    pub(super) fn draft(
        &self,
        caller: &Caller,
        current: &Snapshot,
        change: &impl Fn(&Snapshot, &mut Document) -> Result<()>,
    ) -> Result<Draft> {
        let mut document =
            Document { catalog: current.document.catalog.clone(), seals: current.document.seals.clone() };
        change(current, &mut document)?;
        let mut catalog = document.catalog.with_default_project();
        hand_over_default(current, &mut catalog);
        let Sealing { seals, entered, mut notes } = Sealing::of(&mut catalog, &document.seals)?;
        let mut snapshot = Snapshot::new(Document { catalog, seals }, None);
        snapshot.unsaved_secrets = entered;
        let changes = changes(&current.document, &snapshot.document);
        changes.iter().try_for_each(|change| authorize(caller, &snapshot, change))?;
        validate(&snapshot, &self.options)?;
        let changed = changes.iter().filter(|change| change.section == Agent::SECTION);
        notes.extend(changed.filter_map(|change| snapshot.find(&change.name)).flat_map(oddities));
        Ok(Draft { snapshot, changes, notes })
    }

    /// Applies `change` to the current catalog, again if another change lands first.
    pub(super) async fn edit(
        &self,
        caller: &Caller,
        change: impl Fn(&Snapshot, &mut Document) -> Result<()>,
    ) -> Result<Saved> {
        for attempt in 0..MAX_ATTEMPTS {
            let current = self.catalog().await?;
            let Draft { snapshot: draft, changes, notes } = self.draft(caller, &current, &change)?;
            if changes.is_empty() {
                return Ok(Saved { snapshot: current, changes, notes });
            }
            if let Some(snapshot) = self.save(caller, &current, draft, &changes).await? {
                self.tidy_after(&current, &snapshot, &changes).await;
                return Ok(Saved { snapshot, changes, notes });
            }
            tokio::time::sleep(std::time::Duration::from_millis(fastrand::u64(..=5 * attempt as u64))).await;
        }
        Err(Error::Busy("the catalog is being changed by too many others; try again".to_owned()))
    }

    /// Secrets and the document go first, under fresh names, so that the pointer never names something missing.
    async fn save(
        &self,
        caller: &Caller,
        current: &Snapshot,
        draft: Snapshot,
        changes: &[Change],
    ) -> Result<Option<Arc<Snapshot>>> {
        for (id, value) in &draft.unsaved_secrets {
            self.ports.secrets.put(id, value).await?;
        }
        let blob = format!("catalog/{}-{}", sortable(self.now()), random_id());
        self.ports.blobs.put(&blob, draft.document.encode().into()).await?;
        let pointer = Pointer { blob: blob.clone() }.put(Pointer::key()).when(Condition::unchanged(current.version));
        let version = pointer.version();
        if self.table().try_commit(vec![pointer, self.record_changes(&draft.settings, caller, changes)]).await? {
            return Ok(Some(self.catalog_cache.keep(Snapshot::new(draft.document, version))));
        }
        self.delete_secrets(draft.unsaved_secrets.keys().collect()).await;
        self.ports.blobs.delete(&blob).await?;
        Ok(None)
    }

    /// The change has landed, so nothing here may fail it. The scheduler's sweep makes up for a missed job.
    async fn tidy_after(&self, old: &Snapshot, new: &Snapshot, changes: &[Change]) {
        let kept: HashSet<_> = stored_ids(&new.document.seals).collect();
        self.delete_secrets(stored_ids(&old.document.seals).filter(|id| !kept.contains(id)).collect()).await;
        for change in changes {
            let tidied = match (change.section.as_str(), change.action) {
                (McpServer::SECTION, Action::Removed) => {
                    self.table().commit(vec![servers::forget(&change.name)]).await.map_err(Error::from)
                }
                (Source::SECTION, Action::Removed) => self.forget_source(&change.name).await,
                (Source::SECTION | Trigger::SECTION, _) => {
                    self.restart_standing_job(new, &change.section, &change.name).await
                }
                _ => Ok(()),
            };
            if let Err(error) = tidied {
                tracing::warn!(%error, section = change.section, name = change.name, "could not follow up a change");
            }
        }
    }

    async fn delete_secrets(&self, ids: Vec<&String>) {
        for id in ids {
            if let Err(error) = self.ports.secrets.delete(id).await {
                tracing::warn!(%error, id, "could not delete a secret that is no longer used");
            }
        }
    }
}

/// A provider that has just been made the default takes that from the one that was.
fn hand_over_default(current: &Catalog, draft: &mut Catalog) {
    let was_default = |provider: &Provider| current.find::<Provider>(&provider.name).is_some_and(|old| old.default);
    if draft.providers.iter().any(|provider| provider.default && !was_default(provider)) {
        draft
            .providers
            .iter_mut()
            .filter(|provider| was_default(provider))
            .for_each(|provider| provider.default = false);
    }
}

/// A key that is held to a project changes only that project's items, and makes them refer only to each other.
fn authorize(caller: &Caller, draft: &Snapshot, change: &Change) -> Result<()> {
    let Some(project) = &caller.project else { return Ok(()) };
    let own = std::slice::from_ref(project);
    let is_own_agent = |name: &String| draft.find::<Agent>(name).is_none_or(|agent| agent.project == *project);
    let refers_within = match change.section.as_str() {
        Project::SECTION => change.action == Action::Changed,
        Source::SECTION => draft.find::<Source>(&change.name).is_none_or(|source| {
            // A shared credential, or the host's own containers, would show it another project's data.
            !draft.uses_credential(source) && source.connector != tares_sources::Connector::DockerLogs
        }),
        Trigger::SECTION => draft.find::<Trigger>(&change.name).is_none_or(|trigger| {
            trigger.sources.iter().filter_map(|name| draft.find::<Source>(name)).all(|source| source.is_in(own))
        }),
        Agent::SECTION => draft.find::<Agent>(&change.name).is_none_or(|agent| {
            draft.projects_of(agent) == own && agent.handoffs.iter().map(|handoff| &handoff.agent).all(is_own_agent)
        }),
        _ => true,
    };
    if change.projects == own && refers_within {
        return Ok(());
    }
    let what = [change.section.as_str(), &change.name].iter().filter(|part| !part.is_empty()).join(" ");
    Err(Error::Forbidden(format!(
        "this key is held to the project `{project}`, and the change to {what} reaches outside it"
    )))
}
