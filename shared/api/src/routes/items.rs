//! The same routes for each kind of catalog item.

use super::Routes;

macro_rules! resource {
    ($module:ident, $item:ident, $tag:literal, $all:literal, $one:literal $(, $secret:literal)?) => {
        mod $module {
            use axum::Json;
            use axum::extract::State;
            use axum::http::StatusCode;
            use serde_json::Value;
            use tares_core::Tares;
            use tares_core::catalog::{Shown, $item as Item};
            use utoipa_axum::routes;

            use crate::auth::{Admin, Reader};
            use crate::error::{Answer, ApiError};
            use crate::extract::{Addressed, InProject, Input};
            use crate::wire::{DONE, Done};

            // utoipa cannot expand a generic type inside a list.
            type Listed = Shown<Item>;

            pub fn routes() -> super::Routes {
                super::Routes::new().routes(routes!(list, create)).routes(routes!(get, update, delete))$(.routes({
                    const _: &str = $secret;
                    routes!(delete_secret)
                }))?
            }

            #[utoipa::path(get, path = $all, tag = $tag, operation_id = concat!("list_", stringify!($module)),
                security(("key" = ["read"])), responses((status = 200, body = inline(Vec<Listed>))))]
            async fn list(Reader(caller): Reader, State(tares): State<Tares>) -> Answer<Vec<Listed>> {
                Ok(Json(tares.list(&caller).await?))
            }

            #[utoipa::path(post, path = $all, tag = $tag, operation_id = concat!("create_", stringify!($module)),
                security(("key" = ["admin"])), request_body = Item, responses((status = 201, body = Shown<Item>)))]
            async fn create(
                Admin(caller): Admin,
                State(tares): State<Tares>,
                Input(body): Input<Value>,
            ) -> Result<(StatusCode, Json<Shown<Item>>), ApiError> {
                Ok((StatusCode::CREATED, Json(tares.create(&caller, body).await?)))
            }

            #[utoipa::path(get, path = $one, tag = $tag, operation_id = concat!("get_", stringify!($module)),
                security(("key" = ["read"])), params(("name" = String, Path), InProject),
                responses((status = 200, body = Shown<Item>)))]
            async fn get(Reader(caller): Reader, State(tares): State<Tares>, Addressed(address): Addressed) -> Answer<Shown<Item>> {
                Ok(Json(tares.get(&caller, &address).await?))
            }

            /// Replaces it, or with no `name` changes only the given fields. A blank secret keeps the stored one.
            #[utoipa::path(put, path = $one, tag = $tag, operation_id = concat!("update_", stringify!($module)),
                security(("key" = ["admin"])), params(("name" = String, Path), InProject, ("If-Match" = Option<String>, Header)),
                request_body = Item, responses((status = 200, body = Shown<Item>)))]
            async fn update(
                Admin(caller): Admin,
                State(tares): State<Tares>,
                Addressed(address): Addressed,
                Input(body): Input<Value>,
            ) -> Answer<Shown<Item>> {
                Ok(Json(tares.update(&caller, address, body).await?))
            }

            #[utoipa::path(delete, path = $one, tag = $tag, operation_id = concat!("delete_", stringify!($module)),
                security(("key" = ["admin"])), params(("name" = String, Path), InProject, ("If-Match" = Option<String>, Header)),
                responses((status = 200, body = Done)))]
            async fn delete(Admin(caller): Admin, State(tares): State<Tares>, Addressed(address): Addressed) -> Answer<Done> {
                tares.delete::<Item>(&caller, &address).await?;
                Ok(DONE)
            }

            $(
            /// Empties one of the write-only fields that `meta.secrets` lists.
            #[utoipa::path(delete, path = $secret, tag = $tag, operation_id = concat!("delete_secret_of_", stringify!($module)),
                security(("key" = ["admin"])), params(("name" = String, Path), ("field" = String, Path)),
                responses((status = 200, body = Done)))]
            async fn delete_secret(
                Admin(caller): Admin,
                State(tares): State<Tares>,
                Addressed(address): Addressed,
                segments: crate::extract::Segments<(String, String)>,
            ) -> Answer<Done> {
                tares.delete_secret::<Item>(&caller, &address, &segments.0.1).await?;
                Ok(DONE)
            }
            )?
        }
    };
}

resource!(project, Project, "projects", "/api/projects", "/api/projects/{name}");
resource!(source, Source, "sources", "/api/sources", "/api/sources/{name}", "/api/sources/{name}/secrets/{field}");
resource!(trigger, Trigger, "triggers", "/api/triggers", "/api/triggers/{name}");
resource!(agent, Agent, "agents", "/api/agents", "/api/agents/{name}", "/api/agents/{name}/secrets/{field}");
resource!(skill, Skill, "skills", "/api/skills", "/api/skills/{name}");
resource!(
    server,
    McpServer,
    "mcp-servers",
    "/api/mcp-servers",
    "/api/mcp-servers/{name}",
    "/api/mcp-servers/{name}/secrets/{field}"
);
resource!(
    provider,
    Provider,
    "providers",
    "/api/providers",
    "/api/providers/{name}",
    "/api/providers/{name}/secrets/{field}"
);
resource!(
    credential,
    Credential,
    "credentials",
    "/api/integrations/github",
    "/api/integrations/github/{name}",
    "/api/integrations/github/{name}/secrets/{field}"
);

pub(super) fn routes() -> Routes {
    [
        project::routes,
        source::routes,
        trigger::routes,
        agent::routes,
        skill::routes,
        server::routes,
        provider::routes,
        credential::routes,
    ]
    .into_iter()
    .fold(Routes::new(), |all, routes| all.merge(routes()))
}
