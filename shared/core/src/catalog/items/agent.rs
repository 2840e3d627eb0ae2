use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tares_base::Period;
use tares_base::strict::number;
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, default_project, flag, names, optional, section};
use crate::catalog::Secret;
use crate::catalog::secrets::origins;

/// Reads the evidence and concludes. It acts only through the MCP servers that it names.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    #[serde(default = "default_project")]
    pub project: String,
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// Switched off, it is woken by nothing. It can still be run by hand, and then calls no external tool.
    #[serde(default, deserialize_with = "flag")]
    pub enabled: bool,
    #[serde(default)]
    pub prompt: String,
    /// A provider's name, or `triage` for rules in place of a model. The default provider if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// The provider's model if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Accepted and ignored: every agent concludes.
    #[serde(default, skip_serializing, deserialize_with = "flag", rename = "concludes")]
    #[schema(ignore)]
    _concludes: bool,
    /// The verdicts that it chooses from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Verdict>,
    /// The servers whose tools it may use.
    #[serde(default, deserialize_with = "names")]
    pub mcp_servers: Vec<String>,
    /// Model turns before it is asked to conclude. If unset: 6, or 12 with an MCP server.
    #[serde(default, deserialize_with = "number", skip_serializing_if = "Option::is_none")]
    pub max_rounds: Option<u32>,
    /// Runs per UTC day.
    #[serde(default = "default_daily_cap", deserialize_with = "number")]
    pub daily_cap: u32,
    /// Model spend per UTC day, across its runs.
    #[serde(default, deserialize_with = "number", skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// Fixed calls after the conclusion, through the same gate as any other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_verdict: Vec<FixedCall>,
    /// The first rule that matches a tool decides. With none, the tool is allowed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_rules: Vec<ToolRule>,
    /// Records actions without sending them.
    #[serde(default, deserialize_with = "flag")]
    pub dry_run: bool,
    /// How long after a run that acted Tares checks for recovery.
    #[serde(default = "default_verify_after")]
    pub verify_after: Period,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handoffs: Vec<Handoff>,
    /// Needs `settings.slack`.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub slack_channel: Option<String>,
    /// A Slack incoming webhook's URL. Write-only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slack_webhook: Option<Secret>,
    /// Gets findings, approvals and failures.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub webhook_url: Option<String>,
    /// Signs what goes to `webhook_url`. Write-only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_token: Option<Secret>,
}

fn default_daily_cap() -> u32 {
    50
}

fn default_verify_after() -> Period {
    Period::minutes(5)
}

impl Agent {
    pub const SLACK_WEBHOOK: &str = "slack_webhook";
    pub const WEBHOOK_TOKEN: &str = "webhook_token";

    /// An agent with every default, for a question that is put to no agent in particular.
    pub(crate) fn unconfigured(name: &str, project: &str) -> Self {
        serde_json::from_value(serde_json::json!({"name": name, "project": project})).expect("all else has a default")
    }

    pub fn rounds(&self) -> u32 {
        self.max_rounds.unwrap_or(if self.mcp_servers.is_empty() { 6 } else { 12 })
    }
}

impl Item for Agent {
    section!(agents, "agent");

    fn projects(&self) -> &[String] {
        std::slice::from_ref(&self.project)
    }
}

impl HoldsSecrets for Agent {
    fn secret_kind(&self, _field: &str) -> &'static str {
        "notify"
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        vec![(Self::SLACK_WEBHOOK, self.slack_webhook.take()), (Self::WEBHOOK_TOKEN, self.webhook_token.take())]
    }

    fn check_secret(&self, field: &str, value: &str) -> Result<(), String> {
        match field {
            Self::SLACK_WEBHOOK => tares_base::outbound::parse_url(value).map(drop),
            _ => crate::notify::signing_key(value).map(drop),
        }
    }

    fn destinations(&self, field: &str) -> Vec<String> {
        origins(self.webhook_url.as_ref().filter(|_| field == Self::WEBHOOK_TOKEN))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub verdict: String,
    /// When it applies.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub when: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixedCall {
    pub verdict: String,
    /// `server__tool`.
    pub call: String,
    /// `{entity}` in a value stands for the entity.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    pub arguments: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolRule {
    /// `server__tool`, where `*` matches anything.
    pub tool: String,
    #[serde(default)]
    pub mode: Mode,
    /// What arguments must be: a value or a list of values, with `*` for anything and `{entity}` for the entity.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub require: BTreeMap<String, Value>,
    /// Counts all of the agent's calls under this rule, in place of the default limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    #[serde(deserialize_with = "number")]
    pub calls: u32,
    pub per: Period,
}

/// Wakes another agent on the same entity when this one reaches a verdict.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    pub verdict: String,
    pub agent: String,
    /// Per entity.
    #[serde(default = "default_handoff_cooldown")]
    pub cooldown: Period,
}

fn default_handoff_cooldown() -> Period {
    Period::minutes(30)
}
