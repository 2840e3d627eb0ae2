use std::env;
use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use tares_store::StoreError;

/// Short, so that a retry still fits in API Gateway's 30 seconds.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(4);

/// Where the services are, and who we are to them.
#[derive(Clone)]
pub struct Account {
    pub region: String,
    /// Stands in for every service's own address.
    pub endpoint: Option<String>,
    pub credentials: Credentials,
}

impl Account {
    /// Lambda sets these variables, and they hold for the life of the process.
    pub fn from_env() -> Result<Self, String> {
        let (key, secret) = (required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?);
        Ok(Self {
            region: required("AWS_REGION")?,
            endpoint: optional("AWS_ENDPOINT_URL"),
            credentials: Credentials::new(key, secret, optional("AWS_SESSION_TOKEN"), None, "environment"),
        })
    }

    pub fn sdk_config(&self) -> SdkConfig {
        let timeouts =
            TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(ATTEMPT_TIMEOUT);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(self.region.clone()))
            .credentials_provider(SharedCredentialsProvider::new(self.credentials.clone()))
            .retry_config(RetryConfig::standard().with_initial_backoff(Duration::from_millis(100)))
            .timeout_config(timeouts.build());
        config.set_endpoint_url(self.endpoint.clone());
        config.build()
    }
}

pub fn optional(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

pub fn required(variable: &str) -> Result<String, String> {
    optional(variable).ok_or_else(|| format!("{variable} is not set"))
}

/// An SDK error as the ports report it. The cause may name the account, so it goes only to the log.
pub fn failure(service: &str, error: &(impl Error + ProvideErrorMetadata)) -> StoreError {
    let causes = successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    tracing::warn!(service, cause = causes.collect::<Vec<_>>().join(": "), "an AWS request failed");
    match error.code() {
        Some(code @ "ValidationException") => StoreError::Refused(format!("{service} answered {code}")),
        Some(code) => StoreError::Unavailable(format!("{service} answered {code}")),
        None => StoreError::Unavailable(format!("{service} did not answer")),
    }
}
