use std::io::Write;

use jiff::Timestamp;
pub use serde_json::{Value, json};
pub use tares_sources::Connector::{self, *};
pub use tares_sources::{DecodeError, Decoder, Delivery, Inbound};
pub use tares_timeline::{Event, Kind};

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

pub fn decoder(connector: Connector, config: Value) -> Decoder {
    Decoder::new(connector, config.as_object().unwrap()).unwrap()
}

pub fn with_inbound<T>(
    headers: &[(&'static str, &str)],
    body: impl AsRef<[u8]>,
    then: impl FnOnce(&Inbound) -> T,
) -> T {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    then(&Inbound { headers: &headers, body: body.as_ref(), received: NOW, signal: None, own_stack: Some("tares") })
}

pub fn send(
    connector: Connector,
    headers: &[(&'static str, &str)],
    body: impl AsRef<[u8]>,
) -> Result<Delivery, DecodeError> {
    with_inbound(headers, body, |inbound| decoder(connector, json!({})).decode(inbound))
}

pub fn configured(connector: Connector, config: Value, body: Value) -> Delivery {
    with_inbound(&[], body.to_string(), |inbound| decoder(connector, config).decode(inbound)).unwrap()
}

pub fn events(connector: Connector, body: Value) -> Vec<Event> {
    configured(connector, json!({}), body).events
}

#[track_caller]
pub fn one(connector: Connector, body: Value) -> Event {
    let [event] = events(connector, body).try_into().unwrap();
    event
}

pub fn texts(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.text.as_str()).collect()
}

pub fn entity(event: &Event) -> Option<&str> {
    event.labels.get(event.primary.as_ref()?)
}

/// `expected` is `name=value` pairs, separated by spaces.
#[track_caller]
pub fn assert_labels(event: &Event, expected: &str) {
    for (name, value) in expected.split(' ').map(|pair| pair.split_once('=').unwrap()) {
        assert_eq!(event.labels.get(name).unwrap_or_default(), value, "{name} in {:?}", event.labels);
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
