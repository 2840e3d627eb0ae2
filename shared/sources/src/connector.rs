//! The list of connectors, and what each must provide.

use std::collections::BTreeMap;
use std::fmt;

use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_base::strict::{self, Invalid};
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::delivery::{DecodeError, Decoded, Inbound};
use crate::poll::Poller;
use crate::{connectors, schema};

macro_rules! connectors {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Connector {
            $($variant,)*
        }

        impl Connector {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($module),)*
                }
            }

            pub(crate) fn spec(self) -> &'static Spec {
                match self {
                    $(Self::$variant => &connectors::$module::SPEC,)*
                }
            }
        }
    };
}

connectors! {
    Webhook => webhook,
    Alertmanager => alertmanager,
    Aws => aws,
    Grafana => grafana,
    Otlp => otlp,
    Github => github,
    Kubernetes => kubernetes,
    Pagerduty => pagerduty,
    Datadog => datadog,
    Sentry => sentry,
    Vercel => vercel,
    Prometheus => prometheus,
    PrometheusAlerts => prometheus_alerts,
    Loki => loki,
    Postgres => postgres,
    HttpPoll => http_poll,
    DockerLogs => docker_logs,
    Reference => reference,
}

impl Connector {
    /// The config's write-only keys, which reach a [`crate::Decoder`] as secrets and not in its config.
    pub fn secret_fields(self) -> &'static [&'static str] {
        self.spec().secrets
    }

    pub fn describe(self) -> ConnectorInfo {
        let spec = self.spec();
        ConnectorInfo {
            name: self,
            title: spec.title.to_owned(),
            description: spec.description.to_owned(),
            pushed: spec.sample.is_some(),
            polled: spec.polled,
            config_schema: schema::config(spec),
            snippet: spec.snippet.to_owned(),
            snippet_language: spec.snippet_language.to_owned(),
            sample: spec.sample.map(str::to_owned),
        }
    }
}

impl fmt::Display for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A connector, as someone choosing and setting one up needs to know it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ConnectorInfo {
    pub name: Connector,
    pub title: String,
    pub description: String,
    /// Senders post to it.
    pub pushed: bool,
    /// Tares can poll with it.
    pub polled: bool,
    /// A self-contained JSON Schema of `config`. Secrets are marked `writeOnly`.
    #[schema(value_type = Object)]
    pub config_schema: Value,
    /// How to set it up. `{url}` stands for the source's ingest URL and `{key}` for an ingest key.
    pub snippet: String,
    pub snippet_language: String,
    /// A small body such as the sender posts.
    pub sample: Option<String>,
}

/// What is known of a connector before it is configured.
pub(crate) struct Spec {
    pub title: &'static str,
    pub description: &'static str,
    pub config: ConfigType,
    pub secrets: &'static [&'static str],
    /// The keys of the shared mapping that it takes.
    pub mapping: &'static [&'static str],
    pub polled: bool,
    pub snippet: &'static str,
    pub snippet_language: &'static str,
    /// Every connector that senders post to has one.
    pub sample: Option<&'static str>,
}

pub(crate) struct ConfigType {
    pub parse: fn(&Value) -> Result<Box<dyn Source>, Invalid>,
    pub schema: fn() -> Value,
}

impl ConfigType {
    pub const fn of<T: Source + DeserializeOwned + ToSchema + 'static>() -> Self {
        Self { parse: |config| Ok(Box::new(strict::parse::<T>(config)?)), schema: schema::of::<T> }
    }
}

/// A configured connector. Its config type implements the parts that apply to it.
pub(crate) trait Source: Send + Sync {
    /// What the config's types cannot say.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    fn decode(&self, _inbound: &Inbound, _batch: &mut Batch) -> Decoded {
        Err(DecodeError::Malformed("this source takes no deliveries; send to a `webhook` source".to_owned()))
    }

    fn verify(&self, _secret: &SecretString, _inbound: &Inbound) -> Result<(), String> {
        Err("this source checks no signatures".to_owned())
    }

    /// What polls for this config, if it polls.
    fn poller(&self) -> Option<&dyn Poller> {
        None
    }

    fn notes(&self, _selector: &BTreeMap<String, String>) -> Vec<String> {
        Vec::new()
    }
}
