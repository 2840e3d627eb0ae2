//! The JSON Schema of a connector's config, from which forms and the reference are made.

use serde_json::{Map, Value, json};

use crate::connector::Spec;
use crate::mapping::MappingConfig;

pub(crate) fn of<T: utoipa::PartialSchema>() -> Value {
    let mut schema = json!(T::schema());
    simplify(&mut schema);
    schema
}

/// Gives each key one plain type. A form has no use for "or null", or for a description that is kept apart.
fn simplify(schema: &mut Value) {
    let Value::Object(members) = schema else { return };
    if let Some(Value::Array(parts)) = members.shift_remove("allOf").or_else(|| members.shift_remove("oneOf")) {
        for mut part in parts.into_iter().filter(|part| part["type"] != "null") {
            simplify(&mut part);
            for (name, value) in part.as_object().into_iter().flatten() {
                members.entry(name).or_insert_with(|| value.clone());
            }
        }
    }
    if let Some(Value::Array(types)) = members.get("type") {
        members["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
    }
    members.values_mut().for_each(simplify);
}

/// The connector's own keys, then its secrets, then its share of the mapping.
pub(crate) fn config(spec: &Spec) -> Value {
    let own = (spec.config.schema)();
    let mapping = of::<MappingConfig>();
    let mut properties: Map<String, Value> = own["properties"].as_object().cloned().unwrap_or_default();
    for name in spec.secrets {
        let secret = json!({"type": "string", "description": describe_secret(name), "writeOnly": true});
        properties.insert((*name).to_owned(), secret);
    }
    properties.extend(spec.mapping.iter().map(|name| ((*name).to_owned(), mapping["properties"][name].clone())));
    let required = own.get("required").cloned().unwrap_or_else(|| json!([]));
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn describe_secret(name: &str) -> &'static str {
    match name {
        "secret" => "The secret that the sender signs with. When it is set, a delivery needs a signature and no key.",
        "token" => "Sent as a bearer token. May be `credential:github/<name>`.",
        "password" => "The password for `username`.",
        "auth_value" => "The value of `auth_header`.",
        "dsn" => "The connection string, such as `postgres://tares:password@db.example.com/shop?sslmode=require`.",
        _ => "A secret.",
    }
}
