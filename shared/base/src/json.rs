//! JSON from outside that goes into stored records.

use serde_json::Value;

/// Parsers refuse 128 levels, and a record adds its own, so a deeper value could be stored and never read again.
pub const MAX_DEPTH: usize = 64;

pub fn is_too_deep(value: &Value) -> bool {
    depth(value) > MAX_DEPTH
}

/// `value`, with a number such as `3.0` spelled `3`.
pub fn whole(value: Value) -> Value {
    let float = value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15);
    float.map_or(value, |float| (float as i64).into())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}
