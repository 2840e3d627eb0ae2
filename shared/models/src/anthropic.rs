//! Anthropic's Messages format.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::wire::{self, Draft, Json, NOTHING, Side, tokens};
use crate::{Request, Turn, Usage};

pub const VERSION: &str = "2023-06-01";

pub fn encode(model: &str, request: &Request) -> serde_json::Result<Vec<u8>> {
    let cache = json!({"type": "ephemeral"});
    let mut settings = json!({"model": model, "max_tokens": request.max_output_tokens});
    if !request.system.trim().is_empty() {
        settings["system"] = json!([{"type": "text", "text": request.system, "cache_control": cache}]);
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        settings["tools"] = tools
            .map(|tool| json!({"name": tool.name, "description": wire::description(tool), "input_schema": tool.schema}))
            .collect();
    }
    let sides = wire::sides(request);
    let mut messages = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        messages.push(match side {
            Side::Assistant(turn) => Json::Assistant { role: "assistant", content: serde_json::from_str(&turn.raw)? },
            Side::User { results, texts } => {
                let results = results.iter().map(|result| {
                    let text = wire::or_nothing(&result.text);
                    json!({"type": "tool_result", "tool_use_id": result.call_id, "content": text, "is_error": result.is_error})
                });
                let mut content: Vec<Value> = results.chain(texts.iter().map(|text| text_block(text))).collect();
                if let Some(last) = content.last_mut().filter(|_| index + 1 == sides.len()) {
                    last["cache_control"] = cache.clone();
                }
                Json::Built(json!({"role": "user", "content": content}))
            }
        });
    }
    wire::body(settings, "messages", messages)
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[derive(Deserialize)]
struct Answer {
    content: Box<RawValue>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

pub fn decode(request: &Request, body: &[u8]) -> serde_json::Result<Turn> {
    let answer: Answer = serde_json::from_slice(body)?;
    let usage = Usage {
        input_tokens: tokens(&answer.usage, "/input_tokens"),
        output_tokens: tokens(&answer.usage, "/output_tokens"),
        cache_read_tokens: tokens(&answer.usage, "/cache_read_input_tokens"),
        cache_write_tokens: tokens(&answer.usage, "/cache_creation_input_tokens"),
    };
    Draft::new(request, wire::stop_reason(answer.stop_reason.as_deref())).finish(&answer.content, usage, read)
}

fn read(draft: &mut Draft, content: &mut Value) -> Option<()> {
    let blocks = content.as_array_mut()?;
    blocks
        .retain(|block| block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty()));
    for block in blocks.iter_mut() {
        if block["type"] == "text" {
            draft.say(block["text"].as_str()?);
        } else if block["type"] == "tool_use" {
            let arguments = wire::take_arguments(&mut block["input"], json!({}));
            block["id"] = draft.call(&block["id"], &block["name"], arguments);
        }
    }
    if draft.is_empty() {
        blocks.push(text_block(NOTHING));
    }
    Some(())
}
