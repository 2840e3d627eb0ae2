//! Alerts for 2,000 entities at once: the sender is answered within a second, and every firing gets its run.

use std::path::Path;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use tares_testkit::Process;

use crate::incident::{Incident, deliver};
use crate::inputs::alerts;
use crate::measure::{peak_megabytes, timed};

const ENTITIES: usize = 2_000;
const SENDERS: usize = 64;

pub async fn run(binary: &Path) {
    for (daily_cap, per_delivery) in [(50, ENTITIES), (50, 1), (10_000, ENTITIES), (10_000, 1)] {
        let tares = Process::start(binary, &[]).await;
        let (incident, began) = (Incident::set_up(&tares, daily_cap, Duration::ZERO).await, Instant::now());
        let send = async |first: usize| {
            let (status, time) =
                timed(deliver(&tares, "alerts", &first.to_string(), &alerts(first..first + per_delivery))).await;
            assert_eq!(status, Some(202));
            time
        };
        let times: Vec<_> =
            stream::iter((0..ENTITIES).step_by(per_delivery)).map(send).buffer_unordered(SENDERS).collect().await;
        let (slowest, outcome) = (*times.iter().max().unwrap(), incident.account_for(&tares, ENTITIES).await);
        println!(
            "cap {daily_cap}, {} deliveries: slowest answer {slowest:.0?}; all ended in {:.0?}; peak {} MB; {outcome}",
            times.len(),
            began.elapsed(),
            peak_megabytes(&tares)
        );
        assert_eq!(incident.ops.calls().len(), daily_cap.min(ENTITIES));
        assert!(slowest < Duration::from_secs(1));
    }
}
