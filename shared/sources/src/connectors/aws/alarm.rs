//! CloudWatch alarms, which have one shape on SNS and another on EventBridge and Lambda.

use std::borrow::Cow;

use jiff::Timestamp;
use tares_timeline::{Event, Kind, Labels};

use super::Reader;
use crate::alert::Alert;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;

/// The dimensions that name what a metric is about, best first.
const ENTITIES: &str = "service Service ServiceName FunctionName ApiName DBClusterIdentifier DBInstanceIdentifier \
    TableName QueueName TargetGroup LoadBalancer LoadBalancerName AutoScalingGroupName CacheClusterId DomainName \
    StreamName TopicName BucketName ClusterName ApiId DistributionId InstanceId";

struct Alarm<'a> {
    name: Cow<'a, str>,
    state: Option<Cow<'a, str>>,
    since: Option<Timestamp>,
    details: [Option<Cow<'a, str>>; 2],
    labels: Labels,
}

impl Reader<'_, '_> {
    pub(super) fn state_change(&mut self, alarm: &Json, message: &Json) -> Decoded {
        let mut labels = Labels::default();
        for query in alarm.list("configuration.metrics")? {
            labels.add_all(query.pairs("metricStat.metric.dimensions"));
            labels.add_from(&query, &[("metric", "metricStat.metric.name")]);
        }
        labels.add_from(message, &[("region", "region"), ("account", "account"), ("account", "accountId")]);
        let alarm = Alarm {
            name: alarm.text("alarmName").unwrap_or("alarm".into()),
            state: alarm.text("state.value"),
            since: self.batch.sender_time(alarm, &["state.timestamp"]),
            details: [alarm.text("configuration.description"), alarm.text("state.reason")],
            labels,
        };
        self.alarm(alarm, message)
    }

    pub(super) fn alarm_notification(&mut self, message: &Json) -> Decoded {
        let mut labels = Labels::default();
        let mut add_metric = |metric: Option<&Json>| -> Decoded {
            let Some(metric) = metric else { return Ok(()) };
            let dimensions = metric.list("Dimensions")?;
            labels.add_all(dimensions.filter_map(|pair| Some((pair.text("name")?, pair.text("value")?))));
            labels.add("metric", metric.text("MetricName"));
            Ok(())
        };
        add_metric(message.get("Trigger"))?;
        message.list("Trigger.Metrics")?.try_for_each(|query| add_metric(query.get("MetricStat.Metric")))?;
        labels.add("region", message.text("AlarmArn").as_deref().and_then(|arn| arn.split(':').nth(3)));
        labels.add("account", message.text("AWSAccountId"));
        let alarm = Alarm {
            name: message.text("AlarmName").unwrap_or("alarm".into()),
            state: message.text("NewStateValue"),
            since: self.batch.sender_time(message, &["StateChangeTime"]),
            details: [message.text("AlarmDescription"), message.text("NewStateReason")],
            labels,
        };
        self.alarm(alarm, message)
    }

    fn alarm(&mut self, alarm: Alarm, message: &Json) -> Decoded {
        let Alarm { name, state, since, details, labels } = alarm;
        if self.is_own(&name) || labels.get("FunctionName").is_some_and(|function| self.is_own(function)) {
            return Ok(());
        }
        let mut event = match state.as_deref() {
            Some(state @ ("ALARM" | "OK")) => {
                Alert { name: &name, firing: state == "ALARM", since, details: details.into() }.into_event(self.batch)
            }
            // Too little data says neither that something is wrong nor that it has recovered.
            other => {
                let text = Sentence::new(name.as_ref()).and(" is ", other).and(": ", details[1].as_ref());
                let time = since.unwrap_or(self.batch.received);
                Event { time, ..self.batch.event(Kind::Log, "alarm", text) }
            }
        };
        event.labels.add_all([("alertname", name.as_ref()), ("service", entity(&labels).unwrap_or(&name))]);
        event.labels.add_all(labels.iter());
        self.batch.push(event, message)
    }

    /// A record of a CloudWatch metric stream in its JSON format.
    pub(super) fn streamed_metric(&mut self, message: &Json) -> Decoded {
        let name = message.text("metric_name").unwrap_or("metric".into());
        let mean = message.number("value.sum").zip(message.number("value.count")).map(|(sum, count)| sum / count);
        let mut event = self.batch.metric(&name, mean);
        event.time = self.batch.time(message, &["timestamp"]);
        event.labels.add_all(message.pairs("dimensions"));
        let service = entity(&event.labels).map(str::to_owned);
        if service.as_ref().is_some_and(|service| self.is_own(service)) {
            return Ok(());
        }
        event.labels.add("service", service.or_else(|| message.text("namespace").map(Cow::into_owned)));
        self.batch.push(event, message)
    }
}

fn entity(dimensions: &Labels) -> Option<&str> {
    let (dimension, value) = ENTITIES.split(' ').find_map(|name| Some((name, dimensions.get(name)?)))?;
    // These are written `targetgroup/<name>/<id>` and `app/<name>/<id>`.
    let inner = value.split('/').nth(1).filter(|_| matches!(dimension, "TargetGroup" | "LoadBalancer"));
    Some(inner.unwrap_or(value))
}
