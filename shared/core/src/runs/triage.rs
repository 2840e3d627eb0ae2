//! Concludes with no model: what rose, what changed just before, and which kind of incident that looks like. Pure.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tares_base::text::clip;
use tares_timeline::{Kind, Line, Trend};

use super::step::{Conclusion, Opening, Outcome};
use super::{Cause, Origin};

const MAX_LISTED: usize = 5;

fn pattern(words: &str) -> Regex {
    Regex::new(&format!("(?i-u){words}")).expect("built-in patterns compile")
}

static LOOPING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"crash[ _-]?loop|back-?off restarting|restart(ing)?[ _-]?(loop|too)"));
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"oom[ _-]?kill|out ?of ?memory|exit(ed)?( with)?[ _](code|status)[:= ]+[1-9]|segmentation fault|\bpanic(ked)?\b|\bcrashed\b|liveness probe failed",
    )
});
static SLOW_QUERY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"slow[ _-]?(db |database |sql )?quer|query (took|timed? ?out)|statement timeout|lock wait|deadlock|duration: [0-9.]+ ms +statement|(db|query|sql)[ _-]?(latency|duration)",
    )
});
static SERVER_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"5xx|(status|code|http|returned|->|get /[!-~]*|post /[!-~]*)[ :=]+5[0-9][0-9]\b|internal server error|bad gateway|service unavailable|gateway time-?out",
    )
});
static DEPLOY: LazyLock<Regex> = LazyLock::new(|| pattern(r"deploy|release|rollout|rolled out|upgrade"));
static FAILED: LazyLock<Regex> = LazyLock::new(|| pattern(r"fail|\berror\b|abort|timed out|deadline ?exceeded"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Incident {
    FailedDeploy,
    CrashLoop,
    SlowQueries,
    ServerErrors,
}

impl Incident {
    /// Its verdict, what it is called, and what to do about it.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::FailedDeploy => {
                ("failed_deploy", "a failed deploy", "Roll back the deploy, then find out what it broke.")
            }
            Self::CrashLoop => {
                ("crash_loop", "a crash loop", "Read why it exits. Restart it or, if a change came first, undo that.")
            }
            Self::SlowQueries => {
                ("slow_queries", "slow database queries", "Look at the slowest query's plan, indexes and locks.")
            }
            Self::ServerErrors => {
                ("server_errors", "5xx errors", "Check the first errors, and the services that it calls.")
            }
        }
    }
}

/// A line's words, its label values included: an alert's name is one.
fn says(line: &Line, pattern: &Regex) -> bool {
    pattern.is_match(&line.text) || line.labels.values().any(|value| pattern.is_match(value))
}

fn is_firing(line: &Line) -> bool {
    line.labels.get("status").map_or(line.kind == Kind::Alert, |status| status == "firing")
}

/// With no history to compare, a line counts as new.
fn is_new(line: &Line) -> bool {
    line.trend == Trend::New || (line.trend == Trend::Steady && line.before == 0)
}

fn has_label(line: &Line, name: &str, value: &str) -> bool {
    line.labels.get(name).is_some_and(|known| known == value)
}

fn has_server_status(line: &Line) -> bool {
    line.labels.iter().any(|(name, value)| name.contains("status") && value.len() == 3 && value.starts_with('5'))
}

/// The timeline, sorted by what each line says of the incident.
struct Signs<'a> {
    alerts: Vec<&'a Line>,
    /// Errors that are new or surging, and metrics that moved.
    rising: Vec<&'a Line>,
    steady_errors: Vec<&'a Line>,
    stopped: Vec<&'a Line>,
    /// Oldest first. Tares' own actions are not among them.
    changes: Vec<&'a Line>,
}

