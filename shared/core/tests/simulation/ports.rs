//! A table and a queue with a boundary on each side of every write.

use std::time::Duration;

use async_trait::async_trait;
use tares_store::{Change, Condition, Key, Queue, Range, Result, Row, StoreError, Table, Write};

use crate::world::{Actor, Sabotage};

fn is_intent(write: &Write) -> bool {
    let says_intent =
        |value: &[u8]| String::from_utf8_lossy(&value[..value.len().min(100)]).contains(r#""step":{"intent""#);
    matches!(&write.change, Change::Put { value, .. } if says_intent(value))
}

#[async_trait]
impl Table for Actor {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        self.world.store.table.get(key).await
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        self.world.store.table.range(range).await
    }

    async fn commit(&self, mut writes: Vec<Write>) -> Result<()> {
        match self.world.sabotage {
            Some(Sabotage::NoIntent) if writes.iter().any(is_intent) => return Ok(()),
            Some(Sabotage::NoFence) => {
                let is_fence = |write: &&mut Write| write.key.sort == "head" && write.condition != Condition::Absent;
                writes.iter_mut().filter(is_fence).for_each(|write| write.condition = Condition::Always);
            }
            _ => {}
        }
        if self.boundary().await {
            return Err(StoreError::unavailable("the request was lost"));
        }
        let intent = writes.iter().find(|write| is_intent(write)).map(|write| write.key.partition.replace("run/", ""));
        let committed = self.world.store.table.commit(writes).await;
        self.world.shared().intents.extend(intent.filter(|_| committed.is_ok()));
        if self.boundary().await { Err(StoreError::unavailable("the reply was lost")) } else { committed }
    }
}

#[async_trait]
impl Queue for Actor {
    async fn send(&self, message: String, delay: Duration) -> Result<()> {
        if !self.boundary().await {
            self.world.shared().messages.push((self.world.clock.now() + delay, message));
        }
        Ok(())
    }
}
