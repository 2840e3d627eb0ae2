//! What a line says, in the words that common software uses.

use std::sync::LazyLock;

use regex::Regex;
use tares_timeline::Line;

pub(super) struct Wording(LazyLock<Regex>);

macro_rules! wording {
    ($($alternative:literal),+ $(,)?) => {
        Wording(LazyLock::new(|| Regex::new(&format!("(?i-u){}", [$($alternative),+].join("|"))).expect("it compiles")))
    };
}

pub(super) static LOOPING: Wording =
    wording![r"crash[ _-]?loop", r"back-?off restarting", r"restart(ing)?[ _-]?(loop|too)"];
pub(super) static CRASH: Wording = wording![
    r"oom[ _-]?kill|out ?of ?memory|segmentation fault|\bcrashed\b|liveness probe failed",
    r"exit(ed)?( with)?[ _]?(code|status)[:= ]+[1-9]|restart_?count[:= ]+([3-9]|[1-9][0-9])",
    // Not Go's "panic serving", from which the server recovers.
    r"\bpanic:|\bpanicked\b|\bfatal\b[ -~]*\b(exiting|shutting down|terminating)",
];
pub(super) static SLOW_QUERY: Wording = wording![
    r"slow[ _-]?(db |database |sql )?quer|query timed? ?out|statement timeout|lock wait|deadlock",
    r"duration: [0-9]{4,}[0-9.]* ms +(statement|execute)|query_time: *[1-9]",
    r"\b(query|select|update|insert|delete)\b[ -~]*took ([0-9]{4,}[0-9.]* ?ms|[1-9][0-9.]* ?s)",
];
/// The name of a metric or an alert, which says nothing until it moves or fires.
pub(super) static QUERY_TIME: Wording = wording![r"(db|database|query|sql)[ _.-]?(latency|duration)"];
pub(super) static SERVER_ERROR: Wording = wording![
    r"5xx|internal server error|bad gateway|service unavailable|gateway time-?out",
    r#"(status|code|http|http/[0-9.]+"?|returned|->|\b(get|post|put|patch|delete|head) /[!-~]*)[ :=]+5[0-9][0-9]\b"#,
];
pub(super) static DEPLOY: Wording = wording![r"deploy|release|rollout|rolled out|upgrade"];
/// It is the deploy that failed, and not something that its description mentions.
pub(super) static DEPLOY_FAILED: Wording = wording![
    r"(deploy(ment)?|rollout|release|upgrade)( [ -9<-~]{0,60})?[ _:]*(failed|failure|aborted|timed out|stuck)",
    r"failed to (deploy|roll)|progress ?deadline ?exceeded",
];
/// Such as "0 deadlocks" or "oom_kills=0".
static NONE_OF: Wording = wording![r"\b(0|no|zero) +[a-z_]+( [a-z_]+)?", r"[a-z_]+ ?[=:] ?(0|false)([ ,;]|$)"];

impl Wording {
    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text) && self.0.is_match(&NONE_OF.0.replace_all(text, " "))
    }

    /// In its text or its labels' values: an alert's name is one.
    pub fn is_said_by(&self, line: &Line) -> bool {
        self.is_in(&line.text) || line.labels.values().any(|value| self.is_in(value))
    }
}
