//! The JSON Schema of a connector's config, from which forms and the reference are made.

use serde_json::{Map, Value, json};

use crate::connector::Spec;
use crate::mapping::MappingConfig;

pub(crate) fn of<T: utoipa::PartialSchema>() -> Value {
    let mut schema = json!(T::schema());
    drop_nulls(&mut schema);
    schema
}

/// A form has no use for "or null": an optional key is one that is not required.
fn drop_nulls(schema: &mut Value) {
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
    }
    if let Value::Object(members) = schema {
        members.values_mut().for_each(drop_nulls);
    }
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
        _ => "The connection string, such as `postgres://tares:password@db.example.com/shop?sslmode=require`.",
    }
}
