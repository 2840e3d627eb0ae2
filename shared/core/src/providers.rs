//! Which model an agent uses, and how to reach it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_models::{Endpoint, Message, Price, Request, ToolSpec, Wire};
use utoipa::ToSchema;

use crate::catalog::{Agent, Catalog, Provider, Snapshot, TRIAGE};
use crate::{Caller, Options, Result, Tares};

const TEST_TIME: Duration = Duration::from_secs(20);

/// A run's model, fixed when it starts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelChoice {
    pub provider: String,
    pub kind: Wire,
    pub model: String,
    /// None if it is not known.
    pub price: Option<Price>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProviderTest {
    pub ok: bool,
    pub model: String,
    pub took_ms: u64,
    /// What to fix.
    pub error: Option<String>,
}

impl Options {
    /// Names that an agent may give without a catalog entry. Whether the environment has a key is found out by the run.
    pub(crate) fn is_built_in_provider(&self, name: &str) -> bool {
        name == TRIAGE || ["anthropic", "openai", "bedrock"].contains(&name) || self.env_provider(name).is_some()
    }

    fn env_provider(&self, name: &str) -> Option<&Endpoint> {
        self.providers.iter().find(|(known, _)| known == name).map(|(_, endpoint)| endpoint)
    }
}

impl Tares {
    /// None means the built-in triage.
    pub(crate) fn choose_model(&self, catalog: &Catalog, agent: &Agent) -> Option<ModelChoice> {
        let marked = catalog.providers.iter().find(|provider| provider.default).map(|provider| &provider.name);
        let from_env = self.options.providers.first().map(|(name, _)| name);
        let name = agent
            .provider
            .as_ref()
            .or(marked)
            .or(from_env)
            .or(catalog.providers.first().map(|provider| &provider.name))?;
        let (kind, model, price) = match catalog.find::<Provider>(name) {
            Some(provider) => (provider.kind, provider.model.clone(), provider.price),
            None => {
                self.options.env_provider(name).map(|endpoint| (endpoint.wire, Some(endpoint.model.clone()), None))?
            }
        };
        let model = agent.model.clone().or(model).unwrap_or_else(|| kind.default_model().to_owned());
        Some(ModelChoice { provider: name.clone(), kind, price: price.or_else(|| Price::of(&model)), model })
    }

    /// The provider's address and key as they are today, or why there are none.
    pub(crate) async fn endpoint(
        &self,
        catalog: &Snapshot,
        choice: &ModelChoice,
    ) -> Result<std::result::Result<Endpoint, String>> {
        let (wire, model) = (choice.kind, choice.model.clone());
        let Some(provider) = catalog.find::<Provider>(&choice.provider).filter(|provider| provider.kind == wire) else {
            let from_env = self.options.env_provider(&choice.provider).filter(|endpoint| endpoint.wire == wire);
            let endpoint = from_env.map(|endpoint| Endpoint { model, ..endpoint.clone() });
            return Ok(
                endpoint.ok_or_else(|| format!("the provider `{}` was removed or changed kind", choice.provider))
            );
        };
        Ok(self.reveal(catalog, provider, Provider::API_KEY).await?.map(|key| Endpoint {
            wire,
            base_url: provider.base_url.clone(),
            api_key: key.map(|key| key.value),
            model,
            region: provider.region.clone(),
        }))
    }

    pub async fn test_provider(&self, name: &str) -> Result<ProviderTest> {
        self.try_provider(&*self.catalog().await?, name).await
    }

    pub async fn test_unsaved_provider(&self, caller: &Caller, body: Value) -> Result<ProviderTest> {
        let (catalog, provider) = self.unsaved::<Provider>(caller, body).await?;
        self.try_provider(&catalog, &provider.name).await
    }

    /// Declares a tool, since a model that refuses tools is of no use to an agent.
    async fn try_provider(&self, catalog: &Snapshot, name: &str) -> Result<ProviderTest> {
        let mut agent = Agent::unconfigured(name, "");
        agent.provider = Some(name.to_owned());
        let Some(choice) = self.choose_model(catalog, &agent) else {
            return Err(crate::Error::NotFound(catalog.missing::<Provider>(name)));
        };
        let schema = serde_json::json!({"type": "object", "properties": {}});
        let request = Request {
            system: "This is a connection test.".to_owned(),
            tools: vec![ToolSpec {
                name: "ready".to_owned(),
                description: "Says that you are ready.".to_owned(),
                schema,
            }],
            messages: vec![Message::User("Call the tool `ready`.".to_owned())],
            max_output_tokens: 256,
        };
        let started = Instant::now();
        let error = match self.endpoint(catalog, &choice).await? {
            Ok(endpoint) => {
                self.options.models.complete(&endpoint, &request, TEST_TIME).await.err().map(|error| error.to_string())
            }
            Err(fault) => Some(fault),
        };
        Ok(ProviderTest {
            ok: error.is_none(),
            model: choice.model,
            took_ms: started.elapsed().as_millis() as u64,
            error,
        })
    }
}
