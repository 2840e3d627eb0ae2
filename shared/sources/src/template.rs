//! `text_template`: text with `{field}` placeholders.

use crate::json::Json;
use crate::limits;

#[derive(Debug)]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(char),
    Field(String),
}

impl Template {
    /// `{{` and `}}` are braces.
    pub fn parse(template: &str) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), template);
        while let Some(first) = rest.chars().next() {
            if rest.starts_with("{{") || rest.starts_with("}}") {
                parts.push(Part::Literal(first));
                rest = &rest[2..];
            } else if first == '{' {
                let (field, after) =
                    rest[1..].split_once('}').ok_or("a `{` is never closed; write `{{` for a brace")?;
                parts.push(Part::Field(field.trim().to_owned()));
                rest = after;
            } else {
                parts.push(Part::Literal(first));
                rest = &rest[first.len_utf8()..];
            }
        }
        Ok(Self(parts))
    }

    /// The text for `record`, unless it has none of the fields. A missing field is left blank.
    pub fn render(&self, record: &Json) -> Option<String> {
        let (mut text, mut asked, mut found) = (String::new(), false, false);
        for part in &self.0 {
            match part {
                Part::Literal(literal) => text.push(*literal),
                Part::Field(_) if text.len() > limits::TEXT_BYTES => {}
                Part::Field(path) => {
                    let value = record.get(path);
                    (asked, found) = (true, found || value.is_some());
                    text.push_str(&value.and_then(Json::display).unwrap_or_default());
                }
            }
        }
        (found || !asked).then_some(text)
    }
}
