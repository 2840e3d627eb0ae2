//! A readable line from parts that may be missing.

#[derive(Default)]
pub(crate) struct Sentence(String);

impl Sentence {
    pub fn new(start: impl Into<String>) -> Self {
        Self(start.into())
    }

    /// Adds `lead` and `part`, if there is a part.
    pub fn and(mut self, lead: &str, part: Option<impl AsRef<str>>) -> Self {
        if let Some(part) = part.as_ref().map(|part| part.as_ref().trim()).filter(|part| !part.is_empty()) {
            self.0.extend([if self.0.is_empty() { "" } else { lead }, part]);
        }
        self
    }
}

impl From<Sentence> for String {
    fn from(sentence: Sentence) -> Self {
        sentence.0
    }
}
