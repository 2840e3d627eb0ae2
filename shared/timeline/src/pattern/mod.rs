//! What a line is like: its template, the templates it belongs with, how large its numbers are, and what its words
//! and labels signal.

mod cluster;
pub(crate) mod magnitude;
mod odd;
pub(crate) mod signals;
mod template;

pub(crate) use cluster::{covers, generalise, is_vague};
pub(crate) use odd::{CLEARLY_ODD, oddness};
pub(crate) use template::{EXACT, mark_exact, root_cause, write_template};
