//! What comes in, and what is made of it.

use std::time::Duration;

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tares_timeline::Event;
use url::Url;

/// One request from a sender.
#[derive(Clone, Copy, Debug)]
pub struct Inbound<'a> {
    pub headers: &'a http::HeaderMap,
    /// As sent, so perhaps compressed.
    pub body: &'a [u8],
    pub received: Timestamp,
    /// From the path of an OTLP request.
    pub signal: Option<Signal>,
    /// AWS logs and alarms named `<own_stack>-…` are Tares's own, and are dropped.
    pub own_stack: Option<&'a str>,
}

impl<'a> Inbound<'a> {
    pub(crate) fn header(&self, name: &str) -> Option<&'a str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub(crate) fn content_type_has(&self, word: &str) -> bool {
        self.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().contains(word))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Logs,
    Metrics,
    Traces,
}

#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub events: Vec<Event>,
    pub id: Option<DeliveryId>,
    /// The answer that the sender's protocol demands, if it demands one.
    pub reply: Option<Reply>,
    /// To be shown on the source.
    pub warnings: Vec<String>,
    /// An SNS subscription's address, already validated, for the caller to GET.
    pub confirm: Option<Url>,
}

/// A redelivery with this id within `remember` is dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeliveryId {
    pub id: String,
    pub remember: Duration,
    /// It only stands for the body, which a sender may also repeat in earnest.
    pub by_content: bool,
}

impl DeliveryId {
    /// An id that the sender keeps across its retries, of which PagerDuty's two days are the longest.
    pub(crate) fn given(id: impl AsRef<[u8]>) -> Self {
        Self::hashed(id.as_ref(), Duration::from_hours(72))
    }

    /// For senders that give no id: a retry is stored once, but the same words in a later reminder count.
    pub(crate) fn of_body(inbound: &Inbound) -> Self {
        Self { by_content: true, ..Self::hashed(inbound.body, Duration::from_mins(5)) }
    }

    fn hashed(bytes: &[u8], remember: Duration) -> Self {
        Self { id: hex::encode(&Sha256::digest(bytes)[..16]), remember, by_content: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub(crate) fn ok(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("content-type", content_type.to_owned())], body: body.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    TooLarge(String),
}

impl DecodeError {
    pub(crate) fn expected(what: &str) -> Self {
        Self::Malformed(format!("the body is not {what}; for other JSON, use a source with the `webhook` connector"))
    }

    pub(crate) fn too_many_events() -> Self {
        Self::TooLarge(format!("the body holds more than {} events; send smaller batches", crate::limits::EVENTS))
    }
}

pub(crate) type Decoded<T = ()> = Result<T, DecodeError>;
