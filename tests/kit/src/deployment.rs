//! A Tares that is already running, named by `TARES_TEST_URL` and `TARES_TEST_KEY`.

use std::ops::Deref;

use tokio::sync::{Mutex, MutexGuard};

use crate::Client;

/// One test's turn on the deployment. Taking it erases the deployment's catalog.
pub struct Deployment {
    client: Client,
    _turn: MutexGuard<'static, ()>,
}

impl Deployment {
    /// Waits for the tests before it, since there is one catalog. `None` if no deployment is named.
    pub async fn take_turn() -> Option<Self> {
        static TURNS: Mutex<()> = Mutex::const_new(());
        let url = std::env::var("TARES_TEST_URL").ok()?;
        let key = std::env::var("TARES_TEST_KEY").expect("TARES_TEST_KEY holds the deployment's admin key");
        let deployment = Self { client: Client::new(&url, &key), _turn: TURNS.lock().await };
        deployment.import("sources: []", "replace").await.ok();
        Some(deployment)
    }
}

impl Deref for Deployment {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
