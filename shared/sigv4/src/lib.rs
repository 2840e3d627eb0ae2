//! Signs Bedrock requests with the ambient AWS credentials.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::default_provider::region::DefaultRegionChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use tares_models::Signer;
use tokio::sync::{Mutex, OnceCell};

/// Credentials are looked up again this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);
/// Also after this long, so that an edited credentials file is picked up.
const REFRESH: Duration = Duration::from_secs(300);

/// Finds credentials as the AWS CLI does: the environment, a profile, then the container's or instance's role.
/// It reads and contacts nothing until it is first used.
#[derive(Default)]
pub struct AmbientSigner {
    region: OnceCell<Option<Region>>,
    /// With the time until which they may be reused.
    credentials: Mutex<Option<(Credentials, SystemTime)>>,
}

impl AmbientSigner {
    pub fn new() -> Self {
        Self::default()
    }

    async fn credentials(&self, region: &str) -> Result<Credentials, String> {
        let mut cached = self.credentials.lock().await;
        if let Some((credentials, _)) = cached.as_ref().filter(|(_, until)| SystemTime::now() < *until) {
            return Ok(credentials.clone());
        }
        let chain = DefaultCredentialsChain::builder().region(Region::new(region.to_owned())).build().await;
        let credentials = chain.provide_credentials().await.map_err(|error| {
            format!(
                "found no AWS credentials for Bedrock ({error}). Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY. For an SSO profile, run: eval \"$(aws configure export-credentials --format env)\""
            )
        })?;
        let refresh = SystemTime::now() + REFRESH;
        *cached = Some((credentials.clone(), credentials.expiry().map_or(refresh, |end| refresh.min(end - MARGIN))));
        Ok(credentials)
    }
}

#[async_trait]
impl Signer for AmbientSigner {
    async fn default_region(&self) -> Option<String> {
        let region = self.region.get_or_init(async || DefaultRegionChain::builder().build().region().await).await;
        region.as_ref().map(Region::to_string)
    }

    async fn sign(&self, request: &mut http::Request<Vec<u8>>, region: &str) -> Result<(), String> {
        add_signature(request, self.credentials(region).await?, "bedrock", region, SystemTime::now())
            .map_err(|error| format!("cannot sign the request to Bedrock: {error}"))
    }
}

pub fn add_signature(
    request: &mut http::Request<Vec<u8>>,
    credentials: Credentials,
    service: &str,
    region: &str,
    time: SystemTime,
) -> Result<(), Box<dyn std::error::Error>> {
    let identity = credentials.into();
    let params = v4::SigningParams::builder().identity(&identity).region(region).name(service).time(time);
    let params = params.settings(SigningSettings::default()).build()?.into();
    let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = SignableBody::Bytes(request.body());
    let signable = SignableRequest::new(request.method().as_str(), request.uri().to_string(), headers, body)?;
    let (signature, _) = sign(signable, &params)?.into_parts();
    signature.apply_to_request_http1x(request);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected header is botocore's, for the same request.
    #[test]
    fn a_model_id_with_a_colon_is_signed_as_botocore_signs_it() {
        let mut request =
            http::Request::post("https://bedrock-runtime.eu-west-1.amazonaws.com/model/a.b-v1%3A0/converse")
                .header("content-type", "application/json")
                .body(b"{}".to_vec())
                .unwrap();
        let credentials = Credentials::new("key", "secret", Some("token".into()), None, "test");
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_798_761_600);
        add_signature(&mut request, credentials, "bedrock", "eu-west-1", time).unwrap();
        assert_eq!(request.headers()["x-amz-security-token"], "token");
        assert_eq!(
            request.headers()["authorization"],
            "AWS4-HMAC-SHA256 Credential=key/20270101/eu-west-1/bedrock/aws4_request, SignedHeaders=content-type;host;x-amz-date;x-amz-security-token, Signature=00468ac0c96e0b7cd9175eecc1181f3b256a9ff985c676fc63bc5cace0178ba3"
        );
    }
}
