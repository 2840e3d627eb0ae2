//! The HTTP under rmcp.
//!
//! rmcp's own hides the status of a 5xx that holds a JSON-RPC error, and that status decides between `error` and
//! `unknown`. This one also opens no standing stream, resumes none, and tolerates odd tools and results.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder, Response};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};
use tares_base::{outbound, text};

use crate::server::Headers;
use crate::{ConnectError, content};

const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_REFUSAL_BYTES: usize = 64 << 10;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const SESSION_ID: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const METHOD_NOT_FOUND: i32 = -32601;

pub type Error = StreamableHttpError<ConnectError>;

#[derive(Clone)]
pub struct Http;

impl StreamableHttpClient for Http {
    type Error = ConnectError;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session_id: Option<Arc<str>>,
        _auth: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        Target { uri, session_id, headers }.exchange(&serde_json::to_value(message)?).await.map_err(Error::Client)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session_id: Arc<str>,
        _auth: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        // A server that misses this lets the session expire.
        let _ = Target { uri, session_id: Some(session_id), headers }.request(Method::DELETE).send().await;
        Ok(())
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        _session_id: Option<Arc<str>>,
        _last_event_id: Option<String>,
        _auth: Option<String>,
        _headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Error> {
        Err(Error::ServerDoesNotSupportSse)
    }
}

struct Target {
    uri: Arc<str>,
    session_id: Option<Arc<str>>,
    headers: Headers,
}

impl Target {
    fn request(&self, method: Method) -> RequestBuilder {
        let request =
            outbound::client().request(method, &*self.uri).headers(self.headers.clone().into_iter().collect());
        let request = request.header("accept", "application/json, text/event-stream");
        self.session_id.iter().fold(request, |request, id| request.header(SESSION_ID, &**id))
    }

    async fn post(&self, message: &Value) -> reqwest::Result<Response> {
        outbound::send(self.request(Method::POST).json(message).build()?).await
    }

    async fn exchange(&self, message: &Value) -> Result<StreamableHttpPostResponse, ConnectError> {
        let method = message["method"].as_str().unwrap_or_default();
        let response = self.post(message).await?;
        if (method.is_empty() || message["id"].is_null()) && response.status().is_success() {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session_id = header(&response, SESSION_ID).map(str::to_owned);
        let mut reply = match self.reply(response, method, &message["id"]).await {
            Ok(reply) if method != "server/discover" || reply["result"].is_object() => reply,
            Err(error) if method != "server/discover" || matches!(error, ConnectError::Unauthorized(_)) => {
                return Err(error);
            }
            // Older servers reject discovery in all sorts of ways. This sends rmcp on to their handshake.
            _ => json!({"error": {"code": METHOD_NOT_FOUND, "message": "no discovery"}}),
        };
        reply["jsonrpc"] = "2.0".into();
        reply["id"] = message["id"].clone();
        if let Some(result) = reply.get_mut("result") {
            if !result.is_object() && !result.is_null() {
                return Err(ConnectError::Protocol("its result is not an object".to_owned()));
            }
            simplify(method, result);
        }
        let reply = serde_json::from_value(reply).map_err(|error| ConnectError::Protocol(error.to_string()))?;
        Ok(StreamableHttpPostResponse::Json(reply, session_id))
    }

    /// The JSON-RPC answer to request `id`.
    async fn reply(&self, response: Response, method: &str, id: &Value) -> Result<Value, ConnectError> {
        match response.status().as_u16() {
            200..=299 => {}
            status @ 300..=399 => return Err(ConnectError::Redirected(status)),
            status @ (401 | 403) => return Err(ConnectError::Unauthorized(status)),
            404 if self.session_id.is_some() => return Err(ConnectError::SessionExpired),
            status @ (404 | 405) if method == "initialize" => {
                return Err(if self.streams_on_get().await {
                    ConnectError::SseOnly
                } else {
                    ConnectError::NoEndpoint(status)
                });
            }
            status => return Err(ConnectError::Status { status, message: refusal_text(response).await }),
        }
        let media_type = media_type(&response);
        if media_type == EVENT_STREAM {
            return self.reply_in_stream(response, id).await;
        }
        let body = outbound::read_body(response, MAX_ANSWER_BYTES).await?;
        match serde_json::from_str(&text::decode(&body)) {
            Ok(reply) if answers(&reply, id) => Ok(reply),
            _ if media_type == "text/html" => Err(ConnectError::NotMcp("an HTML page".to_owned())),
            _ if body.is_empty() => Err(ConnectError::NotMcp("an empty body".to_owned())),
            _ => Err(ConnectError::NotMcp(format!("other content ({media_type})"))),
        }
    }

    async fn reply_in_stream(&self, response: Response, id: &Value) -> Result<Value, ConnectError> {
        let mut total = 0;
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            total += chunk.len();
            if total > MAX_ANSWER_BYTES { Err(ConnectError::TooLarge(MAX_ANSWER_BYTES)) } else { Ok(chunk) }
        });
        let mut events = Box::pin(SseStream::from_bytes_stream(chunks).map_err(stream_failure));
        while let Some(event) = events.try_next().await? {
            if event.event.as_deref() == Some("endpoint") {
                return Err(ConnectError::NotMcp("an old SSE-only stream".to_owned()));
            }
            let message: Value = serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default();
            if answers(&message, id) {
                // Reading to the end lets the connection be used again.
                tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, events.try_for_each(async |_| Ok(()))));
                return Ok(message);
            }
            if message["method"].is_string() && !message["id"].is_null() {
                self.answer_server(&message).await;
            }
        }
        Err(ConnectError::Broken("the event stream ended".to_owned()))
    }

    /// A server may wait for the answer to a request of its own. Tares offers it nothing but `ping`.
    async fn answer_server(&self, request: &Value) {
        let answer = if request["method"] == "ping" {
            json!({"jsonrpc": "2.0", "id": request["id"], "result": {}})
        } else {
            json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": METHOD_NOT_FOUND, "message": "not supported"}})
        };
        // If this is lost, the call's own deadline ends the wait.
        let _ = self.post(&answer).await;
    }

    async fn streams_on_get(&self) -> bool {
        self.request(Method::GET).send().await.is_ok_and(|response| media_type(&response) == EVENT_STREAM)
    }
}

