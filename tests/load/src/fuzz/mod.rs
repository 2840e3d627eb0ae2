//! Mutated input for every decoder and parser. No job is ever worked, so a URL in a catalog is never visited.

mod targets;

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::FutureExt;

use crate::measure::timed;

const FAILURES_SHOWN: usize = 4;

pub async fn run(seed: u64, each: Duration) {
    let (fuzz, stubs) = (Fuzz { seed, each }, targets::Stubs::start().await);
    let failures = [
        fuzz.target("times", async |rng| targets::time(rng)).await,
        fuzz.target("pushed bodies", async |rng| targets::pushed(rng)).await,
        fuzz.target("polled answers", async |rng| targets::polled(&stubs, rng).await).await,
        fuzz.target("patterns, redaction and queries", targets::timeline).await,
        fuzz.target("catalogs", targets::catalog).await,
        fuzz.target("SKILL.md", targets::skill).await,
        fuzz.target("MCP lists and results", async |rng| targets::mcp(&stubs, rng).await).await,
        fuzz.target("model replies", async |rng| targets::model(&stubs, rng).await).await,
    ];
    assert_eq!(failures.iter().sum::<usize>(), 0);
}

struct Fuzz {
    seed: u64,
    each: Duration,
}

impl Fuzz {
    /// `attempt` says whether its input was accepted. Returns how many panicked.
    async fn target(&self, name: &str, attempt: impl AsyncFn(&mut Rng) -> bool) -> usize {
        let (began, mut rng) = (Instant::now(), Rng::with_seed(self.seed));
        let (mut inputs, mut accepted, mut failures, mut slowest) = (0, 0, 0, Duration::ZERO);
        while began.elapsed() < self.each && failures < FAILURES_SHOWN {
            let (outcome, time) = timed(AssertUnwindSafe(attempt(&mut rng)).catch_unwind()).await;
            (inputs, slowest) = (inputs + 1, slowest.max(time));
            accepted += usize::from(matches!(outcome, Ok(true)));
            failures += usize::from(outcome.is_err());
        }
        println!("{name}: {inputs} inputs, {accepted} accepted, {failures} failures, slowest {slowest:.0?}");
        failures
    }
}
