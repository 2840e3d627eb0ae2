//! The OpenAPI document, generated from the handlers.

use std::collections::BTreeMap;

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Info, Ref, RefOr, ResponseBuilder, Schema};
use utoipa::{OpenApi, ToSchema};

use crate::wire::ErrorBody;

#[derive(OpenApi)]
#[openapi(components(schemas(ErrorBody)))]
struct Base;

pub fn openapi() -> openapi::OpenApi {
    let mut document = Base::openapi().merge_from(crate::routes::all().into_openapi());
    document.info = Info::new("Tares", env!("CARGO_PKG_VERSION"));
    document.info.description =
        Some("Each operation's security requirement names the least role that may call it.".to_owned());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", bearer);
    let error = ResponseBuilder::new()
        .description("An error that names its cause. 503 is passing.")
        .content("application/json", Content::new(Some(Ref::from_schema_name(ErrorBody::name()))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), error.clone().into());
        }
    }
    allow_meta(&mut document.components.get_or_insert_default().schemas);
    document
}

/// An item is shown, and may be sent back, with `meta` beside its fields. A closed schema would rule that out.
fn allow_meta(schemas: &mut BTreeMap<String, RefOr<Schema>>) {
    fn open(schema: &mut RefOr<Schema>) {
        match schema {
            RefOr::T(Schema::Object(object)) => object.additional_properties = None,
            RefOr::T(Schema::AllOf(parts)) => parts.items.iter_mut().for_each(open),
            _ => {}
        }
    }
    let items: Vec<_> = schemas.keys().filter_map(|name| name.strip_prefix("Shown_")).map(str::to_owned).collect();
    let is_item = |name: &str| items.iter().any(|item| item == name.trim_start_matches("Shown_"));
    schemas.iter_mut().filter(|(name, _)| is_item(name)).for_each(|(_, schema)| open(schema));
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    #[test]
    fn the_committed_document_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
        let current = super::openapi().to_pretty_json().unwrap() + "\n";
        if env::var_os("TARES_UPDATE_OPENAPI").is_some() {
            fs::write(path, &current).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == current, "docs/openapi.json is out of date; run `make openapi`");
    }
}
