//! A skill as a SKILL.md: YAML front matter between two `---` lines, then the body.

use serde::Deserialize;
use tares_base::strict;

use super::parse::parse_yaml;
use super::{Shown, Skill};
use crate::{Caller, Error, Result, Tares};

/// Other tools add keys of their own, so unknown ones pass.
#[derive(Deserialize)]
struct FrontMatter {
    name: String,
    #[serde(default)]
    description: String,
}

impl Tares {
    /// Adds the skill to `project`, or replaces the one of its name.
    pub async fn upload_skill(&self, caller: &Caller, project: Option<String>, markdown: &str) -> Result<Shown<Skill>> {
        self.put(caller, Skill::from_markdown(markdown, caller.project_or_default(project))?).await
    }
}

impl Skill {
    pub fn from_markdown(markdown: &str, project: String) -> Result<Self> {
        let lines: Vec<&str> = markdown.trim_start().lines().collect();
        let mut parts = lines.splitn(3, |line| line.trim_end() == "---");
        let (Some([]), Some(front), Some(body)) = (parts.next(), parts.next(), parts.next()) else {
            return Err(Error::invalid(
                "",
                "a SKILL.md starts with `name:` and `description:` between two lines of `---`",
            ));
        };
        let FrontMatter { name, description } = strict::parse(&parse_yaml(&front.join("\n"))?)?;
        Ok(Self { name, project, description: description.trim().to_owned(), body: body.join("\n").trim().to_owned() })
    }
}
