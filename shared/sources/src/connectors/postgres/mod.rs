mod connect;
mod dsn;
mod tls;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tares_base::Period;
use tares_base::strict::Invalid;
use utoipa::ToSchema;

use self::dsn::Dsn;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::cursor::{self, Seen, Sieve};
use crate::json::Json;
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{body, mapping, record, snapshot};

pub const SPEC: Spec = Spec {
    title: "PostgreSQL",
    description: "The rows of a read-only query, or the queries that are running slowly.",
    config: ConfigType::of::<Postgres>(),
    secrets: &["dsn"],
    mapping: mapping::ALL_KEYS,
    polled: true,
    snippet: "# CREATE ROLE tares LOGIN PASSWORD '…' IN ROLE pg_read_all_stats;
sources:
  - name: slow_queries
    connector: postgres
    poll: 1m
    config:
      dsn: postgres://tares:PASSWORD@db.example.com/shop?sslmode=require
      preset: slow_queries",
    snippet_language: "yaml",
    sample: None,
};

/// New rows in one poll.
const PAGE: usize = 2_000;

#[derive(Deserialize, ToSchema)]
struct Postgres {
    /// A SELECT. Each row is a record whose fields are its columns.
    query: Option<String>,
    /// A column of `query` that only grows, such as an id. Without one, rows are taken as they appear or change.
    cursor_column: Option<String>,
    /// In place of `query`. `slow_queries` reports each query that is found running for longer than `slower_than`.
    #[schema(inline)]
    preset: Option<Preset>,
    /// For `slow_queries`.
    #[serde(default = "default_slowness")]
    #[schema(value_type = String, default = "5s")]
    slower_than: Period,
    /// The certificate, in PEM, of the authority that signed the server's. The server is then always verified.
    ca_certificate: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Preset {
    SlowQueries,
}

fn default_slowness() -> Period {
    Period::seconds(5)
}

/// Reading resumes at `from`, which rows written later may share. `seen` are those already taken.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    from: Option<String>,
    seen: Seen,
}

impl Source for Postgres {
    fn check(&self) -> Result<(), Invalid> {
        if self.query.is_some() == self.preset.is_some() {
            return Err(Invalid::new("query", "give either `query` or `preset: slow_queries`"));
        }
        if self.preset.is_some() && self.cursor_column.is_some() {
            return Err(Invalid::new("cursor_column", "goes with `query`, not with a preset"));
        }
        let roots = self.ca_certificate.as_deref().map(tls::certificates).transpose();
        roots.map(drop).map_err(|message| Invalid::new("ca_certificate", message))
    }

    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for Postgres {
    fn subject(&self, secrets: &SourceSecrets) -> Value {
        let database = Dsn::of(secrets).ok().map(|dsn| dsn.database());
        let words = self.query.as_deref().map(|query| statement(query).split_whitespace().collect::<Vec<_>>());
        json!([database, words, self.cursor_column])
    }

    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let select = async |query: &str, rest: &str| {
            // The line break ends any comment that the query closes with.
            let sql = format!("FROM ({}\n) AS tares_row {rest}", statement(query));
            connect::rows(Dsn::of(secrets)?, self.ca_certificate.as_deref(), &sql).await
        };
        let all = format!("LIMIT {}", cursor::REMEMBERED + 1);
        match (&self.query, &self.cursor_column) {
            (Some(query), Some(column)) => {
                let position: Option<Position> = cursor::read(cursor);
                let is_first = position.is_none();
                let position = position.unwrap_or_default();
                let mut rows = select(query, &next_page(column, &position, is_first)).await?;
                if is_first {
                    rows.reverse();
                }
                push_page(batch, &records(&rows)?, column, position)
            }
            (Some(query), None) => snapshot::push_new(batch, &records(&select(query, &all).await?)?, None, cursor),
            (None, _) => {
                let query = include_str!("slow_queries.sql")
                    .replace("$1", &self.slower_than.duration().as_secs_f64().to_string());
                push_slow_queries(batch, &records(&select(&query, &all).await?)?, cursor)
            }
        }
    }
}

fn statement(query: &str) -> &str {
    query.trim().trim_end_matches(';')
}

fn records(rows: &[Box<RawValue>]) -> Result<Vec<Json<'_>>, PollError> {
    rows.iter().map(|row| Ok(body::check_nesting(row.get()).map(|()| Json::new(row))?)).collect()
}

/// The first poll takes the newest rows, not the table's whole history.
fn next_page(column: &str, position: &Position, is_first: bool) -> String {
    let column = format!("tares_row.\"{}\"", column.replace('"', "\"\""));
    // A quoted literal takes the column's type, which a parameter would have to be told.
    let since = position.from.as_ref().map(|from| format!(">= E'{}'", from.replace('\\', "\\\\").replace('\'', "''")));
    let (since, order) = (since.as_deref().unwrap_or("IS NOT NULL"), if is_first { "DESC" } else { "ASC" });
    format!("WHERE {column} {since} ORDER BY {column} {order} LIMIT {}", PAGE + position.seen.count())
}

fn push_page(batch: &mut Batch, rows: &[Json], column: &str, position: Position) -> Result<Progress, PollError> {
    let Some(last) = rows.last() else { return cursor::write(&position, false) };
    let Position { from, seen } = position;
    let more = rows.len() == PAGE + seen.count();
    // When no row has joined those at the cursor, none of them is new, even if one has been updated since.
    let at_cursor = rows.iter().take_while(|row| row.text(column).as_deref() == from.as_deref()).count();
    let known = if at_cursor <= seen.count() { at_cursor } else { 0 };
    let mut sieve = Sieve::new(seen);
    for (index, row) in rows.iter().enumerate() {
        if sieve.is_new(row.raw()) && index >= known {
            record::push(batch, row)?;
        }
    }
    let from = last.text(column).ok_or_else(|| PollError(format!("`{column}` must be a number, a time or text")))?;
    let ties = rows.iter().rev().take_while(|row| row.is(column, &from)).count();
    let crowded = |_| PollError(format!("too many rows share one value of `{column}`; choose a column such as an id"));
    let seen = sieve.last(ties).map_err(crowded)?;
    cursor::write(&Position { from: Some(from.into()), seen }, more)
}

fn push_slow_queries(batch: &mut Batch, rows: &[Json], cursor: Option<&str>) -> Result<Progress, PollError> {
    let mut sieve = Sieve::new(cursor::read(cursor).unwrap_or_default());
    for row in rows {
        let Some(started) = row.text("started") else {
            batch.warn("grant", || "other roles' queries are hidden; grant this role pg_read_all_stats".to_owned());
            continue;
        };
        if sieve.is_new(&format!("{} {started}", row.text("pid").unwrap_or_default())) {
            let mut event = record::from_object(batch, row, batch.received);
            event.value = row.number("duration_ms");
            event.labels = event
                .labels
                .iter()
                .filter(|(name, _)| !["started", "event_type", "duration_ms"].contains(name))
                .collect();
            batch.push(event, row)?;
        }
    }
    cursor::write(&sieve.current()?, false)
}
