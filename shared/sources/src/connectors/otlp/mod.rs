//! OTLP over HTTP. Protobuf is turned into OTLP's JSON first, so that each signal is read in one way.

mod attributes;
mod logs;
mod metrics;
mod protobuf;
mod traces;

use serde::Deserialize;
use tares_base::text;
use tares_timeline::Event;
use utoipa::ToSchema;

use self::attributes::Attributes;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, Inbound, Reply, Signal};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::{body, compression, mapping};

pub const SPEC: Spec = Spec {
    title: "OpenTelemetry",
    description: "OTLP logs, metrics and traces over HTTP, as protobuf or JSON. Spans give errors, latency and who calls whom.",
    config: ConfigType::of::<Otlp>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
export OTEL_EXPORTER_OTLP_HEADERS='Authorization=Bearer%20{key}'
export OTEL_EXPORTER_OTLP_LOGS_ENDPOINT='{url}'
export OTEL_EXPORTER_OTLP_METRICS_ENDPOINT='{url}'
export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT='{url}'
export OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta",
    snippet_language: "shell",
    sample: Some(
        r#"{"resourceLogs": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "checkout"}}]}, "scopeLogs": [{"logRecords": [{"severityNumber": 17, "body": {"stringValue": "payment timed out"}}]}]}]}"#,
    ),
};

/// Each signal's lists, from the outermost in.
const LAYOUTS: [(Signal, [&str; 3]); 3] = [
    (Signal::Logs, ["resourceLogs", "scopeLogs", "logRecords"]),
    (Signal::Metrics, ["resourceMetrics", "scopeMetrics", "metrics"]),
    (Signal::Traces, ["resourceSpans", "scopeSpans", "spans"]),
];

#[derive(Deserialize, ToSchema)]
struct Otlp {}

impl Source for Otlp {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        let bytes = compression::unpack_body(inbound)?;
        let json = (!inbound.content_type_has("protobuf")).then(|| text::decode(&bytes));
        let (json, reply) = match json.filter(|json| inbound.content_type_has("json") || body::looks_like_json(json)) {
            Some(json) => (json, Reply::ok("application/json", "{}")),
            None => (protobuf::to_json(&bytes, inbound.signal)?.into(), Reply::ok("application/x-protobuf", "")),
        };
        batch.delivery.reply = Some(reply);
        body::json_records(&json, |request| push_request(batch, request))
    }
}

/// Whether a list of this name is the outermost of an OTLP request.
pub(super) fn is_request_key(name: &str) -> bool {
    LAYOUTS.iter().any(|(_, [resources, ..])| *resources == name)
}

fn push_request(batch: &mut Batch, request: &Json) -> Decoded {
    let is_known = request.members().iter().any(|(name, list)| is_request_key(name) && list.is_array());
    if !request.is_object() || !is_known && !request.members().is_empty() {
        return Err(DecodeError::expected("OTLP, which has `resourceLogs`, `resourceMetrics` or `resourceSpans`"));
    }
    let mut calls = traces::Calls::default();
    for (signal, [resources, scopes, records]) in LAYOUTS {
        for group in request.list(resources)? {
            let resource = group.get("resource");
            let attributes = Attributes::of(resource)?;
            for scoped in group.list(scopes)? {
                let scope = scoped.get("scope").map_or("{}", Json::raw);
                let origin = Origin { attributes: &attributes, resource: resource.map_or("{}", Json::raw), scope };
                for record in scoped.list(records)? {
                    match signal {
                        Signal::Logs => logs::push(batch, &origin, &record)?,
                        Signal::Metrics => metrics::push(batch, &origin, &record)?,
                        Signal::Traces => traces::push(batch, &origin, &record, &mut calls)?,
                    }
                }
            }
        }
    }
    calls.label(&mut batch.delivery.events);
    Ok(())
}

/// The resource and the scope that a record came under.
struct Origin<'o> {
    attributes: &'o Attributes<'o>,
    resource: &'o str,
    scope: &'o str,
}

impl Origin<'_> {
    /// Adds an event with its own and its resource's attributes as labels. `members` are the rest of its payload.
    fn push(&self, batch: &mut Batch, mut event: Event, record: &Json, own: &Attributes, members: &str) -> Decoded {
        event.labels.add("service", self.attributes.get("service.name"));
        event.labels.add("status", own.first(&["http.response.status_code", "http.status_code"]));
        event.labels.add_all(own.labels().chain(self.attributes.labels()));
        event.payload = format!(r#"{{"resource":{},"scope":{},{members}}}"#, self.resource, self.scope);
        if batch.mapping.has_labels() {
            // A label's `field` names an attribute, which OTLP keeps in a list of keys and values.
            body::with_json(&self.attributes.merged(own), |attributes| batch.push(event, attributes))
        } else {
            batch.push(event, record)
        }
    }
}

/// A time in nanoseconds, where 0 means none.
fn time(batch: &mut Batch, record: &Json, fields: &[&str]) -> jiff::Timestamp {
    let field = fields.iter().copied().find(|field| record.text(field).is_some_and(|nanos| nanos != "0"));
    batch.time(record, field.as_slice())
}
