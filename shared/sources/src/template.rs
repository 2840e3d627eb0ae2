//! `text_template`: text with `{field}` placeholders.

use crate::json::Json;
use crate::limits;

#[derive(Debug)]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(char),
    Field { path: String, decimals: Option<usize> },
}

impl Template {
    /// `{{` and `}}` are braces, and `{field:.2f}` rounds a number.
    pub fn parse(template: &str) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), template);
        while let Some(first) = rest.chars().next() {
            if rest.starts_with("{{") || rest.starts_with("}}") {
                parts.push(Part::Literal(first));
                rest = &rest[2..];
            } else if first == '{' {
                let (field, after) =
                    rest[1..].split_once('}').ok_or("a `{` is never closed; write `{{` for a brace")?;
                let rounded = field.strip_suffix('f').and_then(|field| field.rsplit_once(":."));
                let rounded = rounded.and_then(|(path, decimals)| Some((path, decimals.parse::<u8>().ok()?.into())));
                let path = rounded.map_or(field, |(path, _)| path).trim().to_owned();
                parts.push(Part::Field { path, decimals: rounded.map(|(_, decimals)| decimals) });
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
                Part::Field { .. } if text.len() > limits::TEXT_BYTES => {}
                Part::Field { path, decimals } => {
                    let value = record.get(path);
                    (asked, found) = (true, found || value.is_some());
                    match decimals.and_then(|decimals| Some((decimals, record.number(path)?))) {
                        Some((decimals, number)) => text.push_str(&format!("{number:.decimals$}")),
                        None => text.push_str(&value.and_then(Json::display).unwrap_or_default()),
                    }
                }
            }
        }
        (found || !asked).then_some(text)
    }
}
