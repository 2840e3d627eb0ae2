//! What the scripted model answers.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};

use super::{Asked, Format};
use crate::Latch;

/// The default is a turn with no content.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    text: Option<String>,
    calls: Vec<(String, Value)>,
    signature: Option<String>,
    is_cut_off: bool,
    /// A status and a body, in place of a turn.
    verbatim: Option<(u16, String)>,
    headers: Vec<(&'static str, String)>,
    pub(super) delay: Duration,
    pub(super) latch: Option<Latch>,
}

impl Reply {
    /// What every turn reports: uncached input, output and cached input.
    pub const TOKENS: (u64, u64, u64) = (1_000, 100, 400);

    pub fn say(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    /// In OpenAI's formats, `arguments` that are a JSON string are sent as they stand, valid or not.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    pub fn conclude(summary: &str) -> Self {
        Self::call("conclude", json!({"outcome": "finding", "summary": summary}))
    }

    pub fn failure(status: u16, message: &str) -> Self {
        Self::verbatim(status, &json!({"error": {"message": message}}).to_string())
    }

    pub fn verbatim(status: u16, body: &str) -> Self {
        Self { verbatim: Some((status, body.to_owned())), ..Self::default() }
    }

    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.to_owned(), arguments));
        self
    }

    /// Begins with a thinking block under this signature.
    pub fn thinking(self, signature: &str) -> Self {
        Self { signature: Some(signature.to_owned()), ..self }
    }

    /// Stops at the output limit.
    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn held_by(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    pub(super) fn into_response(self, asked: &Asked) -> Response {
        if let Some((status, body)) = self.verbatim {
            let status = StatusCode::from_u16(status).unwrap();
            return (status, [("content-type", "application/json")], AppendHeaders(self.headers), body).into_response();
        }
        let turn = asked.turn();
        let mut body = match asked.format {
            Format::Anthropic => self.anthropic(turn),
            Format::Openai => self.openai(turn),
            Format::OpenaiResponses => self.openai_responses(turn),
            Format::Bedrock => self.bedrock(turn),
        };
        body["id"] = format!("answer_{turn}").into();
        body["model"] = asked.request.json["model"].clone();
        Json(body).into_response()
    }

    fn blocks(
        &self,
        turn: usize,
        thinking: impl Fn(&str) -> Value,
        text: impl Fn(&str) -> Value,
        call: impl Fn(String, &str, &Value) -> Value,
    ) -> Vec<Value> {
        let before = self.signature.as_deref().map(thinking).into_iter().chain(self.text.as_deref().map(text));
        before.chain(self.each_call(turn, call)).collect()
    }

    fn each_call(&self, turn: usize, call: impl Fn(String, &str, &Value) -> Value) -> Vec<Value> {
        let calls = self.calls.iter().enumerate();
        calls.map(|(index, (name, arguments))| call(format!("call_{turn}_{index}"), name, arguments)).collect()
    }

    fn stop<'a>(&self, [cut_off, done, calling]: [&'a str; 3]) -> &'a str {
        match (self.is_cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (false, true) => done,
            (false, false) => calling,
        }
    }

    fn anthropic(&self, turn: usize) -> Value {
        let (input, output, cached) = Self::TOKENS;
        let content = self.blocks(
            turn,
            |signature| json!({"type": "thinking", "thinking": "", "signature": signature}),
            |text| json!({"type": "text", "text": text}),
            |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        );
        json!({
            "type": "message", "role": "assistant", "content": content,
            "stop_reason": self.stop(["max_tokens", "end_turn", "tool_use"]),
            "usage": {"input_tokens": input, "output_tokens": output, "cache_read_input_tokens": cached},
        })
    }

    fn bedrock(&self, turn: usize) -> Value {
        let (input, output, cached) = Self::TOKENS;
        let content = self.blocks(
            turn,
            |signature| json!({"reasoningContent": {"reasoningText": {"text": "", "signature": signature}}}),
            |text| json!({"text": text}),
            |id, name, input| json!({"toolUse": {"toolUseId": id, "name": name, "input": input}}),
        );
        json!({
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": self.stop(["max_tokens", "end_turn", "tool_use"]),
            "usage": {"inputTokens": input, "outputTokens": output, "cacheReadInputTokens": cached},
        })
    }

    fn openai(&self, turn: usize) -> Value {
        let (input, output, cached) = Self::TOKENS;
        let calls = self.each_call(turn, |id, name, arguments| {
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}})
        });
        let mut message = json!({"role": "assistant", "content": self.text, "tool_calls": calls});
        if let Some(signature) = &self.signature {
            message["reasoning_content"] = signature.as_str().into();
        }
        let details = json!({"cached_tokens": cached});
        json!({
            "choices": [{"index": 0, "message": message, "finish_reason": self.stop(["length", "stop", "tool_calls"])}],
            "usage": {"prompt_tokens": input + cached, "completion_tokens": output, "prompt_tokens_details": details},
        })
    }

    fn openai_responses(&self, turn: usize) -> Value {
        let (input, output, cached) = Self::TOKENS;
        let items = self.blocks(
            turn,
            |signature| json!({"type": "reasoning", "summary": [], "encrypted_content": signature}),
            |text| json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
            |id, name, sent| json!({"type": "function_call", "call_id": id, "name": name, "arguments": as_text(sent)}),
        );
        let details = json!({"cached_tokens": cached});
        json!({
            "output": items, "status": self.stop(["incomplete", "completed", "completed"]),
            "usage": {"input_tokens": input + cached, "output_tokens": output, "input_tokens_details": details},
        })
    }
}

fn as_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}
