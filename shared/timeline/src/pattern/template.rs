//! A line's template: its words, with `#` for whatever looks like a number or an id.

use std::fmt::Write as _;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::signals::alarm;

/// Parts a template from the hash of the exact text, for events whose every wording matters. With no hash after
/// it, it marks a line that is unlike the crowd around it. Neither joins a pattern with wildcards.
pub(crate) const EXACT: char = '\t';
/// Later words are only hashed.
const MAX_WORDS: usize = 32;
const MAX_WORD_BYTES: usize = 48;
/// How much of a line is looked at, from its start and from its root cause.
pub(super) const MAX_BYTES: usize = 2_000;

pub(crate) fn write_template(text: &str, out: &mut String) {
    let mut words = Words { out, count: 0, rest: 0, masked: false, status_next: false };
    words.add(text);
    if text.len() > MAX_BYTES {
        words.add(root_cause(text).unwrap_or(&text[text.ceil_char_boundary(text.len() - MAX_BYTES / 4)..]));
    }
    if words.rest != 0 {
        _ = write!(words.out, "~{:x} ", words.rest as u32);
    }
    out.pop();
}

pub(crate) fn mark_exact(text: &str, template: &mut String) {
    _ = write!(template, "{EXACT}{:x}", xxh3_64(text.as_bytes()));
}

/// The line of a stack trace that says what went wrong in the first place, if that is not its first.
pub(crate) fn root_cause(text: &str) -> Option<&str> {
    let rest = || text.lines().skip(1);
    let unindented = |line: &&str| line.starts_with(|first: char| !first.is_whitespace());
    // Python prints the first exception of a chain first, each after its own frames.
    let python = || text.split_once("Traceback (most recent call last)")?.1.lines().skip(1).find(unindented);
    let chained = |line: &&str| ["Caused by", "--->", "[cause]"].iter().any(|mark| line.trim_start().starts_with(mark));
    let rust = || text.split_once("\nCaused by:\n")?.1.lines().take_while(|line| !line.trim().is_empty()).last();
    let alarming = |line: &&str| line.split(|c: char| !c.is_alphanumeric()).any(|word| alarm(word).is_some());
    let last_alarm = || rest().filter(unindented).filter(alarming).last();
    rust().or_else(|| rest().filter(chained).last()).or_else(python).or_else(last_alarm).map(str::trim)
}

struct Words<'a> {
    out: &'a mut String,
    count: usize,
    rest: u64,
    /// The last word was `#`, which stands for a whole run.
    masked: bool,
    /// A status or exit code may follow. It is kept, since it changes what the line means.
    status_next: bool,
}

const WORD: u8 = 1;
const DIGIT: u8 = 2;
const NOT_HEX: u8 = 4;
const WIDE: u8 = 8;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => WORD | DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => WORD,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' | b'.' => WORD | NOT_HEX,
            128.. => WIDE | NOT_HEX,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

impl Words<'_> {
    fn add(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let (bytes, mut end) = (text.as_bytes(), 0);
        while end < bytes.len() {
            let (start, run) = (end, CLASSES[bytes[end] as usize] & (WORD | WIDE));
            let mut seen = 0;
            while end < bytes.len() && CLASSES[bytes[end] as usize] & run != 0 {
                seen |= CLASSES[bytes[end] as usize];
                end += 1;
            }
            if run == 0 {
                end += 1;
            } else if seen & DIGIT != 0 || (seen & NOT_HEX == 0 && end - start >= 4) {
                self.number(&text[..start], &text[start..end], &text[end..]);
            } else {
                self.word(&text[start..end]);
            }
        }
    }

    fn number(&mut self, before: &str, word: &str, after: &str) {
        if self.status_next && before.ends_with([' ', '=', ':', '"']) && word.bytes().all(|b| b.is_ascii_digit()) {
            let of_path = before.rsplit(' ').next().is_some_and(|token| token.starts_with('/'));
            self.status_next = of_path;
            let failure = matches!(word.parse(), Ok(126..=143 | 400..=599));
            if failure && !of_path && !after.trim_start().starts_with("ms") {
                return self.word(word);
            }
        }
        if !self.masked {
            self.word("#");
            self.masked = true;
        }
    }

    fn word(&mut self, word: &str) {
        self.masked = false;
        self.status_next |= matches!(
            word,
            "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD" | "HTTP" | "status" | "Status" | "status_code"
        ) || matches!(word, "statusCode" | "code" | "returned" | "responded");
        self.count += 1;
        if self.count <= MAX_WORDS || (self.out.len() < MAX_BYTES / 4 && alarm(word).is_some()) {
            self.out.push_str(&word[word.ceil_char_boundary(word.len().saturating_sub(MAX_WORD_BYTES))..]);
            self.out.push(' ');
        }
        if self.count > MAX_WORDS || word.len() > MAX_WORD_BYTES {
            self.rest = xxh3_64_with_seed(word.as_bytes(), self.rest);
        }
    }
}