fn answers(message: &Value, id: &Value) -> bool {
    let is_error = message["error"]["code"].is_number();
    (message["id"] == *id && (is_error || message.get("result").is_some())) || (message["id"].is_null() && is_error)
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn media_type(response: &Response) -> String {
    let content_type = header(response, "content-type").unwrap_or("no content type");
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

async fn refusal_text(response: Response) -> String {
    let reason = response.status().canonical_reason().unwrap_or("no reason given");
    let is_page = media_type(&response) == "text/html";
    let body = outbound::read_body(response, MAX_REFUSAL_BYTES).await.unwrap_or_default();
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    match json["error"]["message"].as_str() {
        Some(message) => message.to_owned(),
        None if is_page || body.is_empty() => reason.to_owned(),
        None => text::decode(&body).into_owned(),
    }
}

fn stream_failure(error: SseError) -> ConnectError {
    match error {
        SseError::Body(cause) => {
            cause.downcast().map_or_else(|other| ConnectError::Broken(other.to_string()), |own| *own)
        }
        other => ConnectError::Protocol(other.to_string()),
    }
}

/// Reduces a result to what Tares uses, since rmcp rejects a whole list or result over one odd part.
fn simplify(method: &str, result: &mut Value) {
    if method == "tools/list" {
        let listed = result["tools"].as_array().into_iter().flatten().filter(|tool| tool["name"].is_string());
        let tools = listed.map(|tool| {
            json!({
                "name": tool["name"],
                "description": tool["description"].as_str().or(tool["title"].as_str()).unwrap_or_default(),
                "inputSchema": tool["inputSchema"].as_object().cloned().unwrap_or_default(),
                "annotations": {"readOnlyHint": tool["annotations"]["readOnlyHint"] == true},
            })
        });
        result["tools"] = tools.collect();
    } else if method == "tools/call" && result["resultType"].as_str().is_none_or(|kind| kind == "complete") {
        let content = [json!({"type": "text", "text": content::render(result)})];
        *result = json!({"resultType": "complete", "content": content, "isError": result["isError"] == true});
    }
}
