use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::{self, GATHERED, SHORT};
use crate::sentence::Sentence;

/// Attributes that would crowd a timeline's labels without telling events apart. A `labels` rule can still name them.
const UNLABELLED: [&str; 7] =
    ["service.name", "telemetry.", "process.", "os.", "exception.message", "exception.stack", "thread."];

pub(super) struct Attributes<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Attributes<'a> {
    pub fn of(owner: Option<&Json<'a>>) -> Decoded<Self> {
        let pairs = owner.map(|owner| owner.list("attributes")).transpose()?.into_iter().flatten();
        let pairs = pairs.filter_map(|pair| Some((pair.text("key")?, text(pair.get("value")?)?)));
        Ok(Self(pairs.take(GATHERED).collect()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_ref())
    }

    pub fn first(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_label =
            |(key, value): &(&str, &str)| value.len() <= SHORT && !UNLABELLED.iter().any(|s| key.starts_with(s));
        self.0.iter().map(|(key, value)| (key.as_ref(), value.as_ref())).filter(is_label)
    }

    /// These attributes and, over them, `own`.
    pub fn merged<'s>(&'s self, own: &'s Attributes) -> BTreeMap<&'s str, &'s str> {
        let pairs = |attributes: &'s Attributes| attributes.0.iter().map(|(key, value)| (&**key, labels::cut(value)));
        pairs(self).chain(pairs(own)).collect()
    }

    /// `type: message` and the stack trace of the exception that these attributes record, if they record one.
    pub fn exception(&self) -> String {
        let head = Sentence::default().and("", self.get("exception.type"));
        head.and(": ", self.get("exception.message")).and("\n", self.get("exception.stacktrace")).into()
    }
}

/// An `AnyValue` as text, with arrays and maps as ordinary JSON.
pub(super) fn text<'a>(any: &Json<'a>) -> Option<Cow<'a, str>> {
    let (_, value) = any.members().first()?;
    if value.is_object() { Some(plain(any).to_string().into()) } else { value.scalar() }
}

fn plain(any: &Json) -> Value {
    let Some((kind, value)) = any.members().first() else { return Value::Null };
    let values = value.list("values").into_iter().flatten();
    let text = || value.scalar().unwrap_or_default();
    match kind.as_ref() {
        "arrayValue" => values.map(|item| plain(&item)).collect(),
        "kvlistValue" => values.filter_map(|pair| Some((pair.text("key")?, plain(pair.get("value")?)))).collect(),
        "intValue" | "doubleValue" | "boolValue" => text().parse().unwrap_or_else(|_| text().into()),
        _ => text().into(),
    }
}
