//! Shortens an event's text without losing its point.

use itertools::Itertools;

use crate::pattern::root_cause;

/// `text` in about `max` characters. A stack trace keeps its head and its root cause, and a long line its start, its
/// end and the place where `sought` occurs.
pub(in crate::query) fn shorten(text: &str, max: usize, sought: Option<&str>) -> String {
    let sought = sought.map(str::to_lowercase);
    let lines = text.lines().filter(|line| !line.trim().is_empty()).collect_vec();
    let whole = lines.len() <= 4 && text.chars().count() <= max;
    let cause = root_cause(text).and_then(|cause| lines.iter().rposition(|line| line.trim() == cause));
    let found = sought.as_ref().and_then(|part| lines.iter().position(|line| line.to_lowercase().contains(part)));
    // Python prints the innermost frame just before the error, and others just after.
    let frame = cause.map_or(1, |cause| if text.contains("Traceback (") { cause.saturating_sub(2) } else { cause + 1 });
    let ending = cause.unwrap_or(lines.len().saturating_sub(1));
    let kept = (0..lines.len())
        .filter(|&line| whole || [0, frame, ending].contains(&line) || Some(line) == found)
        .collect_vec();

    let (mut shown, mut next) = (Vec::new(), 0);
    let each = if whole || kept.len() == 1 { max } else { (2 * max / kept.len().max(2)).max(160) };
    for &line in &kept {
        let skipped = if line > next { "… " } else { "" };
        shown.push(format!("{skipped}{}", clip_middle(lines[line].trim(), each, sought.as_deref())));
        next = line + 1;
    }
    let left_out = if kept.len() < lines.len() { format!(" ({} lines in all)", lines.len()) } else { String::new() };
    // Indented, so that no line of an event can pass for one of ours.
    shown
        .join("\n    ")
        .replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}'), " ")
        + &left_out
}

fn clip_middle(line: &str, max: usize, sought: Option<&str>) -> String {
    let chars = line.chars().collect_vec();
    if chars.len() <= max {
        return line.to_owned();
    }
    let lower = line.to_lowercase();
    let found = sought.and_then(|part| lower.find(part)).map(|at| lower[..at].chars().count());
    let head = max * 3 / 5;
    let last = chars.len() - (max - head);
    let from = found.filter(|&at| at + 20 > head).map_or(last, |at| at.saturating_sub(20).clamp(head, last));
    let piece = |from: usize, length: usize| String::from_iter(&chars[from..from + length]);
    format!(
        "{}{}{}{}",
        piece(0, head),
        if from > head { " … " } else { "" },
        piece(from, max - head),
        if from < last { "…" } else { "" }
    )
}
