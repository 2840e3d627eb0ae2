use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::{Map, Value};
use tares_base::strict::{self, Invalid};
use tares_base::{outbound, text};

use crate::batch::Batch;
use crate::connector::{Connector, Source};
use crate::delivery::{DecodeError, Delivery, Inbound};
use crate::mapping::Mapping;
use crate::poll::{PollError, Polled, Poller, Progress, SourceSecrets};
use crate::{cursor, limits, schema};

const POLL_TIME: Duration = Duration::from_secs(30);

static SCHEMAS: LazyLock<HashMap<Connector, Value>> =
    LazyLock::new(|| Connector::ALL.iter().map(|connector| (*connector, schema::config(connector.spec()))).collect());

/// A connector with one source's config.
pub struct Decoder {
    connector: Connector,
    source: Box<dyn Source>,
    mapping: Mapping,
}

impl Decoder {
    /// Secrets in `config` are ignored: they are handed to [`Self::verify`] and [`Self::poll`].
    pub fn new(connector: Connector, config: &Map<String, Value>) -> Result<Self, Invalid> {
        let spec = connector.spec();
        let schema = &SCHEMAS[&connector];
        let known = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        if let Some(key) = config.keys().find(|key| !known().any(|name| name == *key)) {
            let key = text::clip(key, 100);
            return Err(Invalid::new(key.clone(), format!("unknown key `{key}`{}", text::suggestion(&key, known()))));
        }
        let given =
            config.clone().into_iter().filter(|(key, value)| !value.is_null() && !spec.secrets.contains(&&**key));
        let (mapping, own): (Map<_, _>, Map<_, _>) = given.partition(|(key, _)| spec.mapping.contains(&key.as_str()));
        let source = (spec.config.parse)(&own.into())?;
        source.check()?;
        Ok(Self { connector, source, mapping: Mapping::new(strict::parse(&mapping.into())?)? })
    }

    pub fn decode(&self, inbound: &Inbound) -> Result<Delivery, DecodeError> {
        if inbound.body.len() > limits::BODY_BYTES {
            let limit = limits::BODY_BYTES >> 20;
            return Err(DecodeError::TooLarge(format!("the body is larger than {limit} MB; send smaller batches")));
        }
        let mut batch = Batch::new(&self.mapping, inbound.received);
        self.source.decode(inbound, &mut batch)?;
        Ok(batch.delivery)
    }

    /// Checks the request's signature, or says what is wrong with it.
    pub fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        self.source.verify(secret, inbound)
    }

    pub fn polls(&self) -> bool {
        self.source.poller().is_some()
    }

    /// Where this config would send the source's secrets.
    pub fn origins(&self) -> Vec<String> {
        self.source.poller().and_then(Poller::target).map(outbound::origin).into_iter().collect()
    }

    /// What is new since `cursor`, which is the last poll's. It starts afresh if that polled something else.
    pub async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        now: Timestamp,
    ) -> Result<Polled, PollError> {
        let poller = self.source.poller().ok_or_else(|| PollError("this source does not poll".to_owned()))?;
        let tag = cursor::tag(self.connector, &poller.subject(secrets));
        let cursor = cursor.and_then(|cursor| cursor.strip_prefix(&tag));
        let mut batch = Batch::new(&self.mapping, now);
        let poll = tokio::time::timeout(POLL_TIME, poller.poll(secrets, cursor, &mut batch));
        let late = |_| PollError(format!("no complete answer within {} s", POLL_TIME.as_secs()));
        let Progress { cursor, more } = poll.await.map_err(late)?.map_err(|error| error.without(secrets))?;
        let cursor = cursor.map(|cursor| tag + &cursor);
        Ok(Polled { events: batch.delivery.events, cursor, more, warnings: batch.delivery.warnings })
    }

    /// The notes that a read of `selector` should show.
    pub fn notes(&self, selector: &BTreeMap<String, String>) -> Vec<String> {
        self.source.notes(selector)
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Decoder").field(&self.connector).finish()
    }
}
