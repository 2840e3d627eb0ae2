//! CloudWatch and EventBridge, in whichever envelope they arrive: bare, SNS, Lambda or Firehose.

mod alarm;
mod eventbridge;
mod logs;
mod sns;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tares_base::text;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound, Reply};
use crate::json::Json;
use crate::{body, compression, limits, mapping, record};

pub const SPEC: Spec = Spec {
    title: "AWS",
    description: "CloudWatch alarms and logs, and ECS and CodeDeploy events, through EventBridge, SNS or Firehose.",
    config: ConfigType::of::<Aws>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: r#"# Subscribe Tares to the topic that your alarms notify. It confirms the subscription itself.
aws sns subscribe --topic-arn "$TOPIC_ARN" --protocol https --notification-endpoint '{url}?key={key}'"#,
    snippet_language: "shell",
    sample: Some(
        r#"{"detail-type": "CloudWatch Alarm State Change", "source": "aws.cloudwatch", "region": "eu-west-1", "detail": {"alarmName": "checkout-errors", "state": {"value": "ALARM", "reason": "Threshold Crossed"}, "configuration": {"metrics": [{"metricStat": {"metric": {"name": "Errors", "dimensions": {"FunctionName": "checkout"}}}}]}}}"#,
    ),
};

/// Firehose can carry SNS, which can carry EventBridge. Anything deeper is kept as it is.
const ENVELOPES: usize = 4;

#[derive(Deserialize, ToSchema)]
struct Aws {}

impl Source for Aws {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        let own_prefix = inbound.own_stack.map(|stack| format!("{stack}-"));
        let mut reader = Reader { batch, own_prefix, room: limits::UNPACKED_BYTES, depth: 0 };
        let mut has_own_id = false;
        body::records(inbound, |message| {
            has_own_id |=
                ["detail-type", "alarmData", "awslogs", "Records"].iter().any(|key| message.get(key).is_some());
            reader.message(message)
        })?;
        // These messages hold an id or the time of a transition, so the same body can only be a redelivery.
        if has_own_id {
            batch.delivery.id = Some(DeliveryId::given(inbound.body));
        }
        Ok(())
    }
}

struct Reader<'b, 'm> {
    batch: &'b mut Batch<'m>,
    own_prefix: Option<String>,
    /// What compressed records may still unpack to.
    room: usize,
    depth: usize,
}

impl Reader<'_, '_> {
    fn message(&mut self, message: &Json) -> Decoded {
        let has = |path| message.is_object() && message.get(path).is_some();
        if self.depth == ENVELOPES {
            record::push(self.batch, message)
        } else if has("logGroup") && has("logEvents") {
            self.log_events(message)
        } else if has("detail-type") {
            self.eventbridge(message)
        } else if let Some(alarm) = message.get("alarmData") {
            self.state_change(alarm, message)
        } else if has("AlarmName") && has("NewStateValue") {
            self.alarm_notification(message)
        } else if has("TopicArn") && has("Type") {
            self.sns(message)
        } else if has("Records.0.Sns") {
            message.list("Records")?.try_for_each(|record| self.sns(record.get("Sns").unwrap_or(&record)))
        } else if let Some(data) = message.text("awslogs.data") {
            self.packed(&data, "awslogs.data")
        } else if let Some(request) = message.text("requestId").filter(|_| has("records")) {
            self.firehose(message, &request)
        } else if has("metric_stream_name") {
            self.streamed_metric(message)
        } else {
            record::push(self.batch, message)
        }
    }

    fn firehose(&mut self, message: &Json, request: &str) -> Decoded {
        for (index, record) in message.list("records")?.enumerate() {
            self.packed(&record.text("data").unwrap_or_default(), &format!("records[{index}].data"))?;
        }
        let reply = json!({"requestId": request, "timestamp": self.batch.received.as_millisecond()});
        self.batch.delivery.reply = Some(Reply::ok("application/json", reply.to_string()));
        self.batch.delivery.id = Some(DeliveryId::given(request));
        Ok(())
    }

    fn packed(&mut self, data: &str, place: &str) -> Decoded {
        let bytes = BASE64_STANDARD.decode(data.trim());
        let bytes = bytes.map_err(|error| DecodeError::Malformed(format!("{place} is not base64: {error}")))?;
        let unpacked = compression::unpack(&bytes, &mut self.room)?;
        self.content(&text::decode(&unpacked))
    }

    /// What an envelope holds. Broken JSON is kept as text, since AWS cannot mend it and would resend it for hours.
    fn content(&mut self, content: &str) -> Decoded {
        let mut values = serde_json::Deserializer::from_str(content).into_iter::<IgnoredAny>();
        let is_json = body::looks_like_json(content) && values.all(|value| value.is_ok());
        self.depth += 1;
        let each = |message: &Json| self.message(message);
        let result = if is_json { body::json_records(content, each) } else { body::lines(content, each) };
        self.depth -= 1;
        result
    }

    /// Reading its own logs and alarms would make Tares log more, without end.
    fn is_own(&self, name: &str) -> bool {
        self.own_prefix.as_ref().is_some_and(|prefix| name.starts_with(prefix))
    }
}
