//! The conventions by which senders say "this failed" and "this changed".

use super::template::EXACT;
use crate::{Event, Kind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    #[default]
    Normal,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Normal => None,
            Self::Warning => Some("warning"),
            Self::Error => Some("error"),
        }
    }

    pub fn named(name: Option<&str>) -> Self {
        [Self::Warning, Self::Error].into_iter().find(|severity| severity.name() == name).unwrap_or_default()
    }

    pub fn of(event: &Event, template: &str) -> Self {
        if !matches!(event.kind, Kind::Log | Kind::Metric) {
            return Self::Normal;
        }
        let (mut level, mut status) = (None, Self::Normal);
        for (name, value) in event.labels.iter() {
            if ends_with_any(name, &["level", "severity", "levelname", "severity_text", "lvl"]) {
                level = level.max(Some(Self::of_level(value)));
            } else if ends_with_any(name, &["status", "code"]) {
                status = status.max(Self::of_status(value));
            }
        }
        let unlabelled = || if event.kind == Kind::Log { Self::of_words(template) } else { Self::Normal };
        status.max(level.unwrap_or_else(unlabelled))
    }

    /// Numbers are pino's and Bunyan's levels from 10 up, and syslog's below.
    fn of_level(level: &str) -> Self {
        let level = level.trim();
        match level.parse::<u16>() {
            Ok(0..=3 | 50..) => Self::Error,
            Ok(4 | 40..50) => Self::Warning,
            Ok(_) => Self::Normal,
            Err(_) if starts_with_any(level, &["e", "f", "crit", "panic", "alert", "severe", "dpanic"]) => {
                if starts_with_any(level, &["fine"]) {
                    Self::Normal
                } else {
                    Self::Error
                }
            }
            Err(_) if starts_with_any(level, &["w"]) => Self::Warning,
            Err(_) => Self::Normal,
        }
    }

    fn of_status(status: &str) -> Self {
        match status.as_bytes() {
            [b'5', _, _] | [b'5', _, _, b'.' | b' ', ..] => Self::Error,
            [b'4', _, _] | [b'4', _, _, b'.' | b' ', ..] => Self::Warning,
            _ if starts_with_any(status, &["err", "fail", "fatal", "crit"]) => Self::Error,
            _ => Self::Normal,
        }
    }

    /// With no level label, a level near the start of the text decides, and then a status anywhere in it.
    fn of_words(template: &str) -> Self {
        let mut previous = "level";
        for word in template.split(' ').take(8) {
            let placed = ends_with_any(previous, &["level", "severity", "#"]) || !word.contains(char::is_lowercase);
            let is = |names: &[&str]| placed && names.iter().any(|name| word.eq_ignore_ascii_case(name));
            let thrown = word.ends_with("Exception") || word.ends_with("Error") || word == "Traceback";
            if thrown || is(&["error", "err", "fatal", "critical", "crit", "severe", "panic", "emerg"]) {
                return Self::Error;
            } else if is(&["warn", "warning"]) {
                return Self::Warning;
            } else if is(&["info", "debug", "trace"]) {
                break;
            }
            previous = word;
        }
        let codes = template.split(' ').filter(|word| word.starts_with(['4', '5']));
        codes.map(Self::of_status).max().unwrap_or_default()
    }
}

#[rustfmt::skip]
const ALARMS: [&str; 30] = [
    "abort", "backoff", "corrupt", "crash", "deadlock", "denied", "error", "evict", "exceed", "exhaust", "expired",
    "fail", "fatal", "forbidden", "invalid", "killed", "leak", "oom", "outofmemory", "overflow", "panic", "refused",
    "segfault", "throttl", "timed", "timeout", "unable", "unavailable", "unhealthy", "unreachable",
];

/// Which alarming word this is, as a number below 64.
pub(crate) fn alarm(word: &str) -> Option<usize> {
    let first = word.as_bytes().first()?.to_ascii_lowercase();
    if matches!(first, b'1' | b'4' | b'5') && word.len() == 3 {
        return Some(ALARMS.len() + usize::from(first - b'0'));
    }
    let stem = ALARMS.iter().position(|stem| stem.as_bytes()[0] == first && starts_with_any(word, &[stem]));
    stem.or_else(|| (word.ends_with("Exception") || word.ends_with("Error")).then_some(ALARMS.len()))
}

pub(crate) fn is_alarming(template: &str) -> bool {
    template.split(' ').any(|word| alarm(word).is_some())
}

/// Whether a source is named for changes, as when deploys come through a plain webhook.
pub(crate) fn names_changes(source: &str) -> bool {
    let stems = ["deploy", "release", "rollout", "rollback", "change", "migration", "flags"];
    let words = || source.split(['-', '_']);
    words().any(|word| starts_with_any(word, &stems)) && !words().any(|word| starts_with_any(word, &["log"]))
}

/// Whether a log line seems to report a change.
pub(crate) fn tells_of_change(template: &str) -> bool {
    let stems = ["deploy", "redeploy", "rollout", "rollback", "rolled", "upgraded", "migration", "reconfigur"];
    let settings = ["config", "flag", "setting"];
    let verbs = ["changed", "updated", "reloaded", "enabled", "disabled", "flipped", "toggled"];
    let has = |stems: &[&str]| template.split([' ', EXACT]).take(12).any(|word| starts_with_any(word, stems));
    has(&stems) || (has(&settings) && has(&verbs))
}

/// Whether lines that differ in this label are different lines, whatever their text.
pub(crate) fn tells_lines_apart(label: &str) -> bool {
    let endings = ["status", "level", "severity", "outcome", "result", "reason", "state", "alertname", "error_type"];
    let codes = ["statuscode", "status_code", "error_code", "exit_code", "response_code", "http_code", "grpc_code"];
    ends_with_any(label, &endings) || ends_with_any(label, &codes) || matches!(label, "code" | "error" | "calls")
}

/// Whether a label belongs to a single event, and so cannot name a metric's series.
pub(crate) fn names_one_event(label: &str) -> bool {
    let ids = ["trace_id", "traceid", "span_id", "spanid", "request_id", "requestid", "timestamp"];
    matches!(label, "value" | "id" | "time") || ends_with_any(label, &ids)
}

fn starts_with_any(text: &str, stems: &[&str]) -> bool {
    let starts =
        |stem: &&str| text.as_bytes().get(..stem.len()).is_some_and(|s| s.eq_ignore_ascii_case(stem.as_bytes()));
    stems.iter().any(starts)
}

fn ends_with_any(text: &str, endings: &[&str]) -> bool {
    let tail = |ending: &str| text.len().checked_sub(ending.len()).map(|start| &text.as_bytes()[start..]);
    endings.iter().any(|ending| tail(ending).is_some_and(|tail| tail.eq_ignore_ascii_case(ending.as_bytes())))
}
