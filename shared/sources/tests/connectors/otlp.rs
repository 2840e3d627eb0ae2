use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;

use crate::support::*;

const START: &str = "1799999000000000000";
const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");

fn attributes(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
}

fn resource(service: &str) -> Value {
    json!({"attributes": attributes(&[("service.name", service), ("telemetry.sdk.name", "sdk")])})
}

fn logs() -> Value {
    let record = json!({"observedTimeUnixNano": START, "severityNumber": 18, "body": {"stringValue": "boom"},
        "attributes": attributes(&[("http.response.status_code", "503"), ("exception.type", "Timeout")])});
    json!({"resourceLogs": [{"resource": resource("cart"), "scopeLogs": [{"logRecords": [record]}]}]})
}

fn metrics() -> Value {
    let gauge = json!({"name": "queue", "gauge": {"dataPoints": [{"timeUnixNano": START, "asDouble": 7.5}]}});
    json!({"resourceMetrics": [{"resource": resource("cart"), "scopeMetrics": [{"metrics": [gauge]}]}]})
}

fn traces() -> Value {
    let span = |service, id: &str, parent: &str, kind, host| {
        let span = json!({"traceId": "ab".repeat(16), "spanId": id.repeat(8), "parentSpanId": parent.repeat(8), "name": "charge", "kind": kind,
            "startTimeUnixNano": START, "endTimeUnixNano": "1799999000250000000", "status": {"code": 2, "message": "declined"},
            "attributes": attributes(&[("server.address", host)])});
        json!({"resource": resource(service), "scopeSpans": [{"spans": [span]}]})
    };
    json!({"resourceSpans": [
        span("cart", "01", "", 3, "gateway"),
        span("pay", "02", "01", 2, "pay"),
        span("pay", "03", "02", 3, "bank.shop.svc.cluster.local"),
    ]})
}

/// Each signal as JSON and as protobuf.
pub fn requests() -> [(Value, Vec<u8>); 3] {
    fn both<T: Message + serde::de::DeserializeOwned>(json: Value) -> (Value, Vec<u8>) {
        (json.clone(), serde_json::from_value::<T>(json).unwrap().encode_to_vec())
    }
    [both::<LogsData>(logs()), both::<MetricsData>(metrics()), both::<TracesData>(traces())]
}

#[test]
fn protobuf_and_json_give_the_same_events_and_are_answered_in_kind() {
    let unloaded = |events: Vec<Event>| {
        events.into_iter().map(|event| Event { payload: String::new(), ..event }).collect::<Vec<_>>()
    };
    for (json, protobuf) in requests() {
        let (binary, text) = (send(Otlp, &[PROTOBUF], gzip(protobuf)).unwrap(), configured(Otlp, json!({}), json));
        assert_eq!(text.events[0].time.as_second(), 1_799_999_000);
        assert_eq!(unloaded(binary.events), unloaded(text.events));
        assert_eq!((binary.reply.unwrap().body, text.reply.unwrap().body), (vec![], b"{}".to_vec()));
    }
}

#[test]
fn times_may_be_numbers() {
    let numbered = logs().to_string().replace(&format!("\"{START}\""), START);
    let event = &send(Otlp, &[], numbered).unwrap().events[0];
    assert_eq!((event.time.as_second(), &*event.text), (1_799_999_000, "boom\nTimeout"));
    assert_labels(event, "service=cart level=error status=503 telemetry.sdk.name=");
}

#[test]
fn a_label_rule_names_any_attribute() {
    let config = json!({"labels": [{"name": "sdk", "field": "telemetry.sdk.name"}]});
    assert_labels(&configured(Otlp, config, logs()).events[0], "sdk=sdk");
}

#[test]
fn spans_give_errors_latency_and_who_calls_whom() {
    let spans = events(Otlp, traces());
    assert_eq!(
        (&*spans[0].event_type, spans[0].value, &*spans[0].text),
        ("span", Some(250.0), "charge failed: declined")
    );
    assert_labels(&spans[0], "level=error");
    assert_eq!(
        spans.iter().map(|span| span.labels.get("calls")).collect::<Vec<_>>(),
        [Some("pay"), None, Some("bank")]
    );
}

#[test]
fn a_flood_of_empty_messages_is_refused_before_it_is_decoded() {
    assert!(matches!(send(Otlp, &[PROTOBUF], [0x0a, 0].repeat(1_000_001)), Err(DecodeError::TooLarge(_))));
}
