//! What a model's answers cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Those neither read from the cache nor written to it.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Default: the input price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<f64>,
}

const CACHE_WRITE_FACTOR: f64 = 1.25;
const REGIONAL_PROFILE_FACTOR: f64 = 1.1;

/// Model, input, output, cache read.
const LIST_PRICES: &[(&str, f64, f64, Option<f64>)] = &[
    ("claude-fable-5-2", 8.0, 40.0, Some(0.2)),
    ("claude-opus-5-6", 4.0, 20.0, Some(0.2)),
    ("claude-opus-5-5", 4.0, 20.0, Some(0.2)),
    ("claude-sonnet-5-6", 2.0, 10.0, None),
    ("claude-sonnet-5-5", 2.0, 10.0, Some(0.1)),
    ("claude-haiku-5-5", 0.1, 0.5, Some(0.01)),
    ("gpt-6.3-astra", 8.0, 40.0, Some(0.4)),
    ("gpt-6.2-sol", 2.0, 10.0, Some(0.1)),
    ("gpt-6.1-sol", 2.0, 10.0, Some(0.1)),
    ("gpt-6.1-terra", 1.0, 5.0, Some(0.05)),
    ("gpt-6-luna", 0.1, 0.5, Some(0.01)),
];

impl Price {
    /// The list price of a known model, also under a dated id or a gateway's or Bedrock's prefix.
    pub fn of(model: &str) -> Option<Self> {
        let is_same_model = |suffix: &str| suffix.is_empty() || suffix.starts_with("-20") || suffix.starts_with("-v");
        let &(_, input, output, cache_read) = LIST_PRICES
            .iter()
            .find(|(name, ..)| model.split_once(name).is_some_and(|(_, rest)| is_same_model(rest)))?;
        let is_regional = model.contains(".anthropic.") && !model.contains("global.");
        let factor = if is_regional { REGIONAL_PROFILE_FACTOR } else { 1.0 };
        Some(Self { input: input * factor, output: output * factor, cache_read: cache_read.map(|read| read * factor) })
    }

    /// In US dollars.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let input = usage.input_tokens as f64 + usage.cache_write_tokens as f64 * CACHE_WRITE_FACTOR;
        let cached = usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input);
        (input * self.input + cached + usage.output_tokens as f64 * self.output) / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let million = 1_000_000;
        let usage = Usage {
            input_tokens: million,
            output_tokens: million,
            cache_read_tokens: million,
            cache_write_tokens: million,
        };
        let cost = |model| Price::of(model).map(|price| (price.cost(&usage) * 100.0).round() / 100.0);
        assert_eq!(cost("claude-sonnet-5-5"), Some(14.6));
        assert_eq!(cost("global.anthropic.claude-sonnet-5-5-v1:0"), Some(14.6));
        assert_eq!(cost("us.anthropic.claude-sonnet-5-5"), Some(16.06));
        assert_eq!(cost("gpt-6.2-sol-pro"), None);
    }
}
