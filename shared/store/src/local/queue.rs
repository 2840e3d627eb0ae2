use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::{Queue, Result};

/// Copies of a message that fall due within one tick are delivered once.
const TICK_MILLIS: u64 = 5;
/// Only the earliest copies of a message keep a timer. The sweep covers the rest.
const TIMERS_PER_MESSAGE: usize = 4;
const LONGEST_DELAY: Duration = Duration::from_secs(86_400);

/// For each message, its timers by the millisecond in which they fire.
type Timers = HashMap<String, BTreeMap<u64, AbortHandle>>;

/// An in-process queue. It keeps nothing across a restart: job rows are the durable part.
#[derive(Clone)]
pub struct LocalQueue {
    sender: UnboundedSender<String>,
    started: Instant,
    timers: Arc<Mutex<Timers>>,
}

impl LocalQueue {
    pub fn new() -> (Self, UnboundedReceiver<String>) {
        let (sender, wakeups) = mpsc::unbounded_channel();
        (Self { sender, started: Instant::now(), timers: Arc::default() }, wakeups)
    }

    fn deliver(&self, message: String) {
        // With no receiver the process is stopping, and the job's row outlives it.
        let _ = self.sender.send(message);
    }

    async fn deliver_at(self, due: u64, message: String) {
        tokio::time::sleep_until(self.started + Duration::from_millis(due)).await;
        let mut timers = self.timers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pending) = timers.get_mut(&message) {
            pending.remove(&due);
            if pending.is_empty() {
                timers.remove(&message);
            }
        }
        self.deliver(message);
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn send(&self, message: String, delay: Duration) -> Result<()> {
        if delay.is_zero() {
            self.deliver(message);
            return Ok(());
        }
        let due = (self.started.elapsed() + delay.min(LONGEST_DELAY)).as_millis() as u64;
        let due = (due + 1).next_multiple_of(TICK_MILLIS);
        let mut timers = self.timers.lock().unwrap_or_else(PoisonError::into_inner);
        let pending = timers.entry(message.clone()).or_default();
        pending.entry(due).or_insert_with(|| tokio::spawn(self.clone().deliver_at(due, message)).abort_handle());
        if pending.len() > TIMERS_PER_MESSAGE
            && let Some((_, latest)) = pending.pop_last()
        {
            latest.abort();
        }
        Ok(())
    }
}
