//! What every Tares crate shares: the clock, periods, strict parsing and outbound HTTP.

mod clock;
pub mod json;
pub mod outbound;
mod period;
pub mod strict;
pub mod text;

pub use clock::Clock;
pub use period::Period;
