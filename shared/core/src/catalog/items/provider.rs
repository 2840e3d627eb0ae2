use serde::{Deserialize, Serialize};
use tares_models::{Price, Wire};
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, flag, optional, section};
use crate::catalog::Secret;
use crate::catalog::secrets::origins;

/// Where agents get their model.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub name: String,
    pub kind: Wire,
    /// The vendor's own if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// Write-only. Blank keeps the stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key: Option<Secret>,
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// For Bedrock; the deployment's own if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// For a model whose price Tares does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// Used by agents that name no provider.
    #[serde(default, deserialize_with = "flag")]
    pub default: bool,
}

impl Provider {
    pub const API_KEY: &str = "api_key";
}

impl Item for Provider {
    section!(providers, "provider");
}

impl HoldsSecrets for Provider {
    fn secret_kind(&self, _field: &str) -> &'static str {
        "provider"
    }

    fn take_secrets(&mut self) -> Vec<(&'static str, Option<Secret>)> {
        vec![(Self::API_KEY, self.api_key.take())]
    }

    fn destinations(&self, _field: &str) -> Vec<String> {
        origins(self.base_url.as_deref().or(self.kind.default_base_url()).or(Some("https://amazonaws.com")))
    }
}
