use std::borrow::Cow;

use secrecy::SecretString;
use serde::Deserialize;
use sha2::Sha256;
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::alert::{self, Alert};
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::{body, mapping, signature};

pub const SPEC: Spec = Spec {
    title: "Sentry",
    description: "Issue alerts, metric alerts, issues and errors, from an internal integration.",
    config: ConfigType::of::<Sentry>(),
    secrets: &["secret"],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "Settings > Developer Settings > Custom Integrations > New Internal Integration
Webhook URL:        {url}
Alert Rule Action:  on
Webhooks:           issue
Then copy the integration's Client Secret into this source's `secret`.",
    snippet_language: "text",
    sample: Some(
        r#"{"action": "created", "data": {"issue": {"id": "7", "title": "TimeoutError: payment", "culprit": "pay in charge", "level": "error", "project": {"slug": "checkout"}}}}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Sentry {}

impl Source for Sentry {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = Some(DeliveryId::of_body(inbound));
        body::records(inbound, |message| {
            let expected = || DecodeError::expected("a Sentry webhook, which has `action` and `data`");
            let (action, data) = message.text("action").zip(message.get("data")).ok_or_else(expected)?;
            let event = if let Some(error) = data.get("event") {
                from_error(batch, error, Some(data))?
            } else if let Some(error) = data.get("error") {
                from_error(batch, error, None)?
            } else if let Some(issue) = data.get("issue") {
                from_issue(batch, issue, &action)
            } else if let Some(incident) = data.get("metric_alert") {
                from_metric_alert(batch, incident, data, &action)
            } else {
                let resource = inbound.header("sentry-hook-resource").unwrap_or("sentry");
                let text = Sentence::new(format!("{resource} {action}")).and(": ", data.text("comment"));
                let mut event = batch.event(Kind::Log, resource, text);
                event.labels.add("service", data.text("project_slug"));
                event
            };
            batch.push(event, message)
        })
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha256>(secret, inbound, "Sentry-Hook-Signature", "")
    }
}

/// One occurrence of an error, which is an alert when a `rule` sent it.
fn from_error<'a>(batch: &mut Batch, error: &Json<'a>, rule: Option<&Json>) -> Decoded<Event> {
    let title = error.first(&["title", "message"]).unwrap_or("error".into());
    let since = batch.sender_time(error, &["datetime", "timestamp"]);
    let place = failing_frame(error)?.or_else(|| error.text("culprit"));
    let mut event = match rule {
        Some(rule) => {
            let rule = alert::named("rule", rule.text("triggered_rule"));
            let details = vec![error.text("message"), place.map(at), rule, error.text("web_url")];
            Alert { name: &title, firing: true, since, details }.into_event(batch)
        }
        None => {
            let text = Sentence::new(title).and(" at ", place);
            Event { time: since.unwrap_or(batch.received), ..batch.event(Kind::Log, "error", text) }
        }
    };
    event.labels.add_from(error, &[("level", "level"), ("issue", "issue_id"), ("release", "release")]);
    event
        .labels
        .add_all(error.list("tags")?.filter_map(|tag| Some((tag.first(&["0", "key"])?, tag.first(&["1", "value"])?))));
    // The project's slug appears only in the event's address: …/projects/<organisation>/<project>/events/<id>/.
    let url = error.text("url").unwrap_or_default();
    event.labels.add("service", url.split('/').skip_while(|part| *part != "projects").nth(2));
    event.labels.add("service", error.text("project"));
    Ok(event)
}

/// Sentry lists exceptions and frames oldest first.
fn failing_frame<'a>(error: &Json) -> Decoded<Option<Cow<'a, str>>> {
    let Some(exception) = error.list("exception.values")?.last() else { return Ok(None) };
    let frame = exception.list("stacktrace.frames")?.max_by_key(|frame| frame.is("in_app", "true"));
    Ok(frame.map(|frame| {
        let file = Sentence::default().and("", frame.text("filename")).and(":", frame.text("lineno"));
        String::from(file.and(" in ", frame.text("function"))).into()
    }))
}

fn from_issue(batch: &mut Batch, issue: &Json, action: &str) -> Event {
    let name = issue.text("title").unwrap_or("issue".into());
    let mut event = if let "created" | "unresolved" | "resolved" = action {
        let firing = action != "resolved";
        let since = batch.sender_time(issue, &["lastSeen", "firstSeen"]).filter(|_| firing);
        let details = vec![issue.text("culprit").map(at), issue.first(&["web_url", "permalink"])];
        Alert { name: &name, firing, since, details }.into_event(batch)
    } else {
        batch.event(Kind::Log, "issue", format!("issue {action}: {name}"))
    };
    event.labels.add_from(issue, &[("service", "project.slug"), ("issue", "id")]);
    event.labels.add("level", issue.text("level").filter(|_| event.kind == Kind::Alert));
    event
}

fn from_metric_alert<'a>(batch: &mut Batch, incident: &Json<'a>, data: &Json<'a>, action: &str) -> Event {
    let firing = action != "resolved";
    let name = incident.first(&["alert_rule.name", "title"]).unwrap_or("metric alert".into());
    let since = batch.sender_time(incident, if firing { &["date_started"] } else { &["date_closed"] });
    let details = vec![data.text("description_text"), data.text("web_url")];
    let mut event = Alert { name: &name, firing, since, details }.into_event(batch);
    event.labels.add("service", incident.first(&["projects.0", "alert_rule.projects.0"]));
    event.labels.add("severity", firing.then_some(action));
    event
}

fn at(place: Cow<str>) -> Cow<str> {
    format!("at {place}").into()
}
