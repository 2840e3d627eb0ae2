//! Ready-made agents.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use tares_core::Tares;
use tares_core::starters::Starter;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Reader;
use crate::error::Answer;
use crate::extract::Params;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_starters))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ForProject {
    /// The key's own project, or `Default`, if unset.
    project: Option<String>,
}

/// An agent, a trigger and a runbook for each common kind of incident, as YAML to import in merge mode.
#[utoipa::path(get, path = "/api/starters", tag = "catalog", security(("key" = ["read"])), params(ForProject),
    responses((status = 200, body = Vec<Starter>)))]
async fn list_starters(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(ForProject { project }): Params<ForProject>,
) -> Answer<Vec<Starter>> {
    Ok(Json(tares.starters(&caller, project).await?))
}
