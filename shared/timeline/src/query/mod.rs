//! The questions that a timeline answers.

pub(crate) mod aggregate;
pub(crate) mod browse;
mod cohort;
mod lookup;
pub(crate) mod read;
mod scan;
mod select;
mod series;
mod show;
pub(crate) mod stats;
mod survey;
pub(crate) mod suspects;
pub(crate) mod trend;
