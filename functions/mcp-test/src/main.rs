//! Serves the routes that connect out with a secret, to test it.

#[tokio::main]
async fn main() -> Result<(), tares_lambda::Error> {
    tares_lambda::serve(tares_lambda::api::probe_router(tares_lambda::start().await?)).await
}
