//! What the wire formats have in common.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tares_base::json::{MAX_DEPTH, is_too_deep};
use tares_base::text::TOOL_RESULT_CHARS;

use crate::{Message, Request, Stop, ToolCall, ToolResult, ToolSpec, Turn, Usage};

/// Stands in for content that providers refuse when it is empty.
pub const NOTHING: &str = "(nothing)";

/// More than fit in the output that a turn is allowed.
const MAX_CALLS: usize = 500;

pub fn or_nothing(text: &str) -> &str {
    if text.trim().is_empty() { NOTHING } else { text }
}

/// A result for a format that has no flag for a failed call.
pub fn marked_text(result: &ToolResult) -> String {
    const MARK: &str = "Error: ";
    let text = or_nothing(&result.text);
    let has_room = || text.chars().count() + MARK.len() <= TOOL_RESULT_CHARS;
    if result.is_error && has_room() { format!("{MARK}{text}") } else { text.to_owned() }
}

/// Bedrock refuses an empty description.
pub fn description(tool: &ToolSpec) -> &str {
    if tool.description.trim().is_empty() { &tool.name } else { &tool.description }
}

/// JSON in which a model's own turns keep their bytes, which a [`Value`] would not guarantee.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Json<'a> {
    Built(Value),
    Replayed(&'a RawValue),
    Assistant { role: &'static str, content: &'a RawValue },
}

/// A request's body: `settings`, and the conversation under `name`.
pub fn body(settings: Value, name: &str, conversation: Vec<Json>) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        settings: Value,
        #[serde(flatten)]
        conversation: BTreeMap<&'a str, Vec<Json<'a>>>,
    }
    serde_json::to_vec(&Body { settings, conversation: BTreeMap::from([(name, conversation)]) })
}

/// A conversation's messages with the user's neighbouring ones joined, since many models insist on taking turns.
pub enum Side<'a> {
    User { results: Vec<&'a ToolResult>, texts: Vec<&'a str> },
    Assistant(&'a Turn),
}

pub fn sides(request: &Request) -> Vec<Side<'_>> {
    let runs = request.messages.chunk_by(|a, b| ![a, b].iter().any(|each| matches!(each, Message::Assistant(_))));
    runs.map(|run| {
        let (mut all_results, mut texts) = (Vec::new(), Vec::new());
        for message in run {
            match message {
                Message::Assistant(turn) => return Side::Assistant(turn),
                Message::User(text) => texts.push(or_nothing(text)),
                Message::Results { results, note } => {
                    all_results.extend(results);
                    texts.extend(note.as_deref().filter(|note| !note.trim().is_empty()));
                }
            }
        }
        Side::User { results: all_results, texts }
    })
    .collect()
}

/// A turn being read from a provider's answer. Reading mends in place whatever the provider would refuse on replay.
pub struct Draft {
    pub text: String,
    calls: Vec<ToolCall>,
    used_ids: HashSet<String>,
    stop: Stop,
}

impl Draft {
    pub fn new(request: &Request, stop: Stop) -> Self {
        let earlier = request.messages.iter().flat_map(|message| match message {
            Message::Assistant(turn) => turn.calls.as_slice(),
            _ => &[],
        });
        Self { text: String::new(), calls: Vec::new(), used_ids: earlier.map(|call| call.id.clone()).collect(), stop }
    }

    pub fn say(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }

    pub fn refuse(&mut self, text: &str) {
        self.say(text);
        self.stop = Stop::Refused;
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }

    /// Records a call, and returns the id to replay it under.
    pub fn call(&mut self, id: &Value, name: &Value, arguments: Result<Map<String, Value>, String>) -> Value {
        let mut id = id.as_str().unwrap_or_default().to_owned();
        let mut serial = self.used_ids.len();
        while id.is_empty() || !self.used_ids.insert(id.clone()) {
            // Mistral's templates want exactly nine letters and digits.
            id = format!("call{serial:05}");
            serial += 1;
        }
        let arguments = match self.stop {
            Stop::Length => {
                Err("Not run: your answer was cut off at the output limit. Call again, more briefly.".into())
            }
            Stop::Refused => Err("Not run: the provider rejected the answer that held this call.".into()),
            Stop::Done | Stop::ToolUse => arguments,
        };
        self.calls.push(ToolCall { id: id.clone(), name: name.as_str().unwrap_or_default().to_owned(), arguments });
        id.into()
    }

    /// Reads `content` with `read`. Its bytes are kept unless `read` had to mend it.
    pub fn finish(
        mut self,
        content: &RawValue,
        usage: Usage,
        read: impl FnOnce(&mut Self, &mut Value) -> Option<()>,
    ) -> serde_json::Result<Turn> {
        let original: Value = serde_json::from_str(content.get())?;
        let mut mended = original.clone();
        read(&mut self, &mut mended).ok_or_else(|| malformed("its content has an unexpected shape"))?;
        if self.calls.len() > MAX_CALLS {
            return Err(malformed(&format!("it holds more than {MAX_CALLS} tool calls")));
        }
        let raw = if mended == original { content.get().to_owned() } else { mended.to_string() };
        // Compatible servers do not agree on the reason that goes with calls.
        let stop = match self.stop {
            Stop::Done | Stop::ToolUse if self.calls.is_empty() => Stop::Done,
            Stop::Done => Stop::ToolUse,
            stop => stop,
        };
        Ok(Turn { raw, text: self.text, calls: self.calls, stop, usage })
    }
}

pub fn malformed(why: &str) -> serde_json::Error {
    serde::de::Error::custom(why)
}

/// A call's arguments, sent as an object or as its text. Where they are unusable, `empty` takes their place in the
/// history, since servers parse it again.
pub fn take_arguments(sent: &mut Value, empty: Value) -> Result<Map<String, Value>, String> {
    let parsed = match &*sent {
        Value::String(text) if text.trim().is_empty() => Ok(Value::Null),
        Value::String(text) => serde_json::from_str(text),
        other => Ok(other.clone()),
    };
    let outcome = match parsed {
        Ok(value) if is_too_deep(&value) => Err(format!("Not run: the arguments nest more than {MAX_DEPTH} deep.")),
        Ok(Value::Object(arguments)) => return Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("Not run: the arguments must be one JSON object. Call again.".to_owned()),
        Err(error) => Err(format!("Not run: the arguments were not valid JSON ({error}). Call again.")),
    };
    *sent = empty;
    outcome
}

/// The stop reasons of Anthropic and Bedrock.
pub fn stop_reason(reason: Option<&str>) -> Stop {
    match reason.unwrap_or_default() {
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "refusal" | "guardrail_intervened" | "content_filtered" => Stop::Refused,
        "schema_enforcement_failed" | "malformed_model_output" | "malformed_tool_use" => Stop::Refused,
        _ => Stop::Done,
    }
}

/// A count in a provider's usage, which compatible servers may leave out.
pub fn tokens(usage: &Value, pointer: &str) -> u64 {
    usage.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
}
