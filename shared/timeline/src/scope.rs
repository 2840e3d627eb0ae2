use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Microseconds since 1970: how times are stored and compared.
pub(crate) type Micros = i64;

pub(crate) const SECOND: Micros = 1_000_000;
pub(crate) const MINUTE: Micros = 60 * SECOND;
pub(crate) const HOUR: Micros = 60 * MINUTE;
pub(crate) const DAY: Micros = 24 * HOUR;

pub(crate) fn timestamp(time: Micros) -> Timestamp {
    Timestamp::from_microsecond(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

/// Both ends are inclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Window {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Window {
    pub fn ending(until: Timestamp, length: Duration) -> Self {
        Self { from: until.checked_sub(length).unwrap_or(Timestamp::MIN), until }
    }

    pub(crate) fn span(self) -> Range<Micros> {
        let start = self.from.as_microsecond();
        start..(self.until.as_microsecond() + 1).max(start)
    }

    pub(crate) fn length(self) -> Micros {
        (self.until.as_microsecond() - self.from.as_microsecond()).max(0)
    }
}

/// Takes the secrets out of text that is about to be shown.
pub type Redact = Arc<dyn Fn(&str) -> Cow<'_, str> + Send + Sync>;

/// What a query looks at.
#[derive(Clone, Default)]
pub struct Scope {
    pub sources: Vec<String>,
    pub window: Window,
    /// Past it, `read`, `stats` and `suspects` answer with what they have covered, and say so. Other queries fail.
    pub deadline: Option<Instant>,
    pub redact: Option<Redact>,
}

impl Scope {
    pub fn new(sources: impl IntoIterator<Item = impl Into<String>>, window: Window) -> Self {
        Self { sources: sources.into_iter().map(Into::into).collect(), window, deadline: None, redact: None }
    }

    pub(crate) fn redacted<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact.as_ref().map_or(Cow::Borrowed(text), |redact| redact(text))
    }

    /// A label's value, redacted together with its name, which may be what marks it as a secret.
    pub(crate) fn redacted_value(&self, name: &str, value: &str) -> String {
        let pair = format!("{name}={value}");
        let shown = self.redacted(&pair);
        shown.strip_prefix(&pair[..=name.len()]).unwrap_or(&shown).to_owned()
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("sources", &self.sources).field("window", &self.window).finish_non_exhaustive()
    }
}
