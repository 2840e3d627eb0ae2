//! Deliveries from senders.

use axum::Json;
use axum::extract::State;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::{AppendHeaders, IntoResponse, Response};
use tares_core::ingest::{Receipt, Request};
use tares_core::{Error, Tares};
use tares_sources::Signal;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Sender;
use crate::error::ApiError;
use crate::extract::{Raw, Segments};
use crate::wire::Ingested;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(ingest))
        .routes(routes!(ingest_otlp))
        .route_layer(map_response(offer_basic))
        .merge(super::slack::routes())
}

/// SNS sends the password in its URL only after this challenge.
async fn offer_basic(mut response: Response) -> Response {
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"Tares\""));
    }
    response
}

fn acknowledge(Receipt { ingested, duplicate, warnings, reply }: Receipt) -> Response {
    match reply {
        Some(reply) => {
            let mut response = (AppendHeaders(reply.headers), axum::body::Body::from(reply.body)).into_response();
            *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::OK);
            response
        }
        None => (StatusCode::ACCEPTED, Json(Ingested { ingested, duplicate, warnings })).into_response(),
    }
}

/// Stores a delivery, durably, before it answers.
///
/// The key may also be a Basic password or `?key=`. A source that checks a signature needs none.
#[utoipa::path(post, path = "/ingest/{source}", tag = "ingest", security(("key" = ["ingest"])),
    params(
        ("source" = String, Path),
        ("Idempotency-Key" = Option<String>, Header, description = "A second delivery with the same one is not stored."),
        ("X-Tares-Bypass-Cooldown" = Option<String>, Header, description = "`true` fires triggers that are cooling down."),
    ),
    request_body = serde_json::Value,
    responses((status = 202, body = Ingested), (status = 200, description = "What the sender's protocol demands.")))]
async fn ingest(
    Sender(caller): Sender,
    State(tares): State<Tares>,
    Segments(source): Segments<String>,
    headers: HeaderMap,
    Raw(body): Raw,
) -> Result<Response, ApiError> {
    Ok(acknowledge(tares.ingest(caller.as_ref(), Some(&source), Request { headers, body, signal: None }).await?))
}

/// OTLP over HTTP, in protobuf or JSON, to the only `otlp` source or the one that `X-Tares-Source` names.
#[utoipa::path(post, path = "/v1/{signal}", tag = "ingest", security(("key" = ["ingest"])),
    params(("signal" = String, Path, description = "`logs`, `metrics` or `traces`."), ("X-Tares-Source" = Option<String>, Header)),
    request_body = serde_json::Value, responses((status = 200, description = "OTLP's export response.")))]
async fn ingest_otlp(
    Sender(caller): Sender,
    State(tares): State<Tares>,
    Segments(signal): Segments<String>,
    headers: HeaderMap,
    Raw(body): Raw,
) -> Result<Response, ApiError> {
    let signal = match signal.as_str() {
        "logs" => Signal::Logs,
        "metrics" => Signal::Metrics,
        "traces" => Signal::Traces,
        _ => return Err(Error::NotFound("OTLP goes to /v1/logs, /v1/metrics or /v1/traces".to_owned()).into()),
    };
    let source = headers.get("x-tares-source").and_then(|name| name.to_str().ok()).map(str::to_owned);
    Ok(acknowledge(
        tares.ingest(caller.as_ref(), source.as_deref(), Request { headers, body, signal: Some(signal) }).await?,
    ))
}
