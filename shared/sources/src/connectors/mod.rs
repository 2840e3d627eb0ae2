pub mod alertmanager;
pub mod webhook;
