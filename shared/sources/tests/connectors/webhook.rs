use crate::support::*;

#[test]
fn the_usual_field_names_need_no_config() {
    let records = [
        json!({"time": "2027-01-15T07:00:00Z", "service": "cart", "level": "ERROR", "status": 502, "message": "boom"}),
        json!({"@timestamp": 1_799_996_400_000_u64, "service": {"name": "cart"}, "log": {"level": "error"}, "http": {"response": {"status_code": 502}}, "msg": "boom"}),
        json!({"date": 1_799_996_400.0, "kubernetes": {"labels": {"app": "cart"}}, "level": 50, "statusCode": "502", "log": "boom\n"}),
        json!({"Date": "2027-01-15", "Timestamp": "2027-01-15 07:00:00", "App": "cart", "Severity": "Error", "Status": 502, "Text": "boom"}),
        json!({"date": "2027-01-15", "time": "07:00:00", "labels": {"service": "cart"}, "lvl": "error", "status": 502, "msg": "boom"}),
    ];
    for record in records {
        let event = one(Webhook, record);
        assert_eq!(
            (event.time, event.kind, &*event.text),
            (at("2027-01-15T07:00:00Z"), Kind::Log, "boom"),
            "{event:?}"
        );
        assert_eq!(entity(&event), Some("cart"));
        assert_labels(&event, "level=error status=502");
    }
}

#[test]
fn what_loggers_and_terminals_add_is_left_out() {
    let event = one(Webhook, json!({"event": "\u{1b}[31mERROR\u{1b}[0m deploy host is down\0", "status": 502.0}));
    assert_eq!((event.kind, &*event.event_type, &*event.text), (Kind::Log, "log", "ERROR deploy host is down"));
    assert_labels(&event, "level=error status=502");
}

#[test]
fn an_error_and_its_stack_trace_join_the_text() {
    let event = one(Webhook, json!({"msg": "charge failed", "err": {"message": "ECONNRESET", "stack": "at pay.js:4"}}));
    assert_eq!(event.text, "charge failed: ECONNRESET\nat pay.js:4");
}

#[test]
fn a_record_says_what_kind_it_is_but_is_never_a_finding() {
    for (record, kind) in [
        (json!({"type": "deploy", "version": "v2"}), Kind::Change),
        (json!({"event": "deployment.succeeded"}), Kind::Change),
        (json!({"event_type": "audit", "kind": "config-change"}), Kind::Change),
        (json!({"type": "lock_release"}), Kind::Log),
        (json!({"type": "config_error"}), Kind::Log),
        (json!({"kind": "finding"}), Kind::Log),
        (json!({"kind": "alert"}), Kind::Alert),
        (json!({"message": "paid", "value": 3}), Kind::Log),
    ] {
        assert_eq!(one(Webhook, record.clone()).kind, kind, "{record}");
    }
    let metric = one(Webhook, json!({"service": "db", "name": "cpu", "value": 0.5}));
    assert_eq!((metric.kind, &*metric.event_type, metric.value), (Kind::Metric, "cpu", Some(0.5)));
    assert_eq!(metric.labels.get("value"), None);
}

#[test]
fn times_are_read_in_the_usual_spellings() {
    for spelled in [
        "2027-01-15T07:04:05Z",
        "2027-01-15t09:04:05.000+02:00",
        "2027-01-15T07:04:05.000+0000",
        "2027-01-15 07:04:05",
        "2027-01-15 07:04:05,000",
        "2027-01-15 07:04:05 UTC",
        "2027-01-15 08:04:05 +0100",
        "2027-01-15 02:04:05 -05:00",
        "2027-01-15 08:04:05.000 +0100 CET m=+0.25",
        "2027/01/15 07:04:05",
        "20270115T070405Z",
        "15/Jan/2027:08:04:05 +0100",
        "Fri, 15 Jan 2027 07:04:05 GMT",
        "Fri Jan 15 2027 08:04:05 GMT+0100 (Central European Time)",
        "Fri Jan 15 07:04:05 UTC 2027",
        "Jan 15, 2027 7:04:05 AM",
        "Jan 15, 2027 7:04:05\u{202f}AM",
        "Jan 15 07:04:05",
        " 1799996645 ",
        "1799996645.000",
        "1.799996645e9",
        "1799996645000",
        "1799996645000000",
        "1799996645000000000",
    ] {
        let Delivery { events, warnings, .. } = configured(Webhook, json!({}), json!({"time": spelled}));
        assert_eq!((events[0].time, warnings), (at("2027-01-15T07:04:05Z"), vec![]), "{spelled}");
    }
}

