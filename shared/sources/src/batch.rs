//! A delivery in the making. Every event passes through here, so mapping and limits apply to all connectors alike.

use jiff::{SignedDuration, Timestamp};
use tares_base::text::clip;
use tares_timeline::{Event, Kind};

use crate::delivery::{DecodeError, Decoded, Delivery};
use crate::json::Json;
use crate::mapping::Mapping;
use crate::{labels, limits, time};

const WARNINGS: usize = 5;
/// What an event and a label take in memory beyond their text.
const EVENT_OVERHEAD: usize = size_of::<Event>();
const LABEL_OVERHEAD: usize = 48;
/// More than clocks drift, and less than any time zone is off.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(25);

pub(crate) struct Batch<'m> {
    pub mapping: &'m Mapping,
    pub received: Timestamp,
    pub delivery: Delivery,
    bytes: usize,
    warned: Vec<&'static str>,
}

impl<'m> Batch<'m> {
    pub fn new(mapping: &'m Mapping, received: Timestamp) -> Self {
        Self { mapping, received, delivery: Delivery::default(), bytes: 0, warned: Vec::new() }
    }

    /// An event at the time of arrival, for a connector to fill in.
    pub fn event(&self, kind: Kind, event_type: &str, text: impl Into<String>) -> Event {
        Event { time: self.received, kind, event_type: event_type.into(), text: text.into(), ..Event::default() }
    }

    /// A metric's point. One with no finite value is kept as a log line, where it spoils no average.
    pub fn metric(&self, name: &str, value: Option<f64>) -> Event {
        match value.filter(|value| value.is_finite()) {
            Some(number) => Event { value: Some(number), ..self.event(Kind::Metric, name, format!("{name} {number}")) },
            None => self.event(Kind::Log, name, format!("{name} has no value")),
        }
    }

    /// Adds an event made from `record`, which becomes its payload unless it has one.
    pub fn push(&mut self, mut event: Event, record: &Json) -> Decoded {
        if self.delivery.events.len() == limits::EVENTS {
            return Err(DecodeError::too_many_events());
        }
        if event.payload.is_empty() {
            event.payload = record.raw().to_owned();
        }
        self.mapping.apply_labels(&mut event, record, self);
        labels::settle_entity(&mut event);
        self.trim(&mut event);
        if event.time.duration_since(self.received) > CLOCK_SKEW {
            let time = event.time;
            self.warn("future", || format!("an event is dated {time}, in the future; check the clock and time zone"));
        }
        let label_bytes: usize = event.labels.iter().map(|(n, value)| LABEL_OVERHEAD + n.len() + value.len()).sum();
        self.bytes += EVENT_OVERHEAD + label_bytes + event.event_type.len() + event.text.len() + event.payload.len();
        if self.bytes > limits::DECODED_BYTES {
            let limit = limits::DECODED_BYTES >> 20;
            return Err(DecodeError::TooLarge(format!("the events take more than {limit} MB; send smaller batches")));
        }
        self.delivery.events.push(event);
        Ok(())
    }

    fn trim(&mut self, event: &mut Event) {
        if labels::trim(event) {
            let (count, bytes) = (limits::LABELS, limits::LABEL_BYTES);
            self.warn("labels", || format!("an event's labels were cut to {count} of {bytes} bytes; see its payload"));
        }
        if event.event_type.len() > limits::LABEL_BYTES {
            event.event_type = labels::cut(&event.event_type).into();
        }
        if event.text.len() > limits::TEXT_BYTES {
            // A stack trace ends in its root cause, so the middle goes.
            let half = limits::TEXT_BYTES / 2 - 4;
            let (head, tail) = (event.text.floor_char_boundary(half), event.text.len() - half);
            event.text = [&event.text[..head], &event.text[event.text.ceil_char_boundary(tail)..]].join(" … ");
            self.warn("text", || {
                format!("an event's text was cut to {} KB; see its payload", limits::TEXT_BYTES >> 10)
            });
        }
    }

    /// The time that `text` is, with a warning if it is none. A line of text has no `field`.
    pub fn read_time(&mut self, field: &str, text: &str) -> Option<Timestamp> {
        let time = self.time_of(text);
        if time.is_none() {
            self.warn("time", || {
                let text = clip(text, 60);
                let place = if field.is_empty() { "a line".to_owned() } else { format!("`{}`", clip(field, 60)) };
                format!("`{text}` in {place} cannot be read as a time, so the time of arrival was used")
            });
        }
        time
    }

    /// A time that was never set comes as 1970 or the year 1, where no read would find its event.
    pub fn time_of(&self, text: &str) -> Option<Timestamp> {
        self.mapping.times.read(text, self.received).filter(|time| *time > Timestamp::UNIX_EPOCH)
    }

    /// `stated`, as read from `text`, unless it is a local time taken for UTC and one of `others` shows that.
    ///
    /// The time of arrival is too weak a sign to overrule it, and gives a warning.
    pub fn check_zone(
        &mut self,
        text: &str,
        stated: Timestamp,
        others: impl IntoIterator<Item = Timestamp>,
    ) -> Timestamp {
        let other = others.into_iter().find(|other| time::are_a_zone_apart(stated, *other));
        match other.filter(|_| self.mapping.times.is_guess(text, self.received)) {
            Some(other) if other != self.received => return other,
            Some(_) => {
                self.warn("zone", || format!("`{}` was read as UTC; if it is not, set `time_zone`", text.trim()))
            }
            None => {}
        }
        stated
    }

    /// The first time that `record` has at any of `paths`.
    pub fn sender_time(&mut self, record: &Json, paths: &[&str]) -> Option<Timestamp> {
        // Go writes "no time" as the year 1.
        let given = |path| record.get(path)?.display().filter(|text| !text.starts_with("0001-01-01"));
        paths.iter().find_map(|path| self.read_time(path, &given(path)?))
    }

    /// Like [`Self::sender_time`], with the time of arrival for a record that has none.
    pub fn time(&mut self, record: &Json, paths: &[&str]) -> Timestamp {
        self.sender_time(record, paths).unwrap_or(self.received)
    }

    /// Notes something for the source's page, once per `topic`.
    pub fn warn(&mut self, topic: &'static str, warning: impl FnOnce() -> String) {
        if self.warned.len() < WARNINGS && !self.warned.contains(&topic) {
            self.warned.push(topic);
            self.delivery.warnings.push(warning());
        }
    }
}
