use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use tares_store::{Queue, Result};

use crate::Account;
use crate::account::failure;

const LONGEST_DELAY: Duration = Duration::from_secs(900);

pub struct SqsQueue {
    client: Client,
    url: String,
}

impl SqsQueue {
    pub fn new(account: &Account, url: String) -> Self {
        Self { client: Client::new(&account.sdk_config()), url }
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, message: String, delay: Duration) -> Result<()> {
        let seconds = delay.min(LONGEST_DELAY).as_secs_f64().ceil() as i32;
        let send = self.client.send_message().queue_url(&self.url).message_body(message).delay_seconds(seconds);
        send.send().await.map(drop).map_err(|error| failure("SQS", &error))
    }
}
