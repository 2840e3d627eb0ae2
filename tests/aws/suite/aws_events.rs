//! Events that AWS services hand straight to the ingest function.

use std::io::Write;

use base64::Engine;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, eventually, text, unique};

use crate::emulator::{Stack, call};

fn alarm_detail(name: &str, service: &str) -> Value {
    let metric = json!({"namespace": "AWS/ECS", "name": "CPUUtilization", "dimensions": {"ServiceName": service}});
    json!({
        "alarmName": name,
        "state": {"value": "ALARM", "reason": "Threshold crossed", "timestamp": Timestamp::now()},
        "previousState": {"value": "OK"},
        "configuration": {"metrics": [{"id": "m1", "metricStat": {"metric": metric}}]},
    })
}

fn alarm_action(name: &str, service: &str) -> Value {
    let arn = format!("arn:aws:cloudwatch:us-east-1:000000000000:alarm:{name}");
    json!({"source": "aws.cloudwatch", "alarmArn": arn, "time": Timestamp::now(), "alarmData": alarm_detail(name, service)})
}

fn topic_message(name: &str, service: &str) -> Value {
    let alarm = json!({
        "AlarmName": name,
        "NewStateValue": "ALARM",
        "NewStateReason": "Threshold crossed",
        "StateChangeTime": Timestamp::now(),
        "Trigger": {"MetricName": "CPUUtilization", "Dimensions": [{"name": "ServiceName", "value": service}]},
    });
    let message = json!({"Type": "Notification", "MessageId": unique("id"), "Message": alarm.to_string()});
    json!({"Records": [{"EventSource": "aws:sns", "Sns": message}]})
}

fn log_delivery(function: &str, line: &str) -> Value {
    let event = json!({"id": unique("id"), "timestamp": Timestamp::now().as_millisecond(), "message": line});
    let group = format!("/aws/lambda/{function}");
    let data = json!({"messageType": "DATA_MESSAGE", "logGroup": group, "logStream": "s", "logEvents": [event]});
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(data.to_string().as_bytes()).unwrap();
    json!({"awslogs": {"data": base64::prelude::BASE64_STANDARD.encode(gzip.finish().unwrap())}})
}

/// Only AWS can put its own events on the bus, so this asks the deployed rule whether it matches, and where to.
async fn route_alarm(tares: &Stack, name: &str, service: &str) {
    let event = json!({
        "id": unique("id"),
        "account": "000000000000",
        "region": "us-east-1",
        "time": Timestamp::now(),
        "resources": [],
        "source": "aws.cloudwatch",
        "detail-type": "CloudWatch Alarm State Change",
        "detail": alarm_detail(name, service),
    });
    let rule = tares.resource("AwsEventsRule");
    let pattern = &call("events", "AWSEvents.DescribeRule", json!({"Name": rule})).await["EventPattern"];
    let trial = json!({"EventPattern": pattern, "Event": event.to_string()});
    if call("events", "AWSEvents.TestEventPattern", trial).await["Result"] == true {
        let targets = call("events", "AWSEvents.ListTargetsByRule", json!({"Rule": rule})).await;
        assert!(text(&targets["Targets"][0]["Arn"]).ends_with(tares.resource("IngestFunction")));
        tares.invoke("IngestFunction", event).await;
    }
}

#[tokio::test]
async fn direct_invocations_need_no_key_and_no_setup() {
    let tares = Stack::take("main").await;
    let service = unique("checkout");
    for event in [alarm_action("cpu", &service), topic_message("memory", &service), log_delivery(&service, "disk full")]
    {
        assert_eq!(tares.invoke("IngestFunction", event.clone()).await, json!({"ingested": 1}));
        assert_eq!(tares.invoke("IngestFunction", event).await, json!({"ingested": 0}), "Lambda may deliver twice");
    }
    assert_eq!(tares.post("/read", json!({"selector": {"service": service}})).await.ok()["count"], 3);

    let over_http = tares.anonymous(Method::POST, "/ingest/aws").json(&alarm_action("cpu", &service));
    assert_eq!(Answer::to(over_http).await.status, 401);
}

#[tokio::test]
async fn its_own_alarms_and_logs_are_dropped() {
    let tares = Stack::take("main").await;
    let own_logs = log_delivery(tares.resource("IngestFunction"), "a line");
    for event in [alarm_action(tares.resource("ApiErrorsAlarm"), "any"), own_logs] {
        assert_eq!(tares.invoke("IngestFunction", event).await, json!({"ingested": 0}));
    }
}

#[tokio::test]
async fn one_parameter_routes_an_alarm_to_a_run() {
    let tares = Stack::take("main").await;
    let (agent, service) = (unique("agent"), unique("checkout"));
    let catalog = json!({
        "sources": [{"name": "aws", "connector": "aws"}],
        "triggers": [{"name": "alarms", "sources": ["aws"], "condition": {"aggregate": "count", "predicate": "> 0"}}],
        "agents": [{"name": agent, "trigger": "alarms", "enabled": true, "prompt": "Explain the alarm."}],
    });
    tares.import(catalog, "merge").await.ok();
    route_alarm(&tares, "TargetTracking-service/AlarmLow", &service).await;
    route_alarm(&tares, "cpu", &service).await;

    let run = eventually(async || {
        let runs = tares.runs(&agent).await;
        runs.into_iter().find(|run| run["entity"]["service"] == service && run["status"] == "ok").ok_or("no run".into())
    });
    run.await;
    let read = tares.post("/read", json!({"selector": {"service": service}, "sources": ["aws"]})).await.ok();
    assert_eq!(read["count"], 1, "{read}");
}
