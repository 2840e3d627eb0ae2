//! An agent's allowances for one UTC day: runs, and money. Both hold however many runs race for them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_models::{Price, Request, Usage};
use tares_store::{Condition, Key, Record, Write};

use crate::catalog::Agent;
use crate::{Result, Tares};

const DAY_SECONDS: i64 = 86_400;
/// What a budget counts for a model whose price is not known: as much as the dearest that is.
const ASSUMED_PRICE: Price = Price { input: 8.0, output: 40.0, cache_read: None };

#[derive(Default, Serialize, Deserialize)]
struct RunsToday(u32);

impl Record for RunsToday {}

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    spent: f64,
    dearest_turn: Option<f64>,
    /// By run: the most that its turn in flight should cost, and when that turn must be over.
    held: BTreeMap<String, (f64, Timestamp)>,
}

impl Record for Ledger {}

/// Money set aside for one model turn.
pub(super) struct Hold {
    key: Key,
    run: String,
    price: Price,
}

pub(super) enum Funds {
    /// None if the agent has no budget.
    Granted(Option<Hold>),
    /// It depends on what other runs' turns come to.
    Busy,
    Spent(String),
}

impl Tares {
    fn today(&self, what: &str, agent: &str) -> Key {
        Key::new(format!("allowance/{agent}"), format!("{what}/{}", self.now().as_second() / DAY_SECONDS))
    }

    fn for_a_while(&self, write: Write) -> Write {
        write.expiring(self.now() + Duration::from_secs(2 * DAY_SECONDS as u64))
    }

    /// The write that counts one more run of `agent`, unless it has had its runs for today.
    pub(super) async fn count_run(&self, agent: &Agent) -> Result<Option<Write>> {
        let key = self.today("runs", &agent.name);
        let stored = self.table().load::<RunsToday>(&key).await?;
        let runs = stored.as_ref().map_or(0, |stored| stored.value.0);
        let counted = RunsToday(runs + 1).put(key).when(Condition::as_loaded(&stored));
        Ok((runs < agent.daily_cap).then(|| self.for_a_while(counted)))
    }

    pub(super) async fn hold_funds(
        &self,
        agent: Option<&Agent>,
        run: &str,
        price: Option<Price>,
        request: &Request,
        until: Timestamp,
    ) -> Result<Funds> {
        let Some((agent, budget)) = agent.and_then(|agent| Some((agent, agent.budget_usd?))) else {
            return Ok(Funds::Granted(None));
        };
        let hold =
            Hold { key: self.today("usd", &agent.name), run: run.to_owned(), price: price.unwrap_or(ASSUMED_PRICE) };
        let input_tokens = super::transcript::bytes(request) as u64 / 4;
        let cost = |output_tokens| hold.price.cost(&Usage { input_tokens, output_tokens, ..Usage::default() });
        let (least, most) = (cost(0), cost(request.max_output_tokens.into()));
        let refusal = self.update_ledger(&hold.key, |ledger| {
            // A turn whose driver never came back may well have been billed.
            let abandoned = ledger.held.extract_if(.., |holder, (_, until)| holder == run || *until <= self.now());
            ledger.spent += abandoned.map(|(_, (amount, _))| amount).sum::<f64>();
            let expected = least.max(ledger.dearest_turn.unwrap_or_default());
            let held: f64 = ledger.held.values().map(|(amount, _)| amount).sum();
            if ledger.spent + expected > budget {
                let spent = ledger.spent;
                return Some(Funds::Spent(format!(
                    "The agent's budget of ${budget} a day would be passed: ${spent:.4} is spent."
                )));
            }
            // Until one turn has been priced, there is no telling what several at once would cost.
            if ledger.spent + held + expected > budget || (ledger.dearest_turn.is_none() && !ledger.held.is_empty()) {
                return Some(Funds::Busy);
            }
            ledger.held.insert(run.to_owned(), (most.max(expected), until));
            None
        });
        Ok(refusal.await?.unwrap_or(Funds::Granted(Some(hold))))
    }

    /// Replaces `hold` by what the turn used; none if it failed.
    pub(super) async fn settle_funds(&self, hold: Hold, usage: Option<Usage>) -> Result<()> {
        let settle = |ledger: &mut Ledger| {
            ledger.held.remove(&hold.run);
            if let Some(cost) = usage.map(|usage| hold.price.cost(&usage)) {
                ledger.spent += cost;
                ledger.dearest_turn = Some(cost.max(ledger.dearest_turn.unwrap_or_default()));
            }
            None
        };
        self.update_ledger(&hold.key, settle).await.map(drop)
    }

    /// Saves what `change` does to the ledger, unless it returns a refusal.
    async fn update_ledger(&self, key: &Key, change: impl Fn(&mut Ledger) -> Option<Funds>) -> Result<Option<Funds>> {
        loop {
            let stored = self.table().load::<Ledger>(key).await?;
            let unchanged = Condition::as_loaded(&stored);
            let mut ledger = stored.map(|stored| stored.value).unwrap_or_default();
            if let refusal @ Some(_) = change(&mut ledger) {
                return Ok(refusal);
            }
            if self.table().try_commit(vec![self.for_a_while(ledger.put(key.clone()).when(unchanged))]).await? {
                return Ok(None);
            }
        }
    }
}
