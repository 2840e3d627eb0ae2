use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, default_project, section};

/// Groups the sources, triggers, skills and agents that serve one goal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub name: String,
    /// Told to the project's agents.
    #[serde(default)]
    pub goal: String,
}

impl HoldsSecrets for Project {}

impl Item for Project {
    section!(projects, "project");

    fn projects(&self) -> &[String] {
        std::slice::from_ref(&self.name)
    }
}

/// Instructions that an agent loads when it needs them, such as a runbook.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    /// Unique within its project.
    pub name: String,
    #[serde(default = "default_project")]
    pub project: String,
    /// When to load it. Agents see this before they do.
    #[serde(default)]
    pub description: String,
    /// An agent gets a long one in parts, since a tool result holds 8,000 characters.
    pub body: String,
}

impl HoldsSecrets for Skill {}

impl Item for Skill {
    section!(skills, "skill");

    fn id(&self) -> String {
        format!("{}/{}", self.project, self.name)
    }

    fn projects(&self) -> &[String] {
        std::slice::from_ref(&self.project)
    }
}
