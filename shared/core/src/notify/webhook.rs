//! JSON to an agent's `webhook_url`, signed as Standard Webhooks.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::Sha256;

use super::http::{self, Fault};
use super::notice::{Letter, Notice};
use crate::Tares;
use crate::catalog::Agent;

/// A `whsec_` token is base64. Any other is the key as it is.
pub(crate) fn signing_key(token: &str) -> Result<Vec<u8>, String> {
    let Some(encoded) = token.strip_prefix("whsec_") else { return Ok(token.into()) };
    let key = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok().filter(|key| !key.is_empty());
    key.ok_or_else(|| "starts with `whsec_`, so the rest must be base64".to_owned())
}

pub(super) fn mac(key: &[u8], parts: &[&[u8]]) -> Hmac<Sha256> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac
}

/// The same on every attempt.
fn body(letter: &Letter) -> Value {
    let (origin, run) = (&letter.head.origin, &letter.head.id);
    let mut data = match letter.notice {
        Notice::Finding(conclusion) => json!({
            "verdict": conclusion.verdict,
            "headline": conclusion.headline,
            "summary": conclusion.summary,
            "next_step": conclusion.next_step,
            "rule_based": conclusion.rule_based,
        }),
        Notice::Approval(call, request) => json!({
            "call": call.id(),
            "tool": call.tool,
            "arguments": call.arguments_shown(),
            "reason": call.reason,
            "why": request.why,
            "expires_at": request.expires,
        }),
        Notice::Failure(ending) => json!({"status": ending.status, "reason": ending.reason}),
        Notice::Decision(_) | Notice::Action(_) | Notice::Verification(..) => json!({}),
    };
    data["entity"] = json!(origin.entity.labels);
    letter.catalog.redactor().redact_json(&mut data);
    data["run"] = json!(run);
    data["agent"] = json!(origin.agent);
    data["projects"] = json!(origin.projects);
    data["url"] = json!(letter.link());
    json!({"type": letter.notice.event(), "timestamp": letter.at, "data": data})
}

impl Tares {
    pub(super) async fn post_to_webhook(&self, agent: &Agent, letter: &Letter<'_>) -> Result<(), Fault> {
        let url = agent.webhook_url.as_ref().ok_or_else(|| Fault::removed("webhook_url"))?;
        let (id, now, body) = (letter.id, self.now().as_second(), body(letter).to_string());
        let mut request = http::post(url, body.clone())?.header("webhook-id", id).header("webhook-timestamp", now);
        if let Some(token) = http::usable(self.reveal(letter.catalog, agent, Agent::WEBHOOK_TOKEN).await?)? {
            let key = signing_key(token.expose_secret()).map_err(Fault::Permanent)?;
            let signature = mac(&key, &[format!("{id}.{now}.").as_bytes(), body.as_bytes()]).finalize().into_bytes();
            request = request.header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        }
        http::send(request).await.map(drop)
    }
}
