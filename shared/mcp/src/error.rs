//! Why an exchange with a server failed.

use std::time::Duration;

use tares_base::{outbound, text};

use crate::server::Scrubber;

const MAX_MESSAGE_CHARS: usize = 400;

/// Its text says what to fix, and never holds the auth value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ConnectError {
    #[error("{0}")]
    Settings(String),
    #[error("could not get an OAuth token: {0}; check the token URL, client id, secret and scope")]
    Token(String),
    #[error("connection refused: nothing listens at that host and port; check the URL and that the server is running")]
    Refused,
    #[error("could not connect: {0}; check the host name and the network")]
    Unreachable(String),
    #[error("TLS failed: {0}; check the server's certificate, or use http:// if it does not speak TLS")]
    Tls(String),
    #[error("the server refused the credentials (HTTP {0}); check the auth header and value, and the token's rights")]
    Unauthorized(u16),
    #[error(
        "the server redirects (HTTP {0}) elsewhere, perhaps to a sign-in page; enter the final URL of its MCP endpoint"
    )]
    Redirected(u16),
    #[error("no MCP endpoint is at this path (HTTP {0}); the URL usually ends in /mcp")]
    NoEndpoint(u16),
    #[error(
        "this is an old SSE-only endpoint; turn on the server's streamable HTTP transport and use that URL, usually /mcp"
    )]
    SseOnly,
    #[error("the URL answers with {0}, not MCP; enter the server's streamable HTTP endpoint, usually /mcp")]
    NotMcp(String),
    #[error("the server's session expired")]
    SessionExpired,
    #[error("the server answered HTTP {status}: {message}")]
    Status { status: u16, message: String },
    #[error("the connection broke before the server answered: {0}")]
    Broken(String),
    #[error("the server's answer is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the server did not answer within {:.0} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("the server's answer is not valid MCP: {0}")]
    Protocol(String),
    #[error("the server refused: {0}")]
    Rejected(String),
}

impl ConnectError {
    /// Whether a call that failed this way certainly did nothing.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            // A gateway may say 408 or 499 of a request that it passed on.
            Self::Status { status, .. } => *status < 499 && *status != 408,
            Self::NotMcp(_) | Self::Broken(_) | Self::TooLarge(_) | Self::TimedOut(_) | Self::Protocol(_) => false,
            Self::Settings(_) | Self::Token(_) | Self::Refused | Self::Unreachable(_) | Self::Tls(_) => true,
            Self::Unauthorized(_) | Self::Redirected(_) | Self::NoEndpoint(_) | Self::SseOnly => true,
            Self::SessionExpired | Self::Rejected(_) => true,
        }
    }

    /// With the server's own words made short and free of the secret.
    pub(crate) fn presentable(mut self, scrubber: &Scrubber) -> Self {
        if let Self::Token(words)
        | Self::NotMcp(words)
        | Self::Status { message: words, .. }
        | Self::Protocol(words)
        | Self::Rejected(words) = &mut self
        {
            *words = text::clip(scrubber.scrub(words).trim(), MAX_MESSAGE_CHARS).into_owned();
        }
        self
    }
}

impl From<reqwest::Error> for ConnectError {
    fn from(error: reqwest::Error) -> Self {
        let reason = outbound::describe(&error);
        if !error.is_connect() {
            return Self::Broken(reason);
        }
        let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
        let mut kinds = causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
        if kinds.any(|kind| kind == std::io::ErrorKind::ConnectionRefused) {
            Self::Refused
        } else if ["certificate", "corrupt message", "fatal alert", "tls", "peer "]
            .iter()
            .any(|sign| reason.contains(sign))
        {
            // The TLS library's errors reach here only as text.
            Self::Tls(reason)
        } else {
            Self::Unreachable(reason)
        }
    }
}

impl From<outbound::BodyError> for ConnectError {
    fn from(error: outbound::BodyError) -> Self {
        match error {
            outbound::BodyError::TooLarge(limit) => Self::TooLarge(limit),
            outbound::BodyError::Transport(error) => error.into(),
        }
    }
}
