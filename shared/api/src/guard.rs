//! How much one process takes on at a time. On AWS, API Gateway and Lambda see to that.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tares_core::{Error, Tares};
use tares_sources::limits::BODY_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::auth::Sender;
use crate::error::ApiError;
use crate::extract::drain;

const KEYED: Limits = Limits { per_second: NonZeroU32::new(50_000).unwrap(), in_flight: 1_024, body_bytes: 128 << 20 };
const KEYLESS: Limits = Limits { per_second: NonZeroU32::new(2_000).unwrap(), in_flight: 256, body_bytes: 64 << 20 };
/// A body up to this size, as an alert's is, never waits behind large ones.
const SMALL_BODY: u64 = 64 << 10;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);

struct Limits {
    per_second: NonZeroU32,
    in_flight: usize,
    body_bytes: usize,
}

struct Allowance {
    rate: DefaultDirectRateLimiter,
    requests: Semaphore,
    body_bytes: Semaphore,
}

impl Allowance {
    fn new(limits: Limits) -> Self {
        Self {
            rate: RateLimiter::direct(Quota::per_second(limits.per_second)),
            requests: Semaphore::new(limits.in_flight),
            body_bytes: Semaphore::new(limits.body_bytes),
        }
    }

    async fn admit(&self, declared_bytes: Option<u64>) -> Result<[SemaphorePermit<'_>; 2], Error> {
        let busy = |why| Error::Busy(format!("Tares has {why}; try again"));
        self.rate.check().map_err(|_| busy("too many requests a second"))?;
        let place = self.requests.try_acquire().map_err(|_| busy("too many requests in flight"))?;
        // One that declares too much is refused unread.
        let bytes = Some(declared_bytes.unwrap_or(BODY_BYTES as u64));
        let bytes = bytes.filter(|bytes| (SMALL_BODY + 1..=BODY_BYTES as u64).contains(bytes)).unwrap_or_default();
        match tokio::time::timeout(WAIT_FOR_ROOM, self.body_bytes.acquire_many(bytes as u32)).await {
            Ok(Ok(room)) => Ok([place, room]),
            _ => Err(busy("too many large requests in flight")),
        }
    }
}

/// Separate allowances, so that neither strangers nor queries can shut out an alert.
pub(crate) struct Guard {
    tares: Tares,
    deliveries: Allowance,
    other_keyed: Allowance,
    keyless: Allowance,
}

/// Whether a connection has shown a valid key. A server that wants to know adds one to each request's extensions.
#[derive(Clone, Default)]
pub struct KeyShown(Arc<AtomicBool>);

impl KeyShown {
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Guard {
    pub fn new(tares: Tares) -> Arc<Self> {
        let [deliveries, other_keyed, keyless] = [KEYED, KEYED, KEYLESS].map(Allowance::new);
        Arc::new(Self { tares, deliveries, other_keyed, keyless })
    }
}

pub(crate) async fn guard(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Result<Response, ApiError> {
    if request.uri().path() == "/health" {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let allowance = if let Ok(Sender(Some(_))) = Sender::from_request_parts(&mut parts, &guard.tares).await {
        parts.extensions.get::<KeyShown>().inspect(|shown| shown.0.store(true, Relaxed));
        let is_delivery = ["/ingest/", "/v1/"].iter().any(|prefix| parts.uri.path().starts_with(prefix));
        if is_delivery { &guard.deliveries } else { &guard.other_keyed }
    } else {
        &guard.keyless
    };
    let declared_bytes = body.size_hint().exact();
    match allowance.admit(declared_bytes).await {
        Ok(_held) => Ok(next.run(Request::from_parts(parts, body)).await),
        Err(refusal) => {
            drain(body.into_data_stream()).await;
            Err(refusal.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn requests_past_the_rate_are_refused_by_name() {
        let allowance = Allowance::new(Limits { per_second: NonZeroU32::new(3).unwrap(), ..KEYLESS });
        let mut answers = Vec::new();
        for _ in 0..100 {
            answers.push(allowance.admit(Some(0)).await.map(drop).map_err(|refusal| refusal.to_string()));
        }
        assert!(answers[..3].iter().all(Result::is_ok));
        assert!(answers.contains(&Err("Tares has too many requests a second; try again".to_owned())));
    }
}
