//! Which events a source has.
//!
//! A delivery is one row in the source's inbox. Upkeep merges inbox rows into the archive, a list of Parquet files, and
//! small files into larger ones. Each such [`Change`](rows::Change) takes effect in one swap of the source's head row
//! and is then carried out row by row. Readers lay recent changes over what they list, so they need no snapshot of the
//! table and never count an event twice.

mod listing;
mod plan;
mod rows;
mod stage;
mod upkeep;

pub(crate) use listing::Listing;
pub(crate) use rows::{Id, Part, Shelf};
pub(crate) use stage::Wakes;
pub use stage::{Staged, Upkeep};
