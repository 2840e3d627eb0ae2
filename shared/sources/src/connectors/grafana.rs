use jiff::SignedDuration;
use secrecy::SecretString;
use serde::Deserialize;
use sha2::Sha256;
use utoipa::ToSchema;

use super::alertmanager;
use crate::alert::{self, Alert};
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::{body, mapping, signature};

pub const SPEC: Spec = Spec {
    title: "Grafana",
    description: "Grafana alerts, from a webhook contact point or a legacy notification channel.",
    config: ConfigType::of::<Grafana>(),
    secrets: &["secret"],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "# provisioning/alerting/tares.yaml, or the same under Alerting > Contact points
apiVersion: 1
contactPoints:
  - name: tares
    receivers:
      - uid: tares
        type: webhook
        settings:
          url: '{url}'
          authorization_scheme: Bearer
          authorization_credentials: '{key}'",
    snippet_language: "yaml",
    sample: Some(
        r#"{"status": "firing", "alerts": [{"status": "firing", "labels": {"alertname": "SlowCheckout", "service": "checkout"}, "annotations": {"summary": "p99 is above 2 s"}, "values": {"A": 3.4}}]}"#,
    ),
};

const REPLAY_WINDOW: SignedDuration = SignedDuration::from_mins(5);

#[derive(Deserialize, ToSchema)]
struct Grafana {
    /// The contact point's timestamp header, if it signs one. A request older than five minutes is then refused.
    timestamp_header: Option<String>,
}

impl Source for Grafana {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = Some(DeliveryId::of_body(inbound));
        body::records(inbound, |notification| match notification.text("ruleName") {
            Some(rule) => push_legacy(batch, notification, &rule),
            None => alertmanager::push_group(batch, notification),
        })
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        let mut prefix = String::new();
        if let Some(header) = &self.timestamp_header {
            let seconds = inbound.header(header).ok_or_else(|| format!("the request has no {header} header"))?;
            let age = seconds.parse().map(|sent| inbound.received.as_second().abs_diff(sent));
            if !age.is_ok_and(|age| age <= REPLAY_WINDOW.as_secs().unsigned_abs()) {
                return Err(format!("the time in {header} is not within five minutes of now"));
            }
            prefix = format!("{seconds}:");
        }
        signature::check::<Sha256>(secret, inbound, "X-Grafana-Alerting-Signature", &prefix)
    }
}

fn push_legacy(batch: &mut Batch, notification: &Json, rule: &str) -> Decoded {
    let matches = notification.list("evalMatches")?;
    let values: Vec<_> = matches.filter_map(|m| Some(format!("{}={}", m.text("metric")?, m.text("value")?))).collect();
    let values = alert::named("values", (!values.is_empty()).then(|| values.join(", ")));
    let firing = !notification.is("state", "ok") && !notification.is("state", "paused");
    let details = vec![notification.text("message"), values];
    let mut event = Alert { name: rule, firing, since: None, details }.into_event(batch);
    event.labels.add_all(notification.pairs("tags").chain(notification.pairs("evalMatches.0.tags")));
    event.labels.add_workload_as_service();
    batch.push(event, notification)
}
