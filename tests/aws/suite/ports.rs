use jiff::Timestamp;
use serde_json::json;
use tares_aws::{DynamoTable, ManagedSecrets, S3Blobs, SqsQueue};
use tares_base::Clock;
use tares_store::{Condition, Key, StoreError, Table, Write, contract};
use tares_testkit::{Latch, eventually, unique};

use crate::emulator::{Stack, account, call, new_queue, take_messages};
use crate::proxy::{Fault, Proxy};

#[tokio::test]
async fn dynamodb_keeps_the_contract() {
    let clock = Clock::manual(Timestamp::now());
    contract::table(&DynamoTable::new(&account(), Stack::resource_of("main", "Table"), clock.clone()), &clock).await;
}

#[tokio::test]
async fn s3_keeps_the_contract() {
    contract::blobs(&S3Blobs::new(&account(), Stack::resource_of("main", "DataBucket"))).await;
}

#[tokio::test]
async fn secrets_manager_keeps_the_contract() {
    contract::secrets(&ManagedSecrets::new(&account(), "contract/".to_owned())).await;
}

#[tokio::test]
async fn sqs_keeps_the_contract() {
    let url = new_queue().await;
    let mut taken = std::collections::VecDeque::new();
    let mut receive = async || {
        taken.extend(take_messages(&url).await);
        taken.pop_front().ok_or("no message".to_owned())
    };
    contract::queue(&SqsQueue::new(&account(), url.clone()), async || eventually(&mut receive).await).await;
    call("sqs", "AmazonSQS.DeleteQueue", json!({"QueueUrl": url})).await;
}

async fn faulty_table() -> (Proxy, DynamoTable) {
    let proxy = Proxy::start().await;
    let table = DynamoTable::new(&proxy.account, Stack::resource_of("main", "Table"), Clock::system());
    (proxy, table)
}

fn creations(count: usize) -> Vec<Write> {
    (0..count).map(|_| Write::put(Key::new(unique("faults"), "row"), "mine").when(Condition::Absent)).collect()
}

#[tokio::test]
async fn a_commit_whose_answer_was_lost_does_not_fail_against_itself() {
    let (proxy, table) = faulty_table().await;
    let at_once = Latch::default();
    at_once.open();
    for writes in [creations(1), creations(2)] {
        proxy.script([Fault::LoseAnswer(at_once.clone())]);
        table.commit(writes.clone()).await.unwrap();
        assert_eq!(table.get(&writes[0].key).await.unwrap().map(|row| row.version), writes[0].version());
    }
}

#[tokio::test]
async fn a_write_that_landed_and_was_overwritten_is_not_called_a_conflict() {
    let (proxy, table) = faulty_table().await;
    let (writes, overwritten) = (creations(1), Latch::default());
    let key = writes[0].key.clone();
    proxy.script([Fault::LoseAnswer(overwritten.clone())]);
    let direct = DynamoTable::new(&account(), Stack::resource_of("main", "Table"), Clock::system());
    let overwrite = async {
        eventually(async || direct.get(&key).await.unwrap().ok_or("not written".to_owned())).await;
        direct.commit(vec![Write::put(key.clone(), "theirs")]).await.unwrap();
        overwritten.open();
    };
    let (outcome, ()) = tokio::join!(table.commit(writes), overwrite);
    assert!(matches!(outcome, Err(StoreError::Unavailable(_))), "{outcome:?}");
    assert_eq!(table.get(&key).await.unwrap().unwrap().value, "theirs");
}

#[tokio::test]
async fn collisions_and_brief_throttling_are_retried() {
    let (proxy, table) = faulty_table().await;
    let throttle = Fault::Refuse("ProvisionedThroughputExceededException");
    for (collision, writes) in
        [(Fault::Refuse("TransactionConflictException"), creations(1)), (Fault::Collide, creations(2))]
    {
        proxy.script([collision.clone(), throttle.clone(), collision]);
        table.commit(writes.clone()).await.unwrap();
        assert!(table.get(&writes[0].key).await.unwrap().is_some());
    }
}
