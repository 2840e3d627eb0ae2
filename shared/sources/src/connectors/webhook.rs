use secrecy::SecretString;
use serde::Deserialize;
use sha2::Sha256;
use utoipa::ToSchema;

use super::otlp;
use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::{body, loki_streams, mapping, record, signature, vocabulary};

pub const SPEC: Spec = Spec {
    title: "Webhook",
    description: "Logs, metrics and deploys as JSON or lines of text, from curl, a log shipper or your own code.",
    config: ConfigType::of::<Webhook>(),
    secrets: &["secret"],
    mapping: mapping::ALL_KEYS,
    polled: false,
    snippet: r#"curl '{url}' -H 'Authorization: Bearer {key}' \
  -d '{"service": "checkout", "level": "error", "message": "payment timed out"}'"#,
    snippet_language: "shell",
    sample: Some(r#"{"service": "checkout", "level": "error", "status": 504, "message": "payment timed out"}"#),
};

#[derive(Deserialize, ToSchema)]
struct Webhook {
    /// The header that holds the body's hex HMAC-SHA256 under `secret`.
    #[schema(default = "X-Signature")]
    signature_header: Option<String>,
}

impl Source for Webhook {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = inbound.header("webhook-id").map(DeliveryId::given);
        if inbound.content_type_has("protobuf") {
            return loki_streams::push_protobuf(batch, inbound.body);
        }
        body::records(inbound, |record| push(batch, record))
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha256>(secret, inbound, self.signature_header.as_deref().unwrap_or("X-Signature"), "")
    }
}

/// An object that holds nothing but a list may be a batch, which would otherwise be taken for one event.
fn push(batch: &mut Batch, record: &Json) -> Decoded {
    let [(name, list)] = record.members() else { return record::push(batch, record) };
    let holds = |is_item: fn(&Json) -> bool| list.is_array() && list.get("0").is_none_or(is_item);
    if name == "streams" && holds(|stream| stream.get("values").is_some()) {
        loki_streams::push_streams(batch, list)
    } else if vocabulary::LISTS.contains(&name.as_ref()) && holds(|item| item.is_object()) {
        list.items()?.try_for_each(|item| record::push(batch, &item))
    } else if otlp::is_request_key(name) {
        Err(DecodeError::Malformed("the body is OTLP; send it to a source with the `otlp` connector".to_owned()))
    } else {
        record::push(batch, record)
    }
}
