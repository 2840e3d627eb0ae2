//! The connection string.

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::poll::{PollError, SourceSecrets};

pub(super) struct Dsn {
    pub config: Config,
    pub host: String,
    pub port: u16,
    /// Its `sslmode` asks for the server to be verified.
    pub verify: bool,
}

impl Dsn {
    pub fn of(secrets: &SourceSecrets) -> Result<Self, PollError> {
        let text = secrets.get("dsn").ok_or_else(|| PollError("give the source a `dsn`".to_owned()))?;
        let text = text.expose_secret().trim();
        // The driver leaves verification to its caller, and so does not know the modes that ask for it.
        let unverified =
            text.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let invalid =
            || PollError("`dsn` must look like postgres://user:password@host:5432/database?sslmode=require".to_owned());
        let config: Config = unverified.parse().map_err(|_| invalid())?;
        let Some(Host::Tcp(host)) = config.get_hosts().first().cloned() else { return Err(invalid()) };
        let port = config.get_ports().first().copied().unwrap_or(5432);
        Ok(Self { config, host, port, verify: unverified != text })
    }

    /// What decides the rows that a query sees. The user does too: poolers route by it, and rows can be hidden from it.
    pub fn database(&self) -> Value {
        json!([self.host, self.port, self.config.get_dbname(), self.config.get_user(), self.config.get_options()])
    }
}
