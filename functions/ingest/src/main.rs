//! Takes in events, over HTTP and straight from AWS services.

#[tokio::main]
async fn main() -> Result<(), tares_lambda::Error> {
    let tares = tares_lambda::start().await?;
    tares_lambda::serve_ingest(tares.clone(), tares_lambda::api::ingest_router(tares)).await
}
