//! No body panics a decoder, and whatever is accepted keeps the promises that the timeline relies on.

use fastrand::Rng;
use serde_json::value::RawValue;
use tares_sources::limits;

use crate::support::*;

fn odd_value(rng: &mut Rng) -> Value {
    let odd = json!([null, "", " ", "é🙂", "/", "a/b:c", "[", "[] ", -1, 0, 1e308, u64::MAX, true, [], {}, [[]], [null], {"0": 1},
        "9999-12-31T23:59:59Z", "-009999-01-01T00:00:00Z", "1e400", "NaN", "{\"msg\":\"ERROR\"}", "é".repeat(2000)]);
    rng.choice(odd.as_array().unwrap()).unwrap().clone()
}

fn mutate_value(value: &mut Value, rng: &mut Rng) {
    match value {
        _ if rng.usize(..25) == 0 => *value = odd_value(rng),
        Value::Array(items) => items.iter_mut().for_each(|item| mutate_value(item, rng)),
        Value::Object(members) => members.values_mut().for_each(|member| mutate_value(member, rng)),
        _ => {}
    }
}

fn mutate(body: &[u8], rng: &mut Rng) -> Vec<u8> {
    if let (Ok(mut value), true) = (serde_json::from_slice(body), rng.usize(..4) > 0) {
        mutate_value(&mut value, rng);
        return value.to_string().into_bytes();
    }
    let (mut body, at) = (body.to_vec(), rng.usize(..body.len()));
    match rng.usize(..3) {
        0 => body.truncate(at),
        1 => body[at] = rng.u8(..),
        _ => drop(body.drain(..at)),
    }
    body
}

#[test]
fn mutated_bodies_are_refused_or_give_sound_events() {
    let samples =
        Connector::ALL.iter().filter_map(|connector| Some((*connector, connector.describe().sample?.into_bytes())));
    let otlp = crate::otlp::requests().into_iter().flat_map(|(json, binary)| [json.to_string().into_bytes(), binary]);
    let others = [
        (Aws, crate::aws::firehose()),
        (Webhook, json!({"time": "Jan 15 07:04:05", "ts": 1, "type": "alert", "value": 1, "err": {"stack": "s"}})),
    ];
    let seeds = samples
        .chain(otlp.map(|body| (Otlp, body)))
        .chain(others.map(|(to, body)| (to, body.to_string().into_bytes())));
    let mut rng = Rng::with_seed(7);
    for (connector, seed) in seeds {
        let decoder = decoder(connector, json!({"labels": [{"name": "n", "field": "status", "pattern": "."}]}));
        assert!(!send(connector, &[], &seed).unwrap().events.is_empty(), "{connector}");
        for _ in 0..500 {
            let delivery = with_inbound(&[], mutate(&seed, &mut rng), |inbound| decoder.decode(inbound));
            for event in delivery.map(|delivery| delivery.events).unwrap_or_default() {
                assert!(serde_json::from_str::<&RawValue>(&event.payload).is_ok(), "{event:?}");
                assert!(event.kind != Kind::Finding && event.value.is_none_or(f64::is_finite), "{event:?}");
                assert!(event.primary.is_none() || entity(&event).is_some(), "{event:?}");
                assert!(
                    event.labels.iter().all(|(_, value)| (1..=limits::LABEL_BYTES).contains(&value.len())),
                    "{event:?}"
                );
                let has_state = matches!(event.labels.get("status"), Some("firing" | "resolved")) && event.time == NOW;
                assert!(event.kind != Kind::Alert || has_state, "{event:?}");
            }
        }
    }
}
