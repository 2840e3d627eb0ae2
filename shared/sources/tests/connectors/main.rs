//! Every connector through the crate's public API, on small bodies written for these tests and on stub servers.

mod alerts;
mod aws;
mod bodies;
mod changes;
mod manual;
mod mutations;
mod otlp;
mod pollers;
mod shippers;
mod signatures;
mod support;
mod webhook;
