use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tares_base::{Period, strict};
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, optional, section};
use crate::catalog::Secret;
use crate::catalog::secrets::origins;

/// An MCP server that any project's agents may opt in to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    /// The prefix of its tools' names.
    pub name: String,
    /// Its streamable-HTTP endpoint.
    #[serde(default)]
    #[schema(required)]
    pub url: String,
    /// `Authorization` if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub auth_header: Option<String>,
    /// The header's whole value, which is write-only; or `credential:github/<name>`. Blank keeps the stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth_value: Option<Secret>,
    /// For a server that takes no static token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuth>,
    /// Sent with every request. Not for secrets.
    #[serde(default, deserialize_with = "strict::scalar_map", skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// How long one call may take; 1m if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
    /// A stdio server's keys, known only so that it can be refused with the reason.
    #[serde(default, skip_serializing)]
    #[schema(ignore, value_type = String)]
    pub(crate) command: Option<IgnoredAny>,
    #[serde(default, skip_serializing, rename = "args")]
    #[schema(ignore, value_type = String)]
    _args: Option<IgnoredAny>,
    #[serde(default, skip_serializing, rename = "env")]
    #[schema(ignore, value_type = String)]
    _env: Option<IgnoredAny>,
}

/// OAuth client credentials.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: String,
    /// Write-only. Blank keeps the stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<Secret>,
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
}

impl McpServer {
    pub const AUTH_VALUE: &str = "auth_value";
    pub const CLIENT_SECRET: &str = "client_secret";

    pub fn auth_header(&self) -> &str {
        self.auth_header.as_deref().unwrap_or("Authorization")
    }

    pub fn call_timeout(&self) -> Period {
        self.timeout.unwrap_or(Period::minutes(1))
    }
}

impl Item for McpServer {
    section!(mcp_servers, "MCP server");
}

impl HoldsSecrets for McpServer {
    fn secret_kind(&self, _field: &str) -> &'static str {
        "mcp"
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        let client_secret = self.oauth.as_mut().map(|oauth| (Self::CLIENT_SECRET, oauth.client_secret.take()));
        [(Self::AUTH_VALUE, self.auth_value.take())].into_iter().chain(client_secret).collect()
    }

    fn destinations(&self, field: &str) -> Vec<String> {
        // The token that a client secret buys goes on to the server.
        let token_url = self.oauth.as_ref().filter(|_| field == Self::CLIENT_SECRET).map(|oauth| &oauth.token_url);
        origins([&self.url].into_iter().chain(token_url))
    }

    fn takes_credential(&self, field: &str) -> bool {
        field == Self::AUTH_VALUE
    }

    fn show_credential(&mut self, _field: &str, reference: String) {
        self.auth_value = Some(reference.into());
    }
}

/// A GitHub token that servers and sources refer to as `credential:github/<name>`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    pub name: String,
    /// Write-only. Blank keeps the stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Secret>,
    /// A GitHub Enterprise API.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub api_url: Option<String>,
    /// The only origins that the token goes to. If empty: that of `api_url`, or else GitHub's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origins: Option<Vec<String>>,
}

impl Credential {
    pub const TOKEN: &str = "token";
}

impl Item for Credential {
    section!(credentials, "GitHub credential");

    /// So that rotating takes the new token alone.
    fn inherit(&mut self, old: &Self) {
        if self.api_url.is_none() && self.origins.is_none() {
            (self.api_url, self.origins) = (old.api_url.clone(), old.origins.clone());
        }
    }
}

impl HoldsSecrets for Credential {
    fn secret_kind(&self, _field: &str) -> &'static str {
        "credential"
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        vec![(Self::TOKEN, self.token.take())]
    }

    fn destinations(&self, _field: &str) -> Vec<String> {
        match (&self.origins, &self.api_url) {
            (Some(listed), _) if !listed.is_empty() => origins(listed),
            (_, Some(api_url)) => origins([api_url]),
            _ => origins(["https://api.github.com", "https://api.githubcopilot.com"]),
        }
    }
}
