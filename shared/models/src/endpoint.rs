//! Where a model is, and which format it speaks.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tares_base::outbound;
use url::Url;
use utoipa::ToSchema;

use crate::ModelError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Wire {
    Anthropic,
    Openai,
    OpenaiResponses,
    Bedrock,
}

impl Wire {
    pub fn default_model(self) -> &'static str {
        match self {
            Self::Anthropic => "claude-sonnet-5-5",
            // The larger models take tools only in the Responses format.
            Self::Openai => "gpt-6.1-terra",
            Self::OpenaiResponses => "gpt-6.2-sol",
            Self::Bedrock => "global.anthropic.claude-sonnet-5-5",
        }
    }

    /// `None` for Bedrock, whose address follows from the region.
    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Openai | Self::OpenaiResponses => Some("https://api.openai.com/v1"),
            Self::Bedrock => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub wire: Wire,
    /// With or without `/v1`, the endpoint's own path or a trailing slash.
    pub base_url: Option<String>,
    pub api_key: Option<SecretString>,
    pub model: String,
    /// Bedrock only.
    pub region: Option<String>,
}

impl Endpoint {
    pub(crate) fn key(&self) -> Option<&str> {
        self.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty())
    }

    /// The URL to post to.
    pub(crate) fn url(&self, region: Option<&str>) -> Result<Url, ModelError> {
        let given = self.base_url.as_deref().filter(|base| !base.trim().is_empty());
        let base = match given.or(self.wire.default_base_url()) {
            Some(base) => base.to_owned(),
            None => bedrock_base_url(region)?,
        };
        let mut url = outbound::parse_url(&base).map_err(|why| ModelError::Settings(format!("`base_url` {why}")))?;
        let path = url.path().trim_end_matches('/');
        let path = match self.wire {
            Wire::Anthropic => format!("{}/v1/messages", path.trim_end_matches("/messages").trim_end_matches("/v1")),
            Wire::Openai => format!("{}/chat/completions", openai_root(path)),
            Wire::OpenaiResponses => format!("{}/responses", openai_root(path)),
            Wire::Bedrock => {
                let model: String = url::form_urlencoded::byte_serialize(self.model.as_bytes()).collect();
                format!("{path}/model/{model}/converse")
            }
        };
        url.set_path(&path);
        Ok(url)
    }
}

fn bedrock_base_url(region: Option<&str>) -> Result<String, ModelError> {
    // The region becomes part of a host name.
    let region = region.filter(|region| region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    let region = region.ok_or_else(ModelError::no_region)?;
    Ok(format!("https://bedrock-runtime.{region}.amazonaws.com"))
}

/// Compatible servers put their version anywhere (`/v1beta/openai`, `/api/paas/v4`), so `/v1` is added only to a base
/// that has none.
fn openai_root(path: &str) -> String {
    let root = path.trim_end_matches("/chat/completions").trim_end_matches("/responses");
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if root != path || root.split('/').any(is_version) { root.to_owned() } else { format!("{root}/v1") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(wire: Wire, base: Option<&str>, region: Option<&str>) -> Result<String, ModelError> {
        let endpoint =
            Endpoint { wire, base_url: base.map(Into::into), api_key: None, model: "a:b/c".into(), region: None };
        endpoint.url(region).map(String::from)
    }

    #[test]
    fn a_base_url_works_however_it_was_typed() {
        for (wire, path) in [(Wire::Anthropic, "messages"), (Wire::Openai, "chat/completions")] {
            let expected = format!("http://llm.test/v1/{path}");
            for base in
                ["http://llm.test", " http://llm.test/ ", "http://llm.test/v1", "http://llm.test/v1/", &expected]
            {
                assert_eq!(url(wire, Some(base), None).unwrap(), expected);
            }
        }
        let versioned = url(Wire::Openai, Some("http://llm.test/v1beta/openai/?x=1"), None);
        assert_eq!(versioned.unwrap(), "http://llm.test/v1beta/openai/chat/completions?x=1");
    }

    #[test]
    fn bedrock_needs_a_plain_region_and_escapes_the_model() {
        assert_eq!(
            url(Wire::Bedrock, None, Some("eu-west-1")).unwrap(),
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a%3Ab%2Fc/converse"
        );
        assert!(url(Wire::Bedrock, None, Some("x.test/")).is_err());
        assert!(url(Wire::Bedrock, None, None).is_err());
    }
}
