//! Servers that, unlike the test kit's, keep no record and can stream.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// Serves until the process ends, and returns the URL.
pub async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
    url
}

/// Answers every request with the bytes that it was last given.
#[derive(Clone)]
pub struct Canned {
    pub url: String,
    body: Arc<Mutex<Vec<u8>>>,
}

impl Canned {
    pub async fn start() -> Self {
        let body = Arc::<Mutex<Vec<u8>>>::default();
        let shared = body.clone();
        Self { url: serve(Router::new().fallback(async move |_: String| shared.lock().unwrap().clone())).await, body }
    }

    pub fn body(&self) -> Vec<u8> {
        self.body.lock().unwrap().clone()
    }

    pub fn set(&self, body: impl Into<Vec<u8>>) {
        *self.body.lock().unwrap() = body.into();
    }
}

pub fn result(request: &Value, result: Value) -> Response {
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

/// An MCP server with the one tool `restart`. `answer` may take over any request.
pub async fn mcp(answer: impl Fn(&Value) -> Option<Response> + Clone + Send + Sync + 'static) -> String {
    let handle = async move |Json(request): Json<Value>| {
        answer(&request).unwrap_or_else(|| match request["method"].as_str() {
            Some("initialize") => {
                let server = json!({"name": "stub", "version": "1"});
                result(
                    &request,
                    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}),
                )
            }
            Some("tools/list") => result(&request, json!({"tools": [{"name": "restart"}]})),
            Some("tools/call") => result(&request, json!({"content": []})),
            _ => StatusCode::ACCEPTED.into_response(),
        })
    };
    serve(Router::new().fallback(handle)).await
}
