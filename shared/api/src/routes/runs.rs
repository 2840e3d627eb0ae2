//! Runs, and what people decide about them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tares_core::Tares;
use tares_core::runs::{Approval, NewRun, Question, Run, RunFilter, RunPage};
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{Operator, Reader};
use crate::error::{Answer, ApiError};
use crate::extract::{Input, Params, Segments};
use crate::wire::Comment;

type Started = Result<(StatusCode, Json<Run>), ApiError>;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runs, start_run))
        .routes(routes!(ask))
        .routes(routes!(get_run))
        .routes(routes!(cancel_run))
        .routes(routes!(list_approvals))
        .routes(routes!(approve_call))
        .routes(routes!(reject_call))
}

/// Newest first.
#[utoipa::path(get, path = "/api/runs", tag = "runs", security(("key" = ["read"])), params(RunFilter),
    responses((status = 200, body = RunPage)))]
async fn list_runs(
    Reader(caller): Reader,
    State(tares): State<Tares>,
    Params(filter): Params<RunFilter>,
) -> Answer<RunPage> {
    Ok(Json(tares.runs(&caller, &filter).await?))
}

#[utoipa::path(post, path = "/api/runs", tag = "runs", security(("key" = ["operator"])),
    request_body = NewRun, responses((status = 202, body = Run)))]
async fn start_run(Operator(caller): Operator, State(tares): State<Tares>, Input(new): Input<NewRun>) -> Started {
    Ok((StatusCode::ACCEPTED, Json(tares.start_run(&caller, new).await?)))
}

/// Starts a read-only run that answers a question, or follows up a finished run.
#[utoipa::path(post, path = "/api/ask", tag = "runs", security(("key" = ["operator"])),
    request_body = Question, responses((status = 202, body = Run)))]
async fn ask(Operator(caller): Operator, State(tares): State<Tares>, Input(question): Input<Question>) -> Started {
    Ok((StatusCode::ACCEPTED, Json(tares.ask(&caller, question).await?)))
}

#[utoipa::path(get, path = "/api/runs/{id}", tag = "runs", security(("key" = ["read"])),
    params(("id" = String, Path)), responses((status = 200, body = Run)))]
async fn get_run(Reader(caller): Reader, State(tares): State<Tares>, Segments(id): Segments<String>) -> Answer<Run> {
    Ok(Json(tares.run(&caller, &id).await?))
}

/// No further call is sent, and the run ends at its next step.
#[utoipa::path(post, path = "/api/runs/{id}/cancel", tag = "runs", security(("key" = ["operator"])),
    params(("id" = String, Path)), responses((status = 200, body = Run)))]
async fn cancel_run(
    Operator(caller): Operator,
    State(tares): State<Tares>,
    Segments(id): Segments<String>,
) -> Answer<Run> {
    Ok(Json(tares.cancel(&caller, &id).await?))
}

/// The calls that wait for a person, oldest first.
#[utoipa::path(get, path = "/api/approvals", tag = "runs", security(("key" = ["read"])),
    responses((status = 200, body = Vec<Approval>)))]
async fn list_approvals(Reader(caller): Reader, State(tares): State<Tares>) -> Answer<Vec<Approval>> {
    Ok(Json(tares.approvals(&caller).await?))
}

/// Decides once; a second decision is a 409. The gate runs again before the call is sent.
#[utoipa::path(post, path = "/api/runs/{id}/calls/{call}/approve", tag = "runs", security(("key" = ["operator"])),
    params(("id" = String, Path), ("call" = String, Path)), request_body = Option<Comment>, responses((status = 200, body = Run)))]
async fn approve_call(
    Operator(caller): Operator,
    State(tares): State<Tares>,
    Segments((id, call)): Segments<(String, String)>,
    Input(body): Input<Option<Comment>>,
) -> Answer<Run> {
    Ok(Json(tares.decide(&caller, &id, &call, true, body.and_then(|body| body.comment)).await?))
}

/// Decides once; a second decision is a 409.
#[utoipa::path(post, path = "/api/runs/{id}/calls/{call}/reject", tag = "runs", security(("key" = ["operator"])),
    params(("id" = String, Path), ("call" = String, Path)), request_body = Option<Comment>, responses((status = 200, body = Run)))]
async fn reject_call(
    Operator(caller): Operator,
    State(tares): State<Tares>,
    Segments((id, call)): Segments<(String, String)>,
    Input(body): Input<Option<Comment>>,
) -> Answer<Run> {
    Ok(Json(tares.decide(&caller, &id, &call, false, body.and_then(|body| body.comment)).await?))
}
