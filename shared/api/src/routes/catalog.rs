//! The catalog as a whole, its settings, and skills as files.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde_json::Value;
use tares_base::text;
use tares_core::Tares;
use tares_core::catalog::{ImportReport, Settings, Shown, Skill};
use tares_sources::limits::BODY_BYTES;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{Admin, Reader};
use crate::error::{Answer, ApiError};
use crate::extract::{InProject, Input, Params, Raw, if_match};
use crate::wire::Import;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(export_catalog))
        .routes(routes!(import_catalog))
        .routes(routes!(get_settings, update_settings))
        .routes(routes!(upload_skill))
}

/// The catalog as YAML, with no secret.
#[utoipa::path(get, path = "/api/catalog/export", tag = "catalog", security(("key" = ["read"])),
    responses((status = 200, body = Object, content_type = "application/yaml")))]
async fn export_catalog(Reader(caller): Reader, State(tares): State<Tares>) -> Result<impl IntoResponse, ApiError> {
    Ok(([(header::CONTENT_TYPE, "application/yaml; charset=utf-8")], tares.export(&caller).await?))
}

/// All or nothing. Takes an export of the Python Tares too.
#[utoipa::path(post, path = "/api/catalog/import", tag = "catalog", security(("key" = ["admin"])),
    request_body = Import, responses((status = 200, body = ImportReport)))]
async fn import_catalog(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Input(import): Input<Import, BODY_BYTES>,
) -> Answer<ImportReport> {
    Ok(Json(tares.import(&caller, &import.yaml, import.mode, import.dry_run).await?))
}

#[utoipa::path(get, path = "/api/settings", tag = "catalog", security(("key" = ["read"])),
    responses((status = 200, body = Shown<Settings>)))]
async fn get_settings(_: Reader, State(tares): State<Tares>) -> Answer<Shown<Settings>> {
    Ok(Json(tares.settings().await?))
}

#[utoipa::path(put, path = "/api/settings", tag = "catalog", security(("key" = ["admin"])),
    params(("If-Match" = Option<String>, Header)), request_body = Settings, responses((status = 200, body = Shown<Settings>)))]
async fn update_settings(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    headers: HeaderMap,
    Input(body): Input<Value>,
) -> Answer<Shown<Settings>> {
    Ok(Json(tares.update_settings(&caller, if_match(&headers), body).await?))
}

/// Adds a SKILL.md to a project, or replaces the skill of its name.
#[utoipa::path(post, path = "/api/skill-files", tag = "skills", security(("key" = ["admin"])), params(InProject),
    request_body(content = String, content_type = "text/markdown"), responses((status = 200, body = Shown<Skill>)))]
async fn upload_skill(
    Admin(caller): Admin,
    State(tares): State<Tares>,
    Params(InProject { project }): Params<InProject>,
    Raw(file): Raw,
) -> Answer<Shown<Skill>> {
    Ok(Json(tares.upload_skill(&caller, project, &text::decode_exactly(&file)?).await?))
}
