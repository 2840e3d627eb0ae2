mod commit;
mod item;
mod retry;

use async_trait::async_trait;
use aws_config::retry::RetryConfig;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue::S;
use aws_sdk_dynamodb::{Client, config};
use tares_base::Clock;
use tares_store::{Key, Range, Result, Row, Table, Write, limits};

use self::retry::{Fault, retrying};
use crate::Account;

/// A table whose string keys are `p` and `s`, and whose time-to-live attribute is `x`.
pub struct DynamoTable {
    client: Client,
    name: String,
    clock: Clock,
}

impl DynamoTable {
    pub fn new(account: &Account, name: String, clock: Clock) -> Self {
        // The SDK's retries would hide that an earlier attempt may have landed. It overrules this setting if it is
        // made on the shared configuration.
        let config = config::Builder::from(&account.sdk_config()).retry_config(RetryConfig::disabled()).build();
        Self { client: Client::from_conf(config), name, clock }
    }

    /// Covers at least `range`: BETWEEN includes its upper bound, and a bound that is no valid key is left out.
    fn query(&self, range: &Range) -> QueryFluentBuilder {
        let bound = |sort: &Option<String>| sort.clone().filter(|sort| (1..=limits::SORT_BYTES).contains(&sort.len()));
        let (from, to) = (bound(&range.from), bound(&range.to));
        let condition = match (&from, &to) {
            (None, None) => "p = :p",
            (Some(_), None) => "p = :p AND s >= :from",
            (None, Some(_)) => "p = :p AND s < :to",
            (Some(_), Some(_)) => "p = :p AND s BETWEEN :from AND :to",
        };
        let values = [(":p", Some(range.partition.clone())), (":from", from), (":to", to)];
        let values = values.into_iter().filter_map(|(name, value)| Some((name.to_owned(), S(value?))));
        self.client
            .query()
            .table_name(&self.name)
            .consistent_read(true)
            .scan_index_forward(!range.descending)
            .key_condition_expression(condition)
            .set_expression_attribute_values(Some(values.collect()))
    }
}

#[async_trait]
impl Table for DynamoTable {
    async fn get(&self, key: &Key) -> Result<Option<Row>> {
        if !key.is_valid() {
            return Ok(None);
        }
        let get = self.client.get_item().table_name(&self.name).set_key(Some(item::key(key))).consistent_read(true);
        let found = retrying(|_| async { get.clone().send().await.map_err(Fault::of) }).await?;
        found.item.map_or(Ok(None), |found| item::live_row(found, self.clock.now()))
    }

    async fn range(&self, range: &Range) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        if range.is_empty() {
            return Ok(rows);
        }
        let wanted = range.limit.unwrap_or(usize::MAX);
        let within = |row: &Row| {
            range.from.as_ref().is_none_or(|from| row.key.sort >= *from)
                && range.to.as_ref().is_none_or(|to| row.key.sort < *to)
        };
        let mut page_rows = i32::try_from(wanted).ok();
        let mut after = None;
        loop {
            let query = self.query(range).set_limit(page_rows).set_exclusive_start_key(after);
            let page = retrying(|_| async { query.clone().send().await.map_err(Fault::of) }).await?;
            for found in page.items.into_iter().flatten() {
                rows.extend(item::live_row(found, self.clock.now())?.filter(within));
            }
            after = page.last_evaluated_key.filter(|key| !key.is_empty());
            if after.is_none() || rows.len() >= wanted {
                rows.truncate(wanted);
                return Ok(rows);
            }
            // Expired rows linger for days and count against a page, so step over them ever faster.
            page_rows = page_rows.and_then(|rows| rows.checked_mul(8));
        }
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        Write::check_limits(&writes)?;
        self.write(&writes).await
    }
}
