//! A request to the model, read the same way whatever its format.

use serde_json::Value;

use crate::Received;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Anthropic,
    Openai,
    OpenaiResponses,
    Bedrock,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::Openai, Self::OpenaiResponses, Self::Bedrock];

    /// A provider's `kind` in the catalog.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::OpenaiResponses => "openai_responses",
            Self::Bedrock => "bedrock",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub format: Format,
    pub request: Received,
}

impl Asked {
    pub(super) fn new(request: Received) -> Self {
        let format = match request.path.rsplit('/').next() {
            Some("completions") => Format::Openai,
            Some("responses") => Format::OpenaiResponses,
            Some("converse") => Format::Bedrock,
            _ => Format::Anthropic,
        };
        Self { format, request }
    }

    pub fn messages(&self) -> &[Value] {
        items(&self.request.json[if self.format == Format::OpenaiResponses { "input" } else { "messages" }])
    }

    /// How many times the model has answered in this conversation.
    pub fn turn(&self) -> usize {
        self.sides().filter(|side| is_from_model(&side[0])).count()
    }

    pub fn system(&self) -> String {
        match self.format {
            Format::Openai => words(&self.messages()[0]["content"]),
            Format::OpenaiResponses => words(&self.request.json["instructions"]),
            Format::Anthropic | Format::Bedrock => words(&self.request.json["system"]),
        }
    }

    /// What the user said in words, message by message.
    pub fn user_texts(&self) -> Vec<String> {
        let from_user = self.messages().iter().filter(|message| message["role"] == "user");
        from_user.map(|message| words(&message["content"])).filter(|text| !text.is_empty()).collect()
    }

    pub fn opening(&self) -> String {
        self.user_texts().swap_remove(0)
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        self.declared().map(|tool| words(&tool["name"])).collect()
    }

    /// The text of every tool result so far.
    pub fn results(&self) -> Vec<String> {
        parts(self.messages()).filter_map(result).map(|(_, content)| words(content)).collect()
    }

    /// Why a real provider would refuse this request, if it would.
    pub(super) fn fault(&self) -> Option<String> {
        let names = self.tools();
        for (tool, name) in self.declared().zip(&names) {
            let schema = first(tool, &["/input_schema", "/parameters", "/inputSchema/json"]).unwrap_or(&Value::Null);
            let is_legal = name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            if !is_legal || names.iter().filter(|other| *other == name).count() > 1 {
                return Some(format!("illegal or repeated tool name {name}"));
            }
            let has_choice = first(schema, &["/anyOf", "/oneOf", "/allOf"]).is_some();
            if schema["type"] != "object" || has_choice || schema.get("properties").is_some_and(Value::is_null) {
                return Some(format!("the schema of {name} is not a plain object"));
            }
        }
        let mut open_calls = Vec::new();
        for side in self.sides() {
            if is_from_model(&side[0]) {
                open_calls = parts(side).filter_map(call_id).collect();
            } else if !parts(side).filter_map(result).map(|(id, _)| id).eq(open_calls.drain(..)) {
                return Some("each call needs one result, straight after it".to_owned());
            } else if self.format == Format::Bedrock && side.len() > 1 {
                return Some("roles must alternate".to_owned());
            }
        }
        let is_empty =
            |message: &Value| message["content"] == "" || message["content"].as_array().is_some_and(Vec::is_empty);
        let ends_with_model = self.messages().last().is_none_or(is_from_model);
        (ends_with_model || self.messages().iter().any(is_empty)).then(|| "a message is empty or missing".to_owned())
    }

    fn sides(&self) -> impl Iterator<Item = &[Value]> {
        self.messages().chunk_by(|a, b| is_from_model(a) == is_from_model(b))
    }

    fn declared(&self) -> impl Iterator<Item = &Value> {
        let tools = first(&self.request.json, &["/tools", "/toolConfig/tools"]).map(items).unwrap_or_default();
        tools.iter().map(|tool| first(tool, &["/function", "/toolSpec"]).unwrap_or(tool))
    }
}

fn is_from_model(message: &Value) -> bool {
    message["role"] == "assistant" || message["type"] == "function_call" || message["type"] == "reasoning"
}

/// The messages, and the blocks and calls inside them.
fn parts(messages: &[Value]) -> impl Iterator<Item = &Value> {
    messages.iter().flat_map(|each| [each].into_iter().chain(items(&each["content"])).chain(items(&each["tool_calls"])))
}

fn call_id(part: &Value) -> Option<&Value> {
    match part["type"].as_str() {
        Some("tool_use" | "function") => Some(&part["id"]),
        Some("function_call") => Some(&part["call_id"]),
        _ => part.pointer("/toolUse/toolUseId"),
    }
}

/// A tool result's call id and content.
fn result(part: &Value) -> Option<(&Value, &Value)> {
    if part["type"] == "function_call_output" {
        return Some((&part["call_id"], &part["output"]));
    }
    let id = first(part, &["/tool_use_id", "/tool_call_id", "/toolResult/toolUseId"])?;
    Some((id, first(part, &["/content", "/toolResult/content"])?))
}

fn first<'a>(value: &'a Value, pointers: &[&str]) -> Option<&'a Value> {
    pointers.iter().find_map(|pointer| value.pointer(pointer))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of blocks.
fn words(content: &Value) -> String {
    let blocks = || items(content).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}
