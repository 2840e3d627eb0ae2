use serde_json::json;

use super::Origin;
use super::attributes::Attributes;
use crate::batch::Batch;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;

const SHAPES: [&str; 5] = ["gauge", "sum", "histogram", "exponentialHistogram", "summary"];

/// Adds an event for each data point. A histogram's value is its mean.
pub(super) fn push(batch: &mut Batch, origin: &Origin, metric: &Json) -> Decoded {
    let Some((shape, data)) = SHAPES.iter().find_map(|shape| Some((shape, metric.get(shape)?))) else { return Ok(()) };
    let name = metric.text("name").unwrap_or("metric".into());
    let unit = metric.text("unit");
    let temporality = data.number("aggregationTemporality");
    let only_grows = temporality == Some(2.0) && (*shape != "sum" || data.is("isMonotonic", "true"));
    let described = json!({
        "name": name,
        "description": metric.text("description"),
        "unit": unit,
        "type": shape,
        "aggregationTemporality": temporality,
    })
    .to_string();
    for point in data.list("dataPoints")? {
        let mean = || Some(point.number("sum")? / point.number("count")?);
        let mut event = batch.metric(&name, point.number("asDouble").or_else(|| point.number("asInt")).or_else(mean));
        event.text = Sentence::new(event.text)
            .and(" ", unit.as_ref().filter(|unit| *unit != "1"))
            .and(", the mean of ", point.text("count"))
            .and(", max ", point.text("max"))
            .into();
        event.time = super::time(batch, &point, &["timeUnixNano"]);
        event.labels.add("temporality", only_grows.then_some("cumulative"));
        let members = format!(r#""metric":{described},"dataPoint":{}"#, point.raw());
        origin.push(batch, event, &point, &Attributes::of(Some(&point))?, &members)?;
    }
    Ok(())
}
