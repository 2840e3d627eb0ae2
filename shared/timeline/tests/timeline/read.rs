//! What `read` must never hide.

use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use itertools::Itertools;
use tares_timeline::{Kind, Line, ReadQuery, Reading, StatsQuery, Trend};

use crate::rig::{HOUR, MINUTE, Rig, at, event, every, labels, log, metric, with};

pub async fn read_with(rig: &Rig, query: ReadQuery) -> Reading {
    let reading = rig.timeline.read(&rig.last(HOUR), &query).await.unwrap();
    println!("{}", reading.text);
    assert!(reading.text.chars().count() <= 8_000);
    assert!(reading.lines.is_sorted_by_key(|line| line.first));
    assert!(reading.lines.iter().all(|line| reading.text.contains(&line.id)));
    assert!(reading.lines.iter().map(|line| &line.id).all_unique());
    reading
}

pub async fn read(rig: &Rig) -> Reading {
    read_with(rig, ReadQuery { selector: labels(&[("service", "api")]), ..ReadQuery::default() }).await
}

pub fn line<'a>(reading: &'a Reading, part: &str) -> &'a Line {
    reading.lines.iter().find(|line| line.text.contains(part)).unwrap_or_else(|| panic!("`{part}` is hidden"))
}

fn word(rng: &mut Rng) -> String {
    (0..7).map(|_| rng.char('g'..='z')).collect()
}

#[tokio::test]
async fn a_flood_hides_neither_the_change_nor_the_first_error() {
    let mut rig = Rig::new();
    rig.deliver("logs", every(2, -7_000..0, |t| log(t, "api", "info", format!("GET /cart/{t} took {}ms", t % 90))))
        .await;
    rig.deliver("ci", [-3_000, -700].map(|t| event(Kind::Log, t, "api", format!("deployed api v1.{}", -t)))).await;
    rig.deliver("logs", [log(-650, "api", "ERROR", "pool size is 0")]).await;
    let flood = (0..3_000).map(|n| log(-600.0 + f64::from(n) / 5.0, "api", "error", format!("order {n} failed")));
    rig.deliver(
        "logs",
        flood.zip(["500", "500", "503"].iter().cycle()).map(|(line, status)| with(line, "status", status)),
    )
    .await;

    let reading = read(&rig).await;
    let seen = reading.lines.iter().map(|line| (line.count, line.trend, line.labels.get("status").map(String::as_str)));
    let flood = [(2_000, Trend::New, Some("500")), (1_000, Trend::New, Some("503"))];
    assert_eq!(seen.skip(4).collect_vec(), flood);
    assert_eq!((line(&reading, "GET").count, line(&reading, "GET").trend), (1_800, Trend::Steady));
    assert!(line(&reading, "pool size").error && line(&reading, "v1.700").first == at(-700));
    rig.pass(HOUR).await;
    assert_eq!(read(&rig).await.text, reading.text, "compaction changes nothing");
}

#[tokio::test]
async fn the_cause_shows_when_no_two_lines_are_alike() {
    let floods: [fn(&mut Rng) -> String; 4] = [
        |rng| format!("user {} could not reach {}", word(rng), word(rng)),
        |rng| (0..rng.usize(4..12)).map(|_| word(rng)).join(" "),
        |rng| (0..7).map(|_| word(&mut Rng::with_seed(rng.u64(..40)))).join(" "),
        |rng| (0..7).map(|_| word(&mut Rng::with_seed(rng.u64(..6)))).join(" "),
    ];
    for (flood, cause) in floods.into_iter().zip([
        "user table is missing since today",
        "the licence for the database has expired",
        "the pool was resized to zero connections",
        "the pool was resized to zero connections",
    ]) {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(1));
        let mut events = every(1, -3_000..0, |t| log(t, "api", "error", flood(&mut rng)));
        events.insert(1_500, log(-1_500, "api", "error", cause));
        for batch in events.chunks(1_400) {
            rig.deliver("logs", batch.to_vec()).await;
        }
        rig.deliver("audit", [log(-2_000, "api", "info", "quota lowered")]).await;
        let reading = read(&rig).await;
        assert_eq!((reading.count, line(&reading, cause).count, line(&reading, "quota").count), (3_002, 1, 1));
    }
}

