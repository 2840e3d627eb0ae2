//! How large the numbers in a log line are, which its template leaves out.

use itertools::Itertools;

use super::signals::{names_one_event, tells_lines_apart};
use super::template::MAX_BYTES;
use crate::Event;

/// How many of a text's numbers are followed. As many labels are, in the lanes after these.
pub(crate) const TEXT_LANES: usize = 12;
pub(crate) const LANES: usize = 2 * TEXT_LANES;
/// A number that doubles goes up by this many steps of magnitude.
pub(crate) const DOUBLING: u8 = 2;

/// The magnitude of each of a line's numbers, or 0 where it has none.
pub(crate) type Magnitudes = [u8; LANES];

/// Stored, each magnitude is a printable character, counting from this one.
const NONE: u8 = b' ';
const LABELS_FOLLOW: char = '\t';
const OF_ONE: i64 = 21;

pub(crate) fn write_magnitudes(event: &Event, out: &mut String) {
    let letter = |number: Option<f64>| char::from(NONE + number.map_or(0, magnitude));
    out.extend(measures(&event.text).take(TEXT_LANES).map(letter));
    out.truncate(out.trim_end().len());
    let mut labels =
        event.labels.iter().filter_map(|(name, value)| Some((name, label_measure(name, value)?))).peekable();
    if labels.peek().is_some() {
        out.push(LABELS_FOLLOW);
        let by_name = labels.sorted_unstable_by_key(|(name, _)| *name);
        out.extend(by_name.take(LANES - TEXT_LANES).map(|(_, number)| letter(Some(number))));
    }
}

pub(crate) fn read_magnitudes(stored: &str) -> Magnitudes {
    let mut magnitudes = Magnitudes::default();
    for (lanes, letters) in magnitudes.chunks_mut(TEXT_LANES).zip(stored.split(LABELS_FOLLOW)) {
        lanes.iter_mut().zip(letters.bytes()).for_each(|(lane, letter)| *lane = letter.saturating_sub(NONE));
    }
    magnitudes
}

/// The binary exponent of the square, which is the logarithm in steps of half a doubling.
fn magnitude(number: f64) -> u8 {
    let exponent = ((number * number).to_bits() >> 52).cast_signed() - 1_023;
    (exponent + OF_ONE).clamp(1, (b'~' - NONE).into()) as u8
}

/// For each word with a digit, its number, unless it is an id, a time, a path, an address or the like.
pub(crate) fn measures(text: &str) -> impl Iterator<Item = Option<f64>> {
    let (bytes, mut end) = (&text.as_bytes()[..text.len().min(MAX_BYTES)], 0);
    let parts_words = move |at: usize| match bytes[at] {
        b',' => !bytes.get(at + 1).is_some_and(u8::is_ascii_digit),
        b'=' | b'"' | b'\'' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b';' | b'|' | b'&' => true,
        byte => byte <= b' ',
    };
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_digit)?;
        end = (start..bytes.len()).find(|&at| parts_words(at)).unwrap_or(bytes.len());
        let alone = start == 0 || parts_words(start - 1) || b":$~+".contains(&bytes[start - 1]);
        Some(if alone { measure(&bytes[start..end]) } else { None })
    })
}

/// A label's number, if it measures something.
pub(crate) fn label_measure(name: &str, value: &str) -> Option<f64> {
    let numeric = value.as_bytes().first().is_some_and(u8::is_ascii_digit);
    if numeric && !tells_lines_apart(name) && !names_one_event(name) { measure(value.as_bytes()) } else { None }
}

/// A word that starts with a digit, as milliseconds, bytes or a plain number.
fn measure(word: &[u8]) -> Option<f64> {
    let (mut digits, mut scale, mut past_point, mut rest) = (0.0, 1.0, false, word);
    loop {
        match rest {
            [digit @ b'0'..=b'9', ..] => {
                digits = 10.0 * digits + f64::from(digit - b'0');
                scale *= if past_point { 0.1 } else { 1.0 };
            }
            [b'.', b'0'..=b'9', ..] if !past_point => past_point = true,
            [b',', b'0'..=b'9', ..] if !past_point => {}
            _ => break,
        }
        rest = &rest[1..];
    }
    let is_unit = |byte: &&u8| byte.is_ascii_alphabetic() || !byte.is_ascii() || **byte == b'%';
    let (unit, after) = rest.split_at(rest.iter().take_while(is_unit).count());
    // "1h20m" is as large as its first part, and "19/20" too.
    let whole = matches!(after, [] | [b'.' | b':' | b'!'] | [b'/', ..]) || matches!(unit, b"h" | b"m");
    // Zero has no logarithm, so it counts as half of its last digit.
    whole.then_some(digits.max(0.5) * scale * unit_size(unit)?)
}

fn unit_size(unit: &[u8]) -> Option<f64> {
    Some(match unit {
        b"" | b"%" | b"x" | b"ms" | b"B" | b"rps" | b"qps" => 1.0,
        b"ns" => 1e-6,
        b"us" | b"\xc2\xb5s" | b"\xce\xbcs" => 1e-3,
        b"s" | b"sec" | b"secs" | b"k" | b"K" | b"kb" | b"kB" | b"KB" | b"Ki" | b"KiB" => 1e3,
        b"m" | b"min" => 6e4,
        b"M" | b"mb" | b"MB" | b"Mi" | b"MiB" => 1e6,
        b"h" => 3.6e6,
        b"G" | b"gb" | b"GB" | b"Gi" | b"GiB" => 1e9,
        _ => return None,
    })
}

/// The least and the greatest magnitude in each lane of some lines.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// Less one, so that "none" wraps around and is never the least.
    low: Magnitudes,
    high: Magnitudes,
}

impl Bounds {
    pub const EMPTY: Self = Self { low: [u8::MAX; LANES], high: [0; LANES] };

    /// Taking a copy lets the compiler do all the lanes at once.
    #[inline]
    pub fn include(&mut self, line: Magnitudes) {
        (0..LANES).for_each(|lane| self.low[lane] = self.low[lane].min(line[lane].wrapping_sub(1)));
        (0..LANES).for_each(|lane| self.high[lane] = self.high[lane].max(line[lane]));
    }

    pub fn widen(&mut self, other: Self) {
        (0..LANES).for_each(|lane| self.low[lane] = self.low[lane].min(other.low[lane]));
        (0..LANES).for_each(|lane| self.high[lane] = self.high[lane].max(other.high[lane]));
    }

    pub fn lane(&self, lane: usize) -> Option<(u8, u8)> {
        (self.high[lane] > 0).then(|| (self.low[lane] + 1, self.high[lane]))
    }

    pub fn is_empty(&self) -> bool {
        self.high == Self::EMPTY.high
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_are_told_from_times_ids_and_addresses() {
        let cases: [(&str, &[Option<f64>]); 6] = [
            ("2027-01-15 07:00:59,123 took 2s.", &[None, None, Some(2_000.0)]),
            (r#"{"rows":1,200,"took":"1m30s"}"#, &[Some(1_200.0), Some(60_000.0)]),
            ("10.0.0.7 GET /cart/12 (3KB) a=0,b=95%", &[None, None, Some(3_000.0), Some(0.5), Some(95.0)]),
            ("svc-7 v2 12ab34cd 550e8400-e29b", &[None; 4]),
            ("pool 19/20, waited 2000µs", &[Some(19.0), Some(2.0)]),
            ("no number", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(measures(text).collect_vec(), expected, "{text}");
        }
    }
}
