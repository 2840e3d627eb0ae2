//! OpenAI's Responses format, with nothing stored at the provider.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::wire::{self, Draft, Json, Side};
use crate::{Request, Stop, Turn, openai};

pub fn encode(model: &str, request: &Request) -> serde_json::Result<Vec<u8>> {
    let tools = request.tools.iter().map(|tool| {
        let description = wire::description(tool);
        // Strict is the default here, and few MCP schemas meet it.
        json!({"type": "function", "name": tool.name, "description": description, "parameters": tool.schema, "strict": false})
    });
    let mut settings = json!({
        "model": model,
        "instructions": request.system,
        "tools": tools.collect::<Value>(),
        "max_output_tokens": request.max_output_tokens,
        "store": false,
    });
    // The GPT-4 family does not reason, and refuses this.
    if !model.contains("gpt-4") {
        settings["include"] = json!(["reasoning.encrypted_content"]);
    }
    let mut input = Vec::new();
    for side in wire::sides(request) {
        match side {
            Side::Assistant(turn) => {
                input.extend(serde_json::from_str::<Vec<&RawValue>>(&turn.raw)?.into_iter().map(Json::Replayed));
            }
            Side::User { results, texts } => {
                input.extend(results.iter().map(|result| {
                    let output = wire::marked_text(result);
                    Json::Built(json!({"type": "function_call_output", "call_id": result.call_id, "output": output}))
                }));
                input.extend(openai::user_message(&texts));
            }
        }
    }
    wire::body(settings, "input", input)
}

#[derive(Deserialize)]
struct Answer {
    output: Box<RawValue>,
    status: Option<String>,
    #[serde(default)]
    incomplete_details: Value,
    #[serde(default)]
    usage: Value,
}

pub fn decode(request: &Request, body: &[u8]) -> serde_json::Result<Turn> {
    let answer: Answer = serde_json::from_slice(body)?;
    let stop = match answer.status.as_deref() {
        Some("failed") => return Err(wire::malformed("the response failed")),
        Some("incomplete") if answer.incomplete_details["reason"] == "content_filter" => Stop::Refused,
        Some("incomplete") => Stop::Length,
        _ => Stop::Done,
    };
    Draft::new(request, stop).finish(&answer.output, openai::usage(&answer.usage, "input", "output"), read)
}

fn read(draft: &mut Draft, output: &mut Value) -> Option<()> {
    let items = output.as_array_mut()?;
    // Reasoning is refused on replay without the item that followed it.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    for item in items {
        if item["type"] == "function_call" {
            let arguments = wire::take_arguments(&mut item["arguments"], "{}".into());
            item["call_id"] = draft.call(&item["call_id"], &item["name"], arguments);
        } else if item["type"] == "message" {
            for part in item["content"].as_array()? {
                match (part["text"].as_str(), part["refusal"].as_str()) {
                    (Some(text), _) => draft.say(text),
                    (_, Some(refusal)) => draft.refuse(refusal),
                    _ => {}
                }
            }
        }
    }
    Some(())
}
