use std::borrow::Cow;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::alert::Alert;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::{body, mapping, vocabulary};

pub const SPEC: Spec = Spec {
    title: "Datadog",
    description: "Monitor alerts from the Webhooks integration, with their tags as labels.",
    config: ConfigType::of::<Datadog>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: r#"Integrations > Webhooks > New, then mention @webhook-tares in a monitor's message
Name:            tares
URL:             {url}
Custom headers:  {"Authorization": "Bearer {key}"}
Payload:
{"alert_id": "$ALERT_ID", "title": "$ALERT_TITLE", "transition": "$ALERT_TRANSITION", "body": "$EVENT_MSG",
 "date": "$DATE", "tags": "$TAGS", "hostname": "$HOSTNAME", "priority": "$ALERT_PRIORITY", "link": "$LINK"}"#,
    snippet_language: "text",
    sample: Some(
        r#"{"alert_id": "42", "title": "[Triggered] Error rate is high", "transition": "Triggered", "body": "12% of requests fail", "tags": "service:checkout,env:prod"}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Datadog {}

impl Source for Datadog {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = Some(DeliveryId::of_body(inbound));
        body::records(inbound, |message| push(batch, message))
    }
}

/// Users write the body themselves, so a field is known by any likely name, whatever its case and punctuation.
fn field<'r, 'a>(message: &'r Json<'a>, names: &[&str]) -> Option<&'r Json<'a>> {
    let named = |name: &&str| message.members().iter().find(|(key, _)| vocabulary::plain(key) == *name);
    names.iter().find_map(named).map(|(_, value)| value)
}

fn push(batch: &mut Batch, message: &Json) -> Decoded {
    let text = |names| field(message, names).and_then(Json::scalar);
    let expected = || DecodeError::expected("a Datadog alert, which has a `title`");
    let title = text(&["alerttitle", "title", "eventtitle"]).ok_or_else(expected)?;
    let (mut name, mut said_recovered) = (title.trim(), false);
    while let Some((marker, rest)) = name.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        said_recovered |= marker.starts_with("Recovered");
        name = rest.trim_start();
    }
    // Datadog's default body has no transition, and only then does the title decide.
    let transition = text(&["alerttransition", "transition"]);
    let recovered = transition.as_ref().map_or(said_recovered, |state| state.to_lowercase().starts_with("recovered"));
    let body = text(&["body", "eventmsg", "message", "textonlymsg", "text", "msg"]);
    let body = body.map(|body| Cow::from(body.trim().trim_matches('%').to_owned()));
    let since = text(&["date", "lastupdated", "timestamp"]).and_then(|date| batch.read_time("date", &date));
    let details = vec![body, text(&["link", "url"])];
    let mut event = Alert { name, firing: !recovered, since, details }.into_event(batch);
    event.labels.add("service", text(&["service"]));
    for tags in [field(message, &["alertscope", "scope"]), field(message, &["tags"])].into_iter().flatten() {
        for listed in tags.items()?.filter_map(|tag| tag.scalar()).chain(tags.scalar()) {
            event.labels.add_all(listed.split(',').filter_map(|tag| tag.trim().split_once(':')));
        }
    }
    event.labels.add("host", text(&["hostname", "host"]));
    event.labels.add("priority", text(&["alertpriority", "priority"]));
    event.labels.add("transition", transition);
    batch.push(event, message)
}
