//! Why a model gave no answer.

use std::time::Duration;

/// Its text says what to fix, and never holds the key.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the provider's settings are wrong: {0}")]
    Settings(String),
    #[error("could not reach the provider at {origin}: {reason}; check `base_url` and the network")]
    Unreachable { origin: String, reason: String },
    #[error("the provider answered {status}: {message}{}", advice(*.status, .message))]
    Status { status: u16, message: String },
    #[error("the provider's answer could not be read: {0}; check the provider's `kind` and `base_url`")]
    Unreadable(String),
    #[error("the provider did not answer within {:.0} s", .0.as_secs_f64())]
    TimedOut(Duration),
}

impl ModelError {
    pub(crate) fn no_region() -> Self {
        Self::Settings("Bedrock needs a `region` such as us-east-1, or AWS_REGION".to_owned())
    }
}

fn advice(status: u16, message: &str) -> &'static str {
    match status {
        300..400 => "; set `base_url` to the address that it redirects to",
        400 if message.contains("reasoning_effort") || message.contains("/v1/responses") => {
            "; this model needs a provider of kind `openai_responses`"
        }
        401 => "; check the API key",
        403 => "; check that the key or role may use this model",
        404 => "; check `model` and `base_url`",
        402 | 429 => "; check the account's limits and credit",
        500.. => "; try again later",
        _ => "",
    }
}
