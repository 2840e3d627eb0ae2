use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tares_base::Period;
use url::Url;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::cursor::{self, Seen, Sieve};
use crate::fetch::{self, Endpoint};
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{loki_streams, mapping};

pub const SPEC: Spec = Spec {
    title: "Loki",
    description: "The log lines that a LogQL query selects, with their stream's labels.",
    config: ConfigType::of::<Loki>(),
    secrets: &["token", "password"],
    mapping: mapping::LABELS_ONLY,
    polled: true,
    snippet: r#"sources:
  - name: logs
    connector: loki
    config:
      url: http://loki:3100
      query: '{namespace="shop"}'"#,
    snippet_language: "yaml",
    sample: None,
};

/// The most that Loki allows by default.
const PAGE: usize = 5_000;
const FIRST_LOOK_BACK: SignedDuration = SignedDuration::from_mins(15);
const LONGEST_QUERY: SignedDuration = SignedDuration::from_hours(6);

#[derive(Deserialize, ToSchema)]
struct Loki {
    /// The server's address, without `/loki/api/v1`.
    #[schema(value_type = String)]
    url: Endpoint,
    /// A LogQL query that selects lines, such as `{namespace="shop"} != "healthz"`.
    query: String,
    /// How far behind the present to read. A line that takes longer to reach Loki is missed.
    #[serde(default = "default_delay")]
    #[schema(value_type = String, default = "15s")]
    delay: Period,
    /// Sent as `X-Scope-OrgID`.
    tenant_id: Option<String>,
    /// For basic authentication.
    username: Option<String>,
}

fn default_delay() -> Period {
    Period::seconds(15)
}

/// Reading resumes at `from`. A page can end among lines of the same instant, and `seen` are those already taken.
#[derive(Serialize, Deserialize)]
struct Position {
    from: Timestamp,
    seen: Seen,
}

impl Source for Loki {
    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for Loki {
    /// In Grafana Cloud the user name is the tenant.
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!([self.url.base(), self.query.trim(), self.tenant_id, self.username])
    }

    fn target(&self) -> Option<&Url> {
        Some(&self.url.0)
    }

    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let limit = batch.received - self.delay.duration();
        let Position { from, seen } =
            cursor::read(cursor).unwrap_or(Position { from: limit - FIRST_LOOK_BACK, seen: Seen::default() });
        let window = cursor::window(from, limit, LONGEST_QUERY, batch);
        if window.is_empty() {
            return cursor::write(&Position { from, seen }, false);
        }
        let mut request = (self.url.get("/loki/api/v1/query_range", self.username.as_deref(), secrets))
            .query(&[("query", self.query.as_str()), ("direction", "forward"), ("limit", &PAGE.to_string())])
            .query(&[
                ("start", window.start.as_nanosecond().to_string()),
                ("end", window.end.as_nanosecond().to_string()),
            ]);
        if let Some(tenant) = &self.tenant_id {
            request = request.header("x-scope-orgid", tenant);
        }
        let answer = fetch::json(request).await?;
        match push_page(batch, &answer, seen)? {
            Some(within) if within.from > window.start && within.from <= window.end => cursor::write(&within, true),
            Some(_) => Err(PollError("the server answered with lines outside the time that was asked for".to_owned())),
            None => cursor::write(&Position { from: window.end, seen: Seen::default() }, window.end < limit),
        }
    }
}

/// Adds a page's new lines and, if the page was full, says where it ended.
fn push_page(batch: &mut Batch, answer: &RawValue, seen: Seen) -> Result<Option<Position>, PollError> {
    let streams = fetch::results(answer, "data.result", "Loki")?;
    let mut lines = Vec::new();
    for stream in &streams {
        let not_lines = || PollError("the query gives numbers; it must select log lines".to_owned());
        let labels = stream.get("stream").ok_or_else(not_lines)?;
        lines.extend(stream.list("values")?.map(|entry| (batch.time(&entry, &["0"]), labels, entry)));
    }
    lines.sort_by_key(|(time, ..)| *time);
    let mut sieve = Sieve::new(seen);
    for (_, labels, entry) in &lines {
        if sieve.is_new(&[labels.raw(), entry.raw()].concat()) {
            loki_streams::push_line(batch, labels, entry)?;
        }
    }
    let Some((last, ..)) = lines.last().filter(|_| lines.len() >= PAGE) else { return Ok(None) };
    let ties = lines.iter().filter(|(time, ..)| time == last).count();
    if ties >= PAGE {
        batch.warn("ties", || {
            format!("{PAGE} lines share the time {last}, and Loki cannot page past them to any others")
        });
        let from = last.saturating_add(SignedDuration::from_nanos(1)).unwrap_or(*last);
        return Ok(Some(Position { from, seen: Seen::default() }));
    }
    Ok(Some(Position { from: *last, seen: sieve.last(ties)? }))
}
