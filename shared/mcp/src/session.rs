//! A connection to one server.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientConfig, Implementation, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use secrecy::ExposeSecret;
use serde_json::{Map, Value};
use tares_base::outbound;
use tokio::time::timeout;

use crate::oauth::{Grant, Token};
use crate::server::{Headers, Scrubber, parse_header};
use crate::{Auth, ConnectError, Connector, Outcome, Server, Session, Tool, schema, transport};

const MAX_PAGES: usize = 500;
const MAX_LIST_BYTES: usize = 16 << 20;
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

type Client = RunningService<RoleClient, ClientConfig>;

#[derive(Default)]
pub struct HttpConnector;

#[async_trait]
impl Connector for HttpConnector {
    async fn connect(&self, server: &Server, within: Duration) -> Result<Box<dyn Session>, ConnectError> {
        let session = timeout(within, authenticate(server)).await.map_err(|_| ConnectError::TimedOut(within))??;
        Ok(Box::new(session))
    }
}

async fn authenticate(server: &Server) -> Result<HttpSession, ConnectError> {
    let grant = match &server.auth {
        None => return HttpSession::open(server, None).await,
        Some(Auth::Header { name, value }) => {
            return HttpSession::open(server, Some((name, value.expose_secret()))).await;
        }
        Some(Auth::ClientCredentials { token_url, client_id, client_secret, scope }) => Grant {
            token_url,
            client_id,
            client_secret: client_secret.expose_secret().trim(),
            scope: scope.as_deref(),
            resource: server.url.trim(),
        },
    };
    if let Some(token) = grant.cached() {
        match HttpSession::open_with_token(server, token).await {
            // It may have been revoked, and connecting is safe to repeat.
            Err(ConnectError::Unauthorized(_)) => {}
            other => return other,
        }
    }
    HttpSession::open_with_token(server, grant.exchange().await?).await
}

struct HttpSession {
    client: Client,
    tools: Vec<Tool>,
    scrubber: Scrubber,
    token: Option<Token>,
    is_broken: bool,
}

impl HttpSession {
    async fn open_with_token(server: &Server, token: Token) -> Result<Self, ConnectError> {
        let session = Self::open(server, Some(("Authorization", &format!("Bearer {}", token.value)))).await?;
        Ok(Self { token: Some(token), ..session })
    }

    async fn open(server: &Server, auth: Option<(&str, &str)>) -> Result<Self, ConnectError> {
        let url = outbound::parse_url(&server.url).map_err(|why| ConnectError::Settings(format!("the URL {why}")))?;
        let headers = server.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(auth);
        let headers: Result<Headers, _> = headers.map(|(name, value)| parse_header(name, value)).collect();
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.map_err(ConnectError::Settings)?)
            // Otherwise rmcp resends the call that found the session gone.
            .reinit_on_expired_session(false);
        let scrubber = auth.map(|(_, value)| Scrubber::new(value)).unwrap_or_default();
        let client = handshake(config).await.map_err(|error| error.presentable(&scrubber))?;
        let tools = list(&client, &scrubber).await.map_err(|error| error.presentable(&scrubber))?;
        Ok(Self { client, tools, scrubber, token: None, is_broken: false })
    }

    fn failed(&mut self, error: ConnectError) -> Outcome {
        // Some servers answer 400 to a session that they have forgotten, so any failure below MCP starts a new one.
        self.is_broken |= !matches!(error, ConnectError::TimedOut(_));
        if let (ConnectError::Unauthorized(_), Some(token)) = (&error, &self.token) {
            token.forget();
        }
        let error = error.presentable(&self.scrubber);
        if error.is_refusal() {
            Outcome::Error(format!("The call was not run: {error}"))
        } else {
            Outcome::Unknown(error.to_string())
        }
    }
}

#[async_trait]
impl Session for HttpSession {
    fn tools(&self) -> &[Tool] {
        &self.tools
    }

