use std::collections::BTreeMap;

use serde::Deserialize;
use tares_base::strict;
use utoipa::ToSchema;

use crate::connector::{ConfigType, Source, Spec};

pub const SPEC: Spec = Spec {
    title: "Reference notes",
    description: "What an agent should know about an entity, such as its owner or its quirks. Every matching read shows it.",
    config: ConfigType::of::<Reference>(),
    secrets: &[],
    mapping: &[],
    polled: false,
    snippet: "sources:
  - name: notes
    connector: reference
    config:
      notes:
        - labels: {service: checkout}
          text: Owned by the payments team. A restart drops carts, so roll back instead.",
    snippet_language: "yaml",
    sample: None,
};

#[derive(Deserialize, ToSchema)]
struct Reference {
    /// The notes.
    #[serde(default)]
    #[schema(inline)]
    notes: Vec<Note>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    /// A read shows the note when its selector has all of these labels. With none, every read does.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    labels: BTreeMap<String, String>,
    /// What to show.
    text: String,
}

impl Source for Reference {
    fn notes(&self, selector: &BTreeMap<String, String>) -> Vec<String> {
        let matches = |note: &&Note| note.labels.iter().all(|(name, value)| selector.get(name) == Some(value));
        self.notes.iter().filter(matches).map(|note| note.text.clone()).collect()
    }
}
