//! What a line is like: its template, the templates it belongs with, and what its words and labels signal.

mod cluster;
pub(crate) mod signals;
mod template;

pub(crate) use cluster::generalise;
pub(crate) use template::{EXACT, mark_exact, root_cause, write_template};
