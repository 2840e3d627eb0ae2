use serde::{Deserialize, Serialize};
use tares_base::Period;
use utoipa::ToSchema;

use super::{HoldsSecrets, names, optional};
use crate::catalog::Secret;
use crate::catalog::secrets::origins;

/// What holds for the whole deployment.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long events are kept, from their arrival.
    pub event_retention: Period,
    /// How long runs and the audit log are kept.
    pub run_retention: Period,
    /// Regular expressions for more secrets to redact.
    #[serde(deserialize_with = "names", skip_serializing_if = "Vec::is_empty")]
    pub redact: Vec<String>,
    /// Where people open the console, for links in notifications.
    #[serde(deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub console_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack: Option<Slack>,
}

impl Settings {
    pub const SECTION: &str = "settings";
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            event_retention: Period::days(14),
            run_retention: Period::days(400),
            redact: Vec::new(),
            console_url: None,
            slack: None,
        }
    }
}

/// The Slack app that posts to agents' `slack_channel`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slack {
    /// Write-only. Blank keeps the stored one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bot_token: Option<Secret>,
    /// Proves that a button press came from Slack. Write-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<Secret>,
    /// The ids of the Slack users who may approve and reject calls.
    #[serde(deserialize_with = "names", skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    /// `https://slack.com/api` if unset.
    #[serde(deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub api_url: Option<String>,
}

impl Slack {
    pub const BOT_TOKEN: &str = "bot_token";
    pub const SIGNING_SECRET: &str = "signing_secret";

    pub fn api_url(&self) -> &str {
        self.api_url.as_deref().unwrap_or("https://slack.com/api")
    }
}

impl HoldsSecrets for Settings {
    /// On AWS, ingest takes Slack's button presses, and may read only sources' secrets.
    fn secret_kind(&self, field: &str) -> &'static str {
        if field == Slack::SIGNING_SECRET { "source" } else { "notify" }
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        let Some(slack) = &mut self.slack else { return Vec::new() };
        vec![(Slack::BOT_TOKEN, slack.bot_token.take()), (Slack::SIGNING_SECRET, slack.signing_secret.take())]
    }

    fn destinations(&self, field: &str) -> Vec<String> {
        origins(self.slack.as_ref().filter(|_| field == Slack::BOT_TOKEN).map(Slack::api_url))
    }
}
