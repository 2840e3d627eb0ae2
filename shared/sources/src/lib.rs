//! Connectors: what senders deliver, and what Tares polls for, as events.
//!
//! A connector is one module under `connectors/`: its config type, a [`connector::Spec`] that describes it, and a
//! [`connector::Source`] that decodes or has a [`poll::Poller`]. Everything else here is shared between them.

mod alert;
mod batch;
mod body;
mod compression;
mod connector;
mod connectors;
mod cursor;
mod decoder;
mod delivery;
mod fetch;
mod fields;
mod json;
mod labels;
pub mod limits;
mod loki_streams;
mod mapping;
mod poll;
mod protobuf;
mod record;
mod schema;
mod sentence;
mod signature;
mod snapshot;
mod template;
mod time;
mod vocabulary;

pub use connector::{Connector, ConnectorInfo};
pub use decoder::Decoder;
pub use delivery::{DecodeError, Delivery, DeliveryId, Inbound, Reply, Signal};
pub use poll::{PollError, Polled, SourceSecrets};
pub use time::parse_time;
