use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tares_base::text;
use tares_timeline::{Event, Kind};

use crate::digest::digest;

/// What a run is about: usually one label, such as `service=checkout`. A scheduled run has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entity {
    pub labels: BTreeMap<String, String>,
    /// The label that names it. Any others narrow it down.
    primary: Option<String>,
}

impl Entity {
    /// The usual name of the label that names an entity.
    pub const SERVICE: &str = "service";

    pub fn new(labels: BTreeMap<String, String>, primary: Option<&str>) -> Self {
        let candidates = primary.into_iter().chain([Self::SERVICE]).chain(labels.keys().map(String::as_str));
        let primary = candidates.into_iter().find(|name| labels.contains_key(*name)).map(str::to_owned);
        Self { labels, primary }
    }

    pub fn label(&self) -> &str {
        self.primary.as_deref().unwrap_or(Self::SERVICE)
    }

    /// What `{entity}` stands for.
    pub fn value(&self) -> Option<&str> {
        self.labels.get(self.primary.as_ref()?).map(String::as_str)
    }

    /// Selects all of its timeline: a deploy would not carry the narrowing labels.
    pub fn selector(&self) -> BTreeMap<String, String> {
        self.value().map(|value| (self.label().to_owned(), value.to_owned())).into_iter().collect()
    }

    pub(crate) fn key(&self) -> String {
        digest(&self.labels.iter().flat_map(|(name, value)| [name.as_str(), value]).collect_vec())
    }

    /// An event of Tares' own on this entity's timeline.
    pub(crate) fn event(&self, kind: Kind, event_type: &str, text: String, labels: &[(&str, &str)]) -> Event {
        let own = self.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Event {
            kind,
            event_type: event_type.into(),
            text,
            labels: labels.iter().copied().chain(own).collect(),
            primary: self.primary.as_deref().map(Into::into),
            payload: "{}".to_owned(),
            ..Event::default()
        }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.labels.is_empty() { f.write_str("the whole system") } else { f.write_str(&text::labels(&self.labels)) }
    }
}
