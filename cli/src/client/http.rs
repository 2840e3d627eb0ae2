//! Requests to a deployment, with failures that say what to do next.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tares_api::wire::ErrorBody;
use tares_base::outbound;
use url::{Host, Url};

use crate::exit::Exit;
use crate::local;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const ANSWER_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Client {
    base: Url,
    key: SecretString,
    http: reqwest::Client,
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn parse_base(url: &str) -> Result<Url> {
    let mut base = outbound::parse_url(url).map_err(|fault| Exit::Usage.because(format!("TARES_URL {fault}")))?;
    // People paste the sign-in link, whose key must not end up in messages.
    base.set_fragment(None);
    base.set_query(None);
    Ok(base)
}

/// The key that `tares up` generated. It never leaves this machine.
fn local_key(base: &Url, data_dir: Option<&Path>) -> Result<SecretString> {
    let Some(data_dir) = data_dir.filter(|_| is_loopback(base)) else {
        return Err(Exit::Key.because(format!("set TARES_AUTH_TOKEN to a key for {base}")));
    };
    local::kept_key(data_dir)?.ok_or_else(|| {
        Exit::Key.because(format!(
            "there is no key in {}. Start Tares with `tares up`, name its folder with --data-dir, or set TARES_AUTH_TOKEN",
            data_dir.display()
        ))
    })
}

impl Client {
    pub fn from_env(url: Option<&str>, data_dir: Option<&Path>) -> Result<Self> {
        let default = format!("http://127.0.0.1:{}", local::PORT);
        let url = url.filter(|url| !url.trim().is_empty()).unwrap_or(&default);
        let key = match local::key_from_env() {
            Some(key) => key,
            None => local_key(&parse_base(url)?, data_dir)?,
        };
        Self::new(url, key)
    }

    pub fn new(url: &str, key: SecretString) -> Result<Self> {
        let base = parse_base(url)?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIME)
            .timeout(ANSWER_TIME)
            .redirect(reqwest::redirect::Policy::none());
        if base.scheme() == "http" {
            // Loading the system's certificates would take longer than the command.
            http = http.tls_certs_only([]);
        }
        if is_loopback(&base) {
            http = http.no_proxy();
        }
        Ok(Self { base, key, http: http.build()? })
    }

    pub fn url(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(path);
        self.http.request(method, url).bearer_auth(self.key.expose_secret())
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.json(self.request(Method::GET, path)).await
    }

    pub async fn query<T: DeserializeOwned>(&self, path: &[&str], query: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::GET, path).query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).with_context(|| {
            format!("{} did not answer as this version of Tares does. Check TARES_URL, and both versions", self.url())
        })
    }

    /// The answer, if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let cause = match response.json::<ErrorBody>().await {
            Ok(body) => body.error,
            Err(_) => format!("{} answered {status}. Check that TARES_URL is the address of Tares' API", self.url()),
        };
        Err(match status {
            StatusCode::UNAUTHORIZED => {
                Exit::Key.because(format!("{cause}. Set TARES_AUTH_TOKEN to a key for {}", self.url()))
            }
            StatusCode::FORBIDDEN => Exit::Key.because(format!("{cause}. An admin can make one: tares keys create")),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Exit::Unreachable.because(cause)
            }
            _ => Exit::Failed.because(cause),
        })
    }

    fn unreachable(&self, error: &reqwest::Error) -> anyhow::Error {
        if error.is_builder() {
            return Exit::Key.because("the key holds a character that no key has. Check TARES_AUTH_TOKEN");
        }
        let advice = match (error.is_connect(), is_loopback(&self.base)) {
            (true, true) => "Start it with `tares up`, or set TARES_URL",
            (true, false) => "Check TARES_URL",
            (false, _) => "The request may have arrived, so check before you repeat it",
        };
        Exit::Unreachable.because(format!("no answer from {}: {}. {advice}", self.url(), outbound::describe(error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_local_key_goes_only_to_loopback() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("secrets/admin")).unwrap();
        std::fs::write(folder.path().join("secrets/admin/key"), "kept").unwrap();
        let gets_it = |url| local_key(&parse_base(url).unwrap(), Some(folder.path())).is_ok();
        for url in ["http://127.0.0.1:8787", "http://LOCALHOST:1/", "http://[::1]:80"] {
            assert!(gets_it(url), "{url}");
        }
        for url in ["https://tares.example", "http://localhost.example", "http://127.0.0.1.example", "http://10.0.0.1"]
        {
            assert!(!gets_it(url), "{url}");
        }
    }
}
