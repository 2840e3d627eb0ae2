//! The part of a source's config that says how a record becomes an event.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use regex::Regex;
use serde::{Deserialize, Deserializer};
use tares_base::strict::{self, Invalid};
use tares_base::text::clip;
use tares_timeline::{Event, Kind};
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::json::{self, Json};
use crate::limits;
use crate::template::Template;
use crate::time::TimeReader;

/// The keys of [`MappingConfig`] for a connector whose records can have any shape.
pub(crate) const ALL_KEYS: &[&str] = &[
    "text_template",
    "event_time_field",
    "event_time_format",
    "time_zone",
    "event_type",
    "event_type_field",
    "labels",
];
/// The keys for a connector that knows its sender's format.
pub(crate) const LABELS_ONLY: &[&str] = &["labels"];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MappingConfig {
    /// The event's text, with `{field}` for a field's value. Default: the `message` field or its like.
    text_template: Option<String>,
    /// The field that holds the time. Default: `timestamp` or its like.
    event_time_field: Option<String>,
    /// A strftime format, for times that could be read two ways, such as `%d/%m/%Y %H:%M`.
    event_time_format: Option<String>,
    /// The zone of times that name none, such as `Europe/Berlin`.
    #[schema(default = "UTC")]
    time_zone: Option<String>,
    /// The type of every event, or of those that lack `event_type_field`. `deploy` and its like make a change.
    event_type: Option<String>,
    /// The field that holds the event's type, or a metric's name.
    event_type_field: Option<String>,
    /// Labels to take from each record.
    #[schema(inline)]
    labels: Option<Vec<LabelConfig>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct LabelConfig {
    /// The label's name.
    name: String,
    /// A dotted path into the record, or the name of a label that the connector sets. Default: the label's name.
    field: Option<String>,
    /// A fixed value, in place of `field`.
    #[serde(default, rename = "const", deserialize_with = "optional_scalar")]
    constant: Option<String>,
    /// This label names the entity.
    #[serde(default)]
    #[schema(default = false)]
    primary: bool,
    /// A number label called `value` makes the event a metric.
    #[serde(default, rename = "type")]
    #[schema(inline)]
    value_type: ValueType,
    /// A regular expression. Each match is replaced by `replace`.
    pattern: Option<String>,
    /// What replaces each match of `pattern`, with `$1` or `\1` for a group. Default: nothing.
    #[serde(default, deserialize_with = "optional_scalar")]
    replace: Option<String>,
    /// Values to rename, after `pattern`.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    map: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ValueType {
    #[default]
    String,
    Number,
}

fn optional_scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let value = Option::<serde_json::Value>::deserialize(deserializer)?;
    value.map(strict::scalar).transpose().map_err(serde::de::Error::custom)
}

pub(crate) struct Mapping {
    pub template: Option<Template>,
    pub time_field: Option<String>,
    pub times: TimeReader,
    pub event_type: Option<String>,
    pub type_field: Option<String>,
    rules: Vec<LabelRule>,
}

struct LabelRule {
    config: LabelConfig,
    rewrite: Option<(Regex, String)>,
}

impl Mapping {
    pub fn new(config: MappingConfig) -> Result<Self, Invalid> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let labels = config.labels.unwrap_or_default();
        if labels.len() > limits::LABELS {
            return Err(Invalid::new("labels", format!("at most {} labels can be mapped", limits::LABELS)));
        }
        if labels.iter().filter(|label| label.primary).count() > 1 {
            return Err(Invalid::new("labels", "only one label can be `primary`"));
        }
        let rule = |(index, label)| LabelRule::new(label).map_err(|error| error.within(&format!("labels[{index}]")));
        let template = given(config.text_template).as_deref().map(Template::parse).transpose();
        let zone = given(config.time_zone).map(|name| TimeZone::get(&name)).transpose();
        let zone = zone.map_err(|_| Invalid::new("time_zone", "expected a zone's name, such as Europe/Berlin"))?;
        Ok(Self {
            template: template.map_err(|message| Invalid::new("text_template", message))?,
            time_field: given(config.event_time_field),
            times: TimeReader { zone, format: given(config.event_time_format) },
            event_type: given(config.event_type),
            type_field: given(config.event_type_field),
            rules: labels.into_iter().enumerate().map(rule).collect::<Result<_, _>>()?,
        })
    }

    pub fn has_labels(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Sets the configured labels, over any that the connector set.
    pub fn apply_labels(&self, event: &mut Event, record: &Json, batch: &mut Batch) {
        for rule in &self.rules {
            let Some(mut value) = rule.value(event, record) else { continue };
            let LabelConfig { name, primary, value_type, .. } = &rule.config;
            if *value_type == ValueType::Number {
                let Some(number) = json::number(&value) else {
                    batch.warn("number", || format!("label `{name}` is a number, but got `{}`", clip(&value, 60)));
                    continue;
                };
                if name == "value" {
                    event.value = Some(number);
                    event.kind = if event.kind == Kind::Alert { Kind::Alert } else { Kind::Metric };
                    continue;
                }
                value.truncate(json::without_zero_fraction(&value).len());
            }
            event.labels.set(name, value);
            if *primary {
                event.primary = Some(name.into());
            }
        }
    }

    pub fn makes_metrics(&self) -> bool {
        self.rules.iter().any(|rule| rule.config.name == "value" && rule.config.value_type == ValueType::Number)
    }
}

impl LabelRule {
    fn new(config: LabelConfig) -> Result<Self, Invalid> {
        static NUMBERED_GROUP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\\$](\d+)|\\g<(\w+)>").expect("the pattern is valid"));
        if config.name.trim().is_empty() || config.name.len() > limits::LABEL_BYTES {
            return Err(Invalid::new("name", format!("a label needs a name of 1 to {} bytes", limits::LABEL_BYTES)));
        }
        if config.field.is_some() && config.constant.is_some() {
            return Err(Invalid::new("const", "give either `field` or `const`, not both"));
        }
        if config.replace.is_some() && config.pattern.is_none() {
            return Err(Invalid::new("replace", "`replace` needs a `pattern`"));
        }
        let pattern = config.pattern.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| Invalid::new("pattern", error.to_string()))?;
        let replacement = || NUMBERED_GROUP.replace_all(config.replace.as_deref().unwrap_or_default(), "$${$1$2}");
        Ok(Self { rewrite: pattern.map(|pattern| (pattern, replacement().into_owned())), config })
    }

    fn value(&self, event: &Event, record: &Json) -> Option<compact_str::CompactString> {
        let field = self.config.field.as_ref().unwrap_or(&self.config.name);
        let from_label = || event.labels.get(field).map(Cow::Borrowed);
        let given = match &self.config.constant {
            Some(constant) => constant.into(),
            // An alert's own `status` or `service` is the connector's reading of it, which beats the raw field.
            None if event.kind == Kind::Alert => from_label().or_else(|| record.text(field))?,
            None => record.text(field).or_else(from_label)?,
        };
        let given = given.trim();
        let rewritten = match &self.rewrite {
            Some((pattern, replacement)) => {
                pattern.replace_all(&given[..given.floor_char_boundary(limits::TEXT_BYTES)], replacement)
            }
            None => given.into(),
        };
        let value = self.config.map.get(rewritten.as_ref()).map_or(rewritten.as_ref(), String::as_str);
        (!value.is_empty()).then(|| value.into())
    }
}
