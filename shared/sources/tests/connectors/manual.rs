//! The reference in docs/sources.md is made from the connectors. `UPDATE_DOCS=1 cargo test` rewrites it.

use crate::support::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/sources.md");
const MARK: &str = "<!-- The rest of this page is generated from the config types. -->\n";
const TABLE: &str = "| Key | Type | Default | Meaning |\n|---|---|---|---|\n";

/// A table row for each key that `keep` accepts, and for the keys of its items.
fn rows(prefix: &str, schema: &Value, keep: &dyn Fn(&str) -> bool) -> String {
    let row = |(name, key): (&String, &Value)| {
        let choices = key["enum"]
            .as_array()
            .map(|all| all.iter().map(|one| format!("`{}`", one.as_str().unwrap())).collect::<Vec<_>>());
        let kind = match (choices, key["writeOnly"] == true) {
            (Some(choices), _) => choices.join(", "),
            (None, true) => "secret".to_owned(),
            (None, false) => {
                key["type"].as_str().unwrap_or_else(|| panic!("{name} has no plain type: {key}")).to_owned()
            }
        };
        let required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let default = key.get("default").map(|value| format!("`{}`", value.to_string().trim_matches('"')));
        let default = if required { "required".to_owned() } else { default.unwrap_or_default() };
        let meaning = key["description"].as_str().unwrap_or_else(|| panic!("{name} has no description"));
        format!(
            "| `{prefix}{name}` | {kind} | {default} | {meaning} |\n{}",
            rows(&format!("{name}[]."), &key["items"], &|_| true)
        )
    };
    schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| keep(name)).map(row).collect()
}

fn reference() -> String {
    let [free_form, other] = [Webhook, HttpPoll].map(|connector| connector.describe().config_schema);
    let is_mapping =
        |name: &str| free_form["properties"].get(name).is_some() && other["properties"].get(name).is_some();
    let mut page = format!("\n## Mapping keys\n\n{TABLE}{}\n## Connectors\n", rows("", &free_form, &is_mapping));
    for info in Connector::ALL.iter().map(|connector| connector.describe()) {
        page += &format!("\n### `{}`\n\n{}\n\n", info.name, info.description);
        page += &format!("```{}\n{}\n```\n", info.snippet_language, info.snippet);
        let own = rows("", &info.config_schema, &|name| !is_mapping(name));
        if !own.is_empty() {
            page += &format!("\n{TABLE}{own}");
        }
    }
    page
}

#[test]
fn the_reference_is_current() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let current = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &current).unwrap();
    } else {
        assert!(page == current, "docs/sources.md is out of date: run the tests with UPDATE_DOCS=1");
    }
}

#[test]
fn every_schema_stands_alone_and_every_name_is_its_serialised_form() {
    for connector in Connector::ALL {
        assert!(!connector.describe().config_schema.to_string().contains("$ref"), "{connector}");
        assert_eq!(json!(connector), connector.to_string());
    }
}
