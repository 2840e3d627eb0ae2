//! Tools' schemas, reshaped so that no provider refuses the whole request over one of them.

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use tares_base::json::is_too_deep;

/// How many branches and references are followed at the root. References can loop or multiply.
const MAX_BRANCHES: usize = 200;
/// Each branch may copy the whole schema, so a large one gets fewer.
const MAX_COPIED_BYTES: usize = 4 << 20;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const KEPT_AT_ROOT: [&str; 4] = ["$defs", "definitions", "description", "patternProperties"];

/// A plain object schema that accepts whatever `schema` does. What it cannot express goes into its description.
pub fn portable(schema: &Value) -> Value {
    let mut root = if is_too_deep(schema) { json!({}) } else { schema.clone() };
    mend(&mut root);
    let mut branches = (MAX_COPIED_BYTES / root.to_string().len()).clamp(2, MAX_BRANCHES);
    let mut shape = Shape::of(&root, &root, &mut branches);
    let is_closed = root["additionalProperties"] == false && shape.notes.is_empty();
    let set_aside = shape.set_aside_illegal_names();

    let mut portable = json!({"type": "object", "properties": shape.properties});
    if !shape.required.is_empty() {
        portable["required"] = shape.required.into_iter().collect();
    }
    if (is_closed && !set_aside) || root["additionalProperties"].is_object() || root["additionalProperties"] == true {
        portable["additionalProperties"] = root["additionalProperties"].clone();
    }
    for (key, value) in KEPT_AT_ROOT.into_iter().filter_map(|key| Some((key, root.get(key)?))) {
        portable[key] = value.clone();
    }
    if !shape.notes.is_empty() {
        let description = root["description"].as_str().unwrap_or_default();
        portable["description"] = format!("{description} {}", shape.notes.join(" ")).trim().into();
    }
    portable
}

#[derive(Default)]
struct Shape {
    properties: Map<String, Value>,
    required: IndexSet<String>,
    notes: Vec<String>,
}

impl Shape {
    fn of(schema: &Value, root: &Value, branches_left: &mut usize) -> Self {
        let Some(left) = branches_left.checked_sub(1) else { return Self::default() };
        *branches_left = left;
        let list = |key: &str| schema[key].as_array().into_iter().flatten();
        let mut shape = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: list("required").filter_map(|name| name.as_str().map(str::to_owned)).collect(),
            notes: Vec::new(),
        };
        let referred = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for part in referred.into_iter().chain(list("allOf")) {
            shape.add(Self::of(part, root, branches_left));
        }
        for key in ["anyOf", "oneOf"] {
            shape.add(Self::either(list(key).map(|branch| Self::of(branch, root, branches_left)).collect()));
        }
        shape
    }

    fn add(&mut self, other: Self) {
        for (name, property) in other.properties {
            self.properties.entry(name).or_insert(property);
        }
        self.required.extend(other.required);
        self.notes.extend(other.notes);
    }

    /// Every branch's properties, of which only those that all branches require are required.
    fn either(branches: Vec<Self>) -> Self {
        let mut shape = Self::default();
        let Some(first) = branches.first() else { return shape };
        let always = |name: &&String| branches.iter().all(|branch| branch.required.contains(*name));
        shape.required = first.required.iter().filter(always).cloned().collect();
        if branches.iter().any(|branch| branch.required.len() > shape.required.len()) {
            let sets: Vec<String> =
                branches.iter().map(|branch| format!("({})", branch.required.iter().join(", "))).collect();
            shape.notes.push(format!("Give one of these sets of arguments: {}.", sets.join(" or ")));
        }
        for name in branches.iter().flat_map(|branch| branch.properties.keys()) {
            shape.properties.entry(name).or_insert_with(|| {
                let mut forms: Vec<&Value> = branches.iter().filter_map(|branch| branch.properties.get(name)).collect();
                forms.dedup();
                if let [only] = forms[..] { only.clone() } else { json!({"anyOf": forms}) }
            });
        }
        shape
    }

    /// Anthropic refuses a property named `$filter` or `ids[]`, but a model may still pass one.
    fn set_aside_illegal_names(&mut self) -> bool {
        let is_legal = |name: &str| {
            (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let notes_before = self.notes.len();
        for (name, property) in self.properties.iter().filter(|(name, _)| !is_legal(name)) {
            let verb = if self.required.contains(name) { "needs" } else { "takes" };
            self.notes.push(format!("Also {verb} the argument `{name}`: {property}."));
        }
        self.properties.retain(|name, _| is_legal(name));
        self.required.retain(|name| is_legal(name));
        self.notes.len() > notes_before
    }
}

/// Drops the keywords that are not valid JSON Schema 2020-12, at any depth.
fn mend(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        if !schema.is_boolean() {
            *schema = json!({});
        }
        return;
    };
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    keywords.retain(|key, value| match key.as_str() {
        "$schema" => false,
        "type" => is_type(value) || value.as_array().is_some_and(|names| names.iter().all(is_type)),
        "properties" | "patternProperties" | "$defs" | "definitions" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        "enum" | "allOf" | "anyOf" | "oneOf" => value.as_array().is_some_and(|list| !list.is_empty()),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "description" | "title" => value.is_string(),
        "const" | "default" => true,
        _ => !value.is_null(),
    });
    // OpenAI refuses an array that does not say what it holds.
    if keywords.get("type").is_some_and(|name| name == "array") {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(mend);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => list.iter_mut().for_each(mend),
            ("items" | "additionalProperties" | "not", inner) => mend(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_schema_is_unchanged() {
        let properties = json!({"type": {"type": "string", "default": null}});
        let plain =
            json!({"type": "object", "properties": properties, "required": ["type"], "additionalProperties": false});
        assert_eq!(portable(&plain), plain);
    }

    #[test]
    fn a_missing_or_endless_schema_is_an_empty_object() {
        let endless = json!({"allOf": [{"$ref": "#"}, {"$ref": "#"}]});
        for odd in [json!(null), json!(true), json!({"properties": null, "required": null}), endless] {
            assert_eq!(portable(&odd), json!({"type": "object", "properties": {}}));
        }
    }

    #[test]
    fn alternatives_at_the_root_become_one_object() {
        let by_name = json!({"properties": {"by": {"const": "name"}, "name": {}}, "required": ["by", "name"]});
        let by_id = json!({"properties": {"by": {"const": "id"}, "id": {}}, "required": ["by", "id"]});
        let schema = portable(&json!({"oneOf": [by_name, {"$ref": "#/$defs/id"}], "$defs": {"id": by_id}}));
        assert_eq!(
            schema["properties"],
            json!({"by": {"anyOf": [{"const": "name"}, {"const": "id"}]}, "name": {}, "id": {}})
        );
        assert_eq!(schema["required"], json!(["by"]));
        assert_eq!(schema["description"], "Give one of these sets of arguments: (by, name) or (by, id).");
    }

    #[test]
    fn what_providers_refuse_further_down_is_mended() {
        let properties = json!({"ids": {"type": "array", "required": true}, "$top": {"type": "int"}});
        let schema = portable(&json!({"properties": properties, "additionalProperties": false}));
        let properties = json!({"ids": {"type": "array", "items": {}}});
        let description = "Also takes the argument `$top`: {}.";
        assert_eq!(schema, json!({"type": "object", "properties": properties, "description": description}));
    }
}