#[test]
fn a_time_that_is_unreadable_or_ambiguous_is_a_warning() {
    for spelled in ["yesterday", "01/02/2027 10:00", "0.25", "2027-01-15 07:04:05 CST", "2027-13-01T00:00:00Z"] {
        let Delivery { events, warnings, .. } = configured(Webhook, json!({}), json!({"ts": spelled}));
        assert!(events[0].time == NOW && warnings[0].contains(spelled), "{spelled}");
    }
    for unset in [json!("0001-01-01T00:00:00Z"), json!("1970-01-01T00:00:00Z"), json!([2027, 1, 15]), json!({"a": 1})] {
        let Delivery { events, warnings, .. } = configured(Webhook, json!({}), json!({"timestamp": unset}));
        assert_eq!((events[0].time, warnings.len()), (NOW, 1), "{unset}");
    }
    assert!(configured(Webhook, json!({"event_time_field": "at"}), json!({})).warnings[0].contains("no `at`"));
    let config = json!({"event_time_format": "%d/%m/%Y %H:%M", "time_zone": "Europe/Berlin"});
    assert_eq!(configured(Webhook, config, json!({"ts": "02/01/2027 10:00"})).events[0].time, at("2027-01-02T09:00Z"));
}

#[test]
fn a_config_maps_what_it_names_and_the_rest_keeps_its_default() {
    let config = json!({"event_type_field": "what", "text_template": "{{{req.method}}} {took:.1f} ms{gone}", "labels": [
        {"name": "team", "field": "owner.0", "primary": true},
        {"name": "route", "field": "req.path", "pattern": r"/\d+", "replace": "/:id", "map": {"/:id": "item"}},
        {"name": "area", "field": "req.path", "pattern": r"^/(\w+).*", "replace": r"\1x"},
        {"name": "env", "const": 7},
        {"name": "value", "field": "took", "type": "number"},
    ]});
    let record = json!({"what": "latency", "owner": ["pay"], "req": {"method": "GET", "path": "/12"}, "took": "1.26", "ts": 1_799_999_000, "app": "cart", "extra": 1});
    let event = &configured(Webhook, config, record).events[0];
    assert_eq!((event.kind, &*event.event_type, event.value), (Kind::Metric, "latency", Some(1.26)));
    assert_eq!((&*event.text, entity(event), event.time.as_second()), ("{GET} 1.3 ms", Some("pay"), 1_799_999_000));
    assert_labels(event, "route=item area=12x env=7 service=cart extra= value=");
}

#[test]
fn a_bad_config_is_refused_with_its_place() {
    for (connector, config, expected) in [
        (
            Webhook,
            json!({"text_templte": ""}),
            "text_templte: unknown key `text_templte`; did you mean `text_template`?",
        ),
        (
            Webhook,
            json!({"labels": [{"name": "a", "feild": "b"}]}),
            "labels[0].feild: unknown key `feild`; did you mean",
        ),
        (Webhook, json!({"labels": [{"name": "a", "pattern": "("}]}), "labels[0].pattern: "),
        (Webhook, json!({"text_template": "{a"}), "text_template: "),
        (Loki, json!({"url": "loki:3100", "query": "{}"}), "url: must be a URL"),
        (Github, json!({"repo": "../user"}), "repo: "),
        (HttpPoll, json!({"url": "http://127.0.0.1", "headers": {"X-Api-Key": "k"}}), "headers.X-Api-Key: "),
        (Postgres, json!({}), "query: "),
    ] {
        let error = Decoder::new(connector, config.as_object().unwrap()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
