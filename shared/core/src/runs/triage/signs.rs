//! Which kind of incident a timeline looks like. An `on_verdict` call may follow, so one stray line decides nothing.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tares_timeline::{Kind, Line, Trend};

use super::wording::{CRASH, DEPLOY, DEPLOY_FAILED, LOOPING, QUERY_TIME, SERVER_ERROR, SLOW_QUERY};

/// How many events make a sign, unless an alert is firing.
const ENOUGH: u64 = 3;
/// Crashes that begin this soon after a deploy are put down to it.
const SOON: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Incident {
    FailedDeploy,
    CrashLoop,
    SlowQueries,
    ServerErrors,
}

impl Incident {
    /// Its verdict, what it is called, and what to do about it.
    pub fn words(self) -> (&'static str, &'static str, &'static str) {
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

fn is_deploy(change: &Line) -> bool {
    DEPLOY.is_said_by(change) || DEPLOY.is_in(&change.source) || change.labels.contains_key("version")
}

fn has_failed(deploy: &Line) -> bool {
    let states = ["state", "status", "result", "conclusion"].iter().filter_map(|name| deploy.labels.get(*name));
    DEPLOY_FAILED.is_said_by(deploy)
        || states.map(|state| state.to_lowercase()).any(|state| state.starts_with("fail") || state == "error")
}

fn is_firing(line: &Line) -> bool {
    line.labels.get("status").map_or(line.kind == Kind::Alert, |status| status == "firing")
}

fn has_label(line: &Line, name: &str, value: &str) -> bool {
    line.labels.get(name).is_some_and(|known| known == value)
}

fn has_server_status(line: &Line) -> bool {
    line.labels.iter().any(|(name, value)| name.contains("status") && value.len() == 3 && value.starts_with('5'))
}

/// The timeline, sorted by what each line says of the incident.
pub(super) struct Signs<'a> {
    pub alerts: Vec<&'a Line>,
    /// Errors that are new or surging, and metrics that moved.
    pub rising: Vec<&'a Line>,
    pub steady_errors: Vec<&'a Line>,
    pub stopped: Vec<&'a Line>,
    /// Oldest first. Tares' own actions are not among them.
    pub changes: Vec<&'a Line>,
}

impl<'a> Signs<'a> {
    pub fn of(lines: &'a [Line]) -> Self {
        // What ended before a verified recovery belongs to an earlier incident: its deploy has been dealt with.
        let recovered =
            lines.iter().filter(|line| has_label(line, "verification", "recovered")).map(|line| line.last).max();
        let sent = || lines.iter().filter(|line| !line.source.contains('/') && Some(line.last) > recovered);
        let has_resolved = |alert: &Line| {
            let is_same = |other: &&Line| other.labels.get("alertname") == alert.labels.get("alertname");
            sent().filter(is_same).any(|other| has_label(other, "status", "resolved") && other.last > alert.last)
        };
        let happenings = || sent().filter(|line| matches!(line.kind, Kind::Log | Kind::Metric) && !is_firing(line));
        let is_bad =
            |line: &Line| line.error || [&LOOPING, &CRASH, &SLOW_QUERY].iter().any(|pattern| pattern.is_in(&line.text));
        // In a source with no history to compare, every line counts as new.
        let has_history = |source: &str| lines.iter().any(|line| line.source == source && line.before > 0);
        let is_new =
            |line: &Line| line.trend == Trend::New || (line.trend == Trend::Steady && !has_history(&line.source));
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
    pub fn change_before(&self) -> Option<&'a Line> {
        self.changes.iter().rfind(|change| self.onset().is_none_or(|onset| change.first <= onset)).copied()
    }

    fn onset(&self) -> Option<Timestamp> {
        let new = self
            .rising
            .iter()
            .filter(|line| matches!(line.trend, Trend::New | Trend::Steady))
            .max_by_key(|line| (line.error, line.count));
        new.map(|line| line.first).or_else(|| self.alerts.iter().map(|line| line.first).min())
    }

