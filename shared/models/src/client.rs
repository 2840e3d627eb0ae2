//! Asking a model over HTTP, with retries.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use serde_json::Value;
use tares_base::outbound::{self, BodyError};
use tares_base::text;
use tokio::time::Instant;
use url::Url;

use crate::{Endpoint, ModelError, Request, Turn, Wire, anthropic, bedrock, openai, openai_responses};

const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_MESSAGE_CHARS: usize = 500;
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(400)).with_max_times(4).with_jitter();

/// Signs requests to Bedrock. It is handed in, so that this crate needs no AWS SDK.
#[async_trait]
pub trait Signer: Send + Sync {
    /// The region for a provider that names none.
    async fn default_region(&self) -> Option<String>;

    /// Adds the headers of a version 4 signature for the service `bedrock`. An error says what to fix.
    async fn sign(&self, request: &mut http::Request<Vec<u8>>, region: &str) -> Result<(), String>;
}

#[async_trait]
pub trait Models: Send + Sync {
    /// The model's next turn. Passing failures are retried, all of it `within` the time given.
    async fn complete(&self, endpoint: &Endpoint, request: &Request, within: Duration) -> Result<Turn, ModelError>;
}

pub struct HttpModels {
    signer: Arc<dyn Signer>,
}

/// A failed attempt, and what the provider said about another.
struct Failure {
    error: ModelError,
    is_passing: bool,
    retry_after: Option<Duration>,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self { is_passing: matches!(error, ModelError::Unreachable { .. }), error, retry_after: None }
    }
}

#[async_trait]
impl Models for HttpModels {
    async fn complete(&self, endpoint: &Endpoint, request: &Request, within: Duration) -> Result<Turn, ModelError> {
        let start = Instant::now();
        let left = || within.saturating_sub(start.elapsed());
        let mut delays = BACKOFF.build();
        loop {
            let failure = match tokio::time::timeout(left(), self.attempt(endpoint, request)).await {
                Ok(Ok(turn)) => return Ok(turn),
                Ok(Err(failure)) => failure,
                Err(_) => return Err(ModelError::TimedOut(within)),
            };
            let delay = delays.next().map(|delay| failure.retry_after.unwrap_or(delay));
            let Some(delay) = delay.filter(|delay| failure.is_passing && *delay < left()) else {
                return Err(failure.error);
            };
            tracing::warn!(error = %failure.error, ?delay, "asking the model again");
            tokio::time::sleep(delay).await;
        }
    }
}

impl HttpModels {
    pub fn new(signer: Arc<dyn Signer>) -> Self {
        Self { signer }
    }

    async fn attempt(&self, endpoint: &Endpoint, request: &Request) -> Result<Turn, Failure> {
        let outgoing = self.prepare(endpoint, request).await?;
        let origin = outbound::origin(outgoing.url());
        let unreachable =
            |error| ModelError::Unreachable { origin: origin.clone(), reason: outbound::describe(&error) };
        let response = outbound::send(outgoing).await.map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = outbound::read_body(response, MAX_ANSWER_BYTES).await.map_err(|error| match error {
            BodyError::Transport(error) => unreachable(error),
            BodyError::TooLarge(_) => ModelError::Unreadable(error.to_string()),
        })?;
        if !status.is_success() {
            return Err(refusal(endpoint, status.as_u16(), &headers, &body));
        }
        let decode = match endpoint.wire {
            Wire::Anthropic => anthropic::decode,
            Wire::Openai => openai::decode,
            Wire::OpenaiResponses => openai_responses::decode,
            Wire::Bedrock => bedrock::decode,
        };
        decode(request, &body).map_err(|error| {
            // Gateways report some failures with a 200.
            let why = stated_error(&body).unwrap_or_else(|| error.to_string());
            ModelError::Unreadable(presentable(endpoint, &why)).into()
        })
    }

    async fn prepare(&self, endpoint: &Endpoint, request: &Request) -> Result<reqwest::Request, ModelError> {
        let region = match (endpoint.wire, &endpoint.region) {
            (Wire::Bedrock, None) => self.signer.default_region().await,
            (_, region) => region.clone(),
        };
        let mut outgoing = unsigned(endpoint, &endpoint.url(region.as_deref())?, request)?;
        if endpoint.wire == Wire::Bedrock && endpoint.key().is_none() {
            let region = region.ok_or_else(ModelError::no_region)?;
            self.signer.sign(&mut outgoing, &region).await.map_err(ModelError::Settings)?;
        }
        outgoing.try_into().map_err(|error| ModelError::Settings(outbound::describe(&error)))
    }
}

fn unsigned(endpoint: &Endpoint, url: &Url, request: &Request) -> Result<http::Request<Vec<u8>>, ModelError> {
    let encode = match endpoint.wire {
        Wire::Anthropic => anthropic::encode,
        Wire::Openai => openai::encode,
        Wire::OpenaiResponses => openai_responses::encode,
        Wire::Bedrock => bedrock::encode,
    };
    let body = encode(&endpoint.model, request)
        .map_err(|_| ModelError::Settings("this conversation began in another provider's format".to_owned()))?;
    let mut builder = http::Request::post(url.as_str()).header(CONTENT_TYPE, "application/json");
    if endpoint.wire == Wire::Anthropic {
        builder = builder.header("anthropic-version", anthropic::VERSION);
    }
    if let Some(key) = endpoint.key() {
        let (name, value) = match endpoint.wire {
            Wire::Anthropic => ("x-api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| ModelError::Settings("the API key holds a line break or a control character".to_owned()))?;
        value.set_sensitive(true);
        builder = builder.header(name, value);
    }
    builder.body(body).map_err(|error| ModelError::Settings(error.to_string()))
}

fn refusal(endpoint: &Endpoint, status: u16, headers: &HeaderMap, body: &[u8]) -> Failure {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let text = text::decode(body);
    let is_passing = match header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => matches!(status, 408 | 409 | 429 | 500..) && !text.contains("insufficient_quota"),
    };
    let in_units =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    let until_date = || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    let retry_after = in_units("retry-after-ms", 1000.0).or_else(|| in_units("retry-after", 1.0)).or_else(until_date);
    let message = presentable(endpoint, stated_error(body).as_deref().unwrap_or(&text));
    Failure { error: ModelError::Status { status, message }, is_passing, retry_after }
}

fn stated_error(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let places = ["/error/message", "/error", "/message", "/Message", "/detail"];
    places.iter().find_map(|place| body.pointer(place)?.as_str()).map(str::to_owned)
}

/// A provider's words on one short line, without the key.
fn presentable(endpoint: &Endpoint, message: &str) -> String {
    let message = text::without_secret(message, endpoint.key().unwrap_or_default());
    let words: Vec<&str> = message.split_whitespace().take(MAX_MESSAGE_CHARS).collect();
    if words.is_empty() { "no reason given".to_owned() } else { text::clip(&words.join(" "), MAX_MESSAGE_CHARS).into() }
}
