//! The deployment itself.

use axum::Json;
use axum::extract::State;
use tares_core::overview::Overview;
use tares_core::{Caller, Tares};
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{AnyKey, Operator, Reader};
use crate::error::Answer;
use crate::wire::{Actions, DONE, Done};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(whoami))
        .routes(routes!(get_openapi))
        .routes(routes!(overview))
        .routes(routes!(get_actions))
        .routes(routes!(pause_actions))
        .routes(routes!(resume_actions))
}

#[utoipa::path(get, path = "/health", tag = "deployment", responses((status = 200, body = Done)))]
async fn health() -> Json<Done> {
    DONE
}

/// The name and role of the key.
#[utoipa::path(get, path = "/api/me", tag = "deployment", security(("key" = [])), responses((status = 200, body = Caller)))]
async fn whoami(AnyKey(caller): AnyKey) -> Json<Caller> {
    Json(caller)
}

/// This document.
#[utoipa::path(get, path = "/api/openapi.json", tag = "deployment", security(("key" = ["read"])),
    responses((status = 200, body = serde_json::Value)))]
async fn get_openapi(_: Reader) -> Json<utoipa::openapi::OpenApi> {
    Json(crate::openapi())
}

/// Approvals waiting, recent findings, and whatever is going wrong with Tares itself.
#[utoipa::path(get, path = "/api/overview", tag = "deployment", security(("key" = ["read"])),
    responses((status = 200, body = Overview)))]
async fn overview(Reader(caller): Reader, State(tares): State<Tares>) -> Answer<Overview> {
    Ok(Json(tares.overview(&caller).await?))
}

#[utoipa::path(get, path = "/api/actions", tag = "deployment", security(("key" = ["read"])),
    responses((status = 200, body = Actions)))]
async fn get_actions(_: Reader, State(tares): State<Tares>) -> Answer<Actions> {
    Ok(Json(Actions { paused: tares.pause().await? }))
}

/// Denies every agent's actions from now on, in runs under way too.
#[utoipa::path(post, path = "/api/actions/pause", tag = "deployment", security(("key" = ["operator"])),
    responses((status = 200, body = Actions)))]
async fn pause_actions(Operator(caller): Operator, State(tares): State<Tares>) -> Answer<Actions> {
    Ok(Json(Actions { paused: tares.set_paused(&caller, true).await? }))
}

#[utoipa::path(post, path = "/api/actions/resume", tag = "deployment", security(("key" = ["operator"])),
    responses((status = 200, body = Actions)))]
async fn resume_actions(Operator(caller): Operator, State(tares): State<Tares>) -> Answer<Actions> {
    Ok(Json(Actions { paused: tares.set_paused(&caller, false).await? }))
}
