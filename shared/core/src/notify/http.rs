//! One attempt to reach a target, and whether its failure is worth another.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode};
use tares_base::outbound;

use crate::catalog::Revealed;

pub(super) const SEND_TIME: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 256 * 1024;

/// Its words hold no URL, and nothing that the receiver said but a bare error code.
pub(super) enum Fault {
    Passing {
        why: String,
        retry_after: Option<Duration>,
    },
    Permanent(String),
    /// The receiver wants no more.
    Gone,
    /// Not an attempt: another run is starting the thread that this one belongs in.
    TooEarly,
    Store(crate::Error),
}

impl Fault {
    pub fn passing(why: String) -> Self {
        Self::Passing { why, retry_after: None }
    }

    pub fn removed(field: &str) -> Self {
        Self::Permanent(format!("the agent no longer has a `{field}`"))
    }
}

impl<E: Into<crate::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Store(error.into())
    }
}

pub(super) fn usable(revealed: Result<Option<Revealed>, String>) -> Result<Option<secrecy::SecretString>, Fault> {
    Ok(revealed.map_err(Fault::Permanent)?.map(|secret| secret.value))
}

/// `text` if it is a code such as Slack's `channel_not_found`. Anything else might echo a secret.
pub(super) fn error_code(text: &str) -> Option<&str> {
    Some(text)
        .filter(|text| text.len() <= 50 && text.contains('_') && text.chars().all(|c| matches!(c, 'a'..='z' | '_')))
}

pub(super) fn post(url: &str, json: String) -> Result<RequestBuilder, Fault> {
    let url = outbound::parse_url(url).map_err(|fault| Fault::Permanent(format!("the address {fault}")))?;
    Ok(outbound::client()
        .post(url)
        .timeout(SEND_TIME)
        .header(CONTENT_TYPE, "application/json; charset=utf-8")
        .body(json))
}

/// The body of a successful answer, or as much as none.
pub(super) async fn send(request: RequestBuilder) -> Result<Bytes, Fault> {
    let request = request.build().map_err(|error| Fault::Permanent(outbound::describe(&error)))?;
    let response = outbound::send(request).await.map_err(|error| Fault::passing(outbound::describe(&error)))?;
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| delay(value.to_str().ok()?));
    let body = outbound::read_body(response, MAX_ANSWER_BYTES).await.unwrap_or_default();
    let code = str::from_utf8(&body).ok().and_then(error_code).map(|code| format!(" ({code})"));
    let why = format!("it answered {status}{}", code.unwrap_or_default());
    match status {
        _ if status.is_success() => Ok(body),
        StatusCode::GONE => Err(Fault::Gone),
        _ if status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429) => {
            Err(Fault::Passing { why, retry_after })
        }
        _ => Err(Fault::Permanent(why)),
    }
}

fn delay(retry_after: &str) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(retry_after).ok()?.duration_since(SystemTime::now()).ok();
    retry_after.parse().ok().map(Duration::from_secs).or_else(until_date)
}
