//! JSON logs, and metrics in CloudWatch's embedded format.

use std::sync::OnceLock;

use jiff::Timestamp;
use serde_json::json;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

static STACK: OnceLock<String> = OnceLock::new();

pub fn start(stack: &str) {
    STACK.get_or_init(|| stack.to_owned());
    // The runtime's span holds the request's id. Other libraries can log a URL or a header.
    let ours = Targets::new().with_target("tares", Level::INFO).with_target("lambda_runtime", Level::INFO);
    let logs = fmt::layer().json().flatten_event(true).with_span_list(true).with_current_span(false);
    tracing_subscriber::registry().with(ours).with(logs).with(CountErrors).init();
}

pub fn metric(name: &str, unit: &str, value: u64) {
    let metrics = json!([{"Namespace": "Tares", "Dimensions": [["Stack"]], "Metrics": [{"Name": name, "Unit": unit}]}]);
    let header = json!({"Timestamp": Timestamp::now().as_millisecond(), "CloudWatchMetrics": metrics});
    println!("{}", json!({"_aws": header, "Stack": STACK.get(), name: value}));
}

struct CountErrors;

impl<S: Subscriber> Layer<S> for CountErrors {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() == Level::ERROR {
            metric("Errors", "Count", 1);
        }
    }
}
