use std::error::Error;
use std::time::{Duration, Instant};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use tares_store::{Result, StoreError};

use crate::account::failure;

const ATTEMPTS: u32 = 9;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// No attempt starts later than this.
const PATIENCE: Duration = Duration::from_secs(5);

/// Why an attempt failed.
pub enum Fault {
    /// Throttled or in another transaction's way. Nothing was written.
    Busy(StoreError),
    /// It may have landed.
    Unsure(StoreError),
    Final(StoreError),
}

impl Fault {
    pub fn of<E: Error + ProvideErrorMetadata + 'static>(error: SdkError<E>) -> Self {
        let was_refused = error.raw_response().is_some_and(|response| response.status().is_client_error());
        let kind = match error.code() {
            Some("TransactionConflictException") => return Self::busy("TransactionConflict"),
            Some("ProvisionedThroughputExceededException" | "RequestLimitExceeded" | "ThrottlingException") => {
                Self::Busy
            }
            Some("TransactionInProgressException") => Self::Unsure,
            _ if was_refused => Self::Final,
            _ => Self::Unsure,
        };
        kind(failure("DynamoDB", &error))
    }

    pub fn busy(code: &str) -> Self {
        Self::Busy(StoreError::Unavailable(format!("DynamoDB answered {code}")))
    }
}

/// Repeats `attempt` after jittered pauses, telling it whether an earlier one may have landed.
pub async fn retrying<T, F>(mut attempt: impl FnMut(bool) -> F) -> Result<T>
where
    F: Future<Output = std::result::Result<T, Fault>>,
{
    let started = Instant::now();
    let (mut attempts, mut may_have_landed) = (0, false);
    loop {
        let error = match attempt(may_have_landed).await {
            Ok(answer) => return Ok(answer),
            Err(Fault::Final(error)) => return Err(error),
            Err(Fault::Busy(error)) => error,
            Err(Fault::Unsure(error)) => {
                may_have_landed = true;
                error
            }
        };
        attempts += 1;
        if attempts == ATTEMPTS || started.elapsed() > PATIENCE {
            return Err(error);
        }
        tokio::time::sleep((FIRST_PAUSE * (1 << attempts)).mul_f64(fastrand::f64())).await;
    }
}
