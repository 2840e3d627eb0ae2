//! The one place where an error becomes HTTP.

use std::any::Any;

use axum::Json;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use tares_core::Error;
use tares_store::StoreError;

use crate::auth::AnyKey;
use crate::wire::ErrorBody;

pub(crate) type Answer<T> = Result<Json<T>, ApiError>;

pub(crate) struct ApiError(pub Error);

impl<E: Into<Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

fn respond(status: StatusCode, error: String, field: Option<String>) -> Response {
    let mut response = (status, Json(ErrorBody { error, field })).into_response();
    match status {
        StatusCode::UNAUTHORIZED => {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
        }
        StatusCode::SERVICE_UNAVAILABLE => response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1)),
        _ => None,
    };
    response
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (message, mut field) = (self.0.to_string(), None);
        let status = match self.0 {
            Error::Invalid(invalid) => {
                field = Some(invalid.place).filter(|place| !place.is_empty());
                StatusCode::BAD_REQUEST
            }
            Error::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Busy(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Store(StoreError::Refused(_)) => StatusCode::BAD_REQUEST,
            // The store's own words may name its tables, paths and account, so they go only to the log.
            Error::Store(error) => {
                tracing::error!(%error, "a request failed");
                let message = match error {
                    StoreError::Unreadable(_) => "stored data cannot be read; see Tares' log",
                    _ => "the store is unavailable, throttled or full; try again, and see Tares' log if it goes on",
                };
                return respond(StatusCode::SERVICE_UNAVAILABLE, message.to_owned(), None);
            }
        };
        respond(status, message, field)
    }
}

pub(crate) async fn no_route(_: AnyKey, uri: Uri) -> Response {
    respond(StatusCode::NOT_FOUND, format!("there is no route {}; /api/openapi.json lists them", uri.path()), None)
}

pub(crate) async fn wrong_method(_: AnyKey, method: Method, uri: Uri) -> Response {
    respond(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()), None)
}

pub(crate) fn panicked(_: Box<dyn Any + Send>) -> Response {
    respond(StatusCode::INTERNAL_SERVER_ERROR, "Tares has a bug; its log says where".to_owned(), None)
}
