//! Test servers, and a running Tares to test from outside.
