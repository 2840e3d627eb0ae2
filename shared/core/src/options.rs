use std::sync::Arc;

use secrecy::SecretString;
use tares_base::Clock;
use tares_mcp::{Connector, HttpConnector};
use tares_models::{Endpoint, HttpModels, Models, Signer, Wire};

/// What a deployment decides, as opposed to its catalog.
pub struct Options {
    pub home: Home,
    pub clock: Clock,
    pub admin_key: Option<SecretString>,
    /// Providers that need no catalog entry, by name. The first is the default.
    pub providers: Vec<(String, Endpoint)>,
    pub models: Arc<dyn Models>,
    pub mcp: Arc<dyn Connector>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// The only process on its data, working on each job at most once at a time. Any lease it finds is its own.
    Local,
    /// One of many workers. The stack's own logs and alarms are never ingested.
    Aws { stack: String },
}

impl Options {
    /// The real clock, models and MCP client, with the providers that the environment names.
    pub fn from_env(home: Home, admin_key: Option<SecretString>, signer: Arc<dyn Signer>) -> Self {
        Self {
            home,
            clock: Clock::system(),
            admin_key,
            providers: providers_from_env(),
            models: Arc::new(HttpModels::new(signer)),
            mcp: Arc::new(HttpConnector),
        }
    }
}

fn providers_from_env() -> Vec<(String, Endpoint)> {
    let var =
        |name: &str| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let endpoint = |wire: Wire, base_url: Option<String>, key: Option<String>| Endpoint {
        wire,
        base_url,
        api_key: key.map(Into::into),
        model: wire.default_model().to_owned(),
        region: None,
    };
    let mut providers = Vec::new();
    if let Some(model) = var("TARES_BEDROCK_MODEL") {
        providers.push(("bedrock".to_owned(), Endpoint { model, ..endpoint(Wire::Bedrock, None, None) }));
    }
    if let key @ Some(_) = var("ANTHROPIC_API_KEY") {
        providers.push(("anthropic".to_owned(), endpoint(Wire::Anthropic, var("ANTHROPIC_BASE_URL"), key)));
    }
    // Local servers such as Ollama take no key.
    let (base_url, key) = (var("OPENAI_BASE_URL"), var("OPENAI_API_KEY"));
    if base_url.is_some() || key.is_some() {
        providers.push(("openai".to_owned(), endpoint(Wire::Openai, base_url, key)));
    }
    if let (Some((_, default)), Some(model)) = (providers.first_mut(), var("TARES_AGENT_MODEL")) {
        default.model = model;
    }
    providers
}
