//! A server's address and headers.

use std::collections::{BTreeMap, HashMap};

use http::{HeaderName, HeaderValue};
use secrecy::SecretString;
use tares_base::text::REDACTED;

#[derive(Clone, Debug)]
pub struct Server {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub auth: Option<Auth>,
}

#[derive(Clone, Debug)]
pub enum Auth {
    Header { name: String, value: SecretString },
    ClientCredentials { token_url: String, client_id: String, client_secret: SecretString, scope: Option<String> },
}

pub(crate) type Headers = HashMap<HeaderName, HeaderValue>;

/// Set by HTTP or by MCP itself.
const RESERVED: &[&str] = &[
    "accept",
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Refuses a header that is illegal or reserved. The message never holds the value.
pub fn check_header(name: &str, value: &str) -> Result<(), String> {
    parse_header(name, value).map(drop)
}

pub(crate) fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    // An illegal name is not repeated either: it is often a whole pasted `Name: secret` line.
    let parsed = HeaderName::try_from(name.trim())
        .map_err(|_| "a header's name takes letters, digits and `-`, with no colon or space")?;
    if RESERVED.contains(&parsed.as_str()) || parsed.as_str().starts_with("mcp-param-") {
        return Err(format!("the header `{}` is reserved: Tares sets it itself", name.trim()));
    }
    let mut value = HeaderValue::try_from(value.trim())
        .map_err(|_| format!("the value of the header `{}` holds a line break or a control character", name.trim()))?;
    value.set_sensitive(true);
    Ok((parsed, value))
}

/// Removes an auth value from what a server says. Unlike an error message, a result must survive a short one.
#[derive(Default)]
pub(crate) struct Scrubber(String);

impl Scrubber {
    /// Anything shorter would match ordinary words.
    const MIN_BYTES: usize = 6;

    pub fn new(auth_value: &str) -> Self {
        let value = auth_value.trim();
        let without_scheme = value.split_once(' ').map(|(_, token)| token.trim());
        Self(without_scheme.filter(|token| token.len() >= Self::MIN_BYTES).unwrap_or(value).to_owned())
    }

    pub fn scrub(&self, text: &str) -> String {
        if self.0.len() < Self::MIN_BYTES { text.to_owned() } else { text.replace(&self.0, REDACTED) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_header_is_refused_without_its_value() {
        assert_eq!(check_header("X-MCP-Toolsets", " repos,pull_requests\n"), Ok(()));
        for (name, value) in [("Accept", "hunter2"), ("X-Key", "hunter2\r\nX: y"), ("X-Key: hunter2", ""), ("", "")] {
            assert!(!check_header(name, value).unwrap_err().contains("hunter2"));
        }
    }
}
