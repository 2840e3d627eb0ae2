//! Waiting for things to happen, and holding them back.

use std::panic::Location;
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Asks `probe` until it has a value. Its `Err` says how things stand, and is shown if they never change.
#[track_caller]
pub fn eventually<T>(mut probe: impl AsyncFnMut() -> Result<T, String>) -> impl Future<Output = T> {
    let caller = Location::caller();
    async move {
        let start = Instant::now();
        loop {
            match probe().await {
                Ok(value) => return value,
                Err(state) => assert!(start.elapsed() < PATIENCE, "gave up waiting at {caller}: {state}"),
            }
            tokio::time::sleep((start.elapsed() / 10).min(LONGEST_PAUSE)).await;
        }
    }
}

/// Holds a stub's answer back until the test opens it.
#[derive(Clone, Debug, Default)]
pub struct Latch(watch::Sender<bool>);

impl Latch {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub async fn opened(&self) {
        self.0.subscribe().wait_for(|is_open| *is_open).await.expect("the latch holds its own sender");
    }
}
