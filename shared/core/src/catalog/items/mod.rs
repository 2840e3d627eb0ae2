//! The catalog's items. Their doc comments become the API reference and the console's help.

mod agent;
mod project;
mod provider;
mod server;
mod settings;
mod source;
mod trigger;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserializer, Serialize};

pub use agent::{Agent, FixedCall, Handoff, Limit, Mode, ToolRule, Verdict};
pub use project::{Project, Skill};
pub use provider::Provider;
pub use server::{Credential, McpServer, OAuth};
pub use settings::{Settings, Slack};
pub use source::Source;
pub use trigger::{Aggregate, Condition, Emit, Predicate, Rule, Threshold, Trigger};

use super::secrets::HoldsSecrets;
use super::{Catalog, DEFAULT_PROJECT};

/// One entry of one of the catalog's lists.
pub trait Item: HoldsSecrets + Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its list's key in the catalog.
    const SECTION: &'static str;
    const NOUN: &'static str;

    fn name(&self) -> &str;

    /// Unique within its section.
    fn id(&self) -> String {
        self.name().to_owned()
    }

    /// Where it belongs; nowhere for what all projects share.
    fn projects(&self) -> &[String] {
        &[]
    }

    /// Takes from the item that it replaces whatever an update may leave out.
    fn inherit(&mut self, _old: &Self) {}

    fn all(catalog: &Catalog) -> &Vec<Self>;

    fn all_mut(catalog: &mut Catalog) -> &mut Vec<Self>;
}

/// The parts of [`Item`] that follow from a section's name.
macro_rules! section {
    ($section:ident, $noun:literal) => {
        const SECTION: &'static str = stringify!($section);
        const NOUN: &'static str = $noun;

        fn name(&self) -> &str {
            &self.name
        }

        fn all(catalog: &$crate::catalog::Catalog) -> &Vec<Self> {
            &catalog.$section
        }

        fn all_mut(catalog: &mut $crate::catalog::Catalog) -> &mut Vec<Self> {
            &mut catalog.$section
        }
    };
}
use section;

fn default_project() -> String {
    DEFAULT_PROJECT.to_owned()
}

/// A boolean as people write it in YAML. The parser keeps `no` as text, so that it can be a label's value.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match tares_base::strict::scalar(deserializer)?.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(D::Error::custom("expected true or false")),
    }
}

/// Optional text, where a form's empty field means none.
fn optional<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text: Option<String> = serde::Deserialize::deserialize(deserializer)?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
}

/// A list of names, or one name alone.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match serde::Deserialize::deserialize(deserializer)? {
        serde_json::Value::String(name) => Ok(vec![name]),
        list => serde_json::from_value(list).map_err(|_| D::Error::custom("expected a list of names")),
    }
}
