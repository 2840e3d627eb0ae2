//! A press of Approve or Reject in Slack.

use std::time::Duration;

use ::http::HeaderMap;
use hmac::Mac;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use tares_base::outbound;
use tares_base::text::clip;

use super::message::{APPROVE, REJECT, escape};
use super::{http, webhook};
use crate::catalog::{Settings, Slack, Snapshot};
use crate::{Caller, Error, Result, Role, Tares};

const MAX_AGE_SECONDS: u64 = 300;
/// Slack waits three seconds for the answer to a press.
const REPLY_TIME: Duration = Duration::from_secs(1);
const REPLY_ORIGIN: &str = "https://hooks.slack.com";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Press {
    user: User,
    actions: Vec<Button>,
    response_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    id: String,
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Button {
    action_id: String,
    /// `<run>/<call>`.
    value: String,
}

impl Tares {
    /// Takes the request as Slack sent it. A press that decides nothing is no error: the presser alone is told why.
    pub async fn slack_interaction(&self, headers: &HeaderMap, body: &[u8]) -> Result<()> {
        let catalog = self.catalog().await?;
        let slack = self.check_slack_signature(&catalog, headers, body).await?;
        let mut form = url::form_urlencoded::parse(body);
        let Some((_, payload)) = form.find(|(name, _)| name == "payload") else { return Ok(()) };
        let Press { user, actions, response_url } = serde_json::from_str(&payload)
            .map_err(|_| Error::invalid("payload", "is not one of Slack's interactions"))?;
        let pressed = actions.iter().find(|button| [APPROVE, REJECT].contains(&button.action_id.as_str()));
        let Some(button) = pressed else { return Ok(()) };
        if !slack.approvers.contains(&user.id) {
            tell(slack, &response_url, "You are not among the approvers in Tares' Slack settings.").await;
            return Ok(());
        }
        // A user can change their name, but not their id.
        let name = format!("{} (Slack {})", clip(&user.username, 80), user.id).trim().to_owned();
        let caller = Caller { name, role: Role::Operator, project: None };
        let (run, call) = button.value.split_once('/').unwrap_or_default();
        match self.decide(&caller, run, call, button.action_id == APPROVE, None).await {
            Err(late @ (Error::Conflict(_) | Error::NotFound(_))) => {
                tell(slack, &response_url, &format!("Nothing changed: {late}.")).await;
                Ok(())
            }
            decided => decided.map(drop),
        }
    }

    async fn check_slack_signature<'a>(
        &self,
        catalog: &'a Snapshot,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<&'a Slack> {
        let refuse = |why: &str| Error::Unauthorized(why.to_owned());
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let timestamp = header("x-slack-request-timestamp");
        if !timestamp.parse().is_ok_and(|sent: i64| sent.abs_diff(self.now().as_second()) <= MAX_AGE_SECONDS) {
            return Err(refuse("X-Slack-Request-Timestamp is missing, or more than five minutes off"));
        }
        let secret = self.reveal_at(catalog, Settings::SECTION, Slack::SIGNING_SECRET, &[]).await?.ok().flatten();
        let (slack, secret) = catalog
            .settings
            .slack
            .as_ref()
            .zip(secret)
            .ok_or_else(|| refuse("`settings.slack` has no `signing_secret`"))?;
        let signature = header("x-slack-signature").strip_prefix("v0=").and_then(|digits| hex::decode(digits).ok());
        let mac = webhook::mac(secret.value.expose_secret().as_bytes(), &[b"v0:", timestamp.as_bytes(), b":", body]);
        let matches = mac.verify_slice(&signature.unwrap_or_default());
        matches.map(|()| slack).map_err(|_| refuse("X-Slack-Signature does not match the `signing_secret`"))
    }
}

/// Shows `text` to the presser alone, if Slack is quick. It ignores the body of the answer to a press.
async fn tell(slack: &Slack, response_url: &str, text: &str) {
    let origin = |url: &str| outbound::parse_url(url).ok().map(|url| outbound::origin(&url));
    let is_slack = origin(response_url).is_some_and(|to| to == REPLY_ORIGIN || Some(to) == origin(slack.api_url()));
    let reply = json!({"response_type": "ephemeral", "replace_original": false, "text": escape(text, 600).0});
    if is_slack
        && let Ok(request) = http::post(response_url, reply.to_string())
        && http::send(request.timeout(REPLY_TIME)).await.is_err()
    {
        tracing::warn!("could not tell a Slack user why their press changed nothing");
    }
}
