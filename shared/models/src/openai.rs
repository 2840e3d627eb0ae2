//! OpenAI's chat completions, which Ollama, vLLM, llama.cpp and most gateways speak too.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::wire::{self, Draft, Json, NOTHING, Side, tokens};
use crate::{Request, Stop, Turn, Usage};

pub fn encode(model: &str, request: &Request) -> serde_json::Result<Vec<u8>> {
    let version = gpt_version(model);
    // OpenAI's reasoning models refuse the older name, and some compatible servers know no other.
    let is_openai = version.is_some() || ["o1", "o3", "o4"].iter().any(|family| model.starts_with(family));
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let mut settings = json!({"model": model, limit: request.max_output_tokens});
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function =
                json!({"name": tool.name, "description": wire::description(tool), "parameters": tool.schema});
            json!({"type": "function", "function": function})
        });
        settings["tools"] = tools.collect();
        if version.is_some_and(|version| version >= (5, 4)) {
            // In this format these models take tools only without reasoning.
            settings["reasoning_effort"] = "none".into();
        }
    }
    let mut messages = vec![Json::Built(json!({"role": "system", "content": wire::or_nothing(&request.system)}))];
    for side in wire::sides(request) {
        match side {
            Side::Assistant(turn) => messages.push(Json::Replayed(serde_json::from_str(&turn.raw)?)),
            Side::User { results, texts } => {
                messages.extend(results.iter().map(|result| {
                    Json::Built(
                        json!({"role": "tool", "tool_call_id": result.call_id, "content": wire::marked_text(result)}),
                    )
                }));
                messages.extend(user_message(&texts));
            }
        }
    }
    wire::body(settings, "messages", messages)
}

pub fn user_message(texts: &[&str]) -> Option<Json<'static>> {
    (!texts.is_empty()).then(|| Json::Built(json!({"role": "user", "content": texts.join("\n\n")})))
}

/// `(6, 1)` for `gpt-6.1-terra`.
fn gpt_version(model: &str) -> Option<(u32, u32)> {
    let version = model.rsplit('/').next()?.strip_prefix("gpt-")?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[derive(Deserialize)]
struct Answer {
    choices: Vec<Choice>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Choice {
    message: Box<RawValue>,
    finish_reason: Option<String>,
}

pub fn decode(request: &Request, body: &[u8]) -> serde_json::Result<Turn> {
    let answer: Answer = serde_json::from_slice(body)?;
    let choice = answer.choices.first().ok_or_else(|| wire::malformed("it has no choices"))?;
    let stop = match choice.finish_reason.as_deref() {
        Some("length") => Stop::Length,
        Some("content_filter") => Stop::Refused,
        _ => Stop::Done,
    };
    Draft::new(request, stop).finish(&choice.message, usage(&answer.usage, "prompt", "completion"), read)
}

/// OpenAI counts cached tokens among the input.
pub fn usage(usage: &Value, input: &str, output: &str) -> Usage {
    let cached = tokens(usage, &format!("/{input}_tokens_details/cached_tokens"));
    Usage {
        input_tokens: tokens(usage, &format!("/{input}_tokens")).saturating_sub(cached),
        output_tokens: tokens(usage, &format!("/{output}_tokens")),
        cache_read_tokens: cached,
        cache_write_tokens: 0,
    }
}

fn read(draft: &mut Draft, message: &mut Value) -> Option<()> {
    let fields = message.as_object_mut()?;
    fields.insert("role".to_owned(), "assistant".into());
    // Servers send an empty list of calls, which OpenAI refuses in a request.
    fields.retain(|name, value| name != "tool_calls" || value.as_array().is_some_and(|calls| !calls.is_empty()));
    match &message["content"] {
        Value::String(text) => draft.say(text),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).for_each(|text| draft.say(text)),
        _ => {}
    }
    for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
        let function = call.get_mut("function").filter(|function| function.is_object())?;
        let arguments = wire::take_arguments(&mut function["arguments"], "{}".into());
        call["id"] = draft.call(&call["id"], &call["function"]["name"], arguments);
        call["type"] = "function".into();
    }
    if draft.is_empty() {
        message["content"] = NOTHING.into();
    }
    if let Some(refusal) = message["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
        draft.refuse(refusal);
    }
    Some(())
}
