//! Made-up incidents in a made-up shop: `web` calls `orders` and `search`, and `orders` calls `db`.

use fastrand::Rng;
use itertools::Itertools;
use tares_timeline::{Event, Kind, Suspects};

use crate::rig::{MINUTE, Rig, at, event, every, log, metric, with};

const SERVICES: [&str; 4] = ["web", "orders", "search", "db"];

/// Half an hour of logs with a few errors, and of noisy metrics.
async fn shop(seed: u64, running: impl Fn(&Event) -> bool) -> Rig {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
    for service in SERVICES {
        let lines = every(3, -1_800..0, |t| match rng.u8(..100) {
            0..2 => log(t, service, "error", "client hung up"),
            2..6 => log(t, service, "warn", "slow request"),
            6..30 => log(t, service, "info", "cache refreshed"),
            _ => log(t, service, "info", format!("served request {t}")),
        });
        rig.deliver("logs", lines.into_iter().filter(&running)).await;
        for name in ["cpu", "latency_ms"] {
            let samples = every(30, -1_800..0, |t| metric(t, service, name, 20.0 + 15.0 * rng.f64() * rng.f64()));
            rig.deliver("metrics", samples.into_iter().filter(&running)).await;
        }
    }
    rig
}

async fn calls(rig: &mut Rig, time: i32) {
    let edge = |(caller, callee)| with(event(Kind::Log, time, caller, "calls"), "calls", callee);
    rig.deliver("graph", [("web", "orders"), ("web", "search"), ("orders", "db")].map(edge)).await;
}

async fn suspects(rig: &Rig, minutes: u32) -> Suspects {
    let found = rig.timeline.suspects(&rig.last(minutes * MINUTE), "service").await.unwrap();
    println!("{}", found.text);
    assert!(found.suspects.iter().all(|suspect| !suspect.reasons.is_empty()));
    found
}

async fn blamed(rig: &Rig, minutes: u32) -> String {
    let found = suspects(rig, minutes).await;
    assert!(found.stands_out);
    found.suspects[0].value.clone()
}

#[tokio::test]
async fn nothing_stands_out_in_a_healthy_system_even_after_a_deploy() {
    let mut faint = 0;
    for seed in 0..20 {
        let mut rig = shop(seed, |_| true).await;
        rig.deliver("deploys", [event(Kind::Log, -200, "search", "v42")]).await;
        let found = suspects(&rig, [5, 15, 60][seed as usize % 3]).await;
        assert!(!found.stands_out && found.text.starts_with("Nothing stands out"), "seed {seed}");
        faint += usize::from(!found.suspects.is_empty());
    }
    assert!(faint <= 1, "{faint} healthy windows name a suspect");
}

#[tokio::test]
async fn the_first_to_fail_comes_before_louder_victims() {
    let mut rig = shop(1, |_| true).await;
    rig.deliver("logs", every(8, -240..0, |t| log(t, "db", "error", "too many connections"))).await;
    for service in ["web", "orders"] {
        rig.deliver("logs", every(1, -200..0, |t| log(t, service, "error", "request failed"))).await;
    }
    // With the second, the window holds all the events there are.
    for minutes in [5, 60] {
        assert_eq!(blamed(&rig, minutes).await, "db");
    }
}

#[tokio::test]
async fn a_change_just_before_the_trouble_decides_between_equals() {
    let mut rig = shop(2, |_| true).await;
    for service in ["web", "orders"] {
        rig.deliver("logs", every(2, -200..0, |t| log(t, service, "error", "request failed"))).await;
    }
    rig.deliver(
        "ci",
        [("orders", -330), ("search", -210), ("web", -20)]
            .map(|(service, t)| event(Kind::Log, t, service, "deployed v2")),
    )
    .await;
    let found = suspects(&rig, 5).await;
    assert_eq!(found.suspects.iter().map(|suspect| &suspect.value).collect_vec()[..2], ["orders", "web"]);
    assert!(found.suspects[0].reasons.iter().any(|reason| reason.contains("deployed v2")));
}

#[tokio::test]
async fn a_service_that_went_silent_is_blamed_for_errors_that_name_it() {
    let mut rig = shop(3, |event| event.labels.get("service") != Some("search") || event.time < at(-200)).await;
    rig.deliver("logs", every(2, -195..0, |t| log(t, "web", "error", "connect to search:9200 refused"))).await;
    assert_eq!(blamed(&rig, 5).await, "search");
}

