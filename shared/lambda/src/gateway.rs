//! A router behind API Gateway, whose own answer to a late or oversized response is a bare 500.

use std::time::{Duration, SystemTime};

use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use lambda_http::{Error, Request, RequestExt, service_fn};
use serde_json::json;
use tower::ServiceExt;

/// Lambda's 6 MB, less room for the headers.
const RESPONSE_BYTES: usize = 6_200_000;
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);

pub async fn serve(router: Router) -> Result<(), Error> {
    lambda_http::run(service_fn(|request| answer(router.clone(), request))).await
}

pub async fn answer(router: Router, request: Request) -> Result<Response, Error> {
    let time_left = request.lambda_context().deadline().duration_since(SystemTime::now()).unwrap_or_default();
    let whole_response = async {
        let (parts, body) = router.oneshot(request).await?.into_parts();
        Ok::<_, Error>((parts, to_bytes(body, usize::MAX).await?))
    };
    let Ok(response) = tokio::time::timeout(time_left.saturating_sub(TIME_TO_ANSWER), whole_response).await else {
        return Ok(refusal(StatusCode::SERVICE_UNAVAILABLE, "this took longer than API Gateway waits; try again"));
    };
    let (parts, body) = response?;
    if size_as_json_string(&body) > RESPONSE_BYTES {
        return Ok(refusal(StatusCode::PAYLOAD_TOO_LARGE, "the answer is over Lambda's limit of 6 MB; ask for less"));
    }
    Ok(Response::from_parts(parts, Body::from(body)))
}

fn size_as_json_string(text: &[u8]) -> usize {
    text.len() + text.iter().filter(|byte| matches!(byte, b'"' | b'\\' | b'\n' | b'\r' | b'\t')).count()
}

fn refusal(status: StatusCode, cause: &str) -> Response {
    (status, Json(json!({"error": cause}))).into_response()
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use jiff::Timestamp;
    use lambda_http::Context;

    use super::*;

    async fn status(router: Router, time_left: Duration) -> StatusCode {
        let mut context = Context::default();
        context.deadline = (Timestamp::now() + time_left).as_millisecond() as u64;
        answer(router, Request::default().with_lambda_context(context)).await.unwrap().status()
    }

    #[tokio::test]
    async fn a_request_that_would_outlast_the_function_gets_a_503() {
        let never = Router::new().route("/", get(std::future::pending::<()>));
        assert_eq!(status(never, TIME_TO_ANSWER).await, 503);
    }

    #[tokio::test]
    async fn an_answer_is_measured_as_lambda_carries_it() {
        for (character, expected) in [("a", 200), ("\"", 413)] {
            let router = Router::new().route("/", get(async || character.repeat(3_200_000)));
            assert_eq!(status(router, Duration::from_secs(60)).await, expected);
        }
    }
}
