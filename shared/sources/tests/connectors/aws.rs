use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

const TOPIC: &str = "arn:aws:sns:eu-west-1:123456789012:alarms";

fn alarm(name: &str, state: &str) -> Value {
    let metric = json!({"metricStat": {"metric": {"dimensions": {"TargetGroup": "targetgroup/cart/73e2"}}}});
    json!({"alarmName": name, "state": {"value": state, "reason": "crossed", "timestamp": "2027-01-15T07:00:00.000+0000"},
        "configuration": {"metrics": [{"expression": "m1*2"}, metric]}})
}

fn bridged(kind: &str, detail: Value) -> Value {
    json!({"detail-type": kind, "time": "2027-01-15T07:00:00Z", "resources": ["arn:aws:ecs:r:1:service/prod/cart"], "detail": detail})
}

fn notification(message: &Value) -> Value {
    json!({"Type": "Notification", "MessageId": "m-1", "TopicArn": TOPIC, "Message": message.to_string()})
}

fn logs(group: &str) -> Value {
    json!({"messageType": "DATA_MESSAGE", "logGroup": group, "logEvents": [
        {"timestamp": 1_799_999_000_000_u64, "message": "[ERROR] out of memory\n"},
        {"timestamp": 1_799_999_001_000_u64, "message": r#"{"level":"warn","msg":"slow"}"#},
    ]})
}

pub fn firehose() -> Value {
    let control = json!({"messageType": "CONTROL_MESSAGE", "logGroup": "", "logEvents": [{"message": "checking"}]});
    let together = format!("{control}{}{}", logs("/ecs/cart"), notification(&bridged("Other", json!({}))));
    let records =
        [gzip(together), b"plain\n{broken".to_vec()].map(|data| json!({"data": BASE64_STANDARD.encode(data)}));
    json!({"requestId": "r-1", "timestamp": 1, "records": records})
}

#[test]
fn an_alarm_is_the_same_alert_in_every_envelope() {
    let flat = json!({"AlarmName": "5xx", "NewStateValue": "ALARM", "NewStateReason": "crossed", "StateChangeTime": "2027-01-15T07:00:00.000+0000",
        "Trigger": {"Dimensions": [{"name": "TargetGroup", "value": "targetgroup/cart/73e2"}]}});
    let bridged = bridged("CloudWatch Alarm State Change", alarm("5xx", "ALARM"));
    let lambda = json!({"Records": [{"Sns": notification(&flat)}]});
    for body in
        [json!({"alarmData": alarm("5xx", "ALARM")}), notification(&bridged), notification(&flat), lambda, bridged]
    {
        let Delivery { events, id, .. } = configured(Aws, json!({}), body);
        let event = &events[0];
        assert_eq!((event.kind, &*event.text, entity(event)), (Kind::Alert, "5xx firing: crossed", Some("cart")));
        assert_eq!((event.time, event.sender_time, id.is_some()), (NOW, Some(at("2027-01-15T07:00Z")), true));
    }
    assert_labels(&one(Aws, json!({"alarmData": alarm("5xx", "OK")})), "status=resolved");
    assert_eq!(one(Aws, json!({"alarmData": alarm("5xx", "INSUFFICIENT_DATA")})).kind, Kind::Log);
}

#[test]
fn tares_reads_neither_its_own_logs_nor_its_own_alarms() {
    let packed = |group| json!({"awslogs": {"data": BASE64_STANDARD.encode(gzip(logs(group).to_string()))}});
    assert_eq!(events(Aws, packed("/aws/lambda/tares-ingest")), []);
    assert_eq!(events(Aws, json!({"alarmData": alarm("tares-dead-letters", "ALARM")})), []);
    assert_eq!(entity(&events(Aws, packed("/aws/lambda/taresque"))[0]), Some("taresque"));
}

#[test]
fn firehose_records_are_unpacked_and_answered_in_its_protocol() {
    let Delivery { events, reply, .. } = configured(Aws, json!({}), firehose());
    assert_eq!(texts(&events), ["[ERROR] out of memory", "slow", "Other: {}", "plain", "{broken"]);
    assert_labels(&events[0], "service=cart level=error");
    assert_eq!(events[1].time.as_second(), 1_799_999_001);
    let reply = reply.unwrap();
    let body: Value = serde_json::from_slice(&reply.body).unwrap();
    assert_eq!((reply.status, body), (200, json!({"requestId": "r-1", "timestamp": NOW.as_millisecond()})));
}

#[test]
fn deploys_are_changes_and_a_crashed_task_says_why() {
    let deploy = one(
        Aws,
        bridged("ECS Deployment State Change", json!({"eventType": "ERROR", "eventName": "SERVICE_DEPLOYMENT_FAILED"})),
    );
    assert_eq!((deploy.kind, deploy.time), (Kind::Change, at("2027-01-15T07:00Z")));
    assert_labels(&deploy, "service=cart level=error state=failed");
    let detail = json!({"group": "service:pay", "lastStatus": "STOPPED", "containers": [{"name": "app", "exitCode": 137, "reason": "OutOfMemoryError"}]});
    let task = one(Aws, bridged("ECS Task State Change", detail));
    assert_eq!(task.text, "ECS task is STOPPED; app exited with 137: OutOfMemoryError");
    assert_labels(&task, "service=pay level=error");
}

/// Decoding only returns the address: nothing here calls it.
#[test]
fn only_snss_own_address_is_handed_back_to_confirm() {
    let confirm = |base: &str, topic: &str| {
        let url = format!("{base}?Action=ConfirmSubscription&TopicArn={topic}&Token=t");
        let body = json!({"Type": "SubscriptionConfirmation", "TopicArn": TOPIC, "SubscribeURL": url});
        send(Aws, &[], body.to_string()).ok().and_then(|delivery| delivery.confirm)
    };
    assert!(confirm("https://sns.eu-west-1.amazonaws.com/", TOPIC).is_some());
    assert!(confirm("https://sns.eu-west-1.amazonaws.com/", "other").is_none());
    for base in [
        "http://sns.eu-west-1.amazonaws.com/",
        "https://sns.eu-west-1.amazonaws.com.example/",
        "https://sns.eu-west-1.amazonaws.com@a.example/",
    ] {
        assert!(confirm(base, TOPIC).is_none(), "{base}");
    }
}