#[tokio::test]
async fn sparse_metrics_and_a_call_graph_lead_to_the_deepest_cause() {
    let chain = ["web", "orders", "db"];
    for (depth, name) in (1..=3).cartesian_product(["latency", "availability"]) {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(depth as u64));
        calls(&mut rig, if name == "latency" { -400_000 } else { 60 }).await;
        for (service, usual) in SERVICES.into_iter().zip([30.0, 60.0, 40.0, 90.0]) {
            let samples = every(300, -43_200..0, |t| {
                let hit = f64::from(t >= -900 && chain[..depth].contains(&service));
                let value = if name == "latency" {
                    usual * (1.0 + 0.3 * rng.f64()) + 400.0 * hit
                } else {
                    100.0 - 0.1 * rng.f64() - 20.0 * hit
                };
                metric(t, service, name, value)
            });
            rig.deliver("metrics", samples).await;
        }
        assert_eq!(blamed(&rig, 25).await, chain[depth - 1], "{name}");
    }
}

#[tokio::test]
async fn latency_that_surely_doubled_stands_out() {
    for (seed, name) in (0..10).cartesian_product(["latency", "latency_p99"]) {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
        for service in SERVICES {
            let level = |t: i32| if service == "db" && t >= -900 { 200.0 } else { 100.0 };
            let sample = |t| metric(t, service, name, level(t) * (0.91 + 0.18 * rng.f64()));
            rig.deliver("metrics", every(300, -7_180..0, sample)).await;
        }
        assert_eq!(blamed(&rig, 15).await, "db");
    }
}

#[tokio::test]
async fn with_no_baseline_a_rise_needs_more_than_a_few_samples_before_it() {
    for (calm, stands_out) in [(2, false), (12, true)] {
        let mut rig = Rig::new();
        let sample = |t| metric(t, "db", "latency", if t < -120 { 10.0 } else { 80.0 });
        rig.deliver("metrics", every(15, -120 - 15 * calm..0, sample)).await;
        assert_eq!(suspects(&rig, 10).await.stands_out, stands_out);
    }
}

#[tokio::test]
async fn a_pause_in_the_log_is_not_an_outage_until_the_metrics_miss_their_turn() {
    for (last_sample, stands_out) in [(-50, false), (-110, true)] {
        let mut rig = Rig::new();
        rig.deliver("logs", every(1, -900..0, |t| log(t, "web", "info", "served"))).await;
        rig.deliver("logs", every(1, -900..-70, |t| log(t, "db", "info", "served"))).await;
        rig.deliver("metrics", every(60, -890..last_sample + 1, |t| metric(t, "db", "cpu", 5.0))).await;
        assert_eq!(suspects(&rig, 5).await.stands_out, stands_out);
    }
}

#[tokio::test]
async fn a_resource_that_only_keeps_pace_with_traffic_does_not_stand_out() {
    for (load, stands_out) in [(3.0, false), (1.0, true)] {
        let mut rig = shop(4, |_| true).await;
        for (name, growth) in [("requests", load), ("threads", 3.0)] {
            let sample = |t| metric(t, "web", name, if t < -200 { 20.0 } else { 20.0 * growth });
            rig.deliver("metrics", every(30, -1_800..0, sample)).await;
        }
        assert_eq!(suspects(&rig, 5).await.stands_out, stands_out);
    }
}

#[tokio::test]
async fn new_errors_are_weighed_against_the_usual_ones() {
    for (burst, stands_out) in [(3, false), (30, true)] {
        let mut rig = Rig::new();
        let line = |t: i32| match t % 50 {
            0 => log(t, "web", "error", ["client hung up", "bad cursor", "stale lock"][(-t / 50 % 3) as usize]),
            _ => log(t, "web", "info", "served"),
        };
        rig.deliver("logs", every(1, -7_200..0, line)).await;
        rig.deliver("logs", (0..burst).map(|n| log(n * 15 - 580, "web", "error", "no such cart"))).await;
        assert_eq!(suspects(&rig, 10).await.stands_out, stands_out);
    }
}
