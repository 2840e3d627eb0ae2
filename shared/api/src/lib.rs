//! The HTTP API. On AWS each router is one function; `tares up` serves them all.

mod auth;
mod error;
mod extract;
mod guard;
mod mcp;
mod openapi;
mod routes;
pub mod wire;

use axum::Router;
use axum::http::{HeaderValue, header};
use tares_core::Tares;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa_axum::router::OpenApiRouter;

pub use guard::KeyShown;
pub use openapi::openapi;

/// Whether `path` is the API's, and not one of the console's.
pub fn owns(path: &str) -> bool {
    let first = path.trim_start_matches('/').split('/').next().unwrap_or_default();
    ["api", "health", "ingest", "mcp", "read", "slack", "stats", "suspects", "v1"].contains(&first)
}

/// Deliveries from senders.
pub fn ingest_router(tares: Tares) -> Router {
    serve(routes::ingest::routes(), tares)
}

/// The routes that connect out with a stored secret.
pub fn probe_router(tares: Tares) -> Router {
    serve(routes::probes::routes(), tares)
}

/// Everything else. It reads no secret.
pub fn settings_router(tares: Tares) -> Router {
    serve(routes::settings(), tares)
}

/// Every route, for a process that serves many requests at once.
pub fn router(tares: Tares) -> Router {
    let guard = axum::middleware::from_fn_with_state(guard::Guard::new(tares.clone()), guard::guard);
    serve(routes::all().layer(guard), tares)
}

fn serve(routes: OpenApiRouter<Tares>, tares: Tares) -> Router {
    let always = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Router::from(routes)
        .fallback(error::no_route)
        .method_not_allowed_fallback(error::wrong_method)
        .layer(CatchPanicLayer::custom(error::panicked))
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(tares)
}
