//! HTTP to addresses that users enter.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
/// Where EC2 and EKS serve credentials over IPv6.
const METADATA_V6: [u16; 2] = [0xfd00, 0x0ec2];

/// The port of Lambda's runtime API, which listens on loopback.
static RUNTIME_PORT: LazyLock<Option<u16>> =
    LazyLock::new(|| std::env::var("AWS_LAMBDA_RUNTIME_API").ok()?.parse::<SocketAddr>().ok().map(|api| api.port()));

/// The one client for user-entered URLs, which must have passed [`parse_url`].
///
/// It resolves no name to a forbidden address, never resends a request, and follows only a same-origin 307 or 308, so
/// that no header reaches another origin. Callers set their own deadline.
pub fn client() -> &'static reqwest::Client {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        // A slim container has no root certificates, and plain HTTP needs none.
        builder().build().or_else(|_| builder().tls_certs_only([]).build()).expect("the settings are valid")
    });
    &CLIENT
}

fn builder() -> reqwest::ClientBuilder {
    proxies()
        .fold(reqwest::Client::builder().no_proxy(), reqwest::ClientBuilder::proxy)
        .user_agent(concat!("tares/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .dns_resolver(Arc::new(GuardedResolver))
        .retry(reqwest::retry::never())
        .redirect(Policy::custom(|attempt| {
            let same_origin = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
            let keeps_request = matches!(attempt.status().as_u16(), 307 | 308);
            if same_origin && keeps_request && attempt.previous().len() <= MAX_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        }))
}

/// The usual variables' proxies, never for loopback: there a proxy would reach its own host, with our secrets.
fn proxies() -> impl Iterator<Item = Proxy> {
    let var = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).unwrap_or_default();
    let direct = NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{}", var("NO_PROXY")));
    let named = [Proxy::http(var("HTTP_PROXY")), Proxy::https(var("HTTPS_PROXY")), Proxy::all(var("ALL_PROXY"))];
    named.into_iter().flatten().map(move |proxy| proxy.no_proxy(direct.clone()))
}

/// Sends a request through [`client`], on a connection of its own if it is plain HTTP.
///
/// Those are cheap to open. A reused one stalls for 40 ms on a server that leaves Nagle's algorithm on, and may be
/// closing as the request goes out, which would leave its outcome unknown.
pub async fn send(mut request: reqwest::Request) -> reqwest::Result<reqwest::Response> {
    if request.url().scheme() == "http" {
        request.headers_mut().insert("connection", reqwest::header::HeaderValue::from_static("close"));
    }
    client().execute(request).await
}

/// Checks a URL that a user entered. Loopback and private networks are allowed: that is where such servers live.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("must be a URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password, which would be stored in the clear".to_owned());
    }
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        // Any name may resolve to loopback, and the resolver is not told the port.
        _ => IpAddr::from(Ipv4Addr::LOCALHOST),
    };
    match forbidden(SocketAddr::new(address, url.port_or_known_default().unwrap_or_default()), *RUNTIME_PORT) {
        Some(reason) => Err(format!("must not point at {reason}")),
        None => Ok(url),
    }
}

/// `scheme://host[:port]`: what a secret is bound to.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The addresses of `host`, unless one of them is forbidden.
pub async fn resolve(host: &str, port: u16) -> std::io::Result<Vec<SocketAddr>> {
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host((host, port)).await?.collect();
    match addresses.iter().find_map(|address| forbidden(*address, *RUNTIME_PORT)) {
        Some(reason) => Err(std::io::Error::other(format!("{host} resolves to {reason}"))),
        None => Ok(addresses),
    }
}

/// Why nothing may be sent to `address`, if so: these hand out the host's own credentials or work.
fn forbidden(address: SocketAddr, runtime_port: Option<u16>) -> Option<&'static str> {
    let is_metadata = |v6: Ipv6Addr| v6.is_unicast_link_local() || v6.segments().starts_with(&METADATA_V6);
    match address.ip().to_canonical() {
        IpAddr::V4(v4) if v4.is_link_local() => Some("a link-local address"),
        IpAddr::V6(v6) if is_metadata(v6) => Some("a link-local address"),
        ip if (ip.is_loopback() || ip.is_unspecified()) && Some(address.port()) == runtime_port => {
            Some("the port of Lambda's runtime API")
        }
        _ => None,
    }
}

struct GuardedResolver;

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(resolve(name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("{}", describe(.0))]
    Transport(reqwest::Error),
}

/// A response's body, refused as soon as it passes `limit` bytes.
pub async fn read_body(mut response: reqwest::Response, limit: usize) -> Result<Bytes, BodyError> {
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await.map_err(BodyError::Transport)? {
        if body.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

/// What went wrong with a request, without its URL, which may hold a secret.
pub fn describe(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".to_owned();
    }
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_forbidden(address: &str) -> bool {
        forbidden(address.parse().unwrap(), Some(9001)).is_some()
    }

    #[test]
    fn link_local_addresses_and_the_runtime_api_are_forbidden() {
        for address in [
            "169.254.7.7:80",
            "[::ffff:169.254.7.7]:80",
            "[fe80::1]:443",
            "[fd00:ec2::7]:80",
            "127.0.0.2:9001",
            "0.0.0.0:9001",
        ] {
            assert!(is_forbidden(address), "{address}");
        }
    }

    #[test]
    fn loopback_and_private_networks_are_allowed() {
        for address in ["127.0.0.1:8080", "10.0.0.5:9001", "192.168.1.1:80", "[::1]:80", "[fd12::1]:80"] {
            assert!(!is_forbidden(address), "{address}");
        }
    }

    #[test]
    fn only_plain_http_urls_parse() {
        assert!(parse_url(" https://ops.example.com/mcp/ ").is_ok());
        for url in ["npx server", "file:///etc/passwd", "https://user:secret@ops.example.com", "http://0xa9fe0707/"] {
            assert!(parse_url(url).is_err(), "{url}");
        }
    }
}
