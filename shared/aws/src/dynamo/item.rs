//! A row as an item. Names are one letter because DynamoDB bills for them.

use std::collections::HashMap;

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use jiff::Timestamp;
use tares_store::{Change, Condition, Key, Result, Row, StoreError, Version, Write};

pub type Item = HashMap<String, AttributeValue>;

const PARTITION: &str = "p";
const SORT: &str = "s";
const VALUE: &str = "v";
const VERSION: &str = "w";
const EXPIRES: &str = "x";

pub fn key(key: &Key) -> Item {
    Item::from([(PARTITION.into(), S(key.partition.clone())), (SORT.into(), S(key.sort.clone()))])
}

/// The whole item for a put, and only the key for any other write.
pub fn of(write: &Write) -> Item {
    let mut item = key(&write.key);
    if let Change::Put { value, version, .. } = &write.change {
        item.insert(VALUE.into(), B(Blob::new(value.to_vec())));
        item.insert(VERSION.into(), S(version.to_string()));
        item.extend(write.expiry_second().map(|second| (EXPIRES.into(), N(second.to_string()))));
    }
    item
}

pub fn version(item: &Item) -> Option<Version> {
    u64::from_str_radix(item.get(VERSION)?.as_s().ok()?, 16).ok().map(Version)
}

pub fn live_row(mut item: Item, now: Timestamp) -> Result<Option<Row>> {
    let expires = item.get(EXPIRES).and_then(|second| second.as_n().ok()?.parse::<i64>().ok());
    if expires.is_some_and(|second| second <= now.as_second()) {
        return Ok(None);
    }
    match (item.remove(PARTITION), item.remove(SORT), item.remove(VALUE), version(&item)) {
        (Some(S(partition)), Some(S(sort)), Some(B(value)), Some(version)) => {
            Ok(Some(Row { key: Key { partition, sort }, value: value.into_inner().into(), version }))
        }
        _ => Err(StoreError::Unreadable("the table holds an item that Tares did not write".to_owned())),
    }
}

/// A condition expression and its values.
pub fn expression(condition: Condition, now: Timestamp) -> (Option<String>, Option<Item>) {
    let mut values = Item::from([(":now".into(), N(now.as_second().to_string()))]);
    let expression = match condition {
        Condition::Always => return (None, None),
        Condition::Absent => format!("attribute_not_exists({VERSION}) OR {EXPIRES} <= :now"),
        Condition::Is(version) => {
            values.insert(":version".into(), S(version.to_string()));
            format!("{VERSION} = :version AND (attribute_not_exists({EXPIRES}) OR {EXPIRES} > :now)")
        }
    };
    (Some(expression), Some(values))
}
