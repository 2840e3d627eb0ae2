//! `apply` and `export`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use reqwest::Method;
use serde_json::json;
use tares_api::wire::Import;
use tares_base::text::word;
use tares_core::Caller;
use tares_core::catalog::{Action, Change, DEFAULT_PROJECT, ImportMode, ImportReport, Skill};

use super::Client;
use crate::exit::Exit;
use crate::terminal::{self, Output, Style, say, say_in};

#[derive(Args)]
pub struct Apply {
    /// A catalog in YAML or JSON, a SKILL.md, or `-` for standard input
    file: PathBuf,
    /// Show the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also remove whatever the catalog does not name
    #[arg(long)]
    replace: bool,
    /// The project that a SKILL.md goes to
    #[arg(long, conflicts_with = "replace")]
    project: Option<String>,
}

impl Apply {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let name = self.file.display();
        let text = crate::files::read(&self.file).with_context(|| format!("cannot read {name}"))?;
        let report = self.import(client, text).await.with_context(|| format!("cannot apply {name}"))?;
        output.show(&report, |ImportReport { applied, changes, notes }| {
            changes.iter().for_each(|change| print_change(change, !applied || change.action == Action::Changed));
            notes.iter().for_each(|note| say_in(Style::Warning, format!("note: {note}")));
            say(match (changes.len(), applied) {
                (0, _) => "Nothing to change.".to_owned(),
                (count, true) => format!("Changes applied: {count}."),
                (count, false) => format!("Changes to apply: {count}. This was a dry run, so none was made."),
            });
        })
    }

    async fn import(&self, client: &Client, text: String) -> Result<ImportReport> {
        let is_markdown = self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
        let yaml = match Skill::from_markdown(&text, DEFAULT_PROJECT.to_owned()) {
            Ok(skill) => self.catalog_of(client, skill).await?,
            Err(fault) if is_markdown || self.project.is_some() => return Err(fault.into()),
            Err(_) => text,
        };
        let mode = if self.replace { ImportMode::Replace } else { ImportMode::Merge };
        client.post(&["api", "catalog", "import"], &Import { yaml, mode, dry_run: self.dry_run }).await
    }

    /// As a catalog, a skill gets a dry run and a diff like anything else.
    async fn catalog_of(&self, client: &Client, mut skill: Skill) -> Result<String> {
        if self.replace {
            return Err(Exit::Usage.because("--replace would remove everything but this skill. Leave it out"));
        }
        let caller: Caller = client.get(&["api", "me"]).await?;
        skill.project = caller.project_or_default(self.project.clone());
        Ok(serde_saphyr::to_string(&json!({"skills": [skill]}))?)
    }
}

pub fn print_change(Change { action, section, name, diff, .. }: &Change, with_diff: bool) {
    say_in(if with_diff { Style::Bold } else { Style::Plain }, format!("{} {section} {name}", word(action)));
    for line in diff.lines().filter(|_| with_diff) {
        let style = match line.chars().next() {
            Some('+') => Style::Good,
            Some('-') => Style::Bad,
            _ => Style::Faint,
        };
        say_in(style, format!("  {line}"));
    }
}

pub async fn export(client: &Client, output: Output) -> Result<()> {
    let yaml = client.send(client.request(Method::GET, &["api", "catalog", "export"])).await?.text().await?;
    if !output.json {
        terminal::document(&yaml);
        return Ok(());
    }
    output.show(&tares_core::catalog::parse_yaml(&yaml)?, |_| ())
}
