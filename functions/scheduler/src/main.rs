//! Wakes overdue jobs, once a minute.

#[tokio::main]
async fn main() -> Result<(), tares_lambda::Error> {
    tares_lambda::keep_schedule(tares_lambda::start().await?).await
}
