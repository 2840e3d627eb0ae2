//! A tool's result as text.

use serde_json::Value;

/// Never empty. Binary content becomes a short note.
pub fn render(result: &Value) -> String {
    let blocks = match &result["content"] {
        Value::Array(blocks) => blocks.as_slice(),
        Value::Null => &[],
        single => std::slice::from_ref(single),
    };
    let mut parts: Vec<String> = blocks.iter().map(render_block).filter(|part| !part.trim().is_empty()).collect();
    // Servers are meant to repeat structured content as text, so it is added only where there is none.
    let has_text = blocks.iter().any(|block| block["text"].as_str().is_some_and(|text| !text.trim().is_empty()));
    if !has_text && !result["structuredContent"].is_null() {
        parts.push(result["structuredContent"].to_string());
    }
    match (parts.is_empty(), result["isError"] == true) {
        (false, _) => parts.join("\n"),
        (true, false) => "(the tool succeeded and returned nothing)".to_owned(),
        (true, true) => "(the tool failed and gave no reason)".to_owned(),
    }
}

fn render_block(block: &Value) -> String {
    match block["type"].as_str() {
        Some("text") => field(block, "text").to_owned(),
        Some(kind @ ("image" | "audio")) => binary_note(kind, block, "data"),
        Some("resource") => {
            let resource = &block["resource"];
            match resource["text"].as_str() {
                Some(text) => format!("[resource {}]\n{text}", field(resource, "uri")),
                None => binary_note(&format!("resource {}", field(resource, "uri")), resource, "blob"),
            }
        }
        Some("resource_link") => {
            let words = ["uri", "name", "description"].map(|name| field(block, name));
            format!("[link: {}]", words.join(" ").trim())
        }
        _ => block.as_str().map_or_else(|| block.to_string(), str::to_owned),
    }
}

fn binary_note(what: &str, block: &Value, base64_field: &str) -> String {
    let bytes = field(block, base64_field).trim_end_matches('=').len() * 3 / 4;
    format!("[{what} left out: {}, {bytes} bytes]", block["mimeType"].as_str().unwrap_or("binary"))
}

fn field<'a>(block: &'a Value, name: &str) -> &'a str {
    block[name].as_str().unwrap_or_default()
}
