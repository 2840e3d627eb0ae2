//! One module per resource.

mod audit;
mod catalog;
mod deployment;
mod evidence;
pub(crate) mod ingest;
mod inspect;
mod items;
mod keys;
pub(crate) mod probes;
mod runs;
mod slack;
mod starters;

use tares_core::Tares;
use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<Tares>;

pub(crate) fn settings() -> Routes {
    [
        audit::routes,
        catalog::routes,
        deployment::routes,
        evidence::routes,
        inspect::routes,
        items::routes,
        keys::routes,
        runs::routes,
        starters::routes,
    ]
    .into_iter()
    .fold(Routes::new(), |all, routes| all.merge(routes()))
    .route("/mcp", axum::routing::any(crate::mcp::serve))
}

pub(crate) fn all() -> Routes {
    settings().merge(ingest::routes()).merge(probes::routes())
}
