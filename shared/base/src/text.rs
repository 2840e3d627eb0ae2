//! Text as it is shown to people and models.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::strict::Invalid;

/// The most characters that any tool result may have, its truncation notice included.
pub const TOOL_RESULT_CHARS: usize = 8_000;
/// What stands in for a secret.
pub const REDACTED: &str = "[REDACTED]";

/// `text` if it has at most `max` characters, otherwise its start and an ellipsis, `max` in all.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    clip_with(text, max, |_| "…".to_owned())
}

/// `text` within [`TOOL_RESULT_CHARS`], saying so when it had to be cut.
pub fn cap_tool_result(text: &str) -> Cow<'_, str> {
    clip_with(text, TOOL_RESULT_CHARS, |total| format!("\n[truncated: the whole result has {total} characters]"))
}

fn clip_with(text: &str, max: usize, notice: impl FnOnce(usize) -> String) -> Cow<'_, str> {
    let total = text.chars().count();
    if total <= max {
        return Cow::Borrowed(text);
    }
    let notice = notice(total);
    Cow::Owned(text.chars().take(max.saturating_sub(notice.chars().count())).chain(notice.chars()).collect())
}

/// Bytes as text: UTF-8, or whatever a byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// As [`decode`], for a file that is better refused than garbled.
pub fn decode_exactly(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(Invalid::new("", "the text is not UTF-8; save or send it as UTF-8")) } else { Ok(text) }
}

/// `text` with no trace of `secret`, for what a server says: servers quote what they were sent, with or without a
/// scheme such as `Bearer`.
pub fn without_secret(text: &str, secret: &str) -> String {
    secret.split_whitespace().next_back().map_or_else(|| text.to_owned(), |token| text.replace(token, REDACTED))
}

/// What the API calls a status, a role or the like. Empty for none.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

/// Such as `pod=cart-1 service=cart`.
pub fn labels(labels: &BTreeMap<String, String>) -> String {
    labels.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// The candidate that `typed` is most like.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clip(typed, 100).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::jaro_winkler(&typed, &candidate) + strsim::normalized_damerau_levenshtein(&typed, &candidate)
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// `"; did you mean `x`?"` for the nearest candidate, or nothing when there is none.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capped_result_counts_characters_and_includes_its_notice() {
        let exact = "é".repeat(TOOL_RESULT_CHARS);
        assert_eq!(cap_tool_result(&exact), exact);
        let long = exact + "🙂";
        let capped = cap_tool_result(&long);
        assert_eq!(capped.chars().count(), TOOL_RESULT_CHARS);
        assert!(capped.ends_with("8001 characters]"));
    }
}
