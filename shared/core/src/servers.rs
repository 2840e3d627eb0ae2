//! Connecting to MCP servers, and which of their tools have been accepted.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tares_base::text::clip;
use tares_mcp::{Auth, Server, Session, Tool};
use tares_store::{Condition, Key, Range, Record, Stored, Write};
use utoipa::ToSchema;

use crate::catalog::{Action, Change, McpServer, Snapshot};
use crate::{Caller, Error, Result, Tares};

const LISTINGS: &str = "listings";
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(15);
// These keep a listing within a row.
const MAX_TOOLS: usize = 1_000;
const DESCRIPTION_CHARS_IN_ALL: usize = 40_000;

/// How a tool compares with the list that was accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    Accepted,
    /// Its description or schema changed. It stays available.
    Changed,
    /// Withheld until it is accepted.
    New,
    /// Withheld until it is accepted.
    NoLongerReadOnly,
}

impl Drift {
    /// Why a tool is withheld, if it is.
    pub(crate) fn withheld(self) -> Option<&'static str> {
        match self {
            Self::Accepted | Self::Changed => None,
            Self::New => Some("it was added after the server's tools were accepted"),
            Self::NoLongerReadOnly => Some("it was read-only when it was accepted, and no longer is"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedTool {
    pub name: String,
    /// What agents and rules call it.
    pub offered_as: String,
    pub description: String,
    /// The server's own claim.
    pub read_only: bool,
    pub drift: Drift,
}

/// What a server answered when it was last reached.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServerReport {
    pub ok: bool,
    pub tools: Vec<ListedTool>,
    /// What to fix.
    pub error: Option<String>,
    /// Since when it has answered like this; none if it has never been tried.
    pub since: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    fingerprint: String,
    read_only: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    url: String,
    /// None until the first listing succeeds.
    accepted: Option<BTreeMap<String, Known>>,
    latest: Vec<(String, String, Known)>,
    error: Option<String>,
    since: Option<Timestamp>,
}

impl Record for Listing {}

impl Listing {
    /// None for a tool that the server no longer lists.
    pub fn drift(&self, tool: &str) -> Option<Drift> {
        let (.., now) = self.latest.iter().find(|(name, ..)| name == tool)?;
        Some(match self.accepted_as(tool) {
            None => Drift::New,
            Some(then) if then.read_only && !now.read_only => Drift::NoLongerReadOnly,
            Some(then) if then != now => Drift::Changed,
            Some(_) => Drift::Accepted,
        })
    }

    /// A claim to be read-only counts only if it was made when the tool was accepted.
    pub fn is_read_only(&self, tool: &str) -> bool {
        self.accepted_as(tool).is_some_and(|known| known.read_only)
    }

    fn accepted_as(&self, tool: &str) -> Option<&Known> {
        self.accepted.as_ref()?.get(tool)
    }

    fn accept(&mut self) {
        self.accepted = Some(self.latest.iter().map(|(name, _, known)| (name.clone(), known.clone())).collect());
    }

    fn after(mut self, listed: std::result::Result<&[Tool], &String>) -> Self {
        self.error = listed.err().map(|fault| clip(fault, 1_000).into_owned());
        if let Ok(tools) = listed {
            let describe = |tool: &Tool| clip(&tool.description, DESCRIPTION_CHARS_IN_ALL / tools.len()).into_owned();
            let known = |tool: &Tool| Known { fingerprint: tool.fingerprint(), read_only: tool.read_only };
            self.latest = tools.iter().map(|tool| (tool.name.clone(), describe(tool), known(tool))).collect();
            if self.accepted.is_none() {
                self.accept();
            }
        }
        self
    }

    fn report(&self, server: &str) -> ServerReport {
        let names: Vec<_> = self.latest.iter().map(|(name, ..)| (server, name.as_str())).collect();
        let tools =
            self.latest.iter().zip(tares_mcp::offered_names(&names)).map(|((name, description, known), offered_as)| {
                let drift = self.drift(name).unwrap_or(Drift::New);
                ListedTool {
                    name: name.clone(),
                    offered_as,
                    description: description.clone(),
                    read_only: known.read_only,
                    drift,
                }
            });
        let ok = self.error.is_none() && self.accepted.is_some();
        ServerReport { ok, tools: tools.collect(), error: self.error.clone(), since: self.since }
    }
}

fn key(server: &str) -> Key {
    Key::new(LISTINGS, server)
}

pub(crate) fn forget(server: &str) -> Write {
    Write::delete(key(server))
}

/// An open session, or why there is none.
pub(crate) type Connection = std::result::Result<Box<dyn Session>, String>;

impl Tares {
    /// What was accepted at one URL says nothing of another.
    async fn stored_listing(&self, server: &McpServer) -> Result<(Listing, Condition)> {
        let stored = self.table().load::<Listing>(&key(&server.name)).await?;
        let unchanged = Condition::as_loaded(&stored);
        let listing = stored.map(|Stored { value, .. }| value).filter(|listing| listing.url == server.url);
        Ok((listing.unwrap_or_else(|| Listing { url: server.url.clone(), ..Listing::default() }), unchanged))
    }

    pub(crate) async fn listing(&self, server: &McpServer) -> Result<Listing> {
        Ok(self.stored_listing(server).await?.0)
    }

    /// Connects, and records what the server listed or why it could not.
    pub(crate) async fn connect(
        &self,
        catalog: &Snapshot,
        server: &McpServer,
        within: Duration,
    ) -> Result<(Connection, Listing)> {
        let connection = self.open_session(catalog, server, within).await?;
        loop {
            let (known, unchanged) = self.stored_listing(server).await?;
            let mut listing = known.clone().after(connection.as_ref().map(|session| session.tools()));
            if listing == known {
                return Ok((connection, listing));
            }
            listing.since = Some(self.now());
            if self.table().try_commit(vec![listing.put(key(&server.name)).when(unchanged)]).await? {
                return Ok((connection, listing));
            }
        }
    }

    async fn open_session(&self, catalog: &Snapshot, server: &McpServer, within: Duration) -> Result<Connection> {
        let field = if server.oauth.is_some() { McpServer::CLIENT_SECRET } else { McpServer::AUTH_VALUE };
        let auth = match (self.reveal(catalog, server, field).await?, &server.oauth) {
            (Err(fault), _) => return Ok(Err(fault)),
            (Ok(None), Some(_)) => return Ok(Err("`oauth.client_secret` has not been entered".to_owned())),
            (Ok(None), None) => None,
            (Ok(Some(secret)), Some(oauth)) => Some(Auth::ClientCredentials {
                token_url: oauth.token_url.clone(),
                client_id: oauth.client_id.clone(),
                client_secret: secret.value,
                scope: oauth.scope.clone(),
            }),
            (Ok(Some(secret)), None) => {
                let value = if secret.is_token {
                    format!("Bearer {}", secret.value.expose_secret()).into()
                } else {
                    secret.value
                };
                Some(Auth::Header { name: server.auth_header().to_owned(), value })
            }
        };
        let target = Server { url: server.url.trim().to_owned(), headers: server.headers.clone(), auth };
        Ok(match self.options.mcp.connect(&target, within).await {
            Ok(session) if session.tools().len() > MAX_TOOLS => Err(format!("it lists more than {MAX_TOOLS} tools")),
            Ok(session) => Ok(session),
            Err(error) => Err(catalog.redactor().redact(&error.to_string()).into_owned()),
        })
    }

    /// Connects live and lists the tools.
    pub async fn test_server(&self, name: &str) -> Result<ServerReport> {
        let catalog = self.catalog().await?;
        let (connection, listing) = self.connect(&catalog, catalog.require(name)?, CONNECT_TIME).await?;
        Ok(live_report(name, connection, &listing).await)
    }

    /// As [`Self::test_server`], for a server that has not been saved. Nothing is recorded.
    pub async fn test_unsaved_server(&self, caller: &Caller, body: Value) -> Result<ServerReport> {
        let (catalog, server) = self.unsaved::<McpServer>(caller, body).await?;
        let connection = self.open_session(&catalog, &server, CONNECT_TIME).await?;
        let listing = self.listing(&server).await?.after(connection.as_ref().map(|session| session.tools()));
        Ok(live_report(&server.name, connection, &listing).await)
    }

    /// What the server answered last, without connecting.
    pub async fn server_report(&self, name: &str) -> Result<ServerReport> {
        Ok(self.listing(self.catalog().await?.require(name)?).await?.report(name))
    }

    /// The report of each server that has been tried at its present URL, by name.
    pub(crate) async fn server_reports(&self, catalog: &Snapshot) -> Result<Vec<(String, ServerReport)>> {
        let report = |Stored { key: Key { sort: name, .. }, value: listing, .. }: Stored<Listing>| {
            let is_current = catalog.find::<McpServer>(&name)?.url == listing.url;
            is_current.then(|| (name.clone(), listing.report(&name)))
        };
        Ok(self.table().load_range(&Range::of(LISTINGS)).await?.into_iter().filter_map(report).collect())
    }

    /// Accepts the tools that were last listed, which are those that a person can have seen.
    pub async fn accept_tools(&self, caller: &Caller, name: &str) -> Result<ServerReport> {
        caller.require_unheld()?;
        let catalog = self.catalog().await?;
        let (mut listing, unchanged) = self.stored_listing(catalog.require(name)?).await?;
        if listing.accepted.is_none() {
            return Err(Error::Conflict(format!("`{name}` has never listed its tools; test it first")));
        }
        let drifted = listing.report(name).tools.into_iter().filter(|tool| tool.drift != Drift::Accepted);
        let change =
            Change::outside(Action::Changed, "tools", name, drifted.map(|tool| format!("+ {}\n", tool.name)).collect());
        listing.accept();
        let writes =
            vec![listing.put(key(name)).when(unchanged), self.record_changes(&catalog.settings, caller, &[change])];
        if !self.table().try_commit(writes).await? {
            return Err(Error::Conflict("the server's tools have just changed; look at them again".to_owned()));
        }
        Ok(listing.report(name))
    }
}

/// Has the whole descriptions, and no tools that the server did not just list.
async fn live_report(name: &str, connection: Connection, listing: &Listing) -> ServerReport {
    let mut report = listing.report(name);
    match connection {
        Ok(session) => {
            report
                .tools
                .iter_mut()
                .zip(session.tools())
                .for_each(|(listed, tool)| listed.description.clone_from(&tool.description));
            session.close().await;
        }
        Err(_) => report.tools.clear(),
    }
    report
}
