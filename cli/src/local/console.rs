//! The console's files, served as CloudFront serves them on AWS. They hold no data, so they need no key.

use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

static FILES: Dir = include_dir!("$OUT_DIR/console/dist");

const POLICY: &str = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'";

/// Answers for the console's paths, and passes the rest to the API.
pub async fn serve(request: Request, api: Next) -> Response {
    let path = request.uri().path();
    if !matches!(*request.method(), Method::GET | Method::HEAD) || tares_api::owns(path) {
        return api.run(request).await;
    }
    let path = path.trim_start_matches('/');
    // An asset's name holds the hash of its content.
    let is_asset = path.starts_with("assets/");
    let is_file = is_asset || path.split('/').next().is_some_and(|first| first.contains('.'));
    let Some(file) = FILES.get_file(if is_file { path } else { "index.html" }) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = mime_guess::from_path(file.path()).first_raw().unwrap_or("application/octet-stream");
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, if is_asset { "public, max-age=31536000, immutable" } else { "no-cache" }),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, file.contents()).into_response()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_policy_is_the_one_that_cloudfront_sends() {
        let template = include_str!("../../../infra/template.yaml").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(template.contains(&format!("ContentSecurityPolicy: >- {} ContentTypeOptions", super::POLICY)));
    }
}
