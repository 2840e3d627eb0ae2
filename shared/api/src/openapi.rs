//! The OpenAPI document, generated from the handlers.

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Info, Ref, ResponseBuilder};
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
    document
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
