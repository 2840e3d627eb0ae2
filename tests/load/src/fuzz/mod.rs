//! Mutated input for every decoder and parser. No job is ever worked, so a URL in a catalog is never visited.

mod connectors;
mod targets;

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use serde_json::Value;

use crate::measure::timed;
use crate::polled::Servers;

const FAILURES_SHOWN: usize = 4;

static SEEDS: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(include_str!("seeds.json")).unwrap());

/// Tries one input, and says whether it was accepted.
type Attempt<'a> = &'a dyn Fn(Rng) -> LocalBoxFuture<'a, bool>;

/// Each target stops at `inputs`, or at its share of the time that is left. The cheapest go first, and leave theirs.
pub async fn run(seed: u64, inputs: usize, time: Duration) {
    let (stubs, servers) = (&targets::Stubs::start().await, &Servers::start().await);
    let all: [(&str, Attempt); 10] = [
        ("times", &|mut rng| Box::pin(async move { targets::time(&mut rng) })),
        ("pushed JSON", &|mut rng| Box::pin(async move { connectors::pushed(&mut rng) })),
        ("pushed lines and forms", &|mut rng| Box::pin(async move { connectors::lines(&mut rng) })),
        ("OTLP and Loki protobuf", &|mut rng| Box::pin(async move { connectors::protobuf(&mut rng) })),
        ("SKILL.md", &|mut rng| Box::pin(async move { targets::skill(&mut rng).await })),
        ("model replies", &|mut rng| Box::pin(async move { targets::model(stubs, &mut rng).await })),
        ("polled answers", &|mut rng| Box::pin(async move { connectors::polled(servers, &mut rng).await })),
        ("catalogs", &|mut rng| Box::pin(async move { targets::catalog(&mut rng).await })),
        ("MCP lists and results", &|mut rng| Box::pin(async move { targets::mcp(stubs, &mut rng).await })),
        ("patterns, redaction and queries", &|mut rng| Box::pin(async move { targets::timeline(&mut rng).await })),
    ];
    let (began, mut failures) = (Instant::now(), 0);
    for (done, (name, attempt)) in all.iter().enumerate() {
        let share = time.saturating_sub(began.elapsed()) / (all.len() - done) as u32;
        failures += target(name, *attempt, Rng::with_seed(seed), inputs, share).await;
    }
    assert_eq!(failures, 0);
}

/// Returns how many inputs panicked.
async fn target(name: &str, attempt: Attempt<'_>, mut rng: Rng, most: usize, time: Duration) -> usize {
    let began = Instant::now();
    let (mut inputs, mut accepted, mut failures, mut slowest) = (0, 0, 0, Duration::ZERO);
    while inputs < most && began.elapsed() < time && failures < FAILURES_SHOWN {
        let (outcome, time) = timed(AssertUnwindSafe(attempt(rng.fork())).catch_unwind()).await;
        (inputs, slowest) = (inputs + 1, slowest.max(time));
        accepted += usize::from(matches!(outcome, Ok(true)));
        failures += usize::from(outcome.is_err());
    }
    let took = began.elapsed();
    println!("{name}: {inputs} inputs in {took:.0?}, {accepted} accepted, {failures} failures, slowest {slowest:.0?}");
    failures
}

fn seed(key: &str, rng: &mut Rng) -> &'static Value {
    rng.choice(SEEDS[key].as_array().unwrap()).unwrap()
}
