//! Live tests, which connect out with a stored secret. A failed test is still a 200, with the reason.

use axum::Json;
use axum::extract::State;
use serde_json::Value;
use tares_core::Tares;
use tares_core::catalog::{McpServer, Provider};
use tares_core::providers::ProviderTest;
use tares_core::servers::ServerReport;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{Admin, Operator};
use crate::error::Answer;
use crate::extract::{Input, Segments};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(test_server))
        .routes(routes!(test_unsaved_server))
        .routes(routes!(test_provider))
        .routes(routes!(test_unsaved_provider))
}

/// Connects and lists the server's tools. The first list is accepted.
#[utoipa::path(post, path = "/api/mcp-servers/{name}/test", tag = "mcp-servers", security(("key" = ["operator"])),
    params(("name" = String, Path)), responses((status = 200, body = ServerReport)))]
async fn test_server(
    _: Operator,
    State(tares): State<Tares>,
    Segments(name): Segments<String>,
) -> Answer<ServerReport> {
    Ok(Json(tares.test_server(&name).await?))
}

/// The same test, before saving. A blank secret is the stored one, if the origin is unchanged.
#[utoipa::path(post, path = "/api/test/mcp-server", tag = "mcp-servers", security(("key" = ["admin"])),
    request_body = McpServer, responses((status = 200, body = ServerReport)))]
async fn test_unsaved_server(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Input(body): Input<Value>,
) -> Answer<ServerReport> {
    Ok(Json(tares.test_unsaved_server(&caller, body).await?))
}

/// Asks the provider's model for one short turn.
#[utoipa::path(post, path = "/api/providers/{name}/test", tag = "providers", security(("key" = ["operator"])),
    params(("name" = String, Path)), responses((status = 200, body = ProviderTest)))]
async fn test_provider(
    _: Operator,
    State(tares): State<Tares>,
    Segments(name): Segments<String>,
) -> Answer<ProviderTest> {
    Ok(Json(tares.test_provider(&name).await?))
}

/// The same test, before saving.
#[utoipa::path(post, path = "/api/test/provider", tag = "providers", security(("key" = ["admin"])),
    request_body = Provider, responses((status = 200, body = ProviderTest)))]
async fn test_unsaved_provider(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Input(body): Input<Value>,
) -> Answer<ProviderTest> {
    Ok(Json(tares.test_unsaved_provider(&caller, body).await?))
}
