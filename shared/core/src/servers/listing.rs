//! A server's tools as last listed, beside those that were accepted. Pure.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_base::text::clip;
use tares_mcp::Tool;
use tares_store::Record;
use utoipa::ToSchema;

// These keep a listing within a row.
pub(super) const MAX_TOOLS: usize = 1_000;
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
    pub(super) url: String,
    /// None until the first listing succeeds.
    accepted: Option<BTreeMap<String, Known>>,
    latest: Vec<(String, String, Known)>,
    error: Option<String>,
    pub(super) since: Option<Timestamp>,
}

impl Record for Listing {}

impl Listing {
    pub(super) fn untried(url: &str) -> Self {
        Self { url: url.to_owned(), ..Self::default() }
    }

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

    pub(super) fn has_listed(&self) -> bool {
        self.accepted.is_some()
    }

    fn accepted_as(&self, tool: &str) -> Option<&Known> {
        self.accepted.as_ref()?.get(tool)
    }

    pub(super) fn accept(&mut self) {
        self.accepted = Some(self.latest.iter().map(|(name, _, known)| (name.clone(), known.clone())).collect());
    }

    pub(super) fn after(mut self, listed: Result<&[Tool], &String>) -> Self {
        self.error = listed.err().map(|fault| clip(fault, 1_000).into_owned());
        if let Ok(tools) = listed {
            let describe = |tool: &Tool| clip(&tool.description, DESCRIPTION_CHARS_IN_ALL / tools.len()).into_owned();
            let known = |tool: &Tool| Known { fingerprint: tool.fingerprint(), read_only: tool.read_only };
            self.latest = tools.iter().map(|tool| (tool.name.clone(), describe(tool), known(tool))).collect();
            if !self.has_listed() {
                self.accept();
            }
        }
        self
    }

    pub(super) fn report(&self, server: &str) -> ServerReport {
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
        let ok = self.error.is_none() && self.has_listed();
        ServerReport { ok, tools: tools.collect(), error: self.error.clone(), since: self.since }
    }
}
