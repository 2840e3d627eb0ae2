use crate::support::*;

#[test]
fn each_alert_of_a_group_has_its_own_status_and_counts_from_arrival() {
    let body = json!({"status": "firing", "commonAnnotations": {"runbook_url": "https://wiki/5xx"}, "alerts": [
        {"labels": {"alertname": "Errors", "job": "cart", "status": "503"}, "startsAt": "2027-01-15T05:00:00Z", "endsAt": "0001-01-01T00:00:00Z",
         "annotations": {"description": "12% fail", "summary": "Cart fails"}, "generatorURL": "?orgId=1"},
        {"status": "resolved", "labels": {"alertname": "Disk", "instance": "db-1"}, "annotations": null, "endsAt": "0001-01-01T00:00:00Z"},
    ]});
    for connector in [Alertmanager, Grafana] {
        let Delivery { events, warnings, .. } = configured(connector, json!({}), body.clone());
        assert_eq!(events[0].text, "Errors firing: Cart fails | 12% fail | runbook_url: https://wiki/5xx");
        assert_eq!(
            (events[0].kind, events[0].time, events[0].sender_time),
            (Kind::Alert, NOW, Some(at("2027-01-15T05:00Z")))
        );
        assert_labels(&events[0], "status=firing exported_status=503 service=cart");
        assert_labels(&events[1], "status=resolved");
        assert_eq!((entity(&events[1]), events[1].sender_time, warnings), (Some("db-1"), None, vec![]));
    }
}

#[test]
fn a_retried_notification_is_known_for_minutes_only() {
    let id =
        |name| configured(Alertmanager, json!({}), json!({"alerts": [{"labels": {"alertname": name}}]})).id.unwrap();
    assert!(id("a") == id("a") && id("a") != id("b") && id("a").remember.as_secs() <= 600);
}

#[test]
fn label_rules_name_an_alerts_labels_bare_or_by_path() {
    let config = json!({"labels": [{"name": "service", "field": "team", "primary": true}, {"name": "about", "field": "annotations.summary"}]});
    let body = json!({"alerts": [{"labels": {"team": "pay", "job": "node"}, "annotations": {"summary": "s"}}]});
    assert_labels(&configured(Alertmanager, config, body).events[0], "service=pay about=s job=node");
}

#[test]
fn legacy_grafana_alerts_are_read() {
    let event = one(
        Grafana,
        json!({"ruleName": "Slow", "state": "ok", "tags": {"app": "cart"}, "evalMatches": [{"metric": "p99", "value": 2, "tags": null}]}),
    );
    assert_eq!((&*event.text, entity(&event)), ("Slow resolved: values: p99=2", Some("cart")));
}

#[test]
fn datadogs_state_comes_from_the_transition() {
    for (title, transition, status) in [
        ("[P3] [Recovered] Slow", json!("Recovered"), "resolved"),
        ("[P3] [Recovered] Slow", json!("Re-Triggered"), "firing"),
        ("[Warn on {host:a}] Slow", json!("Warn"), "firing"),
        ("[Recovered on {host:a}] Slow", Value::Null, "resolved"),
    ] {
        let body = json!({"ALERT_TITLE": title, "alertTransition": transition, "date": "1799990000000", "tags": "env:prod,service:cart,monitor"});
        let event = one(Datadog, body);
        assert_labels(&event, &format!("status={status} alertname=Slow service=cart env=prod"));
        assert_eq!(event.sender_time.unwrap().as_second(), 1_799_990_000);
    }
}

#[test]
fn only_triggering_and_resolving_are_pagerduty_alerts() {
    let body = |kind| json!({"event": {"event_type": kind, "data": {"title": "Down", "status": "triggered", "service": {"summary": "cart"}}}});
    assert_labels(&one(Pagerduty, body("incident.triggered")), "status=firing alertname=Down service=cart");
    assert_labels(&one(Pagerduty, body("incident.resolved")), "status=resolved");
    assert_eq!(one(Pagerduty, body("incident.acknowledged")).kind, Kind::Log);
    assert_eq!(events(Pagerduty, body("pagey.ping")), []);
}

#[test]
fn sentry_names_the_project_and_the_failing_frame() {
    let frames =
        json!([{"filename": "pay.py", "lineno": 7, "function": "charge", "in_app": true}, {"filename": "ssl.py"}]);
    let error = json!({"title": "Timeout", "tags": [["env", "prod"]], "url": "https://sentry.io/api/0/projects/shop/cart/events/1/",
        "exception": {"values": [{"stacktrace": {"frames": frames}}]}});
    let alert = one(Sentry, json!({"action": "triggered", "data": {"event": error}}));
    assert_eq!(alert.text, "Timeout firing: at pay.py:7 in charge");
    assert_labels(&alert, "service=cart env=prod");
    assert_eq!(one(Sentry, json!({"action": "created", "data": {"error": error}})).kind, Kind::Log);
    let metric = json!({"metric_alert": {"alert_rule": {"name": "Errors"}, "projects": ["cart"]}});
    assert_labels(
        &one(Sentry, json!({"action": "resolved", "data": metric})),
        "status=resolved service=cart alertname=Errors",
    );
}

#[test]
fn a_body_for_another_connector_is_refused_with_advice() {
    for connector in [Alertmanager, Grafana, Otlp, Github, Kubernetes, Pagerduty, Datadog, Sentry] {
        let error = send(connector, &[], r#"{"message": "hello"}"#).unwrap_err();
        assert!(error.to_string().contains("`webhook`"), "{connector}: {error}");
    }
}
