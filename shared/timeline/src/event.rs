use std::fmt;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// One thing that happened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Its place on the timeline. For an alert, which is a state, that is when it was received.
    pub time: Timestamp,
    /// The sender's own time, where that is not `time`: when an alert began or ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender_time: Option<Timestamp>,
    pub kind: Kind,
    /// What sort of log line, change or alert this is; a metric's name.
    #[schema(value_type = String)]
    pub event_type: CompactString,
    pub text: String,
    #[schema(value_type = BTreeMap<String, String>)]
    pub labels: Labels,
    /// The name of the label whose value is the entity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub primary: Option<CompactString>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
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

impl Kind {
    const ALL: [Self; 6] = [Self::Log, Self::Metric, Self::Alert, Self::Change, Self::Finding, Self::Note];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Metric => "metric",
            Self::Alert => "alert",
            Self::Change => "change",
            Self::Finding => "finding",
            Self::Note => "note",
        }
    }

    pub(crate) fn named(name: Option<&str>) -> Self {
        Self::ALL.into_iter().find(|kind| Some(kind.as_str()) == name).unwrap_or_default()
    }
}

/// An event as the timeline keeps it. Its times are whole microseconds.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct StoredEvent {
    pub source: String,
    pub received: Timestamp,
    pub event: Event,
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

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder;

        impl<'de> Visitor<'de> for InOrder {
            type Value = Labels;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of labels")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Labels, M::Error> {
                std::iter::from_fn(|| map.next_entry::<CompactString, CompactString>().transpose()).collect()
            }
        }

        deserializer.deserialize_map(InOrder)
    }
}
