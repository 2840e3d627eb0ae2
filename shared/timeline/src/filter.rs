use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Event;

/// A test of one field of an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// A label; else `text`, `event_type`, `kind`, `value` or `source`; else a dotted path in the payload.
    pub field: String,
    pub op: Op,
    pub value: Value,
}

/// `contains` ignores case. An event that lacks the field passes `neq` and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Eq,
    Neq,
    Contains,
    Gt,
    Gte,
    Lt,
    Lte,
    In,
}

impl Filter {
    /// Says why this filter could never work.
    pub fn check(&self) -> Result<(), String> {
        let wanted = match self.op {
            _ if self.field.is_empty() => return Err("a filter needs a `field`".to_owned()),
            Op::In if !self.value.as_array().is_some_and(|all| all.iter().all(|one| scalar(one).is_some())) => {
                "a list, such as [error, fatal]"
            }
            Op::Gt | Op::Gte | Op::Lt | Op::Lte if scalar(&self.value).as_deref().and_then(number).is_none() => {
                "a number"
            }
            Op::Eq | Op::Neq | Op::Contains if scalar(&self.value).is_none() => "one value (`in` takes a list)",
            _ => return Ok(()),
        };
        Err(format!("the filter on `{}` needs {wanted} as its `value`", self.field))
    }

    pub fn matches(&self, source: &str, event: &Event) -> bool {
        let found = event.labels.get(&self.field).map(Cow::Borrowed).or_else(|| match self.field.as_str() {
            "text" => Some(event.text.as_str().into()),
            "event_type" => Some(event.event_type.as_str().into()),
            "kind" => Some(event.kind.as_str().into()),
            "source" => Some(source.into()),
            "value" if event.value.is_some_and(f64::is_finite) => event.value.map(|value| value.to_string().into()),
            path => in_payload(&event.payload, path).map(Cow::Owned),
        });
        self.accepts(found.as_deref())
    }

    pub(crate) fn accepts(&self, found: Option<&str>) -> bool {
        let Some(found) = found else { return self.op == Op::Neq };
        let order = || number(found)?.partial_cmp(&number(&scalar(&self.value)?)?);
        match self.op {
            Op::Eq => equal(found, &self.value),
            Op::Neq => !equal(found, &self.value),
            Op::In => self.value.as_array().is_some_and(|all| all.iter().any(|one| equal(found, one))),
            Op::Contains => scalar(&self.value).is_some_and(|part| found.to_lowercase().contains(&part.to_lowercase())),
            Op::Gt => order().is_some_and(Ordering::is_gt),
            Op::Gte => order().is_some_and(Ordering::is_ge),
            Op::Lt => order().is_some_and(Ordering::is_lt),
            Op::Lte => order().is_some_and(Ordering::is_le),
        }
    }
}

/// Text is compared as text, so that version "1.10" is not "1.1". Whole numbers are too, as long ids overflow a float.
fn equal(found: &str, wanted: &Value) -> bool {
    let same_number = || wanted.as_f64().is_some_and(|wanted| wanted.abs() < 1e15 && number(found) == Some(wanted));
    scalar(wanted).is_some_and(|wanted| wanted == found) || same_number()
}

fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// The value at a dotted path, as text. A key may itself hold dots.
pub(crate) fn in_payload(payload: &str, path: &str) -> Option<String> {
    fn child<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
        value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
    }
    fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
        let deeper = |(dot, _)| find(child(value, &path[..dot])?, &path[dot + 1..]);
        child(value, path).or_else(|| path.match_indices('.').find_map(deeper))
    }
    match find(&serde_json::from_str(payload).ok()?, path)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
