use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use sha1::Sha1;
use tares_base::strict::Invalid;
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{Decoded, DeliveryId, Inbound, Reply};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::{body, mapping, record, signature, vocabulary};

pub const SPEC: Spec = Spec {
    title: "Vercel",
    description: "Logs from a drain, and deployments from a webhook.",
    config: ConfigType::of::<Vercel>(),
    secrets: &["secret"],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "Team Settings > Drains > Add Drain > Logs > Custom Endpoint
URL:            {url}
Format:         NDJSON
Custom header:  Authorization: Bearer {key}
For deployments, add a webhook to a second source and copy its secret into that source's `secret`.",
    snippet_language: "text",
    sample: Some(
        r#"{"id": "1", "level": "error", "message": "payment timed out", "source": "lambda", "projectName": "shop", "path": "/api/pay", "statusCode": 504}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Vercel {
    /// The code to answer with in `x-vercel-verify`, if Vercel asks for one.
    verification: Option<String>,
}

impl Source for Vercel {
    fn check(&self) -> Result<(), Invalid> {
        let header = self.verification.as_deref().map(http::HeaderValue::from_str).transpose();
        header.map(drop).map_err(|_| Invalid::new("verification", "not a valid header value"))
    }

    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        // Vercel tries a new drain with an empty body.
        if !matches!(inbound.body.trim_ascii(), b"" | b"{}") {
            let mut have_ids = true;
            body::records(inbound, |message| {
                have_ids &= message.get("id").is_some();
                let event = match message.text("type").zip(message.get("payload")) {
                    Some((kind, payload)) => from_webhook(batch, message, &kind, payload),
                    None if message.is_object() => from_log(batch, message),
                    None => return record::push(batch, message),
                };
                batch.push(event, message)
            })?;
            batch.delivery.id = have_ids.then(|| DeliveryId::given(inbound.body));
        }
        let mut reply = Reply::ok("application/json", json!({"ingested": batch.delivery.events.len()}).to_string());
        reply.headers.extend(self.verification.clone().map(|code| ("x-vercel-verify", code)));
        batch.delivery.reply = Some(reply);
        Ok(())
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha1>(secret, inbound, "x-vercel-signature", "")
    }
}

fn from_log(batch: &mut Batch, log: &Json) -> Event {
    let status = log.first(&["statusCode", "proxy.statusCode"]);
    let path = log.first(&["path", "proxy.path"]);
    let request =
        || Sentence::default().and("", log.text("proxy.method")).and(" ", path.as_ref()).and(" ", status.as_ref());
    let line = log.text("message").unwrap_or_else(|| String::from(request()).into());
    let time = batch.time(log, &["timestamp"]);
    let mut event = record::from_line(batch, &line, time);
    event.labels.add("service", log.first(&["projectName", "projectId"]));
    event.labels.add("level", log.text("level").map(|level| vocabulary::level(&level)));
    event.labels.add("status", status);
    event.labels.add("path", path);
    event
        .labels
        .add_from(log, &[("origin", "source"), ("environment", "environment"), ("deployment_id", "deploymentId")]);
    event
}

fn from_webhook(batch: &mut Batch, message: &Json, kind: &str, payload: &Json) -> Event {
    let commit = payload.text("deployment.meta.githubCommitMessage");
    let text = Sentence::new(kind.replace('.', " "))
        .and(": ", payload.text("deployment.url"))
        .and(" to ", payload.text("target"))
        .and(": ", commit.as_deref().and_then(|message| message.lines().next()));
    let is_change = vocabulary::is_change(kind);
    let mut event = batch.event(if is_change { Kind::Change } else { Kind::Log }, kind, text);
    event.time = batch.time(message, &["createdAt"]);
    event.labels.add("service", payload.first(&["deployment.name", "project.name", "name", "project.id"]));
    event.labels.set("level", if kind.ends_with(".error") { "error" } else { "info" });
    event.labels.add_from(payload, &[("environment", "target"), ("deployment_id", "deployment.id")]);
    event
}
