//! Typed parsing of what people write, with errors that name the place and the nearest valid key.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use crate::{json, text};

/// Something wrong at one place in a document or a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", if place.is_empty() { String::new() } else { format!("{place}: ") })]
pub struct Invalid {
    /// A path such as `sources[0].config.labels`; empty for the whole document.
    pub place: String,
    pub message: String,
}

impl Invalid {
    pub fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self { place: place.into(), message: message.into() }
    }

    /// The same fault, seen from the document that holds this one at `parent`.
    pub fn within(self, parent: &str) -> Self {
        let dot = if parent.is_empty() || self.place.is_empty() || self.place.starts_with('[') { "" } else { "." };
        Self { place: format!("{parent}{dot}{}", self.place), ..self }
    }
}

/// Reads `value` as a `T`, which should deny unknown fields.
pub fn parse<T: DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let place = if error.path().iter().next().is_some() { error.path().to_string() } else { String::new() };
        Invalid::new(place, explain(&error.inner().to_string()))
    })
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`" around the nearest name.
fn explain(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once("`, expected ") else {
        // Serde quotes a misplaced string, which may be a secret pasted under the wrong key.
        return match (message.starts_with("invalid type: string"), message.rsplit_once(", expected ")) {
            (true, Some((_, expected))) => format!("found text, expected {expected}"),
            _ => message.to_owned(),
        };
    };
    let names = || expected.split('`').skip(1).step_by(2);
    if let Some(key) = found.strip_prefix("unknown field `") {
        format!("unknown key `{}`{}", text::clip(key, 100), text::suggestion(key, names()))
    } else if let Some(value) = found.strip_prefix("unknown variant `") {
        format!(
            "`{}` is not valid here{} Expected {expected}",
            text::clip(value, 100),
            text::suggestion(value, names())
        )
    } else {
        message.to_owned()
    }
}

/// For `deserialize_with`: text that YAML or a model may have left unquoted, such as `500` or `true`.
pub fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        value @ (Value::Number(_) | Value::Bool(_)) => Ok(value.to_string()),
        _ => Err(D::Error::custom("expected text, a number or true/false")),
    }
}

/// For `deserialize_with`: a number that a template or a model may have written as `"10"` or `10.0`.
pub fn number<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let quoted = value.as_str().and_then(|text| text.trim().parse().ok()).and_then(Number::from_f64);
    serde_json::from_value(json::whole(quoted.map_or(value, Value::Number))).map_err(D::Error::custom)
}

/// For `deserialize_with`: a map of [`scalar`] values. Null is an empty map.
pub fn scalar_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    #[derive(Deserialize)]
    struct Scalar(#[serde(deserialize_with = "scalar")] String);

    let map = Option::<BTreeMap<String, Scalar>>::deserialize(deserializer)?.unwrap_or_default();
    Ok(map.into_iter().map(|(name, value)| (name, value.0)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    #[allow(dead_code)]
    struct Trigger {
        cooldown: Option<String>,
        condition: Option<u8>,
    }

    #[test]
    fn a_misspelt_key_is_named_with_its_place_and_the_nearest_key() {
        let error = parse::<Vec<Trigger>>(&serde_json::json!([{}, {"cooldwon": "5m"}])).unwrap_err();
        assert_eq!(
            error.within("triggers").to_string(),
            "triggers[1].cooldwon: unknown key `cooldwon`; did you mean `cooldown`?"
        );
    }

    #[test]
    fn misplaced_text_is_not_echoed() {
        let error = parse::<Trigger>(&serde_json::json!({"condition": "hunter2"})).unwrap_err();
        assert_eq!(error.to_string(), "condition: found text, expected u8");
    }
}
