use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One thing that happened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// Its place on the timeline. For an alert, which is a state, that is when it was received.
    pub time: Timestamp,
    /// The sender's own time, where that is not `time`: when an alert began or ended.
    pub sender_time: Option<Timestamp>,
    pub kind: Kind,
    /// What sort of log line, change or alert this is; a metric's name.
    pub event_type: CompactString,
    pub text: String,
    pub labels: Labels,
    /// The name of the label whose value is the entity.
    pub primary: Option<CompactString>,
    pub value: Option<f64>,
    /// What was sent, as JSON.
    pub payload: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Log,
    Metric,
    /// Carries the label `status`, which is `firing` or `resolved`.
    Alert,
    Change,
    Finding,
    Note,
}

/// Names and values, each name once, in the order they were set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(Vec<(CompactString, CompactString)>);

impl Labels {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: impl Into<CompactString>, value: impl Into<CompactString>) {
        let (name, value) = (name.into(), value.into());
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some(label) => label.1 = value,
            None => self.0.push((name, value)),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<N: Into<CompactString>, V: Into<CompactString>> FromIterator<(N, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut labels = Self::default();
        for (name, value) in pairs {
            labels.set(name, value);
        }
        labels
    }
}
