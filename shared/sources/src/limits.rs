//! How much one delivery or one poll may hold.

/// A body as it is sent. More is refused.
pub const BODY_BYTES: usize = 10 << 20;
/// A body once decompressed, compressed records inside it included. More is refused.
pub const UNPACKED_BYTES: usize = 64 << 20;
/// The events made from a body, which may each repeat a shared part of it. More is refused.
pub const DECODED_BYTES: usize = 256 << 20;
/// Arrays and objects inside one another. More is refused.
pub const NESTING: usize = 100;
/// Events in one delivery. More are refused.
pub const EVENTS: usize = 200_000;
/// Labels on one event. The rest stay in the payload.
pub const LABELS: usize = 64;
/// A label's name or value, or an event type. The rest stays in the payload.
pub const LABEL_BYTES: usize = 1 << 10;
/// An event's text. The rest stays in the payload.
pub const TEXT_BYTES: usize = 64 << 10;
