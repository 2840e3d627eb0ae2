//! Serves the API. It can store a secret, and read none.

#[tokio::main]
async fn main() -> Result<(), tares_lambda::Error> {
    tares_lambda::serve(tares_lambda::api::settings_router(tares_lambda::start().await?)).await
}
