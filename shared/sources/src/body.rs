//! From the bytes that were sent to the records in them.

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tares_base::text;

use crate::delivery::{DecodeError, Decoded, Inbound};
use crate::json::Json;
use crate::{compression, limits};

/// Calls `each` with every record of a request: JSON in any framing, a form, or lines of text as JSON strings.
pub(crate) fn records(inbound: &Inbound, each: impl FnMut(&Json) -> Decoded) -> Decoded {
    let bytes = compression::unpack_body(inbound)?;
    let decoded = text::decode(&bytes);
    let body = decoded.trim();
    if body.is_empty() {
        Err(DecodeError::Malformed("the body is empty".to_owned()))
    } else if looks_like_json(body) {
        json_records(decoded.trim_end(), each)
    } else if let Some(json) = form_as_json(body, inbound) {
        json_records(&json, each)
    } else if is_binary(body) {
        let advice = "send JSON or lines of text, plain or compressed";
        Err(DecodeError::Malformed(format!("the body is binary, perhaps msgpack or protobuf; {advice}")))
    } else if is_json_after_a_remark(body) {
        Err(DecodeError::Malformed("the JSON starts with a comment or a code fence; send the JSON alone".to_owned()))
    } else if inbound.content_type_has("json") {
        json_records(body, each)
    } else {
        lines(body, each)
    }
}

/// Tells `[{"a": 1}]` from a log line such as `[2027-01-02] started`.
pub(crate) fn looks_like_json(text: &str) -> bool {
    match text.trim_start().strip_prefix('[').map(str::trim_start) {
        Some(rest) => rest.is_empty() || rest.starts_with(['{', '[', '"', ']']),
        None => text.trim_start().starts_with('{'),
    }
}

fn is_json_after_a_remark(text: &str) -> bool {
    let is_remark = |line: &&str| ["#", "//", "/*", "```"].iter().any(|mark| line.starts_with(mark));
    let mut lines = text.lines();
    lines.next().is_some_and(|first| is_remark(&first))
        && lines.find(|line| !is_remark(line)).is_some_and(looks_like_json)
}

fn invalid_json(text: &str, error: &serde_json::Error) -> DecodeError {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let hint = if found.starts_with("NaN") || found.starts_with("Inf") { "; JSON has no NaN or Infinity" } else { "" };
    DecodeError::Malformed(format!("invalid JSON: {error}{hint}"))
}

fn is_binary(text: &str) -> bool {
    text.starts_with(char::REPLACEMENT_CHARACTER) || text.bytes().take(1024).any(|byte| (1..7).contains(&byte))
}

/// Calls `each` with every value of an array, of JSON lines, or of values run together.
pub(crate) fn json_records(text: &str, mut each: impl FnMut(&Json) -> Decoded) -> Decoded {
    let mut visit = |record: &Json| check_nesting(record.raw()).and_then(|()| each(record));
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = Json::new(value.map_err(|error| invalid_json(text, &error))?);
        if value.is_array() {
            value.items()?.try_for_each(|item| visit(&item))?;
        } else {
            visit(&value)?;
        }
    }
    Ok(())
}

/// The object that a line of text is, if it is one.
pub(crate) fn object_in(line: &str) -> Option<Json<'_>> {
    let line = Some(line.trim()).filter(|line| line.starts_with('{'))?;
    check_nesting(line).ok().and_then(|()| serde_json::from_str(line).ok()).map(Json::new)
}

fn form_as_json(body: &str, inbound: &Inbound) -> Option<String> {
    // curl calls everything a form, so the body has to look like one too.
    let is_form = || {
        inbound.content_type_has("urlencoded")
            && !body.contains('\n')
            && body.split('&').all(|pair| pair.split_once('=').is_some_and(|(name, _)| !name.contains(' ')))
            && (body.contains('&') || !body.contains(' '))
    };
    if !body.starts_with("payload=") && !is_form() {
        return None;
    }
    let pairs = url::form_urlencoded::parse(body.as_bytes()).take(limits::EVENTS);
    let fields: Map<String, Value> = pairs.map(|(name, value)| (name.into_owned(), value.into())).collect();
    match fields.get("payload").and_then(Value::as_str) {
        Some(payload) if looks_like_json(payload) => Some(payload.to_owned()),
        _ => Some(Value::Object(fields).to_string()),
    }
}

/// Calls `each` with every line, keeping a stack trace with the line that it follows.
pub(crate) fn lines(text: &str, mut each: impl FnMut(&Json) -> Decoded) -> Decoded {
    let mut lines = text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()).peekable();
    while let Some(first) = lines.next() {
        if let Some(object) = object_in(first) {
            each(&object)?;
            continue;
        }
        let mut entry = first.to_owned();
        while let Some(line) = lines.next_if(|line| continues(line)) {
            entry.extend(["\n", line]);
        }
        with_json(&entry, &mut each)?;
    }
    Ok(())
}

/// Whether a line is part of the stack trace that the line before it began.
pub(crate) fn continues(line: &str) -> bool {
    line.starts_with('\t') || line.starts_with("  ") || line.starts_with("Caused by:")
}

/// Calls `each` with `value` as a record.
pub(crate) fn with_json<T>(value: &impl serde::Serialize, each: impl FnOnce(&Json) -> Decoded<T>) -> Decoded<T> {
    let raw = serde_json::value::to_raw_value(value).map_err(|error| DecodeError::Malformed(error.to_string()))?;
    each(&Json::new(&raw))
}

pub(crate) fn check_nesting(json: &str) -> Decoded {
    // Counting brackets is far quicker than following strings, and settles nearly every record.
    if json.bytes().filter(|byte| matches!(byte, b'{' | b'[')).count() <= limits::NESTING {
        return Ok(());
    }
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(DecodeError::TooLarge(format!("the JSON is nested more than {} deep", limits::NESTING)));
        }
    }
    Ok(())
}
