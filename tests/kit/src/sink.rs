//! An HTTP server that records whatever it is sent.

use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse};

use crate::eventually;
use crate::serve::{Received, Stub};

pub struct Sink(Stub);

impl Sink {
    /// Answers 200 `{"ok": true}`.
    pub async fn start() -> Self {
        Self::answering(|_| (200, vec![("content-type", "application/json".into())], r#"{"ok":true}"#.into())).await
    }

    /// Answers with the status, headers and body that `answer` gives.
    pub async fn answering(
        answer: impl Fn(&Received) -> (u16, Vec<(&'static str, String)>, String) + Send + Sync + 'static,
    ) -> Self {
        let stub = Stub::start(move |request| {
            let (status, headers, body) = answer(&request);
            let response =
                (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), axum::body::Body::from(body));
            std::future::ready(response.into_response())
        });
        Self(stub.await)
    }

    pub fn url(&self) -> String {
        self.0.origin.clone()
    }

    pub fn received(&self) -> Vec<Received> {
        self.0.received()
    }

    /// Its requests, once there are at least `count`.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(async || {
            Some(self.received()).filter(|all| all.len() >= count).ok_or(format!("under {count} requests"))
        })
        .await
    }
}
