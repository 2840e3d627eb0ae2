//! API keys.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tares_core::Tares;
use tares_core::keys::{ApiKey, NewKey};
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Admin;
use crate::error::{Answer, ApiError};
use crate::extract::{Input, Segments};
use crate::wire::{DONE, Done};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_keys, create_key)).routes(routes!(revoke_key))
}

#[utoipa::path(get, path = "/api/keys", tag = "keys", security(("key" = ["admin"])), responses((status = 200, body = Vec<ApiKey>)))]
async fn list_keys(Admin(caller): Admin, State(tares): State<Tares>) -> Answer<Vec<ApiKey>> {
    Ok(Json(tares.keys(&caller).await?))
}

/// The answer is the only place where the key is ever shown.
#[utoipa::path(post, path = "/api/keys", tag = "keys", security(("key" = ["admin"])),
    request_body = NewKey, responses((status = 201, body = ApiKey)))]
async fn create_key(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Input(new): Input<NewKey>,
) -> Result<(StatusCode, Json<ApiKey>), ApiError> {
    Ok((StatusCode::CREATED, Json(tares.create_key(&caller, new).await?)))
}

#[utoipa::path(delete, path = "/api/keys/{name}", tag = "keys", security(("key" = ["admin"])),
    params(("name" = String, Path)), responses((status = 200, body = Done)))]
async fn revoke_key(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Segments(name): Segments<String>,
) -> Answer<Done> {
    tares.revoke_key(&caller, &name).await?;
    Ok(DONE)
}