impl<'a> Signs<'a> {
    fn of(lines: &'a [Line]) -> Self {
        // What ended before a verified recovery belongs to an earlier incident: its deploy has been dealt with.
        let recovered =
            lines.iter().filter(|line| has_label(line, "verification", "recovered")).map(|line| line.last).max();
        let sent = || lines.iter().filter(|line| !line.source.contains('/') && Some(line.last) > recovered);
        let has_resolved = |alert: &Line| {
            let is_same = |other: &&Line| other.labels.get("alertname") == alert.labels.get("alertname");
            sent().filter(is_same).any(|other| has_label(other, "status", "resolved") && other.last > alert.last)
        };
        let happenings = || sent().filter(|line| matches!(line.kind, Kind::Log | Kind::Metric) && !is_firing(line));
        let is_bad = |line: &Line| {
            line.error || [&LOOPING, &CRASH, &SLOW_QUERY].iter().any(|pattern| pattern.is_match(&line.text))
        };
        let rises = |line: &&Line| {
            line.trend == Trend::Shifted
                || ((is_new(line) || line.trend == Trend::Surging) && is_bad(line) && line.kind == Kind::Log)
        };
        Self {
            alerts: sent().filter(|line| is_firing(line) && !has_resolved(line)).collect(),
            rising: happenings()
                .filter(rises)
                .sorted_by_key(|line| std::cmp::Reverse((line.error, line.count)))
                .collect(),
            steady_errors: happenings()
                .filter(|line| line.trend == Trend::Steady && !is_new(line) && line.kind == Kind::Log && is_bad(line))
                .collect(),
            stopped: happenings().filter(|line| line.trend == Trend::Stopped && !line.error).collect(),
            changes: sent().filter(|line| line.kind == Kind::Change).sorted_by_key(|line| line.last).collect(),
        }
    }

    /// The last change before the trouble began. One that came later cannot have caused it.
    fn change_before(&self) -> Option<&'a Line> {
        let new = self.rising.iter().filter(|line| is_new(line)).max_by_key(|line| (line.error, line.count));
        let onset = new.map(|line| line.first).or_else(|| self.alerts.iter().map(|line| line.first).min());
        self.changes.iter().rfind(|change| onset.is_none_or(|onset| change.first <= onset)).copied()
    }

    fn incident(&self, among: &[&Line]) -> Option<Incident> {
        let any = |pattern: &Regex| among.iter().any(|line| says(line, pattern));
        let crashes: u64 =
            among.iter().filter(|line| says(line, &CRASH)).map(|line| line.count + u64::from(is_firing(line))).sum();
        let deploy_failed = |line: &&Line| says(line, &DEPLOY) && says(line, &FAILED);
        if self.changes.last().is_some_and(|change| says(change, &FAILED)) || self.alerts.iter().any(deploy_failed) {
            Some(Incident::FailedDeploy)
        } else if any(&LOOPING) || crashes >= 2 {
            Some(Incident::CrashLoop)
        } else if any(&SLOW_QUERY) {
            Some(Incident::SlowQueries)
        } else if !self.rising.is_empty()
            && self.change_before().is_some_and(|change| says(change, &DEPLOY) || change.labels.contains_key("version"))
        {
            Some(Incident::FailedDeploy)
        } else if any(&SERVER_ERROR) || among.iter().any(|line| has_server_status(line)) {
            Some(Incident::ServerErrors)
        } else {
            None
        }
    }
}

fn quote(line: &Line) -> String {
    let text = clip(line.text.lines().next().unwrap_or_default(), 240).replace('`', "'");
    match (line.kind, line.count) {
        (Kind::Metric, _) => format!("- `{text}`"),
        (_, 1) => format!("- `{text}` at {:.0}", line.first),
        (_, count) => format!("- `{text}`, {count} times from {:.0} to {:.0}", line.first, line.last),
    }
}

