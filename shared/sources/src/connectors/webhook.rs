use secrecy::SecretString;
use serde::Deserialize;
use sha2::Sha256;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{Decoded, DeliveryId, Inbound};
use crate::{body, mapping, record, signature};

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
        body::records(inbound, |record| record::push(batch, record))
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha256>(secret, inbound, self.signature_header.as_deref().unwrap_or("X-Signature"), "")
    }
}
