//! Exit codes, for scripts.

use std::fmt;
use std::process::ExitCode;

use crate::terminal;

pub const HELP: &str = "Exit codes:
  0  done
  1  refused or failed
  2  wrong usage
  3  Tares could not be reached, or is unavailable
  4  the key is missing, unknown or not allowed to do this
  5  a run did not end ok, an MCP test failed, or the demo's shop did not recover";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    Usage = 2,
    Unreachable = 3,
    Key = 4,
    NotOk = 5,
}

#[derive(Debug)]
struct Failure(Exit, String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Failure {}

impl Exit {
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Failure(self, message.into()).into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        error.downcast_ref().map_or(Self::Failed, |Failure(exit, _)| *exit)
    }
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    terminal::note(format!("error: {error:#}"));
    ExitCode::from(Exit::of(error) as u8)
}
