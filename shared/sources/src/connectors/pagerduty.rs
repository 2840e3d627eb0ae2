use secrecy::SecretString;
use serde::Deserialize;
use sha2::Sha256;
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::alert::Alert;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::{body, mapping, signature};

pub const SPEC: Spec = Spec {
    title: "PagerDuty",
    description: "Incidents from v3 webhooks. Triggering and resolving are alerts; other updates are log lines.",
    config: ConfigType::of::<Pagerduty>(),
    secrets: &["secret"],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "Integrations > Generic Webhooks (v3) > New Webhook
Webhook URL:    {url}
Custom header:  Authorization: Bearer {key}
Then copy the signing secret that PagerDuty shows into this source's `secret`.",
    snippet_language: "text",
    sample: Some(
        r#"{"event": {"id": "01A", "event_type": "incident.triggered", "data": {"id": "Q1", "title": "Checkout is failing", "urgency": "high", "service": {"summary": "checkout"}}}}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Pagerduty {}

impl Source for Pagerduty {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        let id = inbound.header("x-webhook-id").map(DeliveryId::given);
        batch.delivery.id = id.or_else(|| Some(DeliveryId::of_body(inbound)));
        body::records(inbound, |message| push(batch, message))
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha256>(secret, inbound, "X-PagerDuty-Signature", "")
    }
}

fn push(batch: &mut Batch, message: &Json) -> Decoded {
    let expected = || DecodeError::expected("a PagerDuty v3 webhook, which has `event.event_type`");
    let kind = message.text("event.event_type").ok_or_else(expected)?;
    let data = message.get("event.data").unwrap_or(message);
    let title = data.first(&["title", "incident.summary", "summary"]);
    let since = batch.sender_time(message, &["event.occurred_at"]);
    let mut event = match kind.as_ref() {
        "pagey.ping" => return Ok(()),
        "incident.triggered" | "incident.reopened" | "incident.resolved" => {
            let name = title.as_deref().unwrap_or("incident");
            let details = vec![data.text("html_url")];
            Alert { name, firing: kind != "incident.resolved", since, details }.into_event(batch)
        }
        _ => {
            let text = Sentence::new(kind.replace(['.', '_'], " "))
                .and(" by ", message.text("event.agent.summary"))
                .and(": ", title)
                .and(": ", data.first(&["content", "message"]));
            Event { time: since.unwrap_or(batch.received), ..batch.event(Kind::Log, &kind, text) }
        }
    };
    event.labels.add_from(data, &[("service", "service.summary"), ("incident", "incident.id"), ("incident", "id")]);
    event.labels.add_from(data, &[("urgency", "urgency"), ("priority", "priority.summary")]);
    batch.push(event, message)
}
