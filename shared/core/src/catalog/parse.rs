//! Settings as people write them, in YAML or JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tares_base::json::{MAX_DEPTH, is_too_deep};
use tares_base::strict;

use crate::{Error, Result};

/// Scalars, and the starts and ends of lists and mappings, that aliases may stand for in all.
const MAX_ALIASED: usize = 200_000;

static BARE_CHANNEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[ -]*slack_channel: +#[a-z0-9]").expect("it compiles"));

pub fn parse_yaml(yaml: &str) -> Result<Value> {
    let line_where = |holds: fn(&str) -> bool| yaml.lines().position(holds).map(|line| line + 1);
    if let Some(line) = line_where(|line| BARE_CHANNEL.is_match(line)) {
        let fault = format!("line {line}: `#` starts a comment, so put the Slack channel in quotes");
        return Err(Error::invalid("", fault));
    }
    let options = serde_saphyr::options! {
        // So that `no`, an account such as `0123` and a version such as `1_2` stay what they are.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
        // A snippet in an error could quote a secret.
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        // Text copied from a web page has these, and they look like spaces.
        let unseen = line_where(|line| line.contains('\u{a0}'));
        let hint = unseen.map(|line| format!("; line {line} has a no-break space, which YAML takes for text"));
        Error::invalid("", format!("not valid YAML: {error}{}", hint.unwrap_or_default()))
    })
}

/// One item, or the settings. The body may have come from a GET, and so hold `meta`.
pub(crate) fn parse_body<T: DeserializeOwned>(mut body: Value) -> Result<T> {
    if is_too_deep(&body) {
        return Err(Error::invalid("", format!("a setting nests lists and mappings more than {MAX_DEPTH} deep")));
    }
    body.as_object_mut().map(|fields| fields.shift_remove("meta"));
    Ok(strict::parse(&without_nulls(body))?)
}

/// A key with no value is as good as no key, except where null is itself a value to compare or send.
pub(super) fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| {
                let is_data = matches!(key.as_str(), "arguments" | "require" | "body");
                (key, if is_data { value } else { without_nulls(value) })
            })
            .collect(),
        scalar => scalar,
    }
}
