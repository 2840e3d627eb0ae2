use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::alertmanager::push_alert;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::fetch::{self, Endpoint};
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{body, cursor, mapping};

pub const SPEC: Spec = Spec {
    title: "Prometheus alerts",
    description: "Alerts as they start and stop firing, straight from Prometheus with no Alertmanager.",
    config: ConfigType::of::<PrometheusAlerts>(),
    secrets: &["token", "password"],
    mapping: mapping::LABELS_ONLY,
    polled: true,
    snippet: "sources:
  - name: alerts
    connector: prometheus_alerts
    config:
      url: http://prometheus:9090",
    snippet_language: "yaml",
    sample: None,
};

#[derive(Deserialize, ToSchema)]
struct PrometheusAlerts {
    /// The server's address, without `/api/v1`.
    #[schema(value_type = String)]
    url: Endpoint,
    /// For basic authentication.
    username: Option<String>,
}

/// Enough of a firing alert to know it again, and to report it as resolved once it is gone.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Firing {
    labels: BTreeMap<String, String>,
    since: Option<String>,
}

impl Source for PrometheusAlerts {
    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for PrometheusAlerts {
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!([self.url.base(), self.username])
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
        let answer = fetch::json(self.url.get("/api/v1/alerts", self.username.as_deref(), secrets)).await?;
        let before: BTreeSet<Firing> = cursor::read(cursor).unwrap_or_default();
        let mut now = BTreeSet::new();
        for alert in fetch::results(&answer, "data.alerts", "Prometheus")? {
            if alert.text("state").is_some_and(|state| matches!(state.as_ref(), "firing" | "Alerting")) {
                let labels = alert.pairs("labels").map(|(name, value)| (name.to_owned(), value.into_owned())).collect();
                let firing = Firing { labels, since: alert.text("activeAt").map(Into::into) };
                if !before.contains(&firing) {
                    push_alert(batch, &alert, None, true)?;
                }
                now.insert(firing);
            }
        }
        let still: BTreeSet<_> = now.iter().map(|alert| &alert.labels).collect();
        for gone in before.iter().filter(|alert| !still.contains(&alert.labels)) {
            body::with_json(gone, |alert| push_alert(batch, alert, None, false))?;
        }
        cursor::write(&now, false)
    }
}
