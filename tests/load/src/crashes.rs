//! Ingest, queries and acting runs under `kill -9`. The second half has no kill, so that a leak would show.

use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;
use tares_testkit::{Behaviour, Client, Latch, Process};
use tokio::sync::watch::{self, Receiver};
use tokio::time::sleep;

use crate::incident::{Incident, deliver, stored};
use crate::inputs::{alerts, logs};
use crate::measure::megabytes;

const ATTEMPTS: usize = 1_000;
const MEMORY_SAMPLES: u32 = 10;
/// From the earlier half of the samples to the later.
const MAX_GROWTH: f64 = 1.2;

pub async fn run(binary: &Path, length: Duration, kills: u32) {
    let mut tares = Process::start(binary, &[]).await;
    let incident = Incident::set_up(&tares, 1_000_000, Duration::from_millis(100)).await;
    let ((current, client), until) = (watch::channel(Client::clone(&tares)), Instant::now() + length);
    let torment = async {
        for kill in 0..kills {
            sleep((length / 2 / kills).mul_f64(0.5 + fastrand::f64() * 0.9)).await;
            // Left to chance, hardly any kill would fall while a call is out.
            if kill % 2 == 0 {
                incident.ops.on("restart", Behaviour::Held(Latch::default()));
                incident.ops.wait_for_calls(incident.ops.calls().len() + 1).await;
            }
            tares.kill().await;
            incident.ops.on("restart", Behaviour::Text("Restarted.".to_owned()));
            tares.restart().await;
            current.send_replace(Client::clone(&tares));
        }
        let (pause, mut memory) = (until.saturating_duration_since(Instant::now()) / MEMORY_SAMPLES, Vec::new());
        for _ in 0..MEMORY_SAMPLES {
            sleep(pause).await;
            memory.push(megabytes(&tares));
        }
        memory
    };
    let (memory, singles, batches, fired, queries) = tokio::join!(
        torment,
        send(&client, "logs", Duration::from_millis(20), until, |_| logs(1)),
        send(&client, "logs", Duration::from_millis(250), until, |_| logs(500)),
        send(&client, "alerts", Duration::from_millis(500), until, |n| alerts(n..n + 1)),
        query(&client, until),
    );
    let (events, outcome) = (singles + 500 * batches, incident.account_for(&tares, fired).await);
    assert_eq!((stored(&tares, "logs").await, stored(&tares, "alerts").await), (events, fired));
    assert!(!tares.log().contains("panicked") && !tares.log().contains("ERROR"));
    println!("{kills} kills: {events} events and {fired} alerts acknowledged and stored; {queries} queries; {outcome}");
    println!("memory since the last kill, in MB: {memory:?}");
    let (earlier, later) = memory.split_at(memory.len() / 2);
    let [earlier, later] = [earlier, later].map(|samples| samples.iter().sum::<u64>() as f64);
    assert!(later < earlier * MAX_GROWTH, "memory is not flat");
}

/// Sends each delivery until it is acknowledged, and never after. Returns how many.
async fn send(
    client: &Receiver<Client>,
    source: &str,
    pause: Duration,
    until: Instant,
    body: impl Fn(usize) -> String,
) -> usize {
    let mut sent = 0;
    while Instant::now() < until {
        let (id, body) = (fastrand::u64(..).to_string(), body(sent));
        for attempt in 1.. {
            let tares = client.borrow().clone();
            let status = deliver(&tares, source, &id, &body).await;
            sleep(pause).await;
            if status == Some(202) {
                break;
            }
            assert!(attempt < ATTEMPTS, "Tares did not come back");
        }
        sent += 1;
    }
    sent
}

async fn query(client: &Receiver<Client>, until: Instant) -> usize {
    let mut answered = 0;
    while Instant::now() < until {
        let read = json!({"selector": {"service": format!("svc-{}", answered % 20)}});
        let (path, body) =
            &[("/read", read), ("/stats", json!({"by": "service"})), ("/suspects", json!({}))][answered % 3];
        let request = client.borrow().request(Method::POST, path).json(body);
        if let Ok(response) = request.send().await {
            assert_eq!(response.status(), 200, "{path}");
            answered += 1;
        }
        sleep(Duration::from_millis(250)).await;
    }
    answered
}
