//! Seeded mutation that knows JSON's structure and the tokens that our parsers look for.

use fastrand::Rng;
use serde_json::{Value, json};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "", " ", "\n", "\r\n", "\t", "\0", "é", "İ", "ß", "🙂", "\u{202e}", "\u{feff}", "\u{a0}", "\u{2028}", "٣", "\u{1b}[31m", "\u{1b}[",
    "{", "}", "[", "]", "\"", "'", "\\", "\\\"", ":", ": ", ",", ";", "=", "&a ", "*a", "*", "/", ".", "-", "+", "#", "%", "<", ">", "|", "---\n",
    "__", "{entity}", "{a.b}", "$1", "(", ")", "0", "-1", "1e400", "1e-400", "NaN", ".inf", "0x1f", "9223372036854775807",
    "18446744073709551616", "253402207200", "99999999999d", "3650d", "0s", "9999-12-30T21:59:59Z", "-009999-01-02T02:00:00Z", "1970-01-01",
    "Feb 29 23:59:60", "+25:59", " UTC", " PM", "password=", "token: ", "Bearer ", "://u:p@", "-----BEGIN PRIVATE KEY-----", "ERROR ",
    "level=", "status=500 ", "Caused by:", "\n  at a.b(C.java:1)", "10.0.0.1:80", "null", "<<: ", "!!binary ",
];

fn token(rng: &mut Rng) -> &'static str {
    rng.choice(TOKENS).unwrap()
}

pub fn text(seed: &str, rng: &mut Rng) -> String {
    let mut text = seed.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..12));
        match rng.usize(..12) {
            0 => text.truncate(start),
            1 => text.insert_str(start, &token(rng).repeat(rng.usize(..300))),
            2 => text.insert_str(start, &text[start..end].repeat(rng.usize(..50))),
            3 => text = token(rng).to_owned(),
            4..8 => text.replace_range(start..end, token(rng)),
            _ => text.insert_str(start, token(rng)),
        }
    }
    text
}

/// `seed` with a few of its parts changed.
pub fn value(seed: &Value, rng: &mut Rng) -> Value {
    let mut value = seed.clone();
    for _ in 0..rng.usize(1..4) {
        let donor = part(&mut seed.clone(), rng).take();
        let target = part(&mut value, rng);
        match (rng.usize(..8), target) {
            (0..5, Value::String(seed)) => *seed = text(seed, rng),
            (0..4, Value::Array(items)) => items.extend(vec![items.first().cloned().unwrap_or(donor); rng.usize(1..4)]),
            (0..2, Value::Object(fields)) => fields.retain(|_, _| rng.usize(..4) > 0),
            (2..4, Value::Object(fields)) => drop(fields.insert(token(rng).to_owned(), donor)),
            (5, target) => *target = donor,
            (6, target) => {
                *target = (0..rng.usize(..140)).fold(target.take(), |inner, _| Value::from_iter([("items", inner)]))
            }
            (_, target) => {
                let odd = json!([
                    null,
                    -1,
                    0,
                    0.5,
                    1e308,
                    -1e308,
                    1e18,
                    u64::MAX,
                    i64::MIN,
                    u32::MAX,
                    true,
                    [],
                    {},
                    [null],
                    token(rng)
                ]);
                *target = rng.choice(odd.as_array().unwrap()).unwrap().clone();
            }
        }
    }
    value
}

fn part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or_default();
    if count == 0 || rng.usize(..10) == 0 {
        return value;
    }
    match value {
        Value::Array(items) => part(&mut items[rng.usize(..count)], rng),
        Value::Object(fields) => part(fields.values_mut().nth(rng.usize(..count)).unwrap(), rng),
        scalar => scalar,
    }
}

/// Mostly well-formed JSON, and sometimes not even text.
pub fn body(seed: &Value, rng: &mut Rng) -> Vec<u8> {
    let json = value(seed, rng).to_string();
    match rng.usize(..10) {
        0 => text(&json, rng).into(),
        1 => bytes(json.into(), rng),
        _ => json.into(),
    }
}

pub fn bytes(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=bytes.len());
        match (rng.usize(..8), bytes.get_mut(at)) {
            (0, _) => bytes.truncate(at),
            (1, _) | (_, None) => bytes.insert(at, rng.u8(..)),
            (_, Some(byte)) => *byte = rng.u8(..),
        }
    }
    bytes
}
