//! A delivery, from its bytes to the timeline. What is acknowledged is durable, and is stored whole or not at all.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use jiff::Timestamp;
use tares_base::outbound;
use tares_sources::{Connector, DecodeError, Decoder, DeliveryId, Inbound, Reply, Signal};
use tares_timeline::Event;
use tokio::sync::OwnedSemaphorePermit;

use crate::catalog::{Snapshot, Source};
use crate::jobs::{Job, Transaction};
use crate::redelivery::Once;
use crate::{Caller, Error, Home, Result, Role, Tares, triggers};

/// The write-only config field of a source whose sender signs.
const SIGNATURE_SECRET: &str = "secret";
const IDEMPOTENCY_MEMORY: Duration = Duration::from_secs(48 * 3_600);
/// A larger or compressed body is decoded off the async runtime.
const INLINE_BYTES: usize = 8_192;
/// Any such body may decode to hundreds of megabytes, so only this many are held decoded at once.
pub(crate) const LARGE_AT_ONCE: usize = 4;
const WAIT_FOR_TURN: Duration = Duration::from_secs(10);

/// One request from a sender.
#[derive(Clone, Default)]
pub struct Request {
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Set on OTLP's own paths.
    pub signal: Option<Signal>,
}

pub struct Receipt {
    pub ingested: usize,
    /// It had been delivered before, and was not stored again.
    pub duplicate: bool,
    pub warnings: Vec<String>,
    /// What the sender's protocol demands, if anything.
    pub reply: Option<Reply>,
}

impl Request {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }

    pub(crate) fn inbound<'a>(&'a self, received: Timestamp, home: &'a Home) -> Inbound<'a> {
        let own_stack = match home {
            Home::Aws { stack } => Some(stack.as_str()),
            Home::Local => None,
        };
        Inbound { headers: &self.headers, body: &self.body, received, signal: self.signal, own_stack }
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Malformed(_) => Self::invalid("", error.to_string()),
            DecodeError::TooLarge(_) => Self::TooLarge(error.to_string()),
        }
    }
}

impl Tares {
    /// Stores a delivery to the source `name`; for OTLP with no name, to the only source that takes it.
    ///
    /// `caller` is none for a request with no key, which only a valid signature gets past.
    pub async fn ingest(&self, caller: Option<&Caller>, name: Option<&str>, request: Request) -> Result<Receipt> {
        let catalog = self.catalog().await?;
        let source = admit(&catalog, caller, name)?;
        let decoder = catalog.decoder(source)?;
        self.check_signature(&catalog, source, &decoder, &request).await?;
        if source.paused {
            return Err(Error::Conflict(format!("the source `{}` is paused, and takes no events", source.name)));
        }
        let turn = self.turn_to_decode(&request).await?;
        let received = self.now();
        let delivery = match self.decode(decoder, request.clone(), received, &turn).await {
            Ok(delivery) => delivery,
            Err(error) => {
                self.note_problem(&source.name, format!("A delivery was refused: {error}")).await;
                return Err(error);
            }
        };
        if let Some(url) = delivery.confirm {
            let confirmed = outbound::client().get(url).timeout(Duration::from_secs(10)).send().await;
            let fault =
                |error| Error::Busy(format!("could not confirm the subscription: {}", outbound::describe(&error)));
            confirmed.and_then(reqwest::Response::error_for_status).map_err(fault)?;
        }
        let mut receipt = Receipt {
            ingested: delivery.events.len(),
            duplicate: false,
            warnings: delivery.warnings,
            reply: delivery.reply,
        };
        if !delivery.events.is_empty() {
            let keyed = |id: &str| DeliveryId { id: id.to_owned(), remember: IDEMPOTENCY_MEMORY, by_content: false };
            let id = request.header("idempotency-key").map(keyed).or(delivery.id);
            let once = id.map(|id| Once::new(&source.name, id, &delivery.events));
            let bypass =
                request.header("x-tares-bypass-cooldown").is_some_and(|on| !matches!(on, "0" | "false" | "no"));
            let mut transaction = Transaction::default();
            self.stage(&mut transaction, &catalog, &source.name, delivery.events, received, bypass).await?;
            if !self.commit_once(transaction, once).await? {
                (receipt.ingested, receipt.duplicate) = (0, true);
            }
        }
        if !receipt.warnings.is_empty() {
            self.note_problem(&source.name, receipt.warnings.join(" ")).await;
        }
        Ok(receipt)
    }

