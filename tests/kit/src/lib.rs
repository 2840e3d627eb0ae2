//! Test servers, and a running Tares to test from outside. Everything listens on loopback, and panics on failure.

mod client;
mod deployment;
mod mcp;
mod model;
mod postgres;
mod process;
mod serve;
mod sink;
mod wait;

pub use client::{Answer, Client, column, text};
pub use deployment::Deployment;
pub use mcp::{Behaviour, Call, Mcp, McpSettings};
pub use model::{Asked, Format, Model, Reply};
pub use postgres::CannedPostgres;
pub use process::Process;
pub use serve::{ClosedPort, Received};
pub use sink::Sink;
pub use wait::{Latch, eventually};

/// `prefix` with a random ending, so that tests which share a deployment share no name.
pub fn unique(prefix: &str) -> String {
    let ending: String = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
    format!("{prefix}-{ending}")
}
