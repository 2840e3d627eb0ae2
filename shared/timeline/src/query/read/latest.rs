//! Whether a pattern's latest line says something that its first does not.

/// A measure that grew or shrank this many times over has changed.
const FACTOR: f64 = 2.0;

pub(super) fn measure_changed(first: &str, latest: &str) -> bool {
    let mut pairs = measures(first).zip(measures(latest)).filter_map(|(a, b)| a.zip(b));
    pairs.any(|((a, a_unit), (b, b_unit))| a_unit != b_unit || (a != b && a.max(b) >= FACTOR * a.min(b)))
}

/// For each word with a digit, its number and unit, unless it is a path, an address or the like.
fn measures(text: &str) -> impl Iterator<Item = Option<(f64, &str)>> {
    let words = text.split(|c: char| c.is_whitespace() || "=\"()[]{}".contains(c));
    words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).map(|word| {
        let word = word.trim_matches([':', ',', ';', '.', '$']);
        let number = word.trim_end_matches(|c: char| !c.is_ascii_digit());
        Some((number.replace(',', "").parse().ok()?, &word[number.len()..]))
    })
}
