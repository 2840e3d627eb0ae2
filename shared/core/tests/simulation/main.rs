//! Drives the real engine through crashes, duplicate jobs, lost replies and stalls, under a seeded scheduler, and checks
//! the invariants against what the MCP server received.
//!
//! `make simulate` is the long run.

mod invariants;
mod peers;
mod ports;
mod scheduler;
mod world;

use scheduler::simulate;
use world::{Fault, Plan, Sabotage, Tally};

#[tokio::test]
#[ignore = "too slow for the inner loop; `make test` runs it"]
async fn a_fault_at_any_one_boundary_breaks_nothing() {
    let calm = simulate(0, Plan::Calm, None).await.unwrap();
    assert!(calm.boundaries > 50 && calm.calls_received >= 3, "{calm:?}");
    for at in 0..calm.boundaries {
        for fault in Fault::ALL {
            simulate(0, Plan::Once { at, fault }, None)
                .await
                .unwrap_or_else(|broken| panic!("{fault:?} at {at}: {broken}"));
        }
    }
}

#[tokio::test]
async fn random_faults_break_nothing() {
    let number = |name: &str, default: u64| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (first, schedules) = (number("FIRST_SEED", 1), number("SCHEDULES", 25));
    let mut total = Tally::default();
    for seed in first..first + schedules {
        total += simulate(seed, Plan::Random, None).await.unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
    }
    println!("{schedules} schedules: {total:#?}");
    assert!(total.faults.iter().all(|count| *count > 0) && total.unknown_calls > 0 && total.approved_calls > 0);
}

async fn first_broken(sabotage: Sabotage) -> String {
    for seed in 1..=500 {
        if let Err(broken) = simulate(seed, Plan::Random, Some(sabotage)).await {
            return broken;
        }
    }
    panic!("the simulation did not notice {sabotage:?}");
}

#[tokio::test]
async fn without_the_fence_a_call_is_sent_twice() {
    let broken = first_broken(Sabotage::NoFence).await;
    assert!(broken.contains("received more often than it is recorded"), "{broken}");
}

#[tokio::test]
async fn without_the_intent_a_call_goes_unrecorded() {
    let broken = first_broken(Sabotage::NoIntent).await;
    assert!(broken.contains("received more often than it is recorded"), "{broken}");
}
