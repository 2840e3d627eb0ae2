//! The catalog: one immutable document that holds every setting, behind a compare-and-swap pointer.

mod diff;
mod edit;
mod import;
mod items;
mod parse;
mod python;
mod resources;
mod secrets;
mod skill_file;
mod snapshot;
mod validate;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use diff::{Action, Change};
pub use import::{ImportMode, ImportReport};
pub use items::*;
pub(crate) use parse::parse_body;
pub use parse::parse_yaml;
pub use resources::{Address, Meta, Shown};
pub(crate) use secrets::Revealed;
pub use secrets::{HoldsSecrets, Secret};
pub(crate) use snapshot::{Cache, Snapshot};

use crate::error::no_such;
use crate::{Error, Result};

/// The project of whatever names none.
pub const DEFAULT_PROJECT: &str = "Default";
/// The built-in source that holds what agents concluded.
pub const FINDINGS: &str = "findings";
/// The provider that uses rules in place of a model.
pub const TRIAGE: &str = "triage";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<Project>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<Trigger>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Credential>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<Provider>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Skill>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Agent>,
    pub settings: Settings,
}

/// Evaluates `$body` once for each kind of item, with `$item` as its type.
macro_rules! for_each_kind {
    ($item:ident => $body:expr) => {
        for_each_kind!($item => $body; Project Source Trigger Credential McpServer Provider Skill Agent)
    };
    ($item:ident => $body:expr; $($kind:ident)*) => {{
        $({
            type $item = $crate::catalog::$kind;
            $body;
        })*
    }};
}
use for_each_kind;

impl Catalog {
    pub fn find<T: Item>(&self, name: &str) -> Option<&T> {
        T::all(self).iter().find(|item| item.name() == name)
    }

    pub fn require<T: Item>(&self, name: &str) -> Result<&T> {
        self.find(name).ok_or_else(|| Error::NotFound(self.missing::<T>(name)))
    }

    pub(crate) fn missing<T: Item>(&self, name: &str) -> String {
        no_such(T::NOUN, name, T::all(self).iter().map(Item::name))
    }

    /// Adds each of `new`, or replaces the item that it shares an id with.
    fn upsert<T: Item>(&mut self, new: &[T]) {
        let items = T::all_mut(self);
        let places: HashMap<_, _> = items.iter().map(Item::id).zip(0..).collect();
        for item in new.iter().cloned() {
            match places.get(&item.id()) {
                Some(&place) => items[place] = item,
                None => items.push(item),
            }
        }
    }

    fn with_default_project(mut self) -> Self {
        if self.find::<Project>(DEFAULT_PROJECT).is_none() {
            self.projects.insert(0, Project { name: DEFAULT_PROJECT.to_owned(), goal: String::new() });
        }
        self
    }

    /// The switched-on agents that `trigger` wakes.
    pub fn woken_by<'a>(&'a self, trigger: &'a Trigger) -> impl Iterator<Item = &'a Agent> {
        self.agents.iter().filter(|agent| agent.enabled && agent.trigger.as_ref() == Some(&trigger.name))
    }

    /// The projects that a run of `agent` is for: its own first, then its trigger's.
    pub fn projects_of(&self, agent: &Agent) -> Vec<String> {
        let of_trigger = self.trigger_of(agent).map(|trigger| &trigger.project).filter(|name| **name != agent.project);
        [&agent.project].into_iter().chain(of_trigger).cloned().collect()
    }

    pub fn trigger_of(&self, agent: &Agent) -> Option<&Trigger> {
        self.find(agent.trigger.as_ref()?)
    }
}
