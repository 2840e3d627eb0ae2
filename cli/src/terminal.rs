//! All that the CLI prints. Events, findings and tool results are other people's text, and must not drive a terminal.

use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use tares_base::text::clip;

const CELL_CHARS: usize = 100;

/// Whether results are for people or for programs.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show<T: Serialize>(self, result: &T, for_people: impl FnOnce(&T)) -> Result<()> {
        if self.json {
            // What `escape` writes is JSON's own spelling, so the value is unchanged.
            say(serde_json::to_string_pretty(result)?);
        } else {
            for_people(result);
        }
        Ok(())
    }

    /// Progress, which is left out of JSON.
    pub fn tell(self, style: Style, text: impl AsRef<str>) {
        if !self.json {
            say_in(style, text);
        }
    }
}

/// ANSI graphic renditions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Warning = 33,
    Action = 36,
}

/// `text` with its control and direction-changing characters spelled out.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            safe += &format!("\\u{:04x}", c as u32);
        } else {
            safe.push(c);
        }
    }
    safe
}

pub fn say(text: impl AsRef<str>) {
    say_in(Style::Plain, text);
}

pub fn say_in(style: Style, text: impl AsRef<str>) {
    let text = escape(text.as_ref().trim_end());
    let wants_colour = stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if style != Style::Plain && wants_colour {
        write(&format!("\x1b[{}m{text}\x1b[0m\n", style as u8));
    } else {
        write(&(text + "\n"));
    }
}

/// A file's content: exact, unless it goes to a terminal.
pub fn document(text: &str) {
    if stdout().is_terminal() { say(text) } else { write(text) }
}

/// To standard error.
pub fn note(text: impl AsRef<str>) {
    drop(writeln!(stderr(), "{}", escape(text.as_ref())));
}

/// After a reader has left, the command still finishes, so that its exit code stays true.
fn write(text: &str) {
    let mut stdout = stdout().lock();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
        && error.kind() != ErrorKind::BrokenPipe
    {
        note(format!("error: cannot write the output: {error}"));
        std::process::exit(crate::exit::Exit::Failed as i32);
    }
}

/// Columns under `titles`, or `when_empty`.
pub fn table<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>, when_empty: &str) {
    let rows = rows.map(|row| row.map(|cell| escape(&one_line(&cell, CELL_CHARS)))).collect_vec();
    if rows.is_empty() {
        return say(when_empty);
    }
    let titles = titles.map(str::to_owned);
    let width = |column: usize| rows.iter().chain([&titles]).map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or_default());
    let line = |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).join("  ");
    say_in(Style::Faint, line(&titles));
    say(rows.iter().map(|row| line(row).trim_end().to_owned()).join("\n"));
}

pub fn one_line(text: &str, max: usize) -> String {
    clip(&text.split_whitespace().join(" "), max).into_owned()
}

pub fn indent(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{:by$}{line}", "").trim_end().to_owned()).join("\n")
}

pub fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_has_no_control_character_and_keeps_its_value() {
        let text: String = ('\0'..'\u{2100}').chain("\r\n🙂".chars()).collect();
        let printed = escape(&serde_json::to_string(&text).unwrap());
        assert!(!printed.contains(|c: char| c.is_control() || c == '\u{202e}'));
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
    }
}
