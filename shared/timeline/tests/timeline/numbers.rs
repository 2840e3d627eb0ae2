//! What `read` shows of the numbers that a pattern masks.

use fastrand::Rng;
use itertools::Itertools;
use tares_timeline::ReadQuery;

use crate::read::{crowd, line, read, read_with};
use crate::rig::{HOUR, MINUTE, Rig, every, log, with};

#[tokio::test]
async fn a_number_that_changed_shows_even_in_a_full_answer() {
    let mut rig = Rig::new();
    let query = |t: i32| log(t, "api", "warn", format!("query took {}ms", if t < -100 { 5 } else { 4_000 }));
    rig.deliver("logs", every(1, -1_000..0, query)).await;
    rig.deliver("disk", [41, 100].map(|n| log(n - 200, "api", "warn", format!("disk usage at {n}%")))).await;
    rig.deliver("logs", [70, 95].map(|n| log(n - 200, "api", "info", format!("heap at {n}%")))).await;
    assert_eq!(line(&read(&rig).await, "heap").text, "heap at 70%\n    latest: heap at 95%");

    crowd(&mut rig).await;
    let reading = read(&rig).await;
    assert!(reading.text.contains("Left out") && reading.text.contains("latest: disk usage at 100%"));
    assert_eq!(line(&reading, "query").text, "query took 5ms\n    high, at 07:58:20Z: query took 4000ms");
}

#[tokio::test]
async fn a_spike_between_the_first_and_the_latest_line_shows_even_in_a_full_answer() {
    // When the source began, and when its queries were slow: once, for a while, on and off, and most of the time.
    type Slow = fn(i32) -> bool;
    let cases: [(i32, Slow); 5] = [
        (-7_200, |t| t == -1_500),
        (-7_200, |t| (-1_500..-1_200).contains(&t)),
        (-3_000, |t| (-1_500..-1_200).contains(&t)),
        (-7_200, |t| t >= -1_500 && t % 300 == 0),
        (-7_200, |t| (-1_500..-100).contains(&t)),
    ];
    for (seed, (began, is_slow)) in cases.into_iter().enumerate() {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed as u64));
        crowd(&mut rig).await;
        let query = |t: i32| {
            let took = if is_slow(t) { "4.2s".to_owned() } else { format!("{}ms", rng.u8(3..40)) };
            log(t, "api", "info", format!("query {:x} for order {} took {took}", rng.u32(..), rng.u16(..)))
        };
        for batch in every(2, began..0, query).chunks(700) {
            rig.deliver("logs", batch.to_vec()).await;
        }
        for wait in [MINUTE / 60, HOUR] {
            rig.pass(wait).await;
            let reading = read(&rig).await;
            assert!(reading.text.contains("Left out") && reading.text.contains("NUMBER ROSE"), "case {seed}");
            assert!(line(&reading, "took 4.2s").text.contains("\n    high, at 07:35:00Z: query "), "case {seed}");
        }
    }
}

#[tokio::test]
async fn a_spike_in_one_of_many_entities_is_not_folded_away() {
    let mut rig = Rig::new();
    for pod in 0..60 {
        let free = |t: i32| if pod == 41 && (-900..-700).contains(&t) { 0 } else { 18 + t.rem_euclid(7) };
        let line = |t| log(t, &format!("pod-{pod}"), "info", format!("pool has {} free", free(t)));
        rig.deliver("logs", every(60, -3_600..0, line)).await;
    }
    let reading = read_with(&rig, ReadQuery::default()).await;
    assert_eq!(line(&reading, "low, at 07:45:00Z: pool has 0 free").labels["service"], "pod-41");
    assert_eq!(reading.text.matches("NUMBER").count(), 1);
}

#[tokio::test]
async fn a_spike_in_a_rare_line_shows() {
    let mut rig = Rig::new();
    let backup = |(t, took)| log(t, "api", "info", format!("backup took {took}s"));
    rig.deliver("logs", [(-3_000, 31), (-2_000, 900), (-1_000, 31)].map(backup)).await;
    assert_eq!(read(&rig).await.lines[0].text, "backup took 31s\n    high, at 07:26:40Z: backup took 900s");
}

#[tokio::test]
async fn a_change_that_is_only_in_a_numeric_label_shows() {
    // A spike, a lasting change, and one from before the window.
    for (slow, seen) in [(-1_500..-1_200, "07:35:00Z"), (-1_500..0, "07:35:00Z"), (-4_000..0, "07:00:00Z")] {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(6));
        crowd(&mut rig).await;
        let request = |t: i32| {
            let took = if slow.contains(&t) { 4_000.0 } else { 10.0 + 10.0 * rng.f64() };
            with(with(log(t, "api", "info", "request done"), "took_ms", &format!("{took:.1}")), "bytes", "512")
        };
        rig.deliver("logs", every(2, -7_200..0, request)).await;
        let reading = read(&rig).await;
        let shown = line(&reading, "request done").text.lines().map(str::trim).collect_vec();
        assert!(shown[1].starts_with("before, at ") && shown[1].contains("bytes=512 took_ms=1"));
        assert_eq!(shown[2], format!("high, at {seen}: bytes=512 took_ms=4000.0"));
    }
}

#[tokio::test]
async fn ids_counters_and_noise_are_seldom_taken_for_a_change() {
    let mut marked = 0;
    for (seed, (began, step)) in [-7_200, -3_000].into_iter().cartesian_product([3, 40, 300]).enumerate() {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed as u64));
        for pod in 0..20 {
            let request = |t: i32| {
                let took = 20.0 * (2.0 * ((0..3).map(|_| rng.f64()).sum::<f64>() - 1.5)).exp();
                let text = format!("request {} of user {} took {took:.0}ms", t - began, rng.u32(..1_000_000));
                with(log(t, &format!("pod-{pod}"), "info", text), "port", &rng.u16(1_024..).to_string())
            };
            rig.deliver("logs", every(step, began..0, request)).await;
        }
        marked += read_with(&rig, ReadQuery::default()).await.text.matches("NUMBER").count();
    }
    assert!(marked <= 3, "{marked} of 120 steady lines are marked");
}
