//! One attempt at a connector, and what must hold of the events that it makes.

use std::sync::LazyLock;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue};
use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::{Message, encoding};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tares_sources::{Connector, Decoder, Inbound, Signal, limits};
use tares_testkit::text;
use tares_timeline::Event;

use super::{SEEDS, seed};
use crate::polled::Servers;
use crate::{inputs, mutate};

const PROTOBUF: &str = "application/x-protobuf";

/// Each connector's sample, and the bodies under its name in `pushed`.
static PUSHED: LazyLock<Vec<(Connector, Value)>> = LazyLock::new(|| {
    let bodies = |connector: &Connector| {
        let sample = connector.describe().sample.map(|sample| sample.parse().unwrap());
        let more = SEEDS["pushed"][connector.name()].as_array().into_iter().flatten().cloned();
        sample.into_iter().chain(more).map(|body| (*connector, body)).collect_vec()
    };
    let records = SEEDS["records"].as_array().unwrap().iter().map(|record| (Connector::Webhook, record.clone()));
    Connector::ALL.iter().flat_map(bodies).chain(records).collect()
});

pub fn pushed(rng: &mut Rng) -> bool {
    let (connector, seed) = rng.choice(&*PUSHED).unwrap();
    let body = mutate::body(seed, rng);
    let body = if rng.usize(..200) == 0 { mutate::bytes(inputs::gzip(body), rng) } else { body };
    deliver(*connector, "application/json", &body, None)
}

pub fn lines(rng: &mut Rng) -> bool {
    let line = |rng: &mut Rng| [text(seed("times", rng)), text(seed("lines", rng))][rng.usize(..2)..].join(" ");
    let body = (0..rng.usize(1..4)).map(|_| mutate::text(&line(rng), rng)).join("\n");
    deliver(Connector::Webhook, "application/x-www-form-urlencoded", body.as_bytes(), None)
}

/// Odd values in a well-formed message, and half of the time odd bytes too.
pub fn protobuf(rng: &mut Rng) -> bool {
    let damaged = |bytes, rng: &mut Rng| if rng.bool() { mutate::bytes(bytes, rng) } else { bytes };
    if rng.usize(..3) == 0 {
        let packed = snap::raw::Encoder::new().compress_vec(&damaged(loki_push(rng), rng)).unwrap();
        let packed = if rng.usize(..10) == 0 { mutate::bytes(packed, rng) } else { packed };
        return deliver(Connector::Webhook, PROTOBUF, &packed, None);
    }
    let seed = rng.choice(SEEDS["pushed"]["otlp"].as_array().unwrap()).unwrap();
    let (signal, bytes) = otlp(mutate::value(seed, rng)).or_else(|| otlp(seed.clone())).unwrap();
    deliver(Connector::Otlp, PROTOBUF, &damaged(bytes, rng), rng.bool().then_some(signal))
}

fn otlp(json: Value) -> Option<(Signal, Vec<u8>)> {
    Some(match json.as_object()?.keys().next()?.as_str() {
        "resourceLogs" => (Signal::Logs, serde_json::from_value::<LogsData>(json).ok()?.encode_to_vec()),
        "resourceMetrics" => (Signal::Metrics, serde_json::from_value::<MetricsData>(json).ok()?.encode_to_vec()),
        _ => (Signal::Traces, serde_json::from_value::<TracesData>(json).ok()?.encode_to_vec()),
    })
}

fn loki_push(rng: &mut Rng) -> Vec<u8> {
    fn message<const N: usize>(fields: [Vec<u8>; N]) -> Vec<u8> {
        let mut bytes = Vec::new();
        fields.iter().zip(1..).for_each(|(field, tag)| encoding::bytes::encode(tag, field, &mut bytes));
        bytes
    }
    let mut time = Vec::new();
    encoding::int64::encode(1, &rng.choice([Timestamp::now().as_second(), 0, i64::MIN, i64::MAX]).unwrap(), &mut time);
    encoding::int32::encode(2, &rng.i32(..), &mut time);
    let line = text(seed("lines", rng));
    let mut odd = |text| mutate::text(text, rng).into_bytes();
    let entry = message([time, odd(line), message([odd("trace_id"), odd("abc")])]);
    message([message([odd(r#"{job="cart", file="C:\\a\"b"}"#), entry])])
}

fn deliver(connector: Connector, content_type: &'static str, body: &[u8], signal: Option<Signal>) -> bool {
    let headers = HeaderMap::from_iter([("content-type".parse().unwrap(), HeaderValue::from_static(content_type))]);
    let inbound = Inbound { headers: &headers, body, received: Timestamp::now(), signal, own_stack: None };
    let delivery = Decoder::new(connector, &Map::new()).unwrap().decode(&inbound);
    delivery.map(|delivery| delivery.events.iter().for_each(assert_sound)).is_ok()
}

/// Two polls, so that the second starts from a cursor made of odd answers.
pub async fn polled(servers: &Servers, rng: &mut Rng) -> bool {
    let (case, mut cursor) = (rng.choice(servers.cases(2)).unwrap(), None);
    for seconds in [0, 60] {
        servers.set_mutated(&case.answer, rng);
        let now = Timestamp::now() + Duration::from_secs(seconds);
        let Ok(polled) = case.decoder.poll(&servers.secrets(), cursor.as_deref(), now).await else { return false };
        polled.events.iter().for_each(assert_sound);
        cursor = polled.cursor;
    }
    true
}

fn assert_sound(event: &Event) {
    assert!(serde_json::from_str::<&RawValue>(&event.payload).is_ok(), "{event:?}");
    assert!(event.value.is_none_or(f64::is_finite) && event.time > Timestamp::UNIX_EPOCH, "{event:?}");
    assert!(event.text.len() <= limits::TEXT_BYTES && event.labels.iter().len() <= limits::LABELS, "{event:?}");
}
