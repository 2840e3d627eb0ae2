use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

const UNITS: [(&str, u64); 4] = [("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)];
/// Keeps arithmetic on timestamps far from overflow.
const LONGEST: Period = Period::days(3_650);

/// A number and `s`, `m`, `h` or `d`, such as `5m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, example = "5m")]
pub struct Period(Duration);

impl Period {
    pub const fn seconds(n: u64) -> Self {
        Self(Duration::from_secs(n))
    }

    pub const fn minutes(n: u64) -> Self {
        Self::seconds(n * 60)
    }

    pub const fn hours(n: u64) -> Self {
        Self::minutes(n * 60)
    }

    pub const fn days(n: u64) -> Self {
        Self::hours(n * 24)
    }

    pub const fn duration(self) -> Duration {
        self.0
    }
}

impl From<Duration> for Period {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A capital M could be months, so only the other units ignore case.
        let spelled = text.trim().replace('S', "s").replace('H', "h").replace('D', "d");
        let seconds = UNITS
            .iter()
            .find_map(|(unit, seconds)| Some(spelled.strip_suffix(unit)?.trim().parse::<f64>().ok()? * *seconds as f64))
            .filter(|seconds| *seconds >= 0.0)
            .ok_or_else(|| format!("`{text}` is not a duration; write a number and s, m, h or d, such as 5m"))?;
        if seconds > LONGEST.0.as_secs_f64() {
            return Err(format!("`{text}` is too long; the longest duration is {LONGEST}"));
        }
        Ok(Self(Duration::from_millis((seconds * 1000.0).round() as u64)))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        match UNITS.iter().find(|(_, size)| self.0.subsec_millis() == 0 && seconds > 0 && seconds.is_multiple_of(*size))
        {
            Some((unit, size)) => write!(f, "{}{unit}", seconds / size),
            None => write!(f, "{}s", self.0.as_millis() as f64 / 1000.0),
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match crate::strict::scalar(deserializer)?.as_str() {
            "0" => Ok(Self::default()),
            text => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_spellings_people_type() {
        for (text, seconds) in [("90s", 90), ("5m", 300), (" 1.5h ", 5400), ("2 d", 172_800), ("1H", 3600), ("0s", 0)] {
            assert_eq!(text.parse(), Ok(Period::seconds(seconds)), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_ambiguous_or_absurd() {
        for text in ["5", "1M", "-1s", "nans", "infd", "99999999d", "", "m"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_what_it_can_read_back() {
        for millis in (0..200_000_000).step_by(49_750) {
            let period = Period(Duration::from_millis(millis));
            assert_eq!(period.to_string().parse(), Ok(period));
        }
    }
}
