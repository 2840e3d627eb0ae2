//! Times as senders write them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::{self, TimeZone};
use regex::Regex;

/// Spellings with an offset, beyond RFC 3339 and RFC 2822.
const WITH_OFFSET: [&str; 4] =
    ["%Y-%m-%d %H:%M:%S%.f %z", "%Y-%m-%d %H:%M:%S%.f %:z", "%d/%b/%Y:%H:%M:%S %z", "%a %b %d %Y %H:%M:%S GMT%z"];
/// Spellings without one. None is ambiguous: `01/02/2027` needs `event_time_format`.
const WITHOUT_OFFSET: [&str; 14] = [
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y/%m/%d %H:%M:%S%.f",
    "%Y/%m/%d %H:%M",
    "%Y/%m/%d",
    "%Y.%m.%d %H:%M:%S%.f",
    "%d.%m.%Y %H:%M:%S%.f",
    "%d %b %Y %H:%M:%S%.f",
    "%d-%b-%Y %H:%M:%S%.f",
    "%d %B %Y %H:%M:%S%.f",
    "%b %d, %Y %I:%M:%S %p",
    "%b %d, %Y %H:%M:%S%.f",
    "%B %d, %Y %H:%M:%S%.f",
    "%a %b %e %H:%M:%S%.f %Y",
    "%a %b %e %H:%M:%S UTC %Y",
];
const LONGEST: usize = 80;
/// Pasted text has the first, and Java and JavaScript write the second before AM and PM.
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

/// A time in any of the usual spellings; in UTC if it names no offset.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    TimeReader { zone: None, format: None }.read(text, Timestamp::now())
}

/// What looks like the time of a plain log line, in the places where loggers put it.
pub(crate) fn stated_in(line: &str) -> Option<String> {
    const PATTERN: &str = r#"(?x-u)
        ^(?: \[ | <\d+>(?:1\ )?                             # in brackets, or after syslog's priority
           | (?:[!-~]+\ ){3}\[                              # in an access log
           | (?:\w+=[!-~]*\ )*(?:timestamp|time|ts|t)="?    # in logfmt
        )?
        ( (?: \d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[T\ :] | (?:[A-Z][a-z]{2}\ +){1,2}\d\d?\  )
          \d\d?:\d\d:\d\d (?:[.,]\d+)? (?:\ [AP]M\b)?
          (?: Z | \ ?[+-]\d\d:?\d\d\b | [+-]\d\d\b | \ 20\d\d\]
            | \ (?:UTC|GMT|[ECMP][SD]T|[CEW]ES?T|A[ECW][SD]T|[BIJK]ST)\b  # unreadable is better than taken for UTC
          )?
        )"#;
    static STATED: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).expect("the pattern is valid"));
    let start = line[..line.floor_char_boundary(2 * LONGEST)].replace(NO_BREAK_SPACES, " ");
    Some(STATED.captures(&start)?[1].to_owned())
}

/// Whether two times are, to the minute, as far apart as some zone is from UTC.
pub(crate) fn are_a_zone_apart(a: Timestamp, b: Timestamp) -> bool {
    let minutes = (a.as_second().abs_diff(b.as_second()) + 30) / 60;
    (60..=14 * 60).contains(&minutes) && minutes.is_multiple_of(30)
}

/// How one source's times are read.
#[derive(Clone, Debug)]
pub(crate) struct TimeReader {
    /// For times that name no offset, which are otherwise taken for UTC.
    pub zone: Option<TimeZone>,
    pub format: Option<String>,
}

impl TimeReader {
    /// `now` settles the year of a syslog time, which has none.
    pub fn read(&self, text: &str, now: Timestamp) -> Option<Timestamp> {
        self.read_in(self.zone.as_ref().unwrap_or(&TimeZone::UTC), text, now)
    }

    /// Whether neither `text` nor the source names a zone.
    pub fn is_guess(&self, text: &str, now: Timestamp) -> bool {
        self.zone.is_none() && self.read(text, now) != self.read_in(&TimeZone::fixed(tz::offset(1)), text, now)
    }

    fn read_in(&self, zone: &TimeZone, text: &str, now: Timestamp) -> Option<Timestamp> {
        let text = Some(text.trim().trim_matches(['[', ']'])).filter(|text| text.len() <= LONGEST)?;
        let configured = self.format.as_ref().and_then(|format| formatted(format, text, zone));
        configured.or_else(|| epoch(text)).or_else(|| text.parse().ok()).or_else(|| spelled(text, zone, now))
    }
}

fn spelled(text: &str, zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let text = text.replace(NO_BREAK_SPACES, " ").replace(": ", ":");
    // Go adds the zone's name and a monotonic reading after the offset, and JavaScript the name in brackets.
    let text = text.split(" m=").next()?.split(" (").next()?;
    let unnamed = text.trim_end_matches(|c: char| c.is_ascii_uppercase()).trim_end();
    let (local, zone) = match [" UTC", " GMT", "Z"].iter().find_map(|name| text.strip_suffix(name)) {
        Some(local) => (local.trim_end(), &TimeZone::UTC),
        None => (text, zone),
    };
    let iso = || {
        let clock = jiff::fmt::temporal::DateTimeParser::new().parse_datetime(local).ok()?;
        zone.to_timestamp(clock).ok()
    };
    let syslog = |year: i16| formatted("%Y %b %e %H:%M:%S%.f", &format!("{year} {local}"), zone);
    let year = zone.to_datetime(now).year();
    (text.parse().ok())
        .or_else(iso)
        .or_else(|| WITH_OFFSET.iter().find_map(|format| formatted(format, unnamed, zone)))
        .or_else(|| WITHOUT_OFFSET.iter().find_map(|format| formatted(format, local, zone)))
        .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
        .or_else(|| (year - 1..=year + 1).filter_map(syslog).min_by_key(|time| time.duration_since(now).abs()))
}

fn formatted(format: &str, text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let parts = strtime::parse(format, text).ok()?;
    parts.to_timestamp().ok().or_else(|| zone.to_timestamp(parts.to_datetime().ok()?).ok())
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by size.
///
/// Only 1990 to 2100 counts, so that a duration or a `20270102` in a field called `time` is not taken for one.
fn epoch(text: &str) -> Option<Timestamp> {
    const SECONDS: std::ops::Range<i128> = 631_152_000..4_102_444_800;
    if text.contains(['e', 'E']) {
        return epoch(&crate::json::number(text)?.to_string());
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = i128::from(whole.parse::<u64>().ok()?);
    let per_second = [1, 1_000, 1_000_000, 1_000_000_000].into_iter().find(|n| SECONDS.contains(&(whole / n)))?;
    let mut nanos = 1_000_000_000 / per_second;
    let mut total = whole * nanos;
    for digit in fraction.chars() {
        nanos /= 10;
        total += i128::from(digit.to_digit(10)?) * nanos;
    }
    Timestamp::from_nanosecond(total).ok()
}
