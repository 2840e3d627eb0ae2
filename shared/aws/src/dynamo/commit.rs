use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{CancellationReason, ConditionCheck, Delete, Put, TransactWriteItem};
use tares_store::{Change, Condition, Result, StoreError, Table, Version, Write};

use super::DynamoTable;
use super::item::{self, Item};
use super::retry::{Fault, retrying};

/// A write and its place in the commit.
type Numbered<'a> = (usize, &'a Write);
type Attempt = std::result::Result<(), Fault>;

impl DynamoTable {
    /// A lone write avoids a transaction, which costs double.
    pub(super) async fn write(&self, writes: &[Write]) -> Result<()> {
        let matters =
            |(_, write): &Numbered| !matches!((&write.change, write.condition), (Change::Check, Condition::Always));
        match writes.iter().enumerate().filter(matters).collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [write] => retrying(|may_have_landed| self.write_one(write, may_have_landed)).await,
            ref writes => self.transact(writes).await,
        }
    }

    async fn write_one(&self, (index, write): Numbered<'_>, may_have_landed: bool) -> Attempt {
        let (condition, values) = item::expression(write.condition, self.clock.now());
        let lost = |found: Option<&Item>| lost((index, write), found, may_have_landed);
        match write.change {
            Change::Put { .. } => {
                let put = self.client.put_item().table_name(&self.name).set_item(Some(item::of(write)));
                let put = put.set_condition_expression(condition).set_expression_attribute_values(values);
                let Err(error) = put.return_values_on_condition_check_failure(AllOld).send().await else {
                    return Ok(());
                };
                match error.as_service_error() {
                    Some(PutItemError::ConditionalCheckFailedException(failed)) => lost(failed.item()),
                    _ => Err(Fault::of(error)),
                }
            }
            Change::Delete => {
                let delete = self.client.delete_item().table_name(&self.name).set_key(Some(item::of(write)));
                let delete = delete.set_condition_expression(condition).set_expression_attribute_values(values);
                let Err(error) = delete.send().await else { return Ok(()) };
                match error.as_service_error() {
                    Some(DeleteItemError::ConditionalCheckFailedException(_)) => lost(None),
                    _ => Err(Fault::of(error)),
                }
            }
            Change::Check => {
                let current = self.get(&write.key).await.map_err(Fault::Final)?.map(|row| row.version);
                if write.condition.holds(current) { Ok(()) } else { lost(None) }
            }
        }
    }

    async fn transact(&self, writes: &[Numbered<'_>]) -> Result<()> {
        let items = writes.iter().map(|(_, write)| self.transact_item(write)).collect::<std::result::Result<_, _>>();
        let items = items.map_err(|error| StoreError::Refused(error.to_string()))?;
        let request = self.client.transact_write_items().set_transact_items(Some(items));
        let fresh_token = || format!("{}{}", Version::fresh(), Version::fresh());
        let mut token = String::new();
        retrying(|may_have_landed| {
            // DynamoDB applies one token's transaction at most once, so the token stays while the outcome is in doubt.
            if !may_have_landed {
                token = fresh_token();
            }
            let request = request.clone().client_request_token(&token);
            async move {
                let Err(error) = request.send().await else { return Ok(()) };
                match error.as_service_error() {
                    Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                        cancellation(writes, cancelled.cancellation_reasons())
                    }
                    _ => Err(Fault::of(error)),
                }
            }
        })
        .await
    }

    fn transact_item(&self, write: &Write) -> std::result::Result<TransactWriteItem, BuildError> {
        let (condition, values) = item::expression(write.condition, self.clock.now());
        let item = Some(item::of(write));
        // The three builders have the same methods and no common trait.
        macro_rules! build {
            ($builder:expr) => {
                $builder
                    .table_name(&self.name)
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let action = TransactWriteItem::builder();
        let action = match write.change {
            Change::Put { .. } => action.put(build!(Put::builder().set_item(item))),
            Change::Delete => action.delete(build!(Delete::builder().set_key(item))),
            Change::Check => action.condition_check(build!(ConditionCheck::builder().set_key(item))),
        };
        Ok(action.build())
    }
}

/// What a lone write's failed condition means. After an attempt in doubt, it may have failed against that attempt.
fn lost((index, write): Numbered, found: Option<&Item>, may_have_landed: bool) -> Attempt {
    if !may_have_landed {
        Err(Fault::Final(StoreError::Conflict(index)))
    } else if found.and_then(item::version).is_some_and(|found| Some(found) == write.version()) {
        Ok(())
    } else {
        Err(Fault::Final(StoreError::unavailable("DynamoDB did not say whether a write landed")))
    }
}

/// `reasons` has one entry for each write.
fn cancellation(writes: &[Numbered], reasons: &[CancellationReason]) -> Attempt {
    let codes = || reasons.iter().map(|reason| reason.code().unwrap_or("None"));
    if let Some((_, (index, _))) = codes().zip(writes).find(|(code, _)| *code == "ConditionalCheckFailed") {
        return Err(Fault::Final(StoreError::Conflict(*index)));
    }
    Err(match codes().find(|code| *code != "None") {
        Some(code @ "ValidationError") => Fault::Final(StoreError::Refused(format!("DynamoDB answered {code}"))),
        code => Fault::busy(code.unwrap_or("TransactionCanceled")),
    })
}
