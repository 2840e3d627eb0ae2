//! What every stub server shares: a loopback port and a record of its requests.

use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, OriginalUri};
use axum::http::{HeaderMap, Method};
use axum::response::Response;
use axum::serve::ListenerExt;
use axum::{Router, body::Bytes};
use serde_json::Value;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinHandle;

#[derive(Clone, Debug)]
pub struct Received {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Stops listening when dropped.
pub struct Stub {
    pub origin: String,
    received: Arc<Mutex<Vec<Received>>>,
    task: JoinHandle<()>,
}

impl Stub {
    pub async fn start<F>(answer: impl Fn(Received) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let (record, answer) = (received.clone(), Arc::new(answer));
        let handler = move |method, OriginalUri(uri), headers, body: Bytes| {
            let json = serde_json::from_slice(&body).unwrap_or_default();
            let body = String::from_utf8_lossy(&body).into_owned();
            let request = Received { method, path: uri.to_string(), headers, body, json };
            let response = answer(request.clone());
            record.lock().unwrap().push(request);
            response
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let router = Router::new().fallback(handler).layer(DefaultBodyLimit::disable());
        Self { origin, received, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A port that refuses connections, held so that nothing else can take it.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }
}
