//! Log lines in Loki's shape, as Loki answers a query and as Promtail and its like push them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use prost::Message;
use regex::Regex;
use serde_json::json;

use crate::batch::Batch;
use crate::delivery::{DecodeError, Decoded};
use crate::json::Json;
use crate::labels::{self, AddLabels};
use crate::{body, compression, protobuf, record};

/// Adds `entry`, which is a time, a line and perhaps metadata, from the stream that has `labels`.
pub(crate) fn push_line(batch: &mut Batch, labels: &Json, entry: &Json) -> Decoded {
    let time = batch.time(entry, &["0"]);
    let line = entry.text("1").unwrap_or_default();
    let mut event = record::from_line(batch, &line, time);
    event.labels.add("level", labels.first(&["level", "detected_level"]).filter(|level| level != "unknown"));
    event.labels.add_all(labels.scalars());
    event.labels.add_all(entry.pairs("2"));
    event.labels.add_workload_as_service();
    event.payload = format!(r#"{{"stream":{},"value":{}}}"#, labels.raw(), entry.raw());
    match body::object_in(&line) {
        Some(object) => batch.push(event, &object),
        None => batch.push(event, labels),
    }
}

/// Adds the `streams` of a push in JSON.
pub(crate) fn push_streams(batch: &mut Batch, streams: &Json) -> Decoded {
    for stream in streams.items()? {
        let unlabelled = || DecodeError::Malformed("a Loki stream has no labels in `stream`".to_owned());
        let labels = stream.get("stream").ok_or_else(unlabelled)?;
        stream.list("values")?.try_for_each(|entry| push_line(batch, labels, &entry))?;
    }
    Ok(())
}

/// Adds a push in protobuf, which is always a snappy block whatever its headers say.
pub(crate) fn push_protobuf(batch: &mut Batch, body: &[u8]) -> Decoded {
    let foreign =
        || DecodeError::Malformed("the protobuf is not a Loki push; send OTLP to an `otlp` source".to_owned());
    let bytes = match compression::snappy_block(body) {
        Err(DecodeError::Malformed(_)) => return Err(foreign()),
        other => other?,
    };
    protobuf::check_size(&bytes)?;
    for stream in PushRequest::decode(bytes.as_slice()).map_err(|_| foreign())?.streams {
        body::with_json(&label_set(&String::from_utf8_lossy(&stream.labels)), |labels| {
            let mut entries = stream.entries.iter().map(Entry::as_json);
            entries.try_for_each(|entry| body::with_json(&entry, |entry| push_line(batch, labels, entry)))
        })?;
    }
    Ok(())
}

/// The labels in `{job="cart", pod="a"}`.
fn label_set(text: &str) -> BTreeMap<&str, String> {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w.]+)=("(?:[^"\\]|\\.)*")"#).expect("the pattern is valid"));
    let pairs = PAIR.captures_iter(text).take(labels::GATHERED).map(|pair| pair.extract().1);
    // Go quotes as JSON does, but for control characters.
    let unquoted = |value: &str| serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches('"').to_owned());
    pairs.map(|[name, value]| (name, unquoted(value))).collect()
}

#[derive(Message)]
struct PushRequest {
    #[prost(message, repeated, tag = "1")]
    streams: Vec<Stream>,
}

/// Strings are taken as bytes here and below, since a line read from a file need not be UTF-8.
#[derive(Message)]
struct Stream {
    #[prost(bytes, tag = "1")]
    labels: Vec<u8>,
    #[prost(message, repeated, tag = "2")]
    entries: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(message, required, tag = "1")]
    time: Time,
    #[prost(bytes, tag = "2")]
    line: Vec<u8>,
    #[prost(message, repeated, tag = "3")]
    metadata: Vec<Pair>,
}

#[derive(Message)]
struct Time {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

#[derive(Message)]
struct Pair {
    #[prost(bytes, tag = "1")]
    name: Vec<u8>,
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

impl Entry {
    fn as_json(&self) -> serde_json::Value {
        let text = String::from_utf8_lossy;
        let nanos = i128::from(self.time.seconds) * 1_000_000_000 + i128::from(self.time.nanos);
        let metadata: BTreeMap<_, _> = self.metadata.iter().map(|pair| (text(&pair.name), text(&pair.value))).collect();
        json!([nanos.to_string(), text(&self.line), metadata])
    }
}
