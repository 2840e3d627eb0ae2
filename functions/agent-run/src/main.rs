//! Works off the jobs that the queue wakes: triggers, runs, polls and upkeep.

#[tokio::main]
async fn main() -> Result<(), tares_lambda::Error> {
    tares_lambda::work_queue(tares_lambda::start().await?).await
}