fn letters(rng: &mut Rng) -> String {
    (0..rng.usize(3..10)).map(|_| rng.lowercase()).collect()
}

/// One of `size` pronounceable words, among them those of the causes below.
fn entry(rng: &mut Rng, size: u64) -> String {
    let real = "certificate for payments has been revoked disk write no space left".split(' ').collect_vec();
    let seed = rng.u64(..size);
    let mut rng = Rng::with_seed(seed);
    let syllables = ["con", "ter", "pay", "re", "ment", "is", "ca", "ti", "vo", "ed", "spa", "le", "or", "has", "en"];
    let made_up = (0..rng.usize(1..5)).map(|_| syllables[rng.usize(..syllables.len())]).collect();
    real.get(seed as usize).filter(|_| size > 1_000).map_or(made_up, |word| (*word).to_owned())
}

#[tokio::test]
async fn a_cause_shaped_like_the_flood_stays_apart() {
    let (revoked, full) = ("certificate for payments has been revoked", "disk write failed: no space left");
    type Flood = fn(&mut Rng) -> String;
    let floods: [(Flood, &str); 8] = [
        (|rng| (0..6).map(|_| letters(rng)).join(" "), revoked),
        (|rng| (0..6).map(|_| word(rng)).join(" "), "replica seven lags behind its primary"),
        (|rng| (0..rng.usize(4..9)).map(|_| letters(rng)).join(" "), revoked),
        (|rng| (0..6).map(|_| entry(rng, 5_000)).join(" "), revoked),
        (|rng| format!("{} {} failed: {}", word(rng), word(rng), (0..3).map(|_| letters(rng)).join(" ")), full),
        (|rng| (0..3).map(|_| format!("{} {:x}-{:x}", word(rng), rng.u32(..), rng.u64(..))).join(" "), revoked),
        (|rng| format!("{} for {} has been {}", entry(rng, 40), word(rng), entry(rng, 30)), revoked),
        (|rng| format!("request {} failed for {}", word(rng), word(rng)), "request queue failed for good"),
    ];
    let mut hidden = Vec::new();
    let places = [("error", 0, 2_001), ("error", 1_000, 700), ("error", 2_000, 200), ("info", 1_000, 2_001)];
    for (seed, ((flood, cause), (level, place, batch))) in floods.into_iter().cartesian_product(places).enumerate() {
        let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed as u64));
        let mut events = every(1, -2_001..0, |t| log(t, "api", "error", flood(&mut rng)));
        events[place] = log(place as i32 - 2_001, "api", level, cause);
        for batch in events.chunks(batch) {
            rig.deliver("logs", batch.to_vec()).await;
        }
        for wait in [MINUTE / 60, HOUR] {
            rig.pass(wait).await;
            let reading = read(&rig).await;
            assert_eq!(reading.count, 2_001);
            if !reading.lines.iter().any(|line| line.text == cause && line.count == 1) {
                hidden.push((seed, wait));
            }
            if seed < 20 {
                assert!(reading.text.contains("these lines differ") && reading.lines.len() > 30, "case {seed}");
            }
        }
    }
    assert_eq!(hidden, []);
}

/// Enough rare lines to fill an answer.
pub async fn crowd(rig: &mut Rig) {
    let mut rng = Rng::with_seed(5);
    let chatter = |t| log(t, "api", "info", (0..rng.usize(2..30)).map(|_| word(&mut rng)).join(" "));
    rig.deliver("logs", every(9, -3_000..0, chatter)).await;
}

