//! Accepts connections, and closes those that hold a place without using it.

use std::collections::VecDeque;
use std::time::Duration;

use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tares_api::KeyShown;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tower::Layer;

/// It also ends an idle connection, so it is longer than the minute for which load balancers keep one.
const HEADER_TIME: Duration = Duration::from_secs(75);
const HEADER_BYTES: usize = 128 << 10;
/// Connections that have shown no key. One more closes the oldest, so strangers cannot keep a sender out.
const MAX_STRANGERS: usize = 1_024;
/// The usual default of 256 or 1,024 would let connections leave the store unable to open a file.
const OPEN_FILES: u64 = 65_536;

/// Never returns.
pub async fn serve(mut listener: TcpListener, router: Router) {
    if let Err(error) = rlimit::increase_nofile_limit(OPEN_FILES) {
        tracing::warn!(%error, "could not raise the limit on open files");
    }
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(HEADER_BYTES);
    let mut strangers: VecDeque<(KeyShown, JoinHandle<_>)> = VecDeque::new();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        drop(stream.set_nodelay(true));
        strangers.retain(|(key_shown, connection)| !key_shown.get() && !connection.is_finished());
        if strangers.len() >= MAX_STRANGERS
            && let Some((_, oldest)) = strangers.pop_front()
        {
            oldest.abort();
        }
        let key_shown = KeyShown::default();
        let service = TowerToHyperService::new(Extension(key_shown.clone()).layer(router.clone()));
        strangers.push_back((key_shown, tokio::spawn(http.serve_connection(TokioIo::new(stream), service))));
    }
}
