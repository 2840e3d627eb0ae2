//! Events, their storage, and the queries over them.

mod event;

pub use event::{Event, Kind, Labels};
