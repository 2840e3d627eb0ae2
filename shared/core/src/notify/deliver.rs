//! The job that sends one run's notifications to one target, oldest first.

use std::time::Duration;

use jiff::Timestamp;
use tares_store::{Condition, Key, Range, Record, StoreError, Write};

use super::http::{Fault, SEND_TIME};
use super::notice::{Letter, Notice};
use super::slack::Posted;
use super::{Delivery, NotificationStatus, NotificationTarget, TROUBLE_SHOWN_FOR, TROUBLES, Trouble, partition};
use crate::catalog::Agent;
use crate::jobs::After;
use crate::runs::Journal;
use crate::{Error, Home, Result, Tares};

/// With delays that triple from one second, these span about two hours.
const MAX_ATTEMPTS: u32 = 10;
const MAX_DELAY: Duration = Duration::from_secs(3_600);
/// A delivery shows in the overview from this many failures on, though it is still being tried.
const WORRYING_ATTEMPTS: u32 = 4;
const THREAD_WAIT: Duration = Duration::from_millis(300);
/// Outlasts one attempt.
pub(super) const LEASE: Duration = SEND_TIME.saturating_mul(2);

impl Delivery {
    fn record(&mut self, outcome: std::result::Result<Option<Posted>, Fault>, now: Timestamp) -> Result<()> {
        use NotificationStatus::{Delivered, Failed, Pending};
        let shown = &mut self.shown;
        (shown.status, shown.error) = match outcome {
            Ok(posted) => {
                self.posted = posted;
                (Delivered, None)
            }
            Err(Fault::Passing { why, retry_after }) if shown.attempts + 1 < MAX_ATTEMPTS => {
                let backoff = Duration::from_secs(3_u64.pow(shown.attempts));
                self.not_before = now + backoff.max(retry_after.unwrap_or_default()).min(MAX_DELAY);
                (Pending, Some(why))
            }
            Err(Fault::Passing { why, .. } | Fault::Permanent(why)) => (Failed, Some(why)),
            Err(Fault::Gone) => {
                self.is_gone = true;
                (Failed, Some("it answered 410 Gone, so this run sends it no more".to_owned()))
            }
            Err(Fault::TooEarly) => {
                self.not_before = now + THREAD_WAIT;
                return Ok(());
            }
            Err(Fault::Store(error)) => return Err(error),
        };
        shown.attempts += 1;
        Ok(())
    }
}

impl Tares {
    pub(crate) async fn notify(&self, run: &str, target: NotificationTarget, deadline: Timestamp) -> Result<After> {
        loop {
            let mut rows = self.table().load_range::<Delivery>(&Range::of(partition(run))).await?;
            rows.retain(|row| row.value.shown.target == target);
            let Some(next) = rows.iter().position(|row| row.value.shown.status == NotificationStatus::Pending) else {
                return Ok(After::Done);
            };
            let (row, earlier) = (&rows[next], rows[..next].iter().map(|row| &row.value).collect::<Vec<_>>());
            if row.value.not_before > self.now() {
                return Ok(After::Again(row.value.not_before));
            }
            let Some(journal) = self.journal(run).await? else { return Ok(After::Done) };
            let put = |delivery: &Delivery| delivery.put(row.key.clone()).expiring(journal.head.expires);
            // On AWS the run's next step can wake a second worker while this one is still sending.
            if self.options.home != Home::Local {
                let leased = put(&Delivery { not_before: self.now() + LEASE, ..row.value.clone() });
                if !self.table().try_commit(vec![leased.when(Condition::Is(row.version))]).await? {
                    continue;
                }
            }
            let mut delivery = row.value.clone();
            delivery.record(self.attempt(&journal, &row.value, &earlier).await, self.now())?;
            let writes = [put(&delivery)].into_iter().chain(self.trouble(&journal, &delivery));
            self.table().commit(writes.collect()).await?;
            if self.now() + LEASE > deadline {
                return Ok(After::Again(self.now()));
            }
        }
    }

    async fn attempt(
        &self,
        journal: &Journal,
        delivery: &Delivery,
        earlier: &[&Delivery],
    ) -> std::result::Result<Option<Posted>, Fault> {
        if earlier.iter().any(|delivery| delivery.is_gone) {
            return Err(Fault::Gone);
        }
        let told = journal
            .entries
            .get(delivery.step)
            .and_then(|entry| Some((entry.at, Notice::of(&entry.step, &journal.state)?)));
        let (at, notice) =
            told.ok_or_else(|| Error::from(StoreError::Unreadable("a notification names no step".to_owned())))?;
        let (catalog, head, target) = (self.catalog().await?, &journal.head, delivery.shown.target);
        let agent = catalog.find::<Agent>(&head.origin.agent).ok_or_else(|| Fault::removed(target.name()))?;
        let letter = Letter { id: &delivery.shown.id, at, notice, head, catalog: &catalog };
        match target {
            NotificationTarget::SlackChannel => {
                let posted: Vec<_> = earlier.iter().filter_map(|delivery| delivery.posted.as_ref()).collect();
                self.post_to_channel(agent, &letter, &posted).await.map(Some)
            }
            NotificationTarget::SlackWebhook => self.post_to_slack_webhook(agent, &letter).await.map(|()| None),
            NotificationTarget::Webhook => self.post_to_webhook(agent, &letter).await.map(|()| None),
        }
    }

    /// Keeps the overview in step with `delivery`.
    fn trouble(&self, Journal { head, .. }: &Journal, Delivery { shown, .. }: &Delivery) -> Option<Write> {
        if shown.status != NotificationStatus::Failed && shown.attempts < WORRYING_ATTEMPTS {
            return None;
        }
        let key = Key::new(TROUBLES, format!("{}/{}", shown.id, shown.target.name()));
        let Some(error) = shown.error.clone() else { return Some(Write::delete(key)) };
        tracing::warn!(run_id = head.id, to = shown.target.name(), error, "a notification was not delivered");
        let trouble =
            Trouble { run: head.id.clone(), projects: head.origin.projects.clone(), target: shown.target, error };
        Some(trouble.put(key).expiring(self.now() + TROUBLE_SHOWN_FOR))
    }
}
