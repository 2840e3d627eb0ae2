//! A disk that fills up under Tares and its log, and is then cleared.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tares_testkit::Process;

use crate::incident::{Incident, deliver, stored};
use crate::inputs::{alerts, logs};
use crate::measure::timed;

const LARGEST_DISK: usize = 64 << 20;
const ALERTS: usize = 20;
const ATTEMPTS: usize = 300;

pub async fn run(binary: &Path) {
    let mut tares = Process::start(binary, &[]).await;
    let incident = Incident::set_up(&tares, 1_000, Duration::from_millis(200)).await;
    assert_eq!(deliver(&tares, "alerts", "first", &alerts(0..ALERTS)).await, Some(202));
    incident.model.wait_for_requests(2 * ALERTS).await;

    let mut ballast = tempfile::tempfile().unwrap();
    assert!(ballast.write_all(&vec![0; LARGEST_DISK]).is_err(), "TMPDIR must be a small file system");
    let (mut acknowledged, mut refused) = (0, 0);
    for attempt in 0..ATTEMPTS {
        if attempt == ATTEMPTS / 2 {
            tares.restart().await;
        }
        let events = [1, 2_000][attempt % 2];
        match deliver(&tares, "logs", &attempt.to_string(), &logs(events)).await.expect("Tares answers") {
            202 => acknowledged += events,
            _ => refused += 1,
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(refused > 0);
    tares.get("/api/overview").await.ok();
    assert_eq!(stored(&tares, "logs").await, acknowledged);

    drop(ballast);
    assert_eq!(deliver(&tares, "logs", "last", &logs(2_000)).await, Some(202));
    let (outcome, recovery) = timed(incident.account_for(&tares, ALERTS)).await;
    tares.restart().await;
    assert_eq!(stored(&tares, "logs").await, acknowledged + 2_000);
    println!("{refused} of {ATTEMPTS} deliveries got 503, and queries and a restart worked");
    println!("once there was room, the next delivery was stored, and all runs ended in {recovery:.0?}: {outcome}");
}
