//! Prints the monthly bill of docs/cost.md, from the requests that the core makes. Run it with `make bill`.

mod meter;
mod stack;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tares_testkit::{Mcp, Model, Reply};

use crate::meter::Unit;
use crate::stack::Stack;

type Usage = BTreeMap<Unit, f64>;

const MONTH: Duration = Duration::from_secs(730 * 3_600);
/// Long enough for every compaction that the traffic causes.
const SETTLING: Duration = Duration::from_secs(48 * 3_600);
const EVENTS_A_DAY: u32 = 10_000_000;
/// Fourteen days of retention and seven of recovery.
const EVENT_MONTHS: f64 = 21.0 / 30.4;
const RUN_MONTHS: f64 = 407.0 / 30.4;

/// USD in us-east-1, on x86_64, with no free tier.
const PRICES: [(Unit, &str, f64); 10] = [
    (Unit::ApiRequest, "API Gateway requests", 1e-6),
    (Unit::Invocation, "Lambda invocations", 0.2e-6),
    (Unit::GbSecond, "Lambda GB-seconds", 0.000_016_666_7),
    (Unit::TableRead, "DynamoDB read units", 0.125e-6),
    (Unit::TableWrite, "DynamoDB write units", 0.625e-6),
    (Unit::TableGbMonth, "DynamoDB GB-months, with recovery", 0.45),
    (Unit::SqsRequest, "SQS requests", 0.4e-6),
    (Unit::S3Put, "S3 puts and lists", 5e-6),
    (Unit::S3Get, "S3 gets", 0.4e-6),
    (Unit::S3GbMonth, "S3 GB-months", 0.023),
];

fn log_line(random: &mut fastrand::Rng) -> Value {
    let (level, status) = if random.u8(..100) == 0 { ("error", 500) } else { ("info", 200) };
    let (service, order, millis) = (random.u8(..20), random.u32(..), random.u16(..900));
    json!({
        "service": format!("service-{service}"),
        "level": level,
        "message": format!("GET /orders/{order} answered {status} in {millis} ms"),
        "pod": format!("service-{service}-{}", random.u8(..5)),
        "trace_id": format!("{:032x}", random.u128(..)),
    })
}

fn catalog(triggers: &[Value]) -> Value {
    let sources = ["logs", "alerts"].map(|name| json!({"name": name, "connector": "webhook"}));
    let agent = |trigger: &Value| json!({"name": "a", "trigger": trigger["name"], "enabled": true});
    json!({"sources": sources, "triggers": triggers, "agents": triggers.iter().map(agent).collect::<Vec<_>>()})
}

/// What `time` costs when nothing happens.
async fn idle(time: Duration) -> Usage {
    let mut stack = Stack::new(catalog(&[])).await;
    stack.wait(Duration::ZERO).await;
    stack.take_usage(0.0);
    stack.wait(time).await;
    stack.take_usage(0.0)
}

async fn beyond_idle(mut usage: Usage, time: Duration) -> Usage {
    for (unit, amount) in idle(time).await {
        usage.entry(unit).and_modify(|used| *used = (*used - amount).max(0.0));
    }
    usage
}

fn for_a_month(usage: Usage, time: Duration) -> Usage {
    usage.into_iter().map(|(unit, amount)| (unit, amount * MONTH.div_duration_f64(time))).collect()
}

async fn traffic(batch: u32, time: Duration, triggers: &[Value]) -> Usage {
    let mut stack = Stack::new(catalog(triggers)).await;
    let (pause, mut random) = (Duration::from_secs(86_400) * batch / EVENTS_A_DAY, fastrand::Rng::with_seed(1));
    let deliveries = time.div_duration_f64(pause) as u32;
    stack.wait(Duration::ZERO).await;
    stack.take_usage(0.0);
    for _ in 0..deliveries {
        stack.deliver("logs", (0..batch).map(|_| log_line(&mut random)).collect()).await;
        stack.wait(pause).await;
    }
    stack.wait(SETTLING).await;
    for_a_month(beyond_idle(stack.take_usage(EVENT_MONTHS), pause * deliveries + SETTLING).await, pause * deliveries)
}

/// From the alert to the conclusion: `read`, `stats` and one MCP call, over 1,000 recent log lines.
async fn one_run() -> Usage {
    let service = json!({"service": "service-1"});
    let replies = [
        Reply::call("read", json!({"selector": service})),
        Reply::call("stats", json!({"by": "service"})),
        Reply::call("ops__restart", service.clone()),
    ];
    let (model, mcp, mut random) = (Model::playing(replies).await, Mcp::start().await, fastrand::Rng::with_seed(1));
    let mut catalog = catalog(&[
        json!({"name": "t", "sources": ["alerts"], "condition": {"aggregate": "count", "predicate": "> 0"}}),
    ]);
    catalog["providers"] =
        json!([{"name": "stub", "kind": "anthropic", "base_url": model.url(), "api_key": "key", "default": true}]);
    catalog["mcp_servers"] = json!([{"name": "ops", "url": mcp.url()}]);
    catalog["agents"] =
        json!([{"name": "a", "trigger": "t", "enabled": true, "prompt": "Fix it.", "mcp_servers": ["ops"]}]);
    let mut stack = Stack::new(catalog).await;
    stack.deliver("logs", (0..1_000).map(|_| log_line(&mut random)).collect()).await;
    stack.wait(Duration::from_secs(300)).await;
    stack.take_usage(0.0);
    stack.deliver("alerts", vec![service]).await;
    stack.wait(SETTLING).await;
    assert_eq!((mcp.calls().len(), model.asked().len()), (1, 4));
    beyond_idle(stack.take_usage(RUN_MONTHS), SETTLING).await
}

fn rounded(amount: f64) -> String {
    match amount {
        1e6.. => format!("{:.1}M", amount / 1e6),
        1e3.. => format!("{:.0}k", amount / 1e3),
        10.0.. => format!("{amount:.0}"),
        0.05.. => format!("{amount:.1}"),
        _ => "0".to_owned(),
    }
}

#[tokio::main]
async fn main() {
    let (hour, day) = (Duration::from_secs(3_600), Duration::from_secs(86_400));
    let on_errors = json!({
        "name": "errors",
        "sources": ["logs"],
        "filters": [{"field": "level", "op": "eq", "value": "error"}],
        "condition": {"aggregate": "count", "predicate": "> 1000", "window": "5m"},
    });
    let columns = [
        ("Idle", for_a_month(idle(day).await, day)),
        ("Batches", traffic(1_000, hour, &[]).await),
        ("Batches and a trigger", traffic(1_000, hour, &[on_errors]).await),
        ("Singly", traffic(1, hour / 6, &[]).await),
        ("1,000 runs", one_run().await.into_iter().map(|(unit, amount)| (unit, amount * 1e3)).collect()),
    ];
    let row = |name: &str, cell: &dyn Fn(&(&str, Usage)) -> String| {
        println!("| {name} | {} |", columns.iter().map(cell).collect::<Vec<_>>().join(" | "));
    };
    let used = |usage: &Usage, unit| usage.get(&unit).copied().unwrap_or_default();
    row("", &|(name, _)| name.to_string());
    row("---", &|_| "---".to_owned());
    for (unit, name, price) in PRICES {
        row(name, &|(_, usage)| format!("{} (${:.2})", rounded(used(usage, unit)), used(usage, unit) * price));
    }
    let total = |usage: &Usage| PRICES.iter().map(|(unit, _, price)| used(usage, *unit) * price).sum::<f64>();
    row("**Total**", &|(_, usage)| format!("**${:.2}**", total(usage)));
}
