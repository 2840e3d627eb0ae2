//! The switch that stops all actions. It is kept apart from the catalog, so that no import undoes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tares_store::{Key, Record, Write};
use utoipa::ToSchema;

use crate::catalog::{Action, Change};
use crate::{Caller, Result, Tares};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub by: String,
    pub at: Timestamp,
}

impl Record for Pause {}

fn key() -> Key {
    Key::new("switches", "actions-paused")
}

impl Tares {
    pub async fn pause(&self) -> Result<Option<Pause>> {
        Ok(self.table().load(&key()).await?.map(|stored| stored.value))
    }

    pub async fn set_paused(&self, caller: &Caller, paused: bool) -> Result<Option<Pause>> {
        caller.require_unheld()?;
        let pause = paused.then(|| Pause { by: caller.name.clone(), at: self.now() });
        let change =
            Change::outside(Action::Changed, "actions", if paused { "paused" } else { "resumed" }, String::new());
        let record = self.record_changes(&self.catalog().await?.settings, caller, &[change]);
        self.table()
            .commit(vec![pause.as_ref().map_or_else(|| Write::delete(key()), |pause| pause.put(key())), record])
            .await?;
        Ok(pause)
    }
}