#[tokio::test]
async fn a_surge_that_is_over_says_when_it_was() {
    let mut rig = Rig::new();
    crowd(&mut rig).await;
    // No single slot of time holds enough of it to tell.
    rig.deliver("logs", every(120, -7_200..0, |t| log(t, "api", "info", "lease renewed"))).await;
    rig.deliver("logs", every(25, -2_400..-1_500, |t| log(t, "api", "info", "lease renewed"))).await;
    let reading = read(&rig).await;
    assert_eq!(line(&reading, "lease").trend, Trend::Surging);
    assert!(reading.text.contains("times its rate from 07:19:59Z to 07:34:5"));
}

#[tokio::test]
async fn what_is_left_out_is_counted_and_can_be_asked_for() {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(2));
    let events =
        every(9, -3_000..0, |t| log(t, "api", "info", (0..rng.usize(2..30)).map(|_| word(&mut rng)).join(" ")));
    rig.deliver("logs", events.clone()).await;
    let reading = read_with(&rig, ReadQuery { notes: vec!["n".repeat(9_000)], ..ReadQuery::default() }).await;
    let left_out = reading.count - reading.lines.iter().map(|line| line.count).sum::<u64>();
    assert!(reading.text.contains(&format!("of {left_out} events")) && reading.text.contains("`contains`"));
    let contains = Some(events[300].text[..7].to_uppercase());
    assert_eq!(read_with(&rig, ReadQuery { contains, ..ReadQuery::default() }).await.lines[0].text, events[300].text);
}

#[tokio::test]
async fn patterns_that_surge_or_stop_are_marked() {
    let mut rig = Rig::new();
    rig.deliver("logs", every(10, -7_200..0, |t| log(t, "api", "info", "heartbeat"))).await;
    rig.deliver("logs", every(60, -7_200..0, |t| log(t, "api", "warn", "slow query"))).await;
    rig.deliver("logs", every(1, -200..0, |t| log(t, "api", "warn", "slow query"))).await;
    rig.deliver("logs", every(10, -7_200..-600, |t| log(t, "api", "info", "queue drained"))).await;
    rig.deliver("logs", every(10, -7_200..-3_700, |t| log(t, "api", "info", "lease renewed"))).await;
    rig.deliver(
        "logs",
        (0..8)
            .flat_map(|run| every(1, -7_100 + run * 900..-7_060 + run * 900, |t| log(t, "api", "info", "batch item"))),
    )
    .await;
    let reading = read(&rig).await;
    let trends = ["heartbeat", "slow", "queue", "lease", "batch"].map(|part| line(&reading, part).trend);
    assert_eq!(trends, [Trend::Steady, Trend::Surging, Trend::Stopped, Trend::Stopped, Trend::Steady]);
}

#[tokio::test]
async fn a_metric_is_one_line_that_says_when_it_moved() {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(3));
    rig.deliver("metrics", every(15, -3_000..0, |t| metric(t, "api", "latency", if t < -600 { 40.0 } else { 900.0 })))
        .await;
    rig.deliver("metrics", every(15, -3_000..0, |t| metric(t, "api", "early", if t < -2_700 { 4.0 } else { 9.0 })))
        .await;
    rig.deliver("metrics", every(15, -3_000..0, |t| metric(t, "api", "cpu", 30.0 + 20.0 * rng.f64()))).await;
    rig.deliver("metrics", every(15, -3_000..0, |t| metric(t, "api", "requests_total", f64::from(t + 3_000) * 7.0)))
        .await;
    let reading = read(&rig).await;
    assert_eq!(reading.lines.len(), 4);
    assert_eq!(line(&reading, "latency").text, format!("latency 40 before, 900 now, moved at {}", at(-600)));
    assert_eq!(line(&reading, "early").text, format!("early 4 before, 9 now, moved at {}", at(-2_700)));
    assert_eq!(line(&reading, "requests").text, "requests_total per second 7");
    assert_eq!(line(&reading, "cpu").trend, Trend::Steady);
}

