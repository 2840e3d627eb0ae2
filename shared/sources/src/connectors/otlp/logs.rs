use tares_timeline::Kind;

use super::Origin;
use super::attributes::{self, Attributes};
use crate::batch::Batch;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::{record, vocabulary};

/// Each covers four severity numbers, from 1.
const LEVELS: [&str; 6] = ["trace", "debug", "info", "warn", "error", "fatal"];

pub(super) fn push(batch: &mut Batch, origin: &Origin, log: &Json) -> Decoded {
    let own = Attributes::of(Some(log))?;
    let time = super::time(batch, log, &["timeUnixNano", "observedTimeUnixNano"]);
    let mut event = record::from_line(batch, &log.get("body").and_then(attributes::text).unwrap_or_default(), time);
    let name = log.text("eventName").or_else(|| own.get("event.name").map(Into::into));
    event.text =
        Sentence::default().and("", name.as_ref()).and(": ", Some(&event.text)).and("\n", Some(own.exception())).into();
    if let Some(name) = name {
        event.kind = if vocabulary::is_change(&name) { Kind::Change } else { event.kind };
        event.event_type = name.into();
    }
    let number = log.text("severityNumber").and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
    let level = number.and_then(|number| LEVELS.get(number / 4)).map(|level| (*level).into());
    if let Some(level) = level.or_else(|| log.text("severityText").map(|text| vocabulary::level(&text))) {
        event.labels.set("level", level);
    }
    event.labels.add("trace_id", log.text("traceId").map(|id| id.to_lowercase()));
    origin.push(batch, event, log, &own, &format!(r#""logRecord":{}"#, log.raw()))
}
