//! Connecting to MCP servers, and which of their tools have been accepted.

mod listing;

use std::collections::HashMap;
use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::Value;
use tares_mcp::{Auth, Server, Session};
use tares_store::{Condition, Key, Range, Record, Stored, Write};

pub use listing::{Drift, ListedTool, ServerReport};
use listing::{Listing, MAX_TOOLS};

use crate::catalog::{Action, Change, McpServer, Snapshot};
use crate::{Caller, Error, Result, Tares};

const LISTINGS: &str = "listings";
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(15);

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
        Ok((listing.unwrap_or_else(|| Listing::untried(&server.url)), unchanged))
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
        let urls: HashMap<_, _> = catalog.mcp_servers.iter().map(|server| (&server.name, &server.url)).collect();
        let report = |Stored { key: Key { sort: name, .. }, value: listing, .. }: Stored<Listing>| {
            let is_current = **urls.get(&name)? == listing.url;
            is_current.then(|| (name.clone(), listing.report(&name)))
        };
        Ok(self.table().load_range(&Range::of(LISTINGS)).await?.into_iter().filter_map(report).collect())
    }

    /// Accepts the tools that were last listed, which are those that a person can have seen.
    pub async fn accept_tools(&self, caller: &Caller, name: &str) -> Result<ServerReport> {
        caller.require_unheld()?;
        let catalog = self.catalog().await?;
        let (mut listing, unchanged) = self.stored_listing(catalog.require(name)?).await?;
        if !listing.has_listed() {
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
