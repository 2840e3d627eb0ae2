//! Queries over the timeline.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use tares_core::Tares;
use tares_core::evidence::{ReadArgs, StatsArgs, SuspectsArgs};
use tares_timeline::{Bucket, LabelUse, Reading, Stats, Suspects};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Reader;
use crate::error::Answer;
use crate::extract::{Input, Params};
use crate::wire::{ReadAnswer, StatsAnswer};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(read))
        .routes(routes!(stats))
        .routes(routes!(suspects))
        .routes(routes!(histogram))
        .routes(routes!(labels))
}

/// One timeline for an entity, across sources, exactly as an agent gets it.
#[utoipa::path(post, path = "/read", tag = "timeline", security(("key" = ["read"])),
    request_body = ReadArgs, responses((status = 200, body = ReadAnswer)))]
async fn read(Reader(caller): Reader, State(tares): State<Tares>, Input(args): Input<ReadArgs>) -> Answer<ReadAnswer> {
    let Reading { text, count, complete, lines } = tares.read(&caller, &args).await?;
    Ok(Json(ReadAnswer { payload: text, count, complete, lines }))
}

/// Each value of one label, this window against the one before, largest change first.
#[utoipa::path(post, path = "/stats", tag = "timeline", security(("key" = ["read"])),
    request_body = StatsArgs, responses((status = 200, body = StatsAnswer)))]
async fn stats(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Input(args): Input<StatsArgs>,
) -> Answer<StatsAnswer> {
    let Stats { text, rows, complete } = tares.stats(&caller, &args).await?;
    Ok(Json(StatsAnswer { stats: text, rows, complete }))
}

/// The entities likeliest to be the cause, with reasons.
#[utoipa::path(post, path = "/suspects", tag = "timeline", security(("key" = ["read"])),
    request_body = SuspectsArgs, responses((status = 200, body = Suspects)))]
async fn suspects(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Input(args): Input<SuspectsArgs>,
) -> Answer<Suspects> {
    Ok(Json(tares.suspects(&caller, &args).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Buckets {
    /// 60 if unset.
    buckets: Option<usize>,
}

/// Events and errors over time, for what `/read` would cover.
#[utoipa::path(post, path = "/api/histogram", tag = "timeline", security(("key" = ["read"])), params(Buckets),
    request_body = ReadArgs, responses((status = 200, body = Vec<Bucket>)))]
async fn histogram(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(Buckets { buckets }): Params<Buckets>,
    Input(args): Input<ReadArgs>,
) -> Answer<Vec<Bucket>> {
    Ok(Json(tares.histogram(&caller, &args, buckets.unwrap_or(60)).await?))
}

/// The labels in use in a window.
#[utoipa::path(post, path = "/api/labels", tag = "timeline", security(("key" = ["read"])),
    request_body = ReadArgs, responses((status = 200, body = Vec<LabelUse>)))]
async fn labels(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Input(args): Input<ReadArgs>,
) -> Answer<Vec<LabelUse>> {
    Ok(Json(tares.labels(&caller, &args).await?))
}
