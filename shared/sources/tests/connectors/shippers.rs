//! Bodies written in log shippers' formats.

use std::io::Write;

use crate::support::*;

const TIME: &str = "2027-01-15T07:04:05Z";
const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");

fn snappy(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes.as_ref()).unwrap()
}

/// A length-delimited protobuf field.
fn field(tag: u32, bytes: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(tag, &bytes.into(), &mut encoded);
    encoded
}

#[test]
fn a_shippers_record_gives_the_same_event_whether_its_line_is_text_or_json() {
    for line in ["ERROR boom", r#"{"level":"error","msg":"ERROR boom"}"#] {
        let fluent_bit = json!([{"date": 1_799_996_645.0, "stream": "stderr", "log": format!("{line}\n"),
            "kubernetes": {"pod_name": "cart-0", "container_name": "cart"}}]);
        let vector = json!([{"timestamp": TIME, "message": line, "source_type": "kubernetes_logs",
            "kubernetes": {"pod_labels": {"app": "cart"}, "container_name": "main"}}]);
        let filebeat_through_logstash = json!([{"@timestamp": TIME, "@version": "1", "message": line, "tags": ["beats"],
            "event": {"original": line}, "log": {"offset": 7}, "host": {"name": "a"}, "fields": {"service": "cart"}}]);
        let journal = json!({"__REALTIME_TIMESTAMP": "1799996645000000", "MESSAGE": line, "SYSLOG_IDENTIFIER": "cart"});
        let loki = json!({"streams": [{"stream": {"job": "cart"}, "values": [["1799996645000000000", line]]}]});
        let wrapped = json!({"logs": [{"ts": TIME, "app": "cart", "msg": line}]});
        for body in [fluent_bit, vector, filebeat_through_logstash, journal, loki, wrapped] {
            let event = one(Webhook, body.clone());
            assert_eq!((event.time, &*event.text, entity(&event)), (at(TIME), "ERROR boom", Some("cart")), "{body}");
            assert_labels(&event, "level=error log= message= event.original=");
        }
    }
}

