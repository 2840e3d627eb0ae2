//! A conversation with a model, whatever its provider.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    pub max_output_tokens: u32,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant(Turn),
    /// One result for each call of the turn before. `note` follows them in the same user turn.
    Results {
        results: Vec<ToolResult>,
        note: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub is_error: bool,
}

/// One answer of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The provider's assistant content, replayed byte for byte: thinking is signed.
    pub raw: String,
    pub text: String,
    /// Every call that needs a result. Ids are unique within the conversation.
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// `Err` means that the call must not be run, in words that the model can correct from.
    pub arguments: Result<Map<String, Value>, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Done,
    ToolUse,
    Length,
    Refused,
}
