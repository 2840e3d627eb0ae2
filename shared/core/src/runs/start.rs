//! Runs that a person starts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tares_base::strict;
use utoipa::ToSchema;

use super::{Cause, Origin, Run};
use crate::catalog::{Address, Agent, Catalog, DEFAULT_PROJECT, Project};
use crate::digest::random_id;
use crate::jobs::Transaction;
use crate::{Caller, Entity, Error, Result, Tares};

/// Answers a question that names no agent. An agent of this name in the catalog gives it a prompt, a model and caps.
const ASK_AGENT: &str = "ask";
const MAX_QUESTION_CHARS: usize = 4_000;
const MAX_ENTITY_BYTES: usize = 4_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub agent: String,
    /// Such as `{"service": "checkout"}`. Empty for the whole project.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    pub entity: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub question: String,
    /// All that the key sees if unset.
    pub project: Option<String>,
    #[serde(default, deserialize_with = "strict::scalar_map")]
    pub entity: BTreeMap<String, String>,
    /// A finished run to follow up, whose agent, projects and entity it takes.
    pub run: Option<String>,
}

fn entity(labels: BTreeMap<String, String>, primary: Option<&str>) -> Result<Entity> {
    if labels.iter().any(|(name, value)| name.is_empty() || value.is_empty()) {
        return Err(Error::invalid("entity", "needs a name and a value for each label"));
    }
    if labels.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_ENTITY_BYTES {
        return Err(Error::invalid("entity", format!("is over {MAX_ENTITY_BYTES} bytes")));
    }
    Ok(Entity::new(labels, primary))
}

impl Tares {
    pub async fn start_run(&self, caller: &Caller, new: NewRun) -> Result<Run> {
        let agent = self.get::<Agent>(caller, &Address::of(new.agent)).await?.item;
        let catalog = self.catalog().await?;
        let entity = entity(new.entity, catalog.trigger_of(&agent).and_then(|trigger| trigger.key_field.as_deref()))?;
        let cause = Cause::Manual { by: caller.name.clone() };
        self.start(&catalog, Origin::new(&catalog, &agent, entity, cause, self.now())).await
    }

    /// Starts a read-only run that answers `question`.
    pub async fn ask(
        &self,
        caller: &Caller,
        Question { question, project, entity: labels, run }: Question,
    ) -> Result<Run> {
        if !(1..=MAX_QUESTION_CHARS).contains(&question.trim().chars().count()) {
            return Err(Error::invalid("question", format!("needs 1 to {MAX_QUESTION_CHARS} characters")));
        }
        let catalog = self.catalog().await?;
        let cause = Cause::Question { by: caller.name.clone(), question: question.trim().to_owned(), run: run.clone() };
        let agent = Agent::unconfigured(ASK_AGENT, DEFAULT_PROJECT);
        let mut origin = Origin::new(&catalog, &agent, entity(labels, None)?, cause, self.now());
        if let Some(id) = run {
            let earlier = self.journal_for(caller, &id).await?;
            if earlier.state.ending.is_none() {
                return Err(Error::Conflict("that run has not ended yet".to_owned()));
            }
            let Origin { agent, projects, entity, since, .. } = earlier.head.origin;
            origin = Origin { agent, projects, entity, since, ..origin };
        } else if let Some(project) = project {
            origin.projects = vec![self.get::<Project>(caller, &Address::of(project)).await?.item.name];
        } else {
            origin.projects = catalog.projects.iter().map(|project| project.name.clone()).collect();
        }
        origin.projects.retain(|project| caller.sees_project(project));
        origin.confined = caller.project.is_some();
        self.start(&catalog, origin).await
    }

    async fn start(&self, catalog: &Catalog, origin: Origin) -> Result<Run> {
        let mut transaction = Transaction::default();
        let head = self.queue_run(&mut transaction, catalog, origin, &random_id());
        self.commit(transaction).await?;
        Ok(Run::of(&head, &Default::default(), &[]))
    }
}
