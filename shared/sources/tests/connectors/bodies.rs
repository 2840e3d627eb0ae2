use tares_sources::limits;

use crate::support::*;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");
const JSON: (&str, &str) = ("content-type", "application/json");

#[test]
fn every_framing_gives_the_same_events() {
    let (a, b) = (r#"{"msg":"é a"}"#, r#"{"msg":"b"}"#);
    let lines = format!("{a}\r\n\r\n{b}\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &format!("[{a},{b}]")).finish();
    let bodies = [
        format!(" [ {a},\n{b} ]").into_bytes(),
        format!("{a}{b}").into_bytes(),
        format!("[{a}][{b}]").into_bytes(),
        format!("\u{feff}{lines}").into_bytes(),
        form.into_bytes(),
        utf16,
        [gzip(a), gzip(b)].concat(),
        zstd::encode_all(lines.as_bytes(), 1).unwrap(),
    ];
    for body in bodies {
        let events = send(Webhook, &[FORM], &body).unwrap().events;
        assert_eq!((texts(&events), events[0].payload.as_str()), (vec!["é a", "b"], a), "{body:?}");
    }
}

#[test]
fn plain_text_is_a_line_an_event_with_stack_traces_kept_whole() {
    let body = "[main] started\n2027-01-15T07:59:00Z ERROR boom\n\tat Pay.run\nCaused by: Timeout\n{\"msg\":\"json\"}";
    let events = send(Webhook, &[FORM], body).unwrap().events;
    assert_eq!(
        texts(&events),
        ["[main] started", "2027-01-15T07:59:00Z ERROR boom\n\tat Pay.run\nCaused by: Timeout", "json"]
    );
    assert_eq!((events[1].time, events[1].labels.get("level")), (at("2027-01-15T07:59:00Z"), Some("error")));
}

#[test]
fn a_form_is_a_record_and_a_logfmt_line_is_not_a_form() {
    let form = send(Webhook, &[FORM], "service=cart&message=it+broke").unwrap().events;
    assert_eq!((texts(&form), entity(&form[0])), (vec!["it broke"], Some("cart")));
    assert_eq!(texts(&send(Webhook, &[FORM], "level=warn msg=slow").unwrap().events), ["level=warn msg=slow"]);
}

#[test]
fn half_a_surrogate_pair_costs_only_that_character() {
    let events = send(Webhook, &[], r#"{"msg":"cut \ud83d","k\ud83d":1,"service":"a"}"#).unwrap().events;
    assert!(events[0].text.starts_with("cut \u{fffd}") && entity(&events[0]) == Some("a"));
}

#[test]
fn a_bad_body_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 8] = [
        (b"{\"a\": NaN}", "no NaN"),
        (b"// test\n{\n}", "comment"),
        (b"{\"a\":1}\n{\"a\":", "line 2"),
        (b"not json", "invalid JSON"),
        (b" ", "empty"),
        (b"[{}, 7]", "record 2"),
        (b"\x92\xd7\x00\x01", "msgpack"),
        (&gzip("{}")[..12], "damaged"),
    ];
    for (body, cause) in cases {
        let error = send(Webhook, &[JSON], body).unwrap_err();
        assert!(matches!(&error, DecodeError::Malformed(message) if message.contains(cause)), "{error}");
    }
}

#[test]
fn a_body_past_a_limit_is_refused() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    assert!(send(Webhook, &[], nested(limits::NESTING)).is_ok());
    assert!(send(Webhook, &[], json!({"msg": "\"[".repeat(500)}).to_string()).is_ok());
    let bomb = zstd::encode_all(vec![b' '; 1 << 20].as_slice(), 1).unwrap().repeat(100);
    let many = format!("[{}{{}}]", "{},".repeat(limits::EVENTS));
    for body in [nested(limits::NESTING + 1).into_bytes(), vec![b' '; limits::BODY_BYTES + 1], bomb, many.into_bytes()]
    {
        assert!(matches!(send(Webhook, &[], body), Err(DecodeError::TooLarge(_))));
    }
}

#[test]
fn surplus_labels_and_text_are_trimmed_with_a_warning_and_stay_in_the_payload() {
    let mut record: serde_json::Map<_, _> = (0..300).map(|n| (format!("k{n}"), json!(n))).collect();
    record.insert("service".into(), json!("é".repeat(limits::LABEL_BYTES)));
    record.insert("msg".into(), json!(format!("{}root cause", "é".repeat(limits::TEXT_BYTES))));
    let Delivery { events, warnings, .. } = configured(Webhook, json!({}), json!(record));
    let event = &events[0];
    assert_eq!((event.labels.iter().len(), entity(event).unwrap().len()), (limits::LABELS, limits::LABEL_BYTES));
    assert!(event.text.len() <= limits::TEXT_BYTES && event.text.ends_with("root cause"));
    assert_eq!((warnings.len(), &event.payload), (2, &json!(record).to_string()));
}
