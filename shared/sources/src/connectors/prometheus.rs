use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tares_base::Period;
use tares_base::strict::Invalid;
use url::Url;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::fetch::{self, Endpoint};
use crate::labels::AddLabels;
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{cursor, mapping};

pub const SPEC: Spec = Spec {
    title: "Prometheus queries",
    description: "PromQL queries as metrics, from Prometheus or anything with its API.",
    config: ConfigType::of::<Prometheus>(),
    secrets: &["token", "password"],
    mapping: mapping::LABELS_ONLY,
    polled: true,
    snippet: r#"sources:
  - name: metrics
    connector: prometheus
    config:
      url: http://prometheus:9090
      queries:
        - name: error_rate
          expr: sum by (service) (rate(http_requests_total{code=~"5.."}[2m]))"#,
    snippet_language: "yaml",
    sample: None,
};

/// Steps in one request, and so also how far back the first poll reaches.
const STEPS: i32 = 60;

#[derive(Deserialize, ToSchema)]
struct Prometheus {
    /// The server's address, without `/api/v1`.
    #[schema(value_type = String)]
    url: Endpoint,
    /// Each series that a query returns becomes a metric.
    #[schema(inline)]
    queries: Vec<Query>,
    /// The time between two points of a series.
    #[serde(default = "default_step")]
    #[schema(value_type = String, default = "30s")]
    step: Period,
    /// For basic authentication.
    username: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// The metric's name. Default: the series' own name, or else the query.
    name: Option<String>,
    /// PromQL. Use `rate` on counters.
    expr: String,
}

fn default_step() -> Period {
    Period::seconds(30)
}

impl Source for Prometheus {
    fn check(&self) -> Result<(), Invalid> {
        if self.queries.is_empty() {
            return Err(Invalid::new("queries", "give at least one query"));
        }
        if !(Period::seconds(1)..=Period::hours(1)).contains(&self.step) {
            return Err(Invalid::new("step", "must be from 1s to 1h"));
        }
        Ok(())
    }

    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for Prometheus {
    /// Each query has its own place in the cursor.
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!([self.url.base(), self.username])
    }

    fn target(&self) -> Option<&Url> {
        Some(&self.url.0)
    }

    /// The cursor holds the time of each query's next point, so points missed while Tares was down are read later.
    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let before: BTreeMap<String, Timestamp> = cursor::read(cursor).unwrap_or_default();
        let mut after = BTreeMap::new();
        for query in &self.queries {
            let about =
                |PollError(reason)| PollError(format!("{}: {reason}", query.name.as_ref().unwrap_or(&query.expr)));
            let next = self.push_points(query, before.get(query.expr.trim()).copied(), secrets, batch).await;
            after.insert(query.expr.trim(), next.map_err(about)?);
        }
        cursor::write(&after, after.values().any(|next| *next <= batch.received))
    }
}

impl Prometheus {
    /// Adds the points from `next` on, and gives the time of the one after them.
    async fn push_points(
        &self,
        query: &Query,
        next: Option<Timestamp>,
        secrets: &SourceSecrets,
        batch: &mut Batch<'_>,
    ) -> Result<Timestamp, PollError> {
        let step = SignedDuration::from_secs(self.step.duration().as_secs().cast_signed());
        let now = Timestamp::from_second(batch.received.as_second()).unwrap_or(batch.received);
        let next = next.unwrap_or(now - step * STEPS);
        if next > now {
            return Ok(next);
        }
        let window = cursor::window(next, now, step * STEPS, batch);
        let range = [("start", window.start.as_second()), ("end", window.end.as_second()), ("step", step.as_secs())];
        let request = self.url.get("/api/v1/query_range", self.username.as_deref(), secrets);
        let answer = fetch::json(request.query(&[("query", &query.expr)]).query(&range)).await?;
        push_series(batch, query, &answer)?;
        let steps = window.end.duration_since(window.start).as_secs() / step.as_secs() + 1;
        Ok(window.start + SignedDuration::from_secs(steps * step.as_secs()))
    }
}

fn push_series(batch: &mut Batch, query: &Query, answer: &RawValue) -> Result<(), PollError> {
    for series in fetch::results(answer, "data.result", "Prometheus")? {
        let own_name = series.text("metric.__name__");
        let name = query.name.as_deref().or(own_name.as_deref()).unwrap_or(&query.expr);
        let Some(labels) = series.get("metric") else { continue };
        for point in series.list("values")? {
            // A ratio with nothing to divide is NaN, which means that there is no point.
            let Some(value) = point.number("1") else { continue };
            let mut event = batch.metric(name, Some(value));
            event.time = batch.time(&point, &["0"]);
            event.labels.add_all(series.pairs("metric").filter(|(name, _)| *name != "__name__"));
            event.labels.add_workload_as_service();
            event.payload = format!(r#"{{"metric":{},"value":{}}}"#, labels.raw(), point.raw());
            batch.push(event, labels)?;
        }
    }
    Ok(())
}
