//! Amazon Bedrock's Converse format.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::wire::{self, Draft, Json, NOTHING, Side, tokens};
use crate::{Request, Turn, Usage};

pub fn encode(model: &str, request: &Request) -> serde_json::Result<Vec<u8>> {
    // Other families refuse cache points, and a status on a result.
    let is_claude = model.contains("claude");
    let cache_point = is_claude.then(|| json!({"cachePoint": {"type": "default"}}));
    let mut settings = json!({"inferenceConfig": {"maxTokens": request.max_output_tokens}});
    if !request.system.trim().is_empty() {
        settings["system"] = [json!({"text": request.system})].into_iter().chain(cache_point.clone()).collect();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let description = wire::description(tool);
            json!({"toolSpec": {"name": tool.name, "description": description, "inputSchema": {"json": tool.schema}}})
        });
        settings["toolConfig"] = json!({"tools": tools.collect::<Value>()});
    }
    let sides = wire::sides(request);
    let mut messages = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        messages.push(match side {
            Side::Assistant(turn) => Json::Assistant { role: "assistant", content: serde_json::from_str(&turn.raw)? },
            Side::User { results, texts } => {
                let results = results.iter().map(|result| {
                    let text =
                        if is_claude { wire::or_nothing(&result.text).into() } else { wire::marked_text(result) };
                    let content = [json!({"text": text})];
                    let mut block = json!({"toolResult": {"toolUseId": result.call_id, "content": content}});
                    if result.is_error && is_claude {
                        block["toolResult"]["status"] = "error".into();
                    }
                    block
                });
                let texts = texts.iter().map(|text| json!({"text": text}));
                let end = cache_point.clone().filter(|_| index + 1 == sides.len());
                Json::Built(json!({"role": "user", "content": results.chain(texts).chain(end).collect::<Value>()}))
            }
        });
    }
    wire::body(settings, "messages", messages)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    output: Output,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Output {
    message: Reply,
}

#[derive(Deserialize)]
struct Reply {
    content: Box<RawValue>,
}

pub fn decode(request: &Request, body: &[u8]) -> serde_json::Result<Turn> {
    let answer: Answer = serde_json::from_slice(body)?;
    let usage = Usage {
        input_tokens: tokens(&answer.usage, "/inputTokens"),
        output_tokens: tokens(&answer.usage, "/outputTokens"),
        cache_read_tokens: tokens(&answer.usage, "/cacheReadInputTokens"),
        cache_write_tokens: tokens(&answer.usage, "/cacheWriteInputTokens"),
    };
    let stop = wire::stop_reason(answer.stop_reason.as_deref());
    Draft::new(request, stop).finish(&answer.output.message.content, usage, read)
}

fn read(draft: &mut Draft, content: &mut Value) -> Option<()> {
    let blocks = content.as_array_mut()?;
    blocks.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
    for block in blocks.iter_mut() {
        if let Some(text) = block["text"].as_str() {
            draft.say(text);
        } else if let Some(call) = block.get_mut("toolUse").filter(|call| call.is_object()) {
            let arguments = wire::take_arguments(&mut call["input"], json!({}));
            call["toolUseId"] = draft.call(&call["toolUseId"], &call["name"], arguments);
        }
    }
    if draft.is_empty() {
        blocks.push(json!({"text": NOTHING}));
    }
    Some(())
}
