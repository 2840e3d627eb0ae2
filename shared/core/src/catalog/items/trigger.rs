use std::fmt;

use serde::{Deserialize, Serialize};
use tares_base::Period;
use tares_timeline::{Filter, Op};
use utoipa::ToSchema;

use super::{HoldsSecrets, Item, default_project, flag, names, optional, section};

/// When to wake agents.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub name: String,
    #[serde(default = "default_project")]
    pub project: String,
    /// The sources that it watches. `findings` is built in.
    #[serde(default, deserialize_with = "names")]
    pub sources: Vec<String>,
    /// An event counts only if it passes all of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<Filter>,
    /// The label that names the entity; the source's primary label if unset.
    #[serde(default, deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub key_field: Option<String>,
    #[serde(default)]
    pub condition: Condition,
    #[serde(default)]
    pub emit: Emit,
    /// How long an entity rests after it fired.
    #[serde(default = "default_cooldown")]
    pub cooldown: Period,
    #[serde(default, deserialize_with = "flag")]
    pub paused: bool,
}

fn default_cooldown() -> Period {
    Period::minutes(5)
}

impl HoldsSecrets for Trigger {}

impl Item for Trigger {
    section!(triggers, "trigger");

    fn projects(&self) -> &[String] {
        std::slice::from_ref(&self.project)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Emit {
    /// How far back the timeline that opens a run goes.
    pub context_window: Period,
}

impl Default for Emit {
    fn default() -> Self {
        Self { context_window: Period::minutes(15) }
    }
}

/// A threshold, a schedule (`every`) or a silence (`absent`). Empty, it is met by any event.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    /// `count` if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregate: Option<Aggregate>,
    /// A comparison and a number; `> 0` if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "> 100")]
    pub predicate: Option<Predicate>,
    /// 5m if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<Period>,
    /// The number to aggregate; the event's value if unset.
    #[serde(deserialize_with = "optional", skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Labels whose values are judged, and fire, apart.
    #[serde(deserialize_with = "names", skip_serializing_if = "Vec::is_empty")]
    pub group_by: Vec<String>,
    /// Fires on this schedule, for the whole project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Period>,
    /// With `every`: labels whose counts open the run.
    #[serde(deserialize_with = "names", skip_serializing_if = "Vec::is_empty")]
    pub summary_by: Vec<String>,
    /// Fires for an entity that has been silent this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absent: Option<Period>,
}

/// A [`Condition`] with its defaults filled in.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Threshold(Threshold),
    Every(Period),
    Absent(Period),
}

#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub aggregate: Aggregate,
    pub predicate: Predicate,
    pub window: Period,
}

impl Condition {
    pub fn rule(&self) -> Rule {
        match (self.every, self.absent) {
            (Some(every), _) => Rule::Every(every),
            (None, Some(absent)) => Rule::Absent(absent),
            (None, None) => Rule::Threshold(Threshold {
                aggregate: self.aggregate.unwrap_or(Aggregate::Count),
                predicate: self.predicate.unwrap_or(Predicate { op: Op::Gt, bound: 0.0 }),
                window: self.window.unwrap_or(Period::minutes(5)),
            }),
        }
    }
}

impl Rule {
    /// How far back the events that decide it lie.
    pub fn span(self) -> Period {
        match self {
            Self::Threshold(Threshold { window: span, .. }) | Self::Every(span) | Self::Absent(span) => span,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    /// Some one event's `field` meets the predicate. With no `field`, as `count`.
    Any,
}

/// A comparison and a number, such as `> 100`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Predicate {
    pub op: Op,
    pub bound: f64,
}

/// Longer signs come before their prefixes.
const SIGNS: [(&str, Op); 7] =
    [(">=", Op::Gte), ("<=", Op::Lte), ("==", Op::Eq), ("!=", Op::Neq), (">", Op::Gt), ("<", Op::Lt), ("=", Op::Eq)];

impl Predicate {
    pub fn holds(self, value: f64) -> bool {
        match self.op {
            Op::Gt => value > self.bound,
            Op::Gte => value >= self.bound,
            Op::Lt => value < self.bound,
            Op::Lte => value <= self.bound,
            Op::Neq => value != self.bound,
            Op::Eq | Op::Contains | Op::In => value == self.bound,
        }
    }
}

impl TryFrom<String> for Predicate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = |(sign, op): &(&str, Op)| {
            let bound = text.trim().strip_prefix(sign)?.trim().parse::<f64>().ok()?;
            bound.is_finite().then_some(Self { op: *op, bound })
        };
        SIGNS
            .iter()
            .find_map(parse)
            .ok_or_else(|| format!("`{text}` is not a comparison and a number, such as \"> 100\""))
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = SIGNS.iter().find(|(_, op)| *op == self.op).map_or("==", |(sign, _)| sign);
        write!(f, "{sign} {}", self.bound)
    }
}

impl From<Predicate> for String {
    fn from(predicate: Predicate) -> Self {
        predicate.to_string()
    }
}