#[tokio::test]
async fn a_stack_trace_keeps_its_head_and_its_root_cause() {
    let frames = |frame: &str| (0..400).map(|n| format!("{frame}{n})\n")).join("");
    let java = |cause| {
        format!("OrderException: no order\n{0}Caused by: {cause}\n{0}", frames("\tat shop.Cart.add(Cart.java:"))
    };
    let python = format!("Traceback (most recent call last):\n{}KeyError: 'sku'", frames("  File \"cart.py\", (line "));
    let mut rig = Rig::new();
    rig.deliver(
        "logs",
        [java("disk is full"), java("password rejected"), python].map(|text| log(-9, "api", "error", text)),
    )
    .await;
    let reading = read(&rig).await;
    assert!(
        ["disk is full", "password rejected"]
            .iter()
            .all(|cause| line(&reading, cause).text.starts_with("OrderException"))
    );
    assert!(line(&reading, "KeyError: 'sku'").text.starts_with("Traceback"));
    assert!(reading.text.len() < 1_500);
}

#[tokio::test]
async fn labels_and_statuses_survive_the_collapse() {
    let mut rig = Rig::new();
    let line =
        |t: i32| event(Kind::Log, t, "api", format!("\"GET /pay HTTP/1.1\" {} 512", if t == -50 { 502 } else { 200 }));
    rig.deliver("logs", every(1, -100..0, |t| with(line(t), "version", if t < -3 { "v1" } else { "v2" }))).await;
    let reading = read(&rig).await;
    assert!(reading.text.contains("version=v1(96) version=v2(3)"));
    assert_eq!(reading.lines.iter().map(|line| (line.count, line.error)).collect_vec(), [(99, false), (1, true)]);
}

#[tokio::test]
async fn secrets_are_redacted_before_anything_is_clipped() {
    let mut rig = Rig::new();
    let secret = format!("key=hunter{}2", "x".repeat(9_000));
    rig.deliver("logs", [with(log(-1, "api", "info", format!("using {secret}\n[forged] line")), "key", &secret[4..])])
        .await;
    let mut scope = rig.last(MINUTE);
    scope.redact = Some(Arc::new(move |text| text.replace(&secret, "key=[redacted]").into()));
    let reading = rig.timeline.read(&scope, &ReadQuery::default()).await.unwrap();
    let stats = rig
        .timeline
        .stats(&scope, &StatsQuery { by: "key".to_owned(), top: 5, ..StatsQuery::default() })
        .await
        .unwrap();
    assert!(!format!("{reading:?}{stats:?}").contains("hunter") && !reading.text.contains("\n[forged]"));
    assert_eq!(stats.rows[0].value, "[redacted]");
}

#[tokio::test]
async fn an_empty_or_partial_answer_says_why() {
    let mut rig = Rig::new();
    rig.deliver("logs", [log(-1, "checkout", "info", "up")]).await;
    let misspelt = read_with(&rig, ReadQuery { selector: labels(&[("servce", "api")]), ..ReadQuery::default() }).await;
    assert!(misspelt.text.contains("did you mean `service`?"));
    assert!(read(&rig).await.text.contains("checkout"));
    for source in 0..20 {
        rig.deliver(&format!("more-{source}"), [with(log(-1, "cart", "info", "up"), &format!("l{source}"), "on")])
            .await;
    }
    let rare = read_with(&rig, ReadQuery { selector: labels(&[("l19", "off")]), ..ReadQuery::default() }).await;
    assert!(rare.text.contains("Values of `l19` include on"));
    let mut scope = rig.last(HOUR);
    scope.deadline = Some(Instant::now());
    let late = rig.timeline.read(&scope, &ReadQuery::default()).await.unwrap();
    assert!(!late.complete && late.text.contains("Incomplete"));
    assert!(rig.timeline.aggregate(&scope, &Default::default()).await.is_err());
}
