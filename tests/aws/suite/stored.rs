//! DynamoDB tables written by this version and by each earlier one. Their blobs and secrets lie beside the dump as files.

#[path = "../../stored/sample.rs"]
mod sample;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tares_aws::DynamoTable;
use tares_base::Clock;
use tares_store::Ports;
use tares_store::local::{FileSecrets, FolderBlobs, LocalQueue};
use tares_testkit::unique;

use crate::emulator::{account, call};

const DUMP: &str = "table.jsonl";

async fn dynamodb(operation: &str, request: Value) -> Value {
    call("dynamodb", &format!("DynamoDB_20120810.{operation}"), request).await
}

async fn new_table() -> String {
    let name = unique("stored");
    let request = json!({
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{"AttributeName": "p", "AttributeType": "S"}, {"AttributeName": "s", "AttributeType": "S"}],
        "KeySchema": [{"AttributeName": "p", "KeyType": "HASH"}, {"AttributeName": "s", "KeyType": "RANGE"}],
    });
    dynamodb("CreateTable", request).await;
    name
}

fn ports(table: &str, folder: &Path, clock: &Clock) -> Ports {
    Ports {
        table: Arc::new(DynamoTable::new(&account(), table.to_owned(), clock.clone())),
        blobs: Arc::new(FolderBlobs::open(&folder.join("blobs")).unwrap()),
        secrets: Arc::new(FileSecrets::open(&folder.join("secrets")).unwrap()),
        queue: Arc::new(LocalQueue::new().0),
    }
}

#[tokio::test]
async fn every_versions_table_opens_whole() {
    let folder = sample::current("aws");
    if !folder.exists() {
        let (table, clock) = (new_table().await, sample::clock());
        sample::write(ports(&table, &folder, &clock), &clock, &folder).await;
        let scanned = dynamodb("Scan", json!({"TableName": table})).await;
        let lines: String = scanned["Items"].as_array().unwrap().iter().map(|item| format!("{item}\n")).collect();
        std::fs::write(folder.join(DUMP), lines).unwrap();
    }
    for copy in sample::copies("aws") {
        let (table, clock) = (new_table().await, sample::clock());
        for line in std::fs::read_to_string(copy.path().join(DUMP)).unwrap().lines() {
            dynamodb("PutItem", json!({"TableName": table, "Item": line.parse::<Value>().unwrap()})).await;
        }
        sample::check(ports(&table, copy.path(), &clock), &clock, copy.path()).await;
    }
}
