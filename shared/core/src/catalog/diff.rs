//! What differs between two versions of the catalog.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::TextDiff;
use utoipa::ToSchema;

use super::secrets::{Sealed, displayed, place_of};
use super::snapshot::Document;
use super::{Item, Settings, for_each_kind};

/// The shortest diff takes quadratic time. Past this, a longer one is given.
const DIFF_TIME: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Changed,
    Removed,
}

/// One setting that changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub action: Action,
    /// A section of the catalog, or `keys`, `actions` or `tools`.
    pub section: String,
    pub name: String,
    /// Lines of YAML, each after `+`, `-` or a space. Of a secret it says only that it was set or removed.
    pub diff: String,
    /// The projects that it was or is in; none if all share it.
    pub projects: Vec<String>,
}

impl Change {
    /// A change to something that is kept outside the catalog.
    pub(crate) fn outside(action: Action, section: &str, name: &str, description: String) -> Self {
        Self { action, section: section.to_owned(), name: name.to_owned(), diff: description, projects: Vec::new() }
    }
}

struct Entry<'a> {
    /// Text is far quicker to make and compare than a `Value`, and few entries differ.
    json: String,
    seals: Option<&'a BTreeMap<String, Sealed>>,
    projects: &'a [String],
}

fn to_json(fields: &impl Serialize) -> String {
    serde_json::to_string(fields).expect("settings have only string keys")
}

impl Entry<'_> {
    fn fields(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// The order of a source's config does not count.
    fn is_same_as(&self, other: &Self) -> bool {
        self.seals == other.seals && (self.json == other.json || self.fields() == other.fields())
    }
}

fn entries(document: &Document) -> BTreeMap<(&'static str, String), Entry<'_>> {
    let Document { catalog, seals } = document;
    let mut entries = BTreeMap::new();
    for_each_kind!(T => for item in T::all(catalog) {
        let json = to_json(&displayed(item, seals));
        entries.insert((T::SECTION, item.id()), Entry { json, seals: seals.get(&place_of(item)), projects: item.projects() });
    });
    let settings = Entry { json: to_json(&catalog.settings), seals: seals.get(Settings::SECTION), projects: &[] };
    entries.insert((Settings::SECTION, String::new()), settings);
    entries
}

pub(super) fn changes(before: &Document, after: &Document) -> Vec<Change> {
    let pairs = entries(before).into_iter().merge_join_by(entries(after), |(a, _), (b, _)| a.cmp(b));
    let change = |pair: EitherOrBoth<(_, Entry), (_, Entry)>| {
        let (action, (section, name), old, new): (_, (&str, _), _, _) = match pair {
            EitherOrBoth::Both((_, old), (_, new)) if old.is_same_as(&new) => return None,
            EitherOrBoth::Both((key, old), (_, new)) => (Action::Changed, key, Some(old), Some(new)),
            EitherOrBoth::Left((key, old)) => (Action::Removed, key, Some(old), None),
            EitherOrBoth::Right((key, new)) => (Action::Added, key, None, Some(new)),
        };
        let projects = old.iter().chain(&new).flat_map(|entry: &Entry| entry.projects).unique().cloned().collect();
        Some(Change { action, section: section.to_owned(), name, diff: diff(old.as_ref(), new.as_ref()), projects })
    };
    pairs.filter_map(change).collect()
}

fn diff(old: Option<&Entry>, new: Option<&Entry>) -> String {
    let yaml = |entry: Option<&Entry>| {
        entry.and_then(|entry| serde_saphyr::to_string(&entry.fields()).ok()).unwrap_or_default()
    };
    let (before, after) = (yaml(old), yaml(new));
    let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
    let mut text = String::new();
    for hunk in lines.unified_diff().context_radius(1).iter_hunks() {
        text.extend(hunk.iter_changes().map(|line| format!("{} {}\n", line.tag(), line.value().trim_end())));
    }
    let (old, new) = (old.and_then(|entry| entry.seals), new.and_then(|entry| entry.seals));
    for (sign, these, others) in [('-', old, new), ('+', new, old)] {
        for (field, sealed) in these.into_iter().flatten() {
            if matches!(sealed, Sealed::Stored { .. }) && others.and_then(|seals| seals.get(field)) != Some(sealed) {
                text += &format!("{sign} {field}: (secret)\n");
            }
        }
    }
    text
}
