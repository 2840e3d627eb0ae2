use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tares_base::Period;
use tares_base::strict::Invalid;
use tares_sources::{Connector, Decoder};
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, default_project, flag, names, section};
use crate::catalog::Secret;

/// Where events come from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    pub connector: Connector,
    #[serde(default = "default_projects", deserialize_with = "names")]
    pub projects: Vec<String>,
    /// A paused source refuses deliveries and is not polled.
    #[serde(default, deserialize_with = "flag")]
    pub paused: bool,
    /// Agents of other projects cannot name a private source.
    #[serde(default, deserialize_with = "flag")]
    pub private: bool,
    /// How often a polling connector polls; 1m if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub poll: Option<Period>,
    /// The connector's own settings. Its secrets are write-only.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    pub config: Map<String, Value>,
}

fn default_projects() -> Vec<String> {
    vec![default_project()]
}

impl Source {
    pub fn poll_every(&self) -> Period {
        self.poll.unwrap_or(Period::minutes(1))
    }

    pub fn is_in(&self, projects: &[String]) -> bool {
        self.projects.iter().any(|project| projects.contains(project))
    }

    pub fn decoder(&self) -> Result<Decoder, Invalid> {
        Decoder::new(self.connector, &self.config).map_err(|invalid| invalid.within("config"))
    }
}

impl Item for Source {
    section!(sources, "source");

    fn projects(&self) -> &[String] {
        &self.projects
    }
}

impl HoldsSecrets for Source {
    fn secret_kind(&self, _field: &str) -> &'static str {
        "source"
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        let mut take = |field: &str| match self.config.shift_remove(field)? {
            Value::Null => None,
            Value::String(text) => Some(Secret::from(text)),
            other => Some(Secret::from(other.to_string())),
        };
        self.connector.secret_fields().iter().map(|field| (*field, take(field))).collect()
    }

    fn destinations(&self, _field: &str) -> Vec<String> {
        self.decoder().map(|decoder| decoder.origins()).unwrap_or_default()
    }

    fn takes_credential(&self, field: &str) -> bool {
        field == "token"
    }

    fn show_credential(&mut self, field: &str, reference: String) {
        self.config.insert(field.to_owned(), reference.into());
    }
}
