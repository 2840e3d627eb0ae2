//! The bodies that exist only in HTTP. The CLI reads and writes the same types.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_core::catalog::ImportMode;
use tares_core::gate::Pause;
use tares_timeline::{Line, StatsRow};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// The cause, and what to do about it.
    pub error: String,
    /// Where in the request the fault is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Done {
    pub ok: bool,
}

pub(crate) const DONE: axum::Json<Done> = axum::Json(Done { ok: true });

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Ingested {
    pub ingested: usize,
    /// It had been delivered before, and was not stored again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReadAnswer {
    /// The text that an agent gets.
    pub payload: String,
    /// Events matched.
    pub count: u64,
    /// False if time ran out before the whole window was covered.
    pub complete: bool,
    pub lines: Vec<Line>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StatsAnswer {
    /// The text that an agent gets.
    pub stats: String,
    pub rows: Vec<StatsRow>,
    /// False if time ran out before the whole window was covered.
    pub complete: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub yaml: String,
    #[serde(default)]
    pub mode: ImportMode,
    /// Reports the changes without making them.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    /// Kept with the decision. The agent is told the reason for a rejection.
    #[serde(alias = "reason")]
    pub comment: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Actions {
    /// Null while actions are allowed.
    pub paused: Option<Pause>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    #[schema(value_type = tares_core::catalog::Source)]
    pub source: Value,
    /// What a sender would post.
    pub body: String,
}
