//! Tares from outside, over HTTP.
//!
//! Each test starts its own `tares up`. With `TARES_TEST_URL` and `TARES_TEST_KEY` set, all but those in `local` and
//! `peers` take turns on that deployment instead, and replace its catalog.

mod access;
mod alerts;
mod approvals;
mod audit;
mod canaries;
mod catalog;
mod cli;
mod conclusions;
mod demo;
mod docs;
mod ingest;
mod install;
mod keys;
mod limits;
mod local;
mod mcp_endpoint;
mod mcp_servers;
mod models;
mod odd_input;
mod peers;
mod promises;
mod redaction;
mod rules;
mod shop;
mod slack;
mod source_peers;
mod sources;
mod starters;
mod stored;
mod switches;
mod user;
mod waking;
mod webhooks;