    pub fn incident(&self, among: &[&Line]) -> Option<Incident> {
        let weight = |is_sign: &dyn Fn(&Line) -> bool| -> u64 {
            let weigh =
                |line: &&Line| if is_firing(line) || line.trend == Trend::Shifted { ENOUGH } else { line.count };
            among.iter().filter(|line| is_sign(line)).map(weigh).sum()
        };
        let needed = if self.alerts.is_empty() { ENOUGH } else { 1 };
        let is_measured = |line: &Line| is_firing(line) || line.trend == Trend::Shifted;
        let deploy = self.change_before().filter(|change| is_deploy(change) && !self.rising.is_empty());
        let is_soon = |deploy: &Line| self.onset().is_some_and(|onset| onset <= deploy.first + SOON);
        if self.changes.iter().rfind(|change| is_deploy(change)).is_some_and(|deploy| has_failed(deploy))
            || self.alerts.iter().any(|alert| DEPLOY_FAILED.is_said_by(alert))
        {
            Some(Incident::FailedDeploy)
        } else if weight(&|line| LOOPING.is_said_by(line)) > 0 {
            Some(Incident::CrashLoop)
        } else if weight(&|line| CRASH.is_said_by(line)) >= 2 {
            Some(if deploy.is_some_and(is_soon) { Incident::FailedDeploy } else { Incident::CrashLoop })
        } else if weight(&|line| SLOW_QUERY.is_said_by(line) || (is_measured(line) && QUERY_TIME.is_said_by(line)))
            >= needed
        {
            Some(Incident::SlowQueries)
        } else if deploy.is_some() && weight(&|line| line.error || is_firing(line)) >= needed {
            Some(Incident::FailedDeploy)
        } else if weight(&|line| SERVER_ERROR.is_said_by(line) || has_server_status(line)) >= needed {
            Some(Incident::ServerErrors)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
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
            (r#""GET /api/x HTTP/1.1" 502 157"#, Some(Incident::ServerErrors)),
            ("PUT /api/cart/7 500 12ms", Some(Incident::ServerErrors)),
            ("duration: 4123.1 ms  execute <unnamed>: SELECT 1", Some(Incident::SlowQueries)),
            ("# Query_time: 12.5", Some(Incident::SlowQueries)),
            ("SELECT * FROM orders took 4000ms", Some(Incident::SlowQueries)),
            ("container died exitCode=1 restartCount=7", Some(Incident::CrashLoop)),
            ("FATAL cannot bind, exiting", Some(Incident::CrashLoop)),
            ("http: panic serving 10.0.0.1", None),
            ("query took 5ms", None),
            ("healthcheck oom_kills=0", None),
            ("0 deadlocks found", None),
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
    fn nothing_is_rolled_back_on_a_word_or_a_stray_error() {
        for text in [
            "deployed v2: improve error messages",
            "deploy succeeded: 3 updated, 0 failed",
            "deploy v2: fix failed logins",
        ] {
            assert_eq!(incident(&[change(1, text)]), None, "{text}");
        }
        assert_eq!(
            incident(&[change(1, "deploy v2"), Line { count: 1, ..error(2, "client closed connection") }]),
            None
        );
        for text in ["deploy v2 failed", "Deployment of cart: FAILED", "SERVICE_DEPLOYMENT_FAILED"] {
            assert_eq!(incident(&[change(1, text)]), Some(Incident::FailedDeploy), "{text}");
        }
    }

    #[test]
    fn crashes_that_follow_a_deploy_closely_are_the_deploy() {
        assert_eq!(incident(&[change(1, "deploy v2"), error(21, "panic: nil map")]), Some(Incident::FailedDeploy));
        assert_eq!(incident(&[change(1, "deploy v2"), error(800, "panic: nil map")]), Some(Incident::CrashLoop));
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