    fn is_usable(&self) -> bool {
        !self.is_broken && !self.client.is_transport_closed() && self.token.as_ref().is_none_or(Token::is_fresh)
    }

    async fn call(&mut self, tool: &str, arguments: Map<String, Value>, within: Duration) -> Outcome {
        if self.client.is_transport_closed() {
            return self.failed(ConnectError::SessionExpired);
        }
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        // `call_tool` would send the call again when the server asks for input.
        match timeout(within, self.client.call_tool_once(request)).await {
            Ok(Ok(CallToolResponse::Complete(result))) => {
                let text: String =
                    result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
                let text = self.scrubber.scrub(&text);
                if result.is_error == Some(true) { Outcome::Error(text) } else { Outcome::Ok(text) }
            }
            Ok(Ok(CallToolResponse::InputRequired(_))) => {
                Outcome::Error("The tool asks a person for more input, which Tares cannot give.".to_owned())
            }
            Ok(Ok(_)) => Outcome::Unknown("the server took the call as a task to finish later".to_owned()),
            Ok(Err(ServiceError::McpError(error))) => {
                let detail = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
                Outcome::Error(self.scrubber.scrub(&format!("The server refused the call: {}{detail}", error.message)))
            }
            Ok(Err(error)) => self.failed(service_failure(error)),
            Err(_) => self.failed(ConnectError::TimedOut(within)),
        }
    }

    async fn close(mut self: Box<Self>) {
        // A server that misses the goodbye lets the session expire.
        let _ = timeout(CLOSE_TIMEOUT, self.client.close()).await;
    }
}

async fn handshake(config: StreamableHttpClientTransportConfig) -> Result<Client, ConnectError> {
    let identity = ClientConfig::new(Default::default(), Implementation::new("tares", env!("CARGO_PKG_VERSION")));
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let transport = StreamableHttpClientTransport::with_client(transport::Http, config);
    identity.serve_with_lifecycle(transport, lifecycle).await.map_err(handshake_failure)
}

async fn list(client: &Client, scrubber: &Scrubber) -> Result<Vec<Tool>, ConnectError> {
    let (mut tools, mut names, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut cursor, mut bytes) = (None, 0);
    for _ in 0..MAX_PAGES {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let page = client.list_tools(Some(request)).await.map_err(service_failure)?;
        for listed in page.tools.into_iter().filter(|listed| names.insert(listed.name.clone())) {
            let tool = Tool {
                name: listed.name.into_owned(),
                description: scrubber.scrub(&listed.description.unwrap_or_default()),
                schema: schema::portable(&Value::Object((*listed.input_schema).clone())),
                read_only: listed.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
            };
            bytes += tool.name.len() + tool.description.len() + tool.schema.to_string().len();
            tools.push(tool);
        }
        if bytes > MAX_LIST_BYTES {
            return Err(ConnectError::TooLarge(MAX_LIST_BYTES));
        }
        cursor = page.next_cursor.filter(|next| !next.is_empty() && cursors.insert(next.clone()));
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(ConnectError::Protocol(format!("its tool list has more than {MAX_PAGES} pages")))
}

fn handshake_failure(error: ClientInitializeError) -> ConnectError {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_failure(*fallback),
        ClientInitializeError::TransportError { error, .. } => transport_failure(error),
        ClientInitializeError::JsonRpcError(error) => ConnectError::Rejected(error.message.into_owned()),
        other => ConnectError::Protocol(other.to_string()),
    }
}

fn service_failure(error: ServiceError) -> ConnectError {
    match error {
        ServiceError::TransportSend(error) => transport_failure(error),
        ServiceError::McpError(error) => ConnectError::Rejected(error.message.into_owned()),
        other => ConnectError::Protocol(other.to_string()),
    }
}

fn transport_failure(error: DynamicTransportError) -> ConnectError {
    match error.error.downcast_ref() {
        Some(transport::Error::Client(own)) => own.clone(),
        _ => ConnectError::Broken(error.error.to_string()),
    }
}
