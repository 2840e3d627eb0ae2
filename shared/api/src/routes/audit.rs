//! The audit log.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse};
use serde::Deserialize;
use serde_json::json;
use tares_core::audit::{AuditedCall, CallFilter, CallPage, ChangePage};
use tares_core::{Error, Tares};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Reader;
use crate::error::{Answer, ApiError};
use crate::extract::Params;

const COLUMNS: [&str; 12] =
    ["at", "run", "call", "agent", "entity", "server", "tool", "arguments", "status", "sent", "decided_by", "result"];
/// With one more page, still within what Lambda can return.
const EXPORT_BYTES: usize = 3 << 20;
const EXPORT_PAGE: usize = 200;
const EXPORT_PAGES: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_calls)).routes(routes!(export_calls)).routes(routes!(list_changes))
}

/// Every external call that was asked for, across runs, newest first.
#[utoipa::path(get, path = "/api/audit/calls", tag = "audit", security(("key" = ["read"])), params(CallFilter),
    responses((status = 200, body = CallPage)))]
async fn list_calls(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(filter): Params<CallFilter>,
) -> Answer<CallPage> {
    Ok(Json(tares.audited_calls(&caller, &filter).await?))
}

/// The same as CSV. If there is more than one answer holds, the header `X-Tares-Next` has the cursor for the rest.
#[utoipa::path(get, path = "/api/audit/calls.csv", tag = "audit", security(("key" = ["read"])), params(CallFilter),
    responses((status = 200, body = String, content_type = "text/csv")))]
async fn export_calls(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(filter): Params<CallFilter>,
) -> Result<impl IntoResponse, ApiError> {
    let (mut filter, mut file) =
        (CallFilter { limit: Some(EXPORT_PAGE), ..filter }, csv::Writer::from_writer(Vec::new()));
    let failed = |error: &dyn std::error::Error| Error::Busy(error.to_string());
    file.write_record(COLUMNS).map_err(|error| failed(&error))?;
    for _ in 0..EXPORT_PAGES {
        let page = tares.audited_calls(&caller, &filter).await?;
        page.calls.iter().try_for_each(|call| file.write_record(cells(call))).map_err(|error| failed(&error))?;
        filter.cursor = page.next;
        if filter.cursor.is_none() || file.get_ref().len() > EXPORT_BYTES {
            break;
        }
    }
    let next = AppendHeaders(filter.cursor.map(|cursor| ("x-tares-next", cursor)));
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], next, file.into_inner().map_err(|error| failed(&error))?))
}

fn cells(call: &AuditedCall) -> [String; COLUMNS.len()] {
    let fields = json!(call);
    COLUMNS.map(|column| {
        let text = match &fields[column] {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        // A spreadsheet would run it as a formula.
        if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// Who changed which setting, newest first.
#[utoipa::path(get, path = "/api/audit/changes", tag = "audit", security(("key" = ["read"])), params(Paging),
    responses((status = 200, body = ChangePage)))]
async fn list_changes(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(paging): Params<Paging>,
) -> Answer<ChangePage> {
    Ok(Json(tares.audited_changes(&caller, paging.cursor.as_deref(), paging.limit).await?))
}
