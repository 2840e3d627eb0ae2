use std::sync::LazyLock;

use regex::Regex;
use tares_timeline::Kind;
use url::Url;

use super::Reader;
use crate::delivery::{DecodeError, Decoded, DeliveryId};
use crate::json::Json;
use crate::sentence::Sentence;

impl Reader<'_, '_> {
    pub(super) fn sns(&mut self, envelope: &Json) -> Decoded {
        let message = envelope.text("Message").unwrap_or_default();
        if let Some(id) = envelope.text("MessageId") {
            self.batch.delivery.id = Some(DeliveryId::given(format!("{id}{message}")));
        }
        if envelope.is("Type", "SubscriptionConfirmation") {
            let refusal = || DecodeError::Malformed("SubscribeURL is not SNS's own address for that topic".to_owned());
            self.batch.delivery.confirm = Some(subscribe_url(envelope).ok_or_else(refusal)?);
            // A confirmation that failed must be tried again when SNS repeats it.
            self.batch.delivery.id = None;
            return Ok(());
        }
        if crate::body::looks_like_json(&message) {
            let before = self.batch.delivery.events.len();
            self.content(&message)?;
            if let [only] = &mut self.batch.delivery.events[before..] {
                envelope.raw().clone_into(&mut only.payload);
            }
            return Ok(());
        }
        let text = Sentence::default().and("", envelope.text("Subject")).and(": ", Some(message));
        let mut event = self.batch.event(Kind::Log, "notification", text);
        event.time = self.batch.time(envelope, &["Timestamp"]);
        if let Some((_, topic)) = envelope.text("TopicArn").as_deref().and_then(|arn| arn.rsplit_once(':')) {
            event.labels.set("topic", topic);
            event.primary = Some("topic".into());
        }
        self.batch.push(event, envelope)
    }
}

/// Only SNS itself, in the topic's own region, is ever called: the pattern keeps out S3 buckets named `sns`.
fn subscribe_url(envelope: &Json) -> Option<Url> {
    static TOPIC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^arn:aws(?:-cn|-us-gov)?:sns:([a-z]{2}(?:-[a-z]+)+-[0-9]+):[0-9]{12}:[A-Za-z0-9_.-]+$")
            .expect("the pattern is valid")
    });
    let topic = envelope.text("TopicArn")?;
    let region = TOPIC.captures(&topic)?.get(1)?.as_str();
    let host = format!("sns.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" });
    let url = Url::parse(&envelope.text("SubscribeURL")?).ok()?;
    let only = |name, value: &str| url.query_pairs().filter(|(key, _)| key == name).map(|pair| pair.1).eq([value]);
    let is_sns = url.as_str().starts_with(&format!("https://{host}/?"));
    (is_sns && only("Action", "ConfirmSubscription") && only("TopicArn", &topic)).then_some(url)
}
