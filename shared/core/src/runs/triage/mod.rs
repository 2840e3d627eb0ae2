//! Concludes with no model: what rose, what changed just before, and which kind of incident that looks like. Pure.

mod signs;
mod wording;

use itertools::Itertools;
use tares_base::text::clip;
use tares_timeline::{Kind, Line};

use super::step::{Conclusion, Opening, Outcome};
use super::{Cause, Origin};
use signs::{Incident, Signs};

const MAX_LISTED: usize = 5;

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
    let suspect = opening.suspects.first();
    let other = suspect.filter(|suspect| Some(suspect.value.as_str()) != entity.value());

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
    let stands_out = was_woken || incident.is_some() || !signs.rising.is_empty() || suspect.is_some();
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
