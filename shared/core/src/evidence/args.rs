//! What the queries take, from a model, the API and the CLI alike.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use tares_base::{Period, strict};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadArgs {
    /// Labels that an event must have, such as `{"service": "checkout"}`.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    pub selector: BTreeMap<String, String>,
    /// 1h if unset.
    pub window: Option<Period>,
    /// Where the window ends; now if unset.
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    pub sources: Option<Vec<String>>,
    /// Text that an event must hold.
    pub contains: Option<String>,
    /// Covers what this project's agents would; all projects if unset.
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StatsArgs {
    /// The label whose values are counted.
    pub by: String,
    #[serde(default, rename = "where", deserialize_with = "strict::scalar_map")]
    pub filter: BTreeMap<String, String>,
    /// 30m if unset.
    pub window: Option<Period>,
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    /// 20 if unset.
    #[serde(default, deserialize_with = "strict::number")]
    pub top: Option<usize>,
    pub sources: Option<Vec<String>>,
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuspectsArgs {
    /// The label that names entities; `service` if unset.
    pub by: Option<String>,
    /// 15m if unset. What came earlier is the baseline.
    pub window: Option<Period>,
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    pub sources: Option<Vec<String>>,
    pub project: Option<String>,
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = match Option::<serde_json::Value>::deserialize(deserializer)? {
        Some(serde_json::Value::String(text)) => text,
        other => other.map(|value| value.to_string()).unwrap_or_default(),
    };
    if matches!(text.trim(), "" | "now") {
        return Ok(None);
    }
    let fault = || serde::de::Error::custom("is not a time; write one like 2026-03-01T14:30:00Z");
    tares_sources::parse_time(&text).map(Some).ok_or_else(fault)
}
