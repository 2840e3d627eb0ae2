//! After a run that acted, Tares itself checks whether the entity recovered.

use std::sync::Arc;

use jiff::Timestamp;
use tares_base::text::word;
use tares_timeline::Kind;

use super::journal::Halt;
use super::step::{CallStatus, Step, Verification};
use super::{Journal, Origin};
use crate::catalog::{Agent, Catalog, Rule, Snapshot, Trigger};
use crate::evidence::actions_of;
use crate::jobs::{After, Job, Transaction};
use crate::triggers::{Alerts, mark_mended};
use crate::{Result, Tares};

/// When the last action that may have taken effect was over.
fn acted_at(journal: &Journal) -> Option<Timestamp> {
    journal.state.calls.iter().rfind(|call| call.is_action() && call.status() != CallStatus::Error)?.answered_at
}

/// What to judge recovery by where there is no alert: the trigger that woke the run, or else its agent's.
fn yardstick<'a>(catalog: &'a Catalog, origin: &Origin) -> Option<&'a Trigger> {
    let trigger = origin.trigger(catalog).or_else(|| catalog.trigger_of(catalog.find(&origin.agent)?));
    trigger.filter(|trigger| !matches!(trigger.condition.rule(), Rule::Every(_)))
}

impl Tares {
    /// Adds the check to `transaction`, if the run acted and there is something to check it against.
    pub(super) async fn schedule_verification(
        &self,
        catalog: &Arc<Snapshot>,
        journal: &Journal,
        transaction: &mut Transaction,
    ) -> Result<bool> {
        let origin = &journal.head.origin;
        if acted_at(journal).is_none()
            || (yardstick(catalog, origin).is_none() && self.alerts_of(catalog, origin).await? == Alerts::None)
        {
            return Ok(false);
        }
        let after = catalog.find::<Agent>(&origin.agent).map(|agent| agent.verify_after).unwrap_or_default();
        transaction.schedule(Job::Verify { run: journal.head.id.clone() }, self.now() + after.duration());
        Ok(true)
    }

    pub(crate) async fn verify(&self, run: &str) -> Result<After> {
        let pending =
            self.journal(run).await?.filter(|journal| journal.state.verification == Some(Verification::Pending));
        let Some(mut journal) = pending else { return Ok(After::Done) };
        let (catalog, head) = (self.catalog().await?, journal.head.clone());
        let acted_at = acted_at(&journal).unwrap_or(head.origin.created);
        let (verification, detail) = self.judge_recovery(&catalog, &head.origin, acted_at).await?;
        let result = word(verification);
        let text = format!("Verification of what Tares agent {} did: {result}. {detail}", head.origin.agent);
        let labels = [("agent", head.origin.agent.as_str()), ("verification", &result), ("run", run)];
        let event = head.origin.entity.event(Kind::Note, "verification", text, &labels);
        let mended = yardstick(&catalog, &head.origin).filter(|_| verification == Verification::Recovered);
        let mut transaction = Transaction::of(
            mended.map(|trigger| mark_mended(trigger, &head.origin.entity, acted_at)).into_iter().collect(),
        );
        self.stage_own(&mut transaction, &catalog, &actions_of(head.origin.project()), event).await?;
        match self.append(&mut journal, head, Some(Step::Verified { verification, detail }), transaction).await {
            Ok(()) => Ok(After::Done),
            Err(Halt::Fenced | Halt::Raced) => Ok(After::Again(self.now())),
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    async fn judge_recovery(
        &self,
        catalog: &Arc<Snapshot>,
        origin: &Origin,
        acted_at: Timestamp,
    ) -> Result<(Verification, String)> {
        Ok(match (self.alerts_of(catalog, origin).await?, yardstick(catalog, origin)) {
            (Alerts::Resolved, _) => (Verification::Recovered, "The alert has resolved.".to_owned()),
            (Alerts::Firing, _) => (Verification::StillFiring, "The alert has not resolved.".to_owned()),
            (Alerts::None, None) => {
                (Verification::StillFiring, "Its trigger is gone, so recovery cannot be shown.".to_owned())
            }
            (Alerts::None, Some(trigger)) => match self.still_meets(trigger, &origin.entity, acted_at).await? {
                Some(false) => {
                    (Verification::Recovered, format!("The events since the action no longer meet `{}`.", trigger.name))
                }
                _ => (Verification::StillFiring, format!("The events since the action still meet `{}`.", trigger.name)),
            },
        })
    }
}
