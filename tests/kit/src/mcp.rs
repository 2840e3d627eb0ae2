//! An MCP server that records its calls and misbehaves on demand.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::serve::{Received, Stub};
use crate::{Latch, eventually, text};

const STATELESS_VERSION: &str = "2026-07-28";

/// What the server does once it has taken a call.
#[derive(Clone, Debug)]
pub enum Behaviour {
    Text(String),
    /// This `tools/call` result.
    Result(Value),
    /// This result, in an event stream.
    Streamed(Value),
    /// Answers once the latch opens, which may be never.
    Held(Latch),
    /// Drops the connection.
    HangUp,
    /// Ends the event stream with no answer.
    EmptyStream,
    /// A JSON-RPC error under this HTTP status.
    RpcError(u16),
}

/// Changed through [`Mcp::set`], at any time.
#[derive(Default)]
pub struct McpSettings {
    pub tools: Vec<Value>,
    /// By tool. The others answer `<tool> done`.
    pub behaviours: HashMap<String, Behaviour>,
    pub page_size: Option<usize>,
    /// The last page names itself as the next.
    pub repeats_cursor: bool,
    /// Speaks the revision with no handshake and no session.
    pub is_stateless: bool,
    /// Anything without this header and value gets a 401.
    pub required_header: Option<(&'static str, String)>,
    /// Raising it expires every session.
    pub session: u32,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub request: Received,
}

#[derive(Default)]
struct State {
    settings: McpSettings,
    calls: Vec<Call>,
}

pub struct Mcp {
    stub: Stub,
    state: Arc<Mutex<State>>,
}

impl Mcp {
    /// Serves `restart`, `rollback`, `delete_pod` and the read-only `status`.
    pub async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let tools = [("restart", false), ("rollback", false), ("delete_pod", false), ("status", true)];
        state.lock().unwrap().settings.tools = tools.map(|(name, read_only)| Self::tool(name, read_only)).into();
        let shared = state.clone();
        let stub = Stub::start(move |request| {
            let (latch, response) = shared.lock().unwrap().answer(request);
            async move {
                if let Some(latch) = latch {
                    latch.opened().await;
                }
                response
            }
        });
        Self { stub: stub.await, state }
    }

    /// A tool's listing. It takes a `service`.
    pub fn tool(name: &str, read_only: bool) -> Value {
        json!({
            "name": name,
            "description": format!("Runs {name} on a service"),
            "inputSchema": {"type": "object", "properties": {"service": {"type": "string"}}},
            "annotations": {"readOnlyHint": read_only},
        })
    }

    /// It answers on every other path too.
    pub fn url(&self) -> String {
        format!("{}/mcp", self.stub.origin)
    }

    pub fn set(&self, change: impl FnOnce(&mut McpSettings)) {
        change(&mut self.state.lock().unwrap().settings);
    }

    pub fn on(&self, tool: &str, behaviour: Behaviour) {
        self.set(|settings| drop(settings.behaviours.insert(tool.to_owned(), behaviour)));
    }

    /// The calls that it acted on.
    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().calls.clone()
    }

    pub fn called(&self) -> Vec<String> {
        self.calls().into_iter().map(|call| call.tool).collect()
    }

    pub async fn wait_for_calls(&self, count: usize) {
        eventually(async || (self.calls().len() >= count).then_some(()).ok_or(format!("called {:?}", self.called())))
            .await
    }

    /// Every HTTP request, refused ones included.
    pub fn received(&self) -> Vec<Received> {
        self.stub.received()
    }
}

impl State {
    fn answer(&mut self, request: Received) -> (Option<Latch>, Response) {
        let settings = &self.settings;
        let session = settings.session.to_string();
        let id = request.json["id"].clone();
        let response = match request.json["method"].as_str().unwrap_or_default() {
            _ if settings.required_header.as_ref().is_some_and(|(name, value)| request.header(name) != Some(value)) => {
                StatusCode::UNAUTHORIZED.into_response()
            }
            _ if request.method != Method::POST => StatusCode::METHOD_NOT_ALLOWED.into_response(),
            "server/discover" if settings.is_stateless => {
                let found = json!({"supportedVersions": [STATELESS_VERSION], "capabilities": {"tools": {}}});
                Json(answer(&id, cacheable(found))).into_response()
            }
            "initialize" if !settings.is_stateless => {
                let server = json!({"name": "stub", "version": "1"});
                let result =
                    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server});
                ([("mcp-session-id", session)], Json(answer(&id, result))).into_response()
            }
            _ if !settings.is_stateless && request.header("mcp-session-id").is_none() => rpc_error(400, &Value::Null),
            _ if !settings.is_stateless && request.header("mcp-session-id") != Some(&session) => rpc_error(404, &id),
            _ if id.is_null() => StatusCode::ACCEPTED.into_response(),
            "tools/list" => Json(answer(&id, self.page(&request.json["params"]["cursor"]))).into_response(),
            "tools/call" => return self.call(&id, request),
            _ => rpc_error(200, &id),
        };
        (None, response)
    }

    fn page(&self, cursor: &Value) -> Value {
        let McpSettings { tools, page_size, repeats_cursor, .. } = &self.settings;
        let start = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let end = page_size.map_or(tools.len(), |size| tools.len().min(start + size));
        let mut page = json!({"tools": tools[start..end]});
        if end < tools.len() || *repeats_cursor {
            page["nextCursor"] = if end < tools.len() { end } else { start }.to_string().into();
        }
        if self.settings.is_stateless { cacheable(page) } else { page }
    }

    fn call(&mut self, id: &Value, request: Received) -> (Option<Latch>, Response) {
        let tool = text(&request.json["params"]["name"]).to_owned();
        let done = format!("{tool} done");
        let behaviour = self.settings.behaviours.get(&tool).cloned().unwrap_or_else(|| Behaviour::Text(done.clone()));
        self.calls.push(Call { tool, arguments: request.json["params"]["arguments"].clone(), request });
        let say = |text| Json(answer(id, json!({"content": [{"type": "text", "text": text}]}))).into_response();
        let stream = |body: Body| ([("content-type", "text/event-stream")], body).into_response();
        let response = match behaviour {
            Behaviour::Held(latch) => return (Some(latch), say(done)),
            Behaviour::Text(text) => say(text),
            Behaviour::Result(result) => Json(answer(id, result)).into_response(),
            Behaviour::Streamed(result) => {
                let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": 1}});
                stream(format!("id: 0\ndata:\n\ndata: {progress}\n\ndata: {}\n\n", answer(id, result)).into())
            }
            Behaviour::HangUp => {
                stream(Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("hang up"))])))
            }
            Behaviour::EmptyStream => stream("id: 1\ndata:\n\n".into()),
            Behaviour::RpcError(status) => rpc_error(status, id),
        };
        (None, response)
    }
}

fn answer(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn cacheable(mut result: Value) -> Value {
    result["resultType"] = "complete".into();
    result["ttlMs"] = 0.into();
    result["cacheScope"] = "private".into();
    result
}

fn rpc_error(status: u16, id: &Value) -> Response {
    let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": "the stub says no"}});
    (StatusCode::from_u16(status).unwrap(), Json(error)).into_response()
}
