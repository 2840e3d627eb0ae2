//! A request's parts as typed values, with faults as the API's own errors.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::header::{CONTENT_LENGTH, IF_MATCH};
use axum::http::request::Parts;
use futures::StreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tares_base::{strict, text};
use tares_core::Error;
use tares_core::catalog::Address;
use tares_sources::limits::BODY_BYTES;
use tokio::time::timeout;

use crate::error::ApiError;

/// For a sender that drips.
const BODY_TIME: Duration = Duration::from_secs(60);
/// A client that is still sending when the connection closes sees a reset in place of the reason.
const DRAIN_TIME: Duration = Duration::from_millis(500);
/// Parsed, JSON can take forty times its size.
const JSON_BYTES: usize = 1 << 20;

/// The raw body, of at most `LIMIT` bytes.
pub(crate) struct Raw<const LIMIT: usize = BODY_BYTES>(pub Bytes);

impl<S: Sync, const LIMIT: usize> FromRequest<S> for Raw<LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let declared = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        let slow = |_| Error::invalid("", format!("the body did not arrive within {} seconds", BODY_TIME.as_secs()));
        Ok(Self(
            timeout(BODY_TIME, collect(request.into_body(), declared.unwrap_or_default(), LIMIT))
                .await
                .map_err(slow)??,
        ))
    }
}

async fn collect(body: Body, declared: usize, limit: usize) -> Result<Bytes, Error> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(declared.min(1 << 20)));
    while declared.max(bytes.len()) <= limit {
        match chunks.next().await {
            Some(chunk) => bytes.extend_from_slice(&chunk.map_err(|_| Error::invalid("", "the body was cut short"))?),
            None => return Ok(bytes.into()),
        }
    }
    drop(bytes);
    drain(chunks).await;
    Err(Error::TooLarge(format!("the body is over the limit of {limit} bytes; send smaller batches")))
}

pub(crate) async fn drain(mut chunks: BodyDataStream) {
    drop(timeout(DRAIN_TIME, async { while let Some(Ok(_)) = chunks.next().await {} }).await);
}

/// A JSON body, whatever its content type says. An empty one is `{}`.
pub(crate) struct Input<T, const LIMIT: usize = JSON_BYTES>(pub T);

impl<S: Sync, T: DeserializeOwned, const LIMIT: usize> FromRequest<S> for Input<T, LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let Raw(bytes) = Raw::<LIMIT>::from_request(request, state).await?;
        let text = text::decode_exactly(&bytes)?;
        let json = serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text });
        Ok(Self(strict::parse(&json.map_err(|error| Error::invalid("", format!("the body is not JSON: {error}")))?)?))
    }
}

pub(crate) struct Params<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(Query::try_from_uri(&parts.uri).map_err(|fault| Error::invalid("", fault.body_text()))?.0))
    }
}

pub(crate) struct Segments<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Segments<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Ok(Self(Path::from_request_parts(parts, state).await.map_err(|fault| Error::invalid("", fault.body_text()))?.0))
    }
}

/// The version of a thing that its editor last saw.
pub(crate) fn if_match(headers: &axum::http::HeaderMap) -> Option<String> {
    headers.get(IF_MATCH)?.to_str().ok().map(|etag| etag.trim_matches('"').to_owned()).filter(|etag| etag != "*")
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct InProject {
    /// Tells apart skills of the same name.
    pub project: Option<String>,
}

/// The catalog item that `{name}`, `?project=` and `If-Match` point at.
pub(crate) struct Addressed(pub Address);

impl<S: Send + Sync> FromRequestParts<S> for Addressed {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }

        let Segments(Named { name }) = Segments::from_request_parts(parts, state).await?;
        let Params(InProject { project }) = Params::from_request_parts(parts, state).await?;
        Ok(Self(Address { name, project, etag: if_match(&parts.headers) }))
    }
}
