//! One connection for one read-only query.

use std::error::Error as _;
use std::pin::pin;

use futures::TryStreamExt;
use serde_json::value::RawValue;
use tares_base::outbound;
use tokio::net::TcpStream;
use tokio_postgres::Client;
use tokio_postgres::config::SslMode;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::dsn::Dsn;
use super::tls;
use crate::limits;
use crate::poll::PollError;

const BEGIN: &str = "BEGIN READ ONLY; SET LOCAL statement_timeout = '20s'; SET LOCAL TIME ZONE 'UTC'";

/// The rows of `SELECT tares_row {from}`, each as a JSON object.
pub(super) async fn rows(dsn: Dsn, ca_certificate: Option<&str>, from: &str) -> Result<Vec<Box<RawValue>>, PollError> {
    let Dsn { mut config, host, port, verify } = dsn;
    let verify = verify || ca_certificate.is_some();
    if verify {
        config.ssl_mode(SslMode::Require);
    }
    config.application_name("tares");

    let unreachable = |error| PollError(format!("cannot reach the database: {error}"));
    let addresses = outbound::resolve(&host, port).await.map_err(unreachable)?;
    let stream = TcpStream::connect(addresses.as_slice()).await.map_err(unreachable)?;
    let mut connector = MakeRustlsConnect::new(tls::config(verify, ca_certificate).map_err(PollError)?);
    let Ok(tls) = MakeTlsConnect::<TcpStream>::make_tls_connect(&mut connector, &host);
    let (client, connection) = config.connect_raw(stream, tls).await.map_err(explain)?;
    tokio::join!(select(client, from), connection).0
}

async fn select(client: Client, from: &str) -> Result<Vec<Box<RawValue>>, PollError> {
    client.batch_execute(BEGIN).await.map_err(explain)?;
    // Prepared, so that it can be only one statement and cannot end the read-only transaction.
    let sql = format!("SELECT left(row_to_json(tares_row)::text, {}) {from}", limits::BODY_BYTES);
    let mut stream = pin!(client.query_raw(&sql, [] as [&str; 0]).await.map_err(explain)?);
    let too_large = || PollError("the rows are too large; select fewer or shorter columns".to_owned());
    let (mut rows, mut room) = (Vec::new(), limits::UNPACKED_BYTES);
    while let Some(row) = stream.try_next().await.map_err(explain)? {
        let json: String = row.try_get(0).map_err(explain)?;
        room = room.checked_sub(json.len()).ok_or_else(too_large)?;
        rows.push(RawValue::from_string(json).map_err(|_| too_large())?);
    }
    client.batch_execute("ROLLBACK").await.map_err(explain)?;
    Ok(rows)
}

fn explain(error: tokio_postgres::Error) -> PollError {
    PollError(match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("PostgreSQL says: {}", refusal.message()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}
