//! One turn of the model, within the agent's budget and for as long as the run is not cancelled.

use std::sync::Arc;
use std::time::Duration;

use super::budget::Funds;
use super::driver::{Driver, Flow, MARGIN, Stepped};
use super::step::{Ending, Status, Step};
use super::transcript;
use crate::jobs::Transaction;

/// One model turn, its retries included.
const MODEL_TIME: Duration = Duration::from_secs(180);
const CANCEL_CHECK: Duration = Duration::from_secs(2);
const FUNDS_RETRY: Duration = Duration::from_millis(500);

impl Driver<'_> {
    pub(super) async fn ask_model(&mut self) -> Stepped {
        let Some(within) = self.time_for(MODEL_TIME) else { return Ok(self.hand_on()) };
        let (tares, opening) = (self.tares, self.opening()?);
        let Some(model) = &opening.model else { return self.triage(None).await };
        let failed =
            |fault: String| Some(Ending::short(Status::Failed, format!("The model could not be used: {fault}")));
        let catalog = tares.catalog().await?;
        let endpoint = match tares.endpoint(&catalog, model).await? {
            Ok(endpoint) => endpoint,
            Err(fault) => return self.triage(failed(fault)).await,
        };
        let (request, head) = (transcript::request(&self.journal, &opening), &self.journal.head);
        let (agent, until) = (head.origin.agent(&catalog), tares.now() + within + MARGIN);
        let hold = match tares.hold_funds(agent.as_ref(), &head.id, model.price, &request, until).await? {
            Funds::Granted(hold) => hold,
            Funds::Busy => return Ok(Flow::Pause(tares.now() + FUNDS_RETRY)),
            Funds::Spent(reason) => return self.triage(Some(Ending::short(Status::Capped, reason))).await,
        };
        let answered = tokio::select! {
            answered = tares.options.models.complete(&endpoint, &request, within) => Some(answered),
            () = self.cancellation() => None,
        };
        if let Some(hold) = hold {
            tares.settle_funds(hold, answered.iter().flatten().next().map(|turn| turn.usage)).await?;
        }
        match answered {
            None => Ok(Flow::Continue),
            Some(Err(error)) => self.triage(failed(catalog.redactor().redact(&error.to_string()).into_owned())).await,
            Some(Ok(turn)) => {
                let cost_usd = model.price.map(|price| price.cost(&turn.usage));
                self.record(Step::Turn { turn: Arc::new(turn), cost_usd }, Transaction::default()).await
            }
        }
    }

    async fn cancellation(&self) {
        loop {
            tokio::time::sleep(CANCEL_CHECK).await;
            if matches!(self.cancelled_by().await, Ok(Some(_))) {
                return;
            }
        }
    }
}
