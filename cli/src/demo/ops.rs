//! The shop's MCP server, behind a token.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::service::Service;
use super::shop::{SERVICES, Shop};

type Effect = fn(&Service) -> Result<String, String>;

const READ_ONLY: &str = "status";
const TOOLS: [(&str, &str, Effect); 5] = [
    (READ_ONLY, "Shows whether a service runs, its release, its gateway and blocking queries.", Service::status),
    ("restart", "Replaces a service's instance, and wipes its scratch volume.", Service::restart),
    ("cancel_blocking_query", "Cancels the query that locks a service's table.", Service::cancel_blocking_query),
    ("rollback", "Deploys the release that a service had before its latest.", Service::rollback),
    ("fail_over", "Switches a service to the card gateway's standby region.", Service::fail_over),
];

/// Returns its URL.
pub async fn start(shop: Shop, token: &str) -> Result<String> {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let mcp =
        StreamableHttpService::new(move || Ok(Ops(shop.clone())), Arc::new(NeverSessionManager::default()), config);
    let expected = format!("Bearer {token}");
    let guard = move |request: Request, next: Next| {
        let is_allowed = request.headers().get(header::AUTHORIZATION).is_some_and(|given| *given == *expected);
        async move { if is_allowed { next.run(request).await } else { StatusCode::UNAUTHORIZED.into_response() } }
    };
    let (listener, url) = super::listen().await?;
    tokio::spawn(axum::serve(listener, Router::new().route_service("/mcp", mcp).layer(from_fn(guard))).into_future());
    Ok(url + "/mcp")
}

struct Ops(Shop);

impl Ops {
    fn call(&self, request: &CallToolRequestParams) -> Result<String, String> {
        let (.., effect) = TOOLS.iter().find(|(name, ..)| *name == request.name).ok_or("there is no such tool")?;
        let name = request.arguments.as_ref().and_then(|arguments| arguments.get("service")?.as_str());
        effect(self.0.service(name.unwrap_or_default())?)
    }
}

impl ServerHandler for Ops {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let service = json!({"type": "string", "enum": SERVICES});
        let schema = json!({"type": "object", "properties": {"service": service}, "required": ["service"]});
        let tools = TOOLS.map(|(name, description, _)| {
            Tool::new(name, description, rmcp::model::object(schema.clone()))
                .with_annotations(ToolAnnotations::new().read_only(name == READ_ONLY))
        });
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match self.call(&request) {
            Ok(done) => CallToolResult::success(vec![ContentBlock::text(done)]),
            Err(fault) => CallToolResult::error(vec![ContentBlock::text(fault)]),
        };
        Ok(result.into())
    }
}
