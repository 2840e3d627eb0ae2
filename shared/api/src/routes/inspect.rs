//! How sources, triggers and servers are doing, and what an unsaved one would do.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;
use tares_core::Tares;
use tares_core::catalog::Trigger;
use tares_core::ingest::Request;
use tares_core::servers::ServerReport;
use tares_core::source_events::{EventView, Preview};
use tares_core::source_health::SourceHealth;
use tares_core::triggers::TriggerCheck;
use tares_sources::{Connector, ConnectorInfo};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{Admin, Reader};
use crate::error::Answer;
use crate::extract::{Addressed, Input, Params, Segments};
use crate::wire::Sample;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_connectors))
        .routes(routes!(source_health))
        .routes(routes!(latest_events))
        .routes(routes!(preview_source))
        .routes(routes!(check_trigger))
        .routes(routes!(preview_trigger))
        .routes(routes!(server_tools))
        .routes(routes!(accept_tools))
}

/// Each connector, with the schema of its config and a set-up snippet.
#[utoipa::path(get, path = "/api/connectors", tag = "sources", security(("key" = ["read"])),
    responses((status = 200, body = Vec<ConnectorInfo>)))]
async fn list_connectors(_: Reader) -> Json<Vec<ConnectorInfo>> {
    Json(Connector::ALL.iter().map(|connector| connector.describe()).collect())
}

#[utoipa::path(get, path = "/api/source-health", tag = "sources", security(("key" = ["read"])),
    responses((status = 200, body = Vec<SourceHealth>)))]
async fn source_health(Reader(caller): Reader, State(tares): State<Tares>) -> Answer<Vec<SourceHealth>> {
    Ok(Json(tares.source_health(&caller).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Limit {
    /// 50 if unset; at most 1,000.
    limit: Option<usize>,
}

/// The latest events to arrive, newest first, as they were sent.
#[utoipa::path(get, path = "/api/sources/{name}/events", tag = "sources", security(("key" = ["read"])),
    params(("name" = String, Path), Limit), responses((status = 200, body = Vec<EventView>)))]
async fn latest_events(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Segments(name): Segments<String>,
    Params(Limit { limit }): Params<Limit>,
) -> Answer<Vec<EventView>> {
    Ok(Json(tares.latest_events(&caller, &name, limit).await?))
}

/// The events that a body would become. Nothing is stored.
#[utoipa::path(post, path = "/api/preview/source", tag = "sources", security(("key" = ["read"])),
    request_body = Sample, responses((status = 200, body = Preview)))]
async fn preview_source(_: Reader, State(tares): State<Tares>, Input(sample): Input<Sample>) -> Answer<Preview> {
    Ok(Json(tares.preview_source(sample.source, Request { body: sample.body.into(), ..Request::default() }).await?))
}

/// Whether it would have fired lately, and if not, why not.
#[utoipa::path(get, path = "/api/triggers/{name}/check", tag = "triggers", security(("key" = ["read"])),
    params(("name" = String, Path)), responses((status = 200, body = TriggerCheck)))]
async fn check_trigger(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Addressed(address): Addressed,
) -> Answer<TriggerCheck> {
    Ok(Json(tares.check_trigger(&caller, &address).await?))
}

/// The same check, of a trigger that has not been saved.
#[utoipa::path(post, path = "/api/preview/trigger", tag = "triggers", security(("key" = ["admin"])),
    request_body = Trigger, responses((status = 200, body = TriggerCheck)))]
async fn preview_trigger(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Input(body): Input<Value>,
) -> Answer<TriggerCheck> {
    Ok(Json(tares.check_unsaved_trigger(&caller, body).await?))
}

/// What the server listed when it was last reached.
#[utoipa::path(get, path = "/api/mcp-servers/{name}/tools", tag = "mcp-servers", security(("key" = ["read"])),
    params(("name" = String, Path)), responses((status = 200, body = ServerReport)))]
async fn server_tools(_: Reader, State(tares): State<Tares>, Segments(name): Segments<String>) -> Answer<ServerReport> {
    Ok(Json(tares.server_report(&name).await?))
}

/// Accepts the tools that were last listed, by Test or by a run, so that none is withheld.
#[utoipa::path(post, path = "/api/mcp-servers/{name}/accept", tag = "mcp-servers", security(("key" = ["admin"])),
    params(("name" = String, Path)), responses((status = 200, body = ServerReport)))]
async fn accept_tools(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Segments(name): Segments<String>,
) -> Answer<ServerReport> {
    Ok(Json(tares.accept_tools(&caller, &name).await?))
}