pub(super) fn conclude(origin: &Origin, opening: &Opening) -> Conclusion {
    let (signs, entity) = (Signs::of(&opening.lines), &origin.entity);
    let fresh = [&signs.alerts[..], &signs.rising].concat();
    let was_woken = !signs.alerts.is_empty() || (origin.woken_by.is_some() && entity.value().is_some());
    // Errors at their usual rate explain nothing, unless the trouble is older than the baseline.
    let lasting = if was_woken && signs.rising.is_empty() { &signs.steady_errors[..] } else { &[] };
    let incident = signs.incident(&fresh).or_else(|| signs.incident(lasting));
    let change = if incident == Some(Incident::FailedDeploy) {
        signs.change_before().or(signs.changes.last().copied())
    } else {
        signs.change_before()
    };
    let other = opening.suspects.first().filter(|suspect| Some(suspect.value.as_str()) != entity.value());

    let name = entity.value().map_or_else(|| "The system".to_owned(), str::to_owned);
    let headline = match (incident, other) {
        (Some(incident), _) => format!("{name}: this looks like {}", incident.words().1),
        (None, Some(suspect)) => format!("{name}: the likeliest cause is {}", suspect.value),
        (None, None) if !signs.rising.is_empty() => format!("{name}: something rose, of no kind that the triage knows"),
        (None, None) => format!("{name}: no cause found"),
    };
    let groups: [(&str, &[&Line]); 5] = [
        ("Alerts", &signs.alerts),
        ("What rose", &signs.rising),
        ("Errors that were already there", lasting),
        ("What stopped", &signs.stopped),
        ("What changed just before", change.as_slice()),
    ];
    let mut parts = Vec::new();
    if matches!(origin.cause, Cause::Question { .. }) && opening.model.is_none() {
        parts.push("No model is configured to answer in words, so this is what the rules see.".to_owned());
    }
    for (title, lines) in groups.iter().filter(|(_, lines)| !lines.is_empty()) {
        parts.push(format!("{title}:\n{}", lines.iter().take(MAX_LISTED).map(|line| quote(line)).join("\n")));
    }
    if signs.rising.is_empty() {
        parts.push("No error rose and no metric moved.".to_owned());
    }
    if change.is_none() {
        parts.push("No change was recorded just before.".to_owned());
    }
    if let Some(suspect) = other {
        let reasons = suspect.reasons.iter().take(3).map(|reason| format!("- {reason}")).join("\n");
        parts.push(format!("Across the system, {} stands out most:\n{reasons}", suspect.value));
    }
    let stands_out = was_woken || incident.is_some() || !signs.rising.is_empty() || !opening.suspects.is_empty();
    let look_elsewhere = other.map(|suspect| format!("Read the timeline of {}.", suspect.value));
    Conclusion {
        outcome: if stands_out { Outcome::Finding } else { Outcome::NoOp },
        summary: parts.join("\n\n"),
        verdict: incident.map(|incident| incident.words().0.to_owned()),
        headline: Some(headline),
        next_step: incident.map(|incident| incident.words().2.to_owned()).or(look_elsewhere),
        filed_under: None,
        evidence: groups
            .iter()
            .flat_map(|(_, lines)| lines.iter().take(MAX_LISTED))
            .map(|line| (*line).clone())
            .collect(),
        unverified: Vec::new(),
        rule_based: true,
        shortfall: None,
        calls: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn line(second: i64, kind: Kind, trend: Trend, text: &str, labels: &[(&str, &str)]) -> Line {
        let at = Timestamp::from_second(second).unwrap();
        Line {
            id: second.to_string(),
            source: if kind == Kind::Note { "actions/Shop" } else { "app" }.to_owned(),
            kind,
            first: at,
            last: at,
            count: 9,
            before: if trend == Trend::New { 0 } else { 9 },
            text: text.to_owned(),
            labels: labels.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect(),
            error: kind == Kind::Log,
            trend,
        }
    }

    fn error(second: i64, text: &str) -> Line {
        line(second, Kind::Log, Trend::New, text, &[])
    }

    fn change(second: i64, text: &str) -> Line {
        line(second, Kind::Change, Trend::Steady, text, &[])
    }

    fn incident(lines: &[Line]) -> Option<Incident> {
        let signs = Signs::of(lines);
        signs.incident(&[&signs.alerts[..], &signs.rising].concat())
    }

    #[test]
    fn each_kind_of_incident_is_known_by_its_words() {
        for (text, expected) in [
            ("Back-off restarting failed container", Some(Incident::CrashLoop)),
            ("process exited with code 137", Some(Incident::CrashLoop)),
            ("canceling statement due to statement timeout", Some(Incident::SlowQueries)),
            ("GET /orders/7 503 in 4ms", Some(Incident::ServerErrors)),
            ("process exited with code 0", None),
            ("could not charge 503 cards", None),
        ] {
            assert_eq!(incident(&[error(1, text)]), expected, "{text}");
        }
    }

    #[test]
    fn a_deploy_is_blamed_only_for_what_began_after_it() {
        assert_eq!(incident(&[change(1, "deploy v2"), error(2, "HTTP 500")]), Some(Incident::FailedDeploy));
        assert_eq!(incident(&[error(1, "HTTP 500"), change(2, "deploy v2")]), Some(Incident::ServerErrors));
        assert_eq!(incident(&[change(1, "deploy v2"), line(2, Kind::Log, Trend::Steady, "HTTP 500", &[])]), None);
    }

    #[test]
    fn an_incident_that_is_over_does_not_explain_the_next() {
        let recovered = line(2, Kind::Note, Trend::Steady, "", &[("verification", "recovered")]);
        assert_eq!(
            incident(&[change(1, "deploy v2 failed"), recovered, error(3, "HTTP 500")]),
            Some(Incident::ServerErrors)
        );
        let alert = |second, status| {
            line(second, Kind::Alert, Trend::Steady, "", &[("alertname", "CrashLoop"), ("status", status)])
        };
        assert_eq!(incident(&[alert(1, "firing")]), Some(Incident::CrashLoop));
        assert_eq!(incident(&[alert(1, "firing"), alert(2, "resolved")]), None);
    }
}
