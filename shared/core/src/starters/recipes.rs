//! What each starter watches, and what it calls the incident.

/// A kind of event that starters watch.
pub(super) struct Feed {
    /// The name and connector of the source that is added if the project has none of `served_by`.
    pub name: &'static str,
    pub connector: &'static str,
    pub served_by: &'static [&'static str],
    pub comment: &'static str,
}

const LOGS: Feed = Feed {
    name: "logs",
    connector: "webhook",
    served_by: &["webhook", "otlp", "loki", "docker_logs", "kubernetes", "postgres", "aws", "vercel"],
    comment: "JSON or lines of text, with a `service` on each",
};
const ALERTS: Feed = Feed {
    name: "alerts",
    connector: "alertmanager",
    served_by: &["alertmanager", "grafana", "prometheus_alerts", "pagerduty", "datadog", "sentry", "aws"],
    comment: "Alertmanager's webhook",
};
const DEPLOYS: Feed = Feed {
    name: "deploys",
    connector: "webhook",
    served_by: &["webhook", "github", "vercel", "kubernetes", "aws"],
    comment: "One event from your pipeline for each deploy",
};

pub(super) struct Recipe {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub feeds: &'static [Feed],
    pub filters: &'static [&'static str],
    pub predicate: &'static str,
    /// The built-in triage's name for the incident, so that `on_verdict` works with a model or without.
    pub verdict: &'static str,
    pub when: &'static str,
    pub runbook: &'static str,
}

pub(super) const RECIPES: [Recipe; 4] = [
    Recipe {
        name: "crash-loop",
        title: "Crash loops",
        description: "Finds why a service keeps exiting, when an alert or a log line reports a crash loop.",
        feeds: &[ALERTS, LOGS],
        filters: &["{field: text, op: contains, value: crash}", "{field: text, op: contains, value: loop}"],
        predicate: "> 0",
        verdict: "crash_loop",
        when: "a process keeps exiting and being restarted",
        runbook: include_str!("crash-loop.md"),
    },
    Recipe {
        name: "slow-queries",
        title: "Slow queries",
        description: "Finds the statement or the lock to blame, when an alert or a log line reports slow queries.",
        feeds: &[ALERTS, LOGS],
        filters: &["{field: text, op: contains, value: slow}", "{field: text, op: contains, value: quer}"],
        predicate: "> 0",
        verdict: "slow_queries",
        when: "database queries are slower than before, or are waiting on locks",
        runbook: include_str!("slow-queries.md"),
    },
    Recipe {
        name: "failed-deploy",
        title: "Failed deploys",
        description: "Says whether users are affected and whether to roll back, when a deploy is reported as failed.",
        feeds: &[DEPLOYS, ALERTS],
        filters: &["{field: text, op: contains, value: deploy}", "{field: text, op: contains, value: fail}"],
        predicate: "> 0",
        verdict: "failed_deploy",
        when: "a deploy did not complete, or errors began with it",
        runbook: include_str!("failed-deploy.md"),
    },
    Recipe {
        name: "server-errors",
        title: "5xx errors",
        description: "Follows errors to the service at fault, when one logs ten 5xx responses in five minutes.",
        feeds: &[LOGS],
        filters: &["{field: status, op: gte, value: 500}", "{field: status, op: lt, value: 600}"],
        predicate: ">= 10",
        verdict: "server_errors",
        when: "requests are failing with a 5xx status",
        runbook: include_str!("server-errors.md"),
    },
];