#[test]
fn a_label_rule_reaches_into_a_json_line_and_the_payload_is_as_sent() {
    let record = json!({"log": r#"{"msg":"boom","order":{"team":"pay"}}"#, "stream": "stdout"});
    let config = json!({"labels": [{"name": "team", "field": "order.team"}, {"name": "stream"}]});
    let event = &configured(Webhook, config, record.clone()).events[0];
    assert_labels(event, "team=pay stream=stdout");
    assert_eq!(event.payload, record.to_string());
}

#[test]
fn promtails_protobuf_is_read() {
    let mut time = Vec::new();
    prost::encoding::int64::encode(1, &1_799_996_645, &mut time);
    prost::encoding::int32::encode(2, &500, &mut time);
    let metadata = field(3, [field(1, "trace_id"), field(2, "abc")].concat());
    let entry = [field(1, time), field(2, b"WARN caf\xe9"), metadata].concat();
    let stream = [field(1, r#"{filename="C:\\a\",b", job="cart"}"#), field(2, entry.clone()), field(2, entry)];
    let events = send(Webhook, &[PROTOBUF], snappy(field(1, stream.concat()))).unwrap().events;
    assert_eq!((texts(&events), events[0].time), (vec!["WARN caf\u{fffd}"; 2], at("2027-01-15T07:04:05.0000005Z")));
    assert_labels(&events[0], r#"service=cart level=warn trace_id=abc filename=C:\a",b"#);
    let flood = snappy([0x0a, 0].repeat(1_000_001));
    assert!(matches!(send(Webhook, &[PROTOBUF], flood), Err(DecodeError::TooLarge(_))));
}

#[test]
fn snappy_and_every_level_of_zlib_are_unpacked() {
    let record = r#"{"msg":"boom"}"#;
    let mut frames = snap::write::FrameEncoder::new(Vec::new());
    frames.write_all(record.as_bytes()).unwrap();
    let zlib = (0..=9).map(|level| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(record.as_bytes()).unwrap();
        ("deflate", encoder.finish().unwrap())
    });
    for (encoding, body) in zlib.chain([("snappy", snappy(record)), ("snappy", frames.into_inner().unwrap())]) {
        assert_eq!(texts(&send(Webhook, &[("content-encoding", encoding)], body).unwrap().events), ["boom"]);
    }
    let gigabyte = send(Webhook, &[("content-encoding", "snappy")], [0x80, 0x80, 0x80, 0x80, 0x04]);
    assert!(matches!(gigabyte, Err(DecodeError::TooLarge(_))));
}

#[test]
fn the_collectors_container_logs_name_their_workload_and_need_an_otlp_source() {
    let resource = json!({"attributes": [{"key": "k8s.container.name", "value": {"stringValue": "cart"}}]});
    let logs = json!({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": [{}]}]}]});
    assert_eq!(entity(&one(Otlp, logs.clone())), Some("cart"));
    let [(_, protobuf), ..] = crate::otlp::requests();
    for refused in [send(Webhook, &[], logs.to_string()), send(Webhook, &[PROTOBUF], protobuf)] {
        assert!(refused.unwrap_err().to_string().contains("`otlp`"));
    }
}

#[test]
fn a_line_of_text_is_dated_by_the_time_that_it_states() {
    for line in [
        "2027-01-15 07:04:05,000 ERROR boom",
        "2027-01-15 07:04:05.000 UTC [77] LOG: boom",
        "2027-01-15\u{a0}08:04:05+01 boom",
        "[2027-01-15T08:04:05+01:00] boom",
        "2027/01/15 07:04:05 [error] boom",
        "15-Jan-2027 07:04:05.000 SEVERE boom",
        "Jan 15 07:04:05 host cart[7]: boom",
        "<11>1 2027-01-15T07:04:05Z host cart - - - boom",
        "[Fri Jan 15 07:04:05.000000 2027] [core:error] boom",
        r#"10.0.0.1 - - [15/Jan/2027:08:04:05 +0100] "GET / HTTP/1.1" 500"#,
        r#"level=error time="2027-01-15T07:04:05Z" msg=boom"#,
    ] {
        let Delivery { events, warnings, .. } = send(Webhook, &[], line).unwrap();
        assert_eq!((events[0].time, warnings), (at(TIME), vec![]), "{line}");
    }
    for (line, warned) in
        [("01/02/2027 07:04:05 boom", 1), ("2027-01-15 07:04:05 CST boom", 1), ("due by 2027-01-15 07:04:05", 0)]
    {
        let Delivery { events, warnings, .. } = send(Webhook, &[], line).unwrap();
        assert_eq!((events[0].time, warnings.len()), (NOW, warned), "{line}");
    }
}

#[test]
fn a_local_time_gives_way_to_its_shippers_or_else_is_a_warning() {
    let line = r#"{"time":"2027-01-15 02:04:05","msg":"boom"}"#;
    let fluent_bit = json!({"date": 1_799_996_645, "log": line});
    let loki = json!({"streams": [{"stream": {}, "values": [["1799996645000000000", line]]}]});
    for (body, warned) in [(fluent_bit, 1), (loki, 0)] {
        let Delivery { events, warnings, .. } = configured(Webhook, json!({}), body);
        assert_eq!((events[0].time, warnings.len()), (at(TIME), warned));
    }

    for (config, time, warned) in [
        (json!({}), "2027-01-15 02:59:58", 1),
        (json!({}), "2027-01-15T02:59:58Z", 0),
        (json!({"time_zone": "UTC"}), "2027-01-15 02:59:58", 0),
    ] {
        for record in [json!({"time": time}), json!(format!("{time} boom"))] {
            let Delivery { events, warnings, .. } = configured(Webhook, config.clone(), json!([record]));
            assert_eq!((events[0].time, warnings.len()), (at("2027-01-15T02:59:58Z"), warned), "{record}");
        }
    }
}
