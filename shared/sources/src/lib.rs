//! Connectors: what senders deliver, as events.
