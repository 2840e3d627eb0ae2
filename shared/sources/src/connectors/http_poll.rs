use std::collections::BTreeMap;

use async_trait::async_trait;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tares_base::strict::{self, Invalid};
use tares_base::{outbound, text};
use url::Url;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::fetch::{self, Endpoint};
use crate::json::Json;
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::vocabulary::LISTS;
use crate::{body, mapping, snapshot};

pub const SPEC: Spec = Spec {
    title: "JSON endpoint",
    description: "Any URL that answers with JSON. Each item that is new or has changed becomes an event.",
    config: ConfigType::of::<HttpPoll>(),
    secrets: &["auth_value"],
    mapping: mapping::ALL_KEYS,
    polled: true,
    snippet: "sources:
  - name: flags
    connector: http_poll
    config:
      url: https://flags.example.com/api/audit
      items_field: entries
      id_field: id
      event_type: config_change",
    snippet_language: "yaml",
    sample: None,
};

#[derive(Deserialize, ToSchema)]
struct HttpPoll {
    /// The address to GET.
    #[schema(value_type = String)]
    url: Endpoint,
    /// The dotted path of the list in the answer. Default: the answer itself, or its `items`, `data` or the like.
    items_field: Option<String>,
    /// The field that identifies an item, which is then taken only once.
    id_field: Option<String>,
    /// Extra headers that hold no secret.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    headers: BTreeMap<String, String>,
    /// The header that carries `auth_value`.
    #[schema(default = "Authorization")]
    auth_header: Option<String>,
}

impl Source for HttpPoll {
    fn check(&self) -> Result<(), Invalid> {
        let name = self.auth_header.as_ref().map(http::HeaderName::try_from).transpose();
        name.map_err(|_| Invalid::new("auth_header", "not a valid header name"))?;
        fetch::plain_headers(&self.headers).map(drop)
    }

    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for HttpPoll {
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!([self.url.0, self.items_field, self.id_field, self.headers])
    }

    fn target(&self) -> Option<&Url> {
        Some(&self.url.0)
    }

    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let headers = fetch::plain_headers(&self.headers).unwrap_or_default();
        let mut request =
            outbound::client().get(self.url.0.clone()).header("accept", "application/json").headers(headers);
        if let Some(value) = secrets.get("auth_value").map(|value| value.expose_secret().trim()) {
            let header = self.auth_header.as_deref().unwrap_or("authorization");
            // A bare token is no valid Authorization value without its scheme.
            let is_bare = header.eq_ignore_ascii_case("authorization") && !value.contains(' ');
            request = if is_bare { request.bearer_auth(value) } else { request.header(header, value) };
        }
        let answer = fetch::json(request).await?;
        let answer = Json::new(&answer);
        let list = match &self.items_field {
            Some(field) => answer.get(field).ok_or_else(|| {
                let hint = text::suggestion(field, answer.members().iter().map(|(key, _)| key.as_ref()));
                PollError(format!("the answer has no `{field}`{hint}"))
            })?,
            None => LISTS.iter().filter_map(|key| answer.get(key)).find(|list| list.is_array()).unwrap_or(&answer),
        };
        let items: Vec<Json> = if list.is_array() { list.items()?.collect() } else { vec![list.clone()] };
        items.iter().try_for_each(|item| body::check_nesting(item.raw()))?;
        snapshot::push_new(batch, &items, self.id_field.as_deref(), cursor)
    }
}
