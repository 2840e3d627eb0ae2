//! HTTP for pollers.

use std::collections::BTreeMap;

use bytes::Bytes;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::value::RawValue;
use tares_base::outbound::{self, BodyError};
use tares_base::strict::Invalid;
use tares_base::text;
use url::Url;

use crate::json::Json;
use crate::poll::{PollError, SourceSecrets};
use crate::{body, limits};

/// A URL that Tares may call.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Endpoint(pub Url);

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        outbound::parse_url(&text).map(Self)
    }
}

impl Endpoint {
    /// The same with or without a closing slash.
    pub fn base(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// A GET of `path` under this URL, with the source's `token`, or its `password` for `username`.
    pub fn get(&self, path: &str, username: Option<&str>, secrets: &SourceSecrets) -> RequestBuilder {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.0.path().trim_end_matches('/')));
        let secret = |name: &str| secrets.get(name).map(|secret| secret.expose_secret().trim());
        let request = outbound::client().get(url);
        match (username, secret("token")) {
            (Some(username), token) => request.basic_auth(username, secret("password").or(token)),
            (None, Some(token)) => request.bearer_auth(token.trim_start_matches("Bearer ")),
            (None, None) => request,
        }
    }
}

/// Headers from a config, which is stored and exported in the clear.
pub(crate) fn plain_headers(headers: &BTreeMap<String, String>) -> Result<http::HeaderMap, Invalid> {
    let header = |(name, value): (&String, &String)| {
        let invalid = |message| Invalid::new(format!("headers.{name}"), message);
        let name = http::HeaderName::try_from(name).map_err(|_| invalid("not a valid header name"))?;
        if ["authorization", "cookie", "api-key", "token"].iter().any(|word| name.as_str().ends_with(word)) {
            return Err(invalid("this would be stored in the clear; use `auth_header` and `auth_value`"));
        }
        Ok((name, value.parse().map_err(|_| invalid("not a valid header value"))?))
    };
    headers.iter().map(header).collect()
}

pub(crate) enum FetchError {
    TooLarge,
    Refused(StatusCode, String),
    Failed(String),
}

impl From<FetchError> for PollError {
    fn from(error: FetchError) -> Self {
        Self(match error {
            FetchError::TooLarge => format!("the answer is larger than {} MB; ask for less", ANSWER_BYTES >> 20),
            FetchError::Refused(_, reason) | FetchError::Failed(reason) => reason,
        })
    }
}

const ANSWER_BYTES: usize = limits::UNPACKED_BYTES / 2;

/// The body of a successful answer.
pub(crate) async fn bytes(request: RequestBuilder) -> Result<Bytes, FetchError> {
    let unreachable = |error| FetchError::Failed(format!("cannot reach the server: {}", outbound::describe(&error)));
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    let body = outbound::read_body(response, ANSWER_BYTES).await;
    if !status.is_success() {
        return Err(FetchError::Refused(status, refusal(status, &text::decode(&body.unwrap_or_default()))));
    }
    body.map_err(|error| match error {
        BodyError::TooLarge(_) => FetchError::TooLarge,
        BodyError::Transport(_) => FetchError::Failed(format!("the answer broke off: {error}")),
    })
}

fn refusal(status: StatusCode, body: &str) -> String {
    let said = match body::object_in(body) {
        Some(json) => json.first(&["error", "message", "error.message"]),
        None => body.lines().next().filter(|line| !line.trim_start().starts_with('<')).map(Into::into),
    };
    let advice = match status.as_u16() {
        300..=399 => Some("use the URL that it redirects to".into()),
        401 => Some("check the source's credentials".into()),
        404 => Some("check the URL, and that the credentials may see it".into()),
        _ => said,
    };
    crate::sentence::Sentence::new(format!("the server answered {status}")).and(": ", advice).into()
}

/// A JSON answer, to be read with [`Json::new`].
pub(crate) async fn json(request: RequestBuilder) -> Result<Box<RawValue>, PollError> {
    serde_json::from_str(&text::decode(&bytes(request).await?))
        .map_err(|error| PollError(format!("the answer is not JSON ({error}); check the URL")))
}

/// The list at `path` of an answer from `server`.
pub(crate) fn results<'a>(answer: &'a RawValue, path: &str, server: &str) -> Result<Vec<Json<'a>>, PollError> {
    let answer = Json::new(answer);
    let list = if path.is_empty() { Some(&answer) } else { answer.get(path) };
    let list = list.filter(|list| list.is_array());
    Ok(list.ok_or_else(|| PollError(format!("the answer is not {server}'s; check the URL")))?.items()?.collect())
}