    async fn check_signature(
        &self,
        catalog: &Snapshot,
        source: &Source,
        decoder: &Decoder,
        request: &Request,
    ) -> Result<()> {
        let secret = self.reveal(catalog, source, SIGNATURE_SECRET).await?.map_err(Error::Busy)?;
        let verify = |secret| decoder.verify(&secret, &request.inbound(self.now(), &self.options.home));
        secret.map(|secret| secret.value).map_or(Ok(()), verify).map_err(Error::Unauthorized)
    }

    /// To be held for as long as the events are. A light body needs none.
    pub(crate) async fn turn_to_decode(&self, request: &Request) -> Result<Option<Arc<OwnedSemaphorePermit>>> {
        if request.body.len() <= INLINE_BYTES && str::from_utf8(&request.body).is_ok() {
            return Ok(None);
        }
        match tokio::time::timeout(WAIT_FOR_TURN, self.large_deliveries.clone().acquire_owned()).await {
            Ok(Ok(turn)) => Ok(Some(Arc::new(turn))),
            _ => Err(Error::Busy("Tares is busy with other large deliveries; try again".to_owned())),
        }
    }

    pub(crate) async fn decode(
        &self,
        decoder: Arc<Decoder>,
        request: Request,
        received: Timestamp,
        turn: &Option<Arc<OwnedSemaphorePermit>>,
    ) -> Result<tares_sources::Delivery> {
        let options = self.options.clone();
        let decode = move || decoder.decode(&request.inbound(received, &options.home));
        let Some(turn) = turn.clone() else { return Ok(decode()?) };
        // The thread goes on if the sender hangs up, so it shares the turn.
        let decoded = tokio::task::spawn_blocking(move || (decode(), turn)).await;
        Ok(decoded.map_err(|error| Error::Busy(error.to_string()))?.0?)
    }

    /// Adds to `transaction` the rows that store `events`, and the evaluation of each trigger that they may fire.
    pub(crate) async fn stage(
        &self,
        transaction: &mut Transaction,
        catalog: &Snapshot,
        stream: &str,
        events: Vec<Event>,
        received: Timestamp,
        bypass_cooldown: bool,
    ) -> Result<()> {
        for trigger in
            catalog.triggers.iter().filter(|trigger| triggers::is_affected(catalog, trigger, stream, &events))
        {
            transaction
                .schedule(Job::Evaluate { trigger: trigger.name.clone(), at: received, bypass_cooldown }, received);
        }
        let staged = self.timeline.stage(stream, events, received, catalog.settings.event_retention.duration()).await?;
        transaction.writes.extend(staged.writes);
        if let Some(upkeep) = staged.upkeep {
            transaction.schedule(Job::Upkeep { id: upkeep.id }, upkeep.due);
        }
        Ok(())
    }

    /// As [`Self::stage`], for one event of Tares' own that happens now.
    pub(crate) async fn stage_own(
        &self,
        transaction: &mut Transaction,
        catalog: &Snapshot,
        stream: &str,
        event: Event,
    ) -> Result<()> {
        let time = self.now();
        self.stage(transaction, catalog, stream, vec![Event { time, ..event }], time, false).await
    }
}

/// The source that a request is for, if its sender may deliver to it.
fn admit<'a>(catalog: &'a Snapshot, caller: Option<&Caller>, name: Option<&str>) -> Result<&'a Source> {
    let found = match name {
        Some(name) => catalog
            .find::<Source>(name)
            .ok_or_else(|| Error::NotFound(format!("there is no source `{name}`; add it first"))),
        None => only_otlp_source(catalog, caller),
    };
    let Some(caller) = caller else {
        let signed = found.ok().filter(|source| catalog.has_secret(*source, SIGNATURE_SECRET));
        return signed
            .ok_or_else(|| Error::Unauthorized("send an ingest key as `Authorization: Bearer <key>`".to_owned()));
    };
    if !caller.role.includes(Role::Ingest) {
        return Err(Error::Forbidden("this key may not deliver events; use one with the role ingest".to_owned()));
    }
    let source = found?;
    caller.require_sight_of(&source.projects)?;
    Ok(source)
}

fn only_otlp_source<'a>(catalog: &'a Snapshot, caller: Option<&Caller>) -> Result<&'a Source> {
    let is_candidate = |source: &&Source| {
        source.connector == Connector::Otlp && caller.is_none_or(|caller| caller.sees(&source.projects))
    };
    match catalog.sources.iter().filter(is_candidate).collect::<Vec<_>>()[..] {
        [source] => Ok(source),
        [] => Err(Error::NotFound("there is no source with the connector `otlp`; add one first".to_owned())),
        _ => Err(Error::invalid("", "several sources take OTLP; name one in the header X-Tares-Source")),
    }
}
