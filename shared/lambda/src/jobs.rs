use futures::future::join_all;
use jiff::Timestamp;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tares_core::{Lane, Tares};
use tokio::sync::Semaphore;
use tracing::Instrument;

use crate::telemetry::metric;

/// Compactions are among them, and each holds its events in memory.
const SHORT_JOBS_AT_ONCE: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Batch {
    records: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    message_id: String,
    body: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BatchOutcome {
    batch_item_failures: Vec<Failure>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    item_identifier: String,
}

/// Works on a batch's jobs side by side, since they mostly wait. Only a message that fails comes back.
pub async fn work_queue(tares: Tares) -> Result<(), Error> {
    let handle = async |LambdaEvent { payload, context, .. }: LambdaEvent<Batch>| {
        let deadline = Timestamp::try_from(context.deadline())?;
        let turns = Semaphore::new(SHORT_JOBS_AT_ONCE);
        let failures =
            join_all(payload.records.into_iter().map(|message| work(&tares, &turns, message, deadline))).await;
        Ok::<_, Error>(BatchOutcome { batch_item_failures: failures.into_iter().flatten().collect() })
    };
    lambda_runtime::run(service_fn(&handle)).await
}

async fn work(
    tares: &Tares,
    turns: &Semaphore,
    Message { message_id, body }: Message,
    deadline: Timestamp,
) -> Option<Failure> {
    let _turn = if Lane::of(&body) == Lane::Short { Some(turns.acquire().await) } else { None };
    let tares = tares.clone();
    // In a task of its own, so that one job's panic leaves the others running.
    let job = tokio::spawn(async move { tares.work(&body, deadline).await }.in_current_span());
    let error = job.await.map_err(Error::from).and_then(|worked| Ok(worked?)).err()?;
    tracing::error!(%error, message_id, "could not work on a job");
    Some(Failure { item_identifier: message_id })
}

/// Sweeps for overdue jobs whenever it is invoked.
pub async fn keep_schedule(tares: Tares) -> Result<(), Error> {
    let handle = async |_: LambdaEvent<IgnoredAny>| {
        metric("OverdueSeconds", "Seconds", tares.tick().await?.as_secs());
        Ok::<_, Error>(())
    };
    lambda_runtime::run(service_fn(&handle)).await
}
