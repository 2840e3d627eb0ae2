//! An agent's `tool_rules`. Pure.

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::Entity;
use crate::catalog::{Agent, Mode, ToolRule};
use crate::runs::Target;

const ENTITY: &str = "{entity}";

/// The first rule that matches, under either spelling of the tool's name.
pub(crate) fn rule_for<'a>(agent: &'a Agent, target: &Target) -> Option<&'a ToolRule> {
    let names = [target.name.clone(), target.plain_name()];
    agent.tool_rules.iter().find(|rule| names.iter().any(|name| matches(&rule.tool.split('*').collect_vec(), name)))
}

/// Whether `text` is `pieces` in order, with anything between them.
fn matches(pieces: &[impl AsRef<str>], text: &str) -> bool {
    match pieces {
        [] => false,
        [whole] => whole.as_ref() == text,
        [first, middle @ .., last] => {
            let between = text.strip_prefix(first.as_ref()).and_then(|rest| rest.strip_suffix(last.as_ref()));
            between
                .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_ref())?.1)))
                .is_some()
        }
    }
}

/// Why `rule` refuses a call with `arguments`, if it does.
pub(super) fn check(rule: &ToolRule, arguments: &Map<String, Value>, entity: &Entity) -> Result<(), String> {
    if rule.mode == Mode::Deny {
        return Err("a rule denies this tool".to_owned());
    }
    for (name, required) in &rule.require {
        let nested = || {
            let (first, rest) = name.split_once('.')?;
            rest.split('.').try_fold(arguments.get(first)?, |value, key| value.get(key))
        };
        // Where a name can be read both ways, the server might read it either way.
        let given = arguments.get(name).into_iter().chain(nested()).collect_vec();
        if given.is_empty() || !given.iter().all(|given| meets(given, required, entity)) {
            return Err(format!("a rule requires the argument `{name}` to be {}", fill(required, entity)));
        }
    }
    Ok(())
}

fn meets(given: &Value, required: &Value, entity: &Entity) -> bool {
    match (required, given) {
        (Value::Array(choices), Value::Array(_)) => fill(required, entity) == *given && !choices.is_empty(),
        (Value::Array(choices), _) => choices.iter().any(|choice| meets(given, choice, entity)),
        (Value::String(pattern), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
            // Split before the entity goes in, so that a `*` in its value is only a character.
            let pieces =
                pattern.split('*').map(|piece| piece.replace(ENTITY, entity.value().unwrap_or_default())).collect_vec();
            let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
            (entity.value().is_some() || !pattern.contains(ENTITY)) && matches(&pieces, &text)
        }
        (Value::Number(required), Value::Number(given)) => {
            required == given || (given.is_f64() && required.as_f64() == given.as_f64())
        }
        _ => fill(required, entity) == *given,
    }
}

fn fill(value: &Value, entity: &Entity) -> Value {
    match value {
        Value::String(text) => text.replace(ENTITY, entity.value().unwrap_or(ENTITY)).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, entity)).collect(),
        Value::Object(fields) => fill_in(fields, entity).into(),
        other => other.clone(),
    }
}

/// `arguments` with the entity's value for each `{entity}`, which stays if the run has none.
pub(crate) fn fill_in(arguments: &Map<String, Value>, entity: &Entity) -> Map<String, Value> {
    arguments.iter().map(|(name, value)| (name.clone(), fill(value, entity))).collect()
}

pub(super) fn mentions_entity(arguments: &Map<String, Value>) -> bool {
    arguments.values().any(|value| value.to_string().contains(ENTITY))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn allows(require: Value, arguments: Value, entity: &str) -> bool {
        let rule = serde_json::from_value(json!({"tool": "*", "require": require})).unwrap();
        let labels = (!entity.is_empty()).then(|| ("service".to_owned(), entity.to_owned()));
        check(&rule, arguments.as_object().unwrap(), &Entity::new(labels.into_iter().collect(), None)).is_ok()
    }

    #[test]
    fn the_entity_is_a_literal() {
        let own = || json!({"service": "{entity}"});
        assert!(allows(own(), json!({"service": "cart"}), "cart"));
        assert!(!allows(own(), json!({"service": "payments"}), "*"));
        assert!(!allows(own(), json!({"service": ["cart", "payments"]}), "cart"));
        assert!(!allows(own(), json!({}), "cart"));
        assert!(!allows(own(), json!({"service": ""}), ""));
        assert!(!allows(own(), json!({"service": "{entity}"}), ""));
    }

    #[test]
    fn a_requirement_may_be_a_pattern_a_list_or_nested() {
        assert!(allows(json!({"pod": "{entity}-*"}), json!({"pod": "cart-7d9"}), "cart"));
        assert!(!allows(json!({"pod": "{entity}-*"}), json!({"pod": "x-cart-7d9"}), "cart"));
        assert!(allows(json!({"replicas": [1, 2]}), json!({"replicas": 2.0}), "cart"));
        assert!(!allows(json!({"replicas": [1, 2]}), json!({"replicas": 0}), "cart"));
        assert!(allows(json!({"target.env": "prod"}), json!({"target": {"env": "prod"}}), "cart"));
        assert!(!allows(json!({"target.env": "dev"}), json!({"target.env": "dev", "target": {"env": "prod"}}), "cart"));
    }

    #[test]
    fn patterns_agree_with_regular_expressions() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut word = |letters: &[u8]| {
            (0..random.usize(..7)).map(|_| letters[random.usize(..letters.len())] as char).collect::<String>()
        };
        for _ in 0..300 {
            let pattern = word(b"ab*");
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            for text in (0..20).map(|_| word(b"ab")) {
                assert_eq!(
                    matches(&pattern.split('*').collect_vec(), &text),
                    regex.is_match(&text),
                    "{pattern} on {text}"
                );
            }
        }
    }
}
