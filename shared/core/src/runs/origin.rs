//! Why a run exists, and what it is for.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Entity;
use crate::catalog::{Agent, Catalog, Snapshot, Trigger};
use crate::evidence::Viewer;

/// What started a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Trigger {
        trigger: String,
        why: String,
    },
    Manual {
        by: String,
    },
    Handoff {
        run: String,
        agent: String,
        verdict: String,
    },
    /// Read-only, whatever the agent may otherwise do. `run` is the one that it follows up.
    Question {
        by: String,
        question: String,
        run: Option<String>,
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trigger { trigger, why } => write!(f, "The trigger `{trigger}` fired: {why}."),
            Self::Manual { by } => write!(f, "Started by hand, by {by}."),
            Self::Handoff { agent, verdict, .. } => {
                write!(f, "The agent `{agent}` handed over with the verdict `{verdict}`.")
            }
            Self::Question { by, question, .. } => write!(f, "A question from {by}: {question}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub agent: String,
    /// The agent's own first.
    pub projects: Vec<String>,
    pub entity: Entity,
    pub cause: Cause,
    pub created: Timestamp,
    /// The trigger that began its chain of handoffs, if one did, and when that chain began.
    pub woken_by: Option<String>,
    pub since: Timestamp,
    /// Its place in a chain of findings and handoffs, from 1.
    pub depth: u32,
    /// A key that is held to a project asked for it, so it reads no other project's sources.
    pub confined: bool,
}

impl Origin {
    pub fn new(catalog: &Catalog, agent: &Agent, entity: Entity, cause: Cause, created: Timestamp) -> Self {
        let woken_by = if let Cause::Trigger { trigger, .. } = &cause { Some(trigger.clone()) } else { None };
        let (agent, projects) = (agent.name.clone(), catalog.projects_of(agent));
        Self { agent, projects, entity, cause, created, woken_by, since: created, depth: 1, confined: false }
    }

    pub fn is_question(&self) -> bool {
        matches!(self.cause, Cause::Question { .. })
    }

    /// Where its findings and actions are filed.
    pub fn project(&self) -> &str {
        self.projects.first().map_or(crate::catalog::DEFAULT_PROJECT, String::as_str)
    }

    /// Its agent as configured today. A question needs none.
    pub fn agent(&self, catalog: &Catalog) -> Option<Agent> {
        let configured = catalog.find::<Agent>(&self.agent).cloned();
        configured.or_else(|| self.is_question().then(|| Agent::unconfigured(&self.agent, self.project())))
    }

    /// The trigger that woke it, as configured today.
    pub fn trigger<'a>(&self, catalog: &'a Catalog) -> Option<&'a Trigger> {
        catalog.find(self.woken_by.as_ref()?)
    }

    pub fn viewer(&self, catalog: Arc<Snapshot>) -> Viewer {
        Viewer::new(catalog, self.projects.clone(), self.confined)
    }
}
