//! Access tokens by OAuth client credentials, cached for as long as the process lives.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tares_base::outbound;

use crate::ConnectError;
use crate::server::Scrubber;

const MAX_ANSWER_BYTES: usize = 256 << 10;
const UNSTATED_LIFETIME_SECONDS: u64 = 300;
const MAX_LIFETIME_SECONDS: u64 = 86_400;
const RENEWAL_MARGIN_SECONDS: u64 = 60;

#[derive(Clone)]
pub struct Token {
    pub value: String,
    cache_key: [u8; 32],
    /// By the wall clock, which moves on while a Lambda is frozen.
    renew_at: SystemTime,
}

impl Token {
    pub fn is_fresh(&self) -> bool {
        SystemTime::now() < self.renew_at
    }

    /// Call when the server has refused it.
    pub fn forget(&self) {
        cache().remove(&self.cache_key);
    }
}

fn cache() -> MutexGuard<'static, BTreeMap<[u8; 32], Token>> {
    static CACHE: Mutex<BTreeMap<[u8; 32], Token>> = Mutex::new(BTreeMap::new());
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    cache.retain(|_, token| token.is_fresh());
    cache
}

pub struct Grant<'a> {
    pub token_url: &'a str,
    pub client_id: &'a str,
    pub client_secret: &'a str,
    pub scope: Option<&'a str>,
    /// The MCP server's URL.
    pub resource: &'a str,
}

/// Issuers differ in where they take the secret, and some refuse the `resource` that MCP asks for.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Basic,
    Form,
    FormWithoutResource,
}

impl Grant<'_> {
    pub fn cached(&self) -> Option<Token> {
        cache().get(&self.cache_key()).cloned()
    }

    pub async fn exchange(&self) -> Result<Token, ConnectError> {
        let token = self.try_each_style().await;
        let token = token.map_err(|why| ConnectError::Token(why).presentable(&Scrubber::new(self.client_secret)))?;
        cache().insert(token.cache_key, token.clone());
        Ok(token)
    }

    fn cache_key(&self) -> [u8; 32] {
        let all = (self.token_url, self.client_id, self.client_secret, self.scope, self.resource);
        Sha256::digest(format!("{all:?}")).into()
    }

    async fn try_each_style(&self) -> Result<Token, String> {
        let mut refusal = String::new();
        for style in [Style::Basic, Style::Form, Style::FormWithoutResource] {
            let (status, answer) = self.ask(style).await?;
            if let Some(value) = answer["access_token"].as_str() {
                return Ok(Token { value: value.to_owned(), cache_key: self.cache_key(), renew_at: renew_at(&answer) });
            }
            let reason = answer["error_description"].as_str().or(answer["error"].as_str());
            refusal = format!("HTTP {status}, {}", reason.unwrap_or("no access_token in the answer"));
            if !matches!(status, 400 | 401) {
                break;
            }
        }
        Err(refusal)
    }

    async fn ask(&self, style: Style) -> Result<(u16, Value), String> {
        let url = outbound::parse_url(self.token_url).map_err(|why| format!("the token URL {why}"))?;
        let mut request = outbound::client().post(url).header("accept", "application/json");
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.map(|scope| ("scope", scope)));
        if style != Style::FormWithoutResource {
            form.push(("resource", self.resource));
        }
        if style == Style::Basic {
            let escape = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(escape(self.client_id), Some(escape(self.client_secret)));
        } else {
            form.extend([("client_id", self.client_id), ("client_secret", self.client_secret)]);
        }
        let response = request.form(&form).send().await.map_err(|error| outbound::describe(&error))?;
        let status = response.status().as_u16();
        let body = outbound::read_body(response, MAX_ANSWER_BYTES).await.map_err(|error| error.to_string())?;
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }
}

fn renew_at(answer: &Value) -> SystemTime {
    let stated = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    let lifetime = stated.unwrap_or(UNSTATED_LIFETIME_SECONDS).min(MAX_LIFETIME_SECONDS);
    SystemTime::now() + Duration::from_secs(lifetime - RENEWAL_MARGIN_SECONDS.min(lifetime / 2))
}
