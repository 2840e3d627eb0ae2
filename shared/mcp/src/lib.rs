//! The MCP client: connect, list, name, call.

mod content;
mod error;
mod names;
mod oauth;
mod schema;
mod server;
mod session;
mod transport;

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

pub use error::ConnectError;
pub use names::offered_names;
pub use server::{Auth, Server, check_header};
pub use session::HttpConnector;

#[async_trait]
pub trait Connector: Send + Sync {
    /// Connects, and lists the server's tools.
    async fn connect(&self, server: &Server, within: Duration) -> Result<Box<dyn Session>, ConnectError>;
}

#[async_trait]
pub trait Session: Send + Sync {
    fn tools(&self) -> &[Tool];

    /// False after an expired session, an expired token or a broken transport: connect anew before the next call.
    fn is_usable(&self) -> bool;

    /// Sends the call at most once.
    async fn call(&mut self, tool: &str, arguments: Map<String, Value>, within: Duration) -> Outcome;

    async fn close(self: Box<Self>);
}

/// What came of a call. The text is never empty, and is not capped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok(String),
    /// The tool failed, the server refused, or nothing was sent.
    Error(String),
    /// The call was sent and may have taken effect.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = McpTool)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// An object schema that every provider accepts.
    pub schema: Value,
    /// The server's own claim.
    pub read_only: bool,
}

impl Tool {
    /// Changes when the description, the schema or the read-only claim does.
    pub fn fingerprint(&self) -> String {
        let mut identity = json!([self.description, self.schema, self.read_only]);
        identity.sort_all_objects();
        hex::encode(&Sha256::digest(identity.to_string())[..16])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_ignores_key_order_and_nothing_else() {
        let of =
            |schema, read_only| Tool { name: "t".into(), description: "d".into(), schema, read_only }.fingerprint();
        let original = of(json!({"a": {"x": 1, "y": 2}}), true);
        assert_eq!(original, of(json!({"a": {"y": 2, "x": 1}}), true));
        assert_ne!(original, of(json!({"a": {"x": 1, "y": 2}}), false));
        assert_ne!(original, of(json!({"a": {"x": 1}}), true));
    }
}
