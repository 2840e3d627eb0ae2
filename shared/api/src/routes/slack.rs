//! What Slack sends back.

use axum::extract::State;
use axum::http::HeaderMap;
use tares_core::Tares;
use utoipa_axum::routes;

use super::Routes;
use crate::error::ApiError;
use crate::extract::Raw;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(slack_interaction))
}

/// A press of Approve or Reject. It needs Slack's signature, and no key.
#[utoipa::path(post, path = "/slack/interactions", tag = "ingest",
    request_body(content = String, content_type = "application/x-www-form-urlencoded"), responses((status = 200)))]
async fn slack_interaction(State(tares): State<Tares>, headers: HeaderMap, Raw(body): Raw) -> Result<(), ApiError> {
    Ok(tares.slack_interaction(&headers, &body).await?)
}
