use std::borrow::Cow;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::alert::{self, Alert};
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::{AddLabels, GATHERED};
use crate::{body, mapping};

pub const SPEC: Spec = Spec {
    title: "Alertmanager",
    description: "Prometheus alerts, firing and resolved, with all their labels and annotations.",
    config: ConfigType::of::<Alertmanager>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "route:
  receiver: tares
receivers:
  - name: tares
    webhook_configs:
      - url: '{url}'
        send_resolved: true
        http_config:
          authorization:
            credentials: '{key}'",
    snippet_language: "yaml",
    sample: Some(
        r#"{"status": "firing", "alerts": [{"status": "firing", "labels": {"alertname": "HighErrorRate", "service": "checkout", "severity": "critical"}, "annotations": {"summary": "More than 5% of requests fail"}}]}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Alertmanager {}

impl Source for Alertmanager {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = Some(DeliveryId::of_body(inbound));
        body::records(inbound, |notification| push_group(batch, notification))
    }
}

/// Adds each alert of a notification. Grafana's have the same shape.
pub(super) fn push_group(batch: &mut Batch, group: &Json) -> Decoded {
    let expected = || DecodeError::expected("an alert notification, which has a list of objects in `alerts`");
    let alerts = group.get("alerts").filter(|alerts| alerts.is_array()).ok_or_else(expected)?;
    if let Some(count) = group.text("truncatedAlerts").filter(|count| count != "0") {
        let count = tares_base::text::clip(&count, 20);
        batch.warn("truncated", || format!("the sender left out {count} of a group's alerts; raise its maximum"));
    }
    for alert in alerts.items()? {
        if !alert.is_object() {
            return Err(expected());
        }
        let status = alert.text("status").or_else(|| group.text("status"));
        let firing = !status.is_some_and(|status| status.trim().eq_ignore_ascii_case("resolved"));
        push_alert(batch, &alert, Some(group), firing)?;
    }
    Ok(())
}

/// Adds one alert in Prometheus's shape. What its `group` has in common fills any gaps.
pub(super) fn push_alert<'a>(batch: &mut Batch, alert: &Json<'a>, group: Option<&Json<'a>>, firing: bool) -> Decoded {
    let merged = |own: &'static str, common: &'static str| {
        alert.pairs(own).chain(group.into_iter().flat_map(move |group| group.pairs(common))).take(GATHERED)
    };
    let label = |wanted: &str| merged("labels", "commonLabels").find(|(name, _)| *name == wanted).map(|pair| pair.1);

    const PROSE: [&str; 3] = ["summary", "description", "message"];
    let mut annotations: Vec<_> = merged("annotations", "commonAnnotations").collect();
    annotations.sort_by_key(|(name, _)| (PROSE.iter().position(|prose| prose == name).unwrap_or(PROSE.len()), *name));
    annotations.dedup_by_key(|(name, _)| *name);
    let shown = annotations.into_iter().filter(|(name, _)| !name.starts_with("__"));
    let mut details: Vec<Option<Cow<str>>> = shown
        .map(|(name, text)| if PROSE.contains(&name) { Some(text) } else { alert::named(name, Some(text)) })
        .collect();
    let values: Vec<_> = alert.pairs("values").map(|(name, value)| format!("{name}={value}")).collect();
    details.push(alert::named("values", (!values.is_empty()).then(|| values.join(" "))));
    details.push(alert::named("value", alert.text("value")));

    let since = batch.sender_time(alert, if firing { &["startsAt", "activeAt"] } else { &["endsAt"] });
    let name = label("alertname").unwrap_or("alert".into());
    let mut event = Alert { name: &name, firing, since, details }.into_event(batch);
    // `status` is the alert's state, so its own label of that name moves aside as Prometheus would move it.
    event.labels.add("exported_status", label("status"));
    event.labels.add("service", label("service"));
    event.labels.add_all(merged("labels", "commonLabels"));
    event.labels.add_workload_as_service();
    batch.push(event, alert)
}
