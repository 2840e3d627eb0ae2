//! The shop's traffic, and its alerting. It knows only what customers see.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::service::Service;

const VISIT_EVERY: Duration = Duration::from_millis(100);
const TOO_SLOW: Duration = Duration::from_millis(300);
const FIRES_AFTER: Duration = Duration::from_millis(900);
const RESOLVES_AFTER: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symptom {
    pub alert: &'static str,
    pub summary: &'static str,
}

/// Visits the service once.
pub async fn symptom(service: &Service) -> Option<Symptom> {
    let (alert, summary) = match service.visit().await {
        (None, _) => ("InstanceDown", "nothing answers"),
        (Some(status), _) if !status.is_success() => ("HighErrorRate", "requests are failing"),
        (_, took) if took > TOO_SLOW => ("HighLatency", "requests take more than 300 ms"),
        _ => return None,
    };
    Some(Symptom { alert, summary })
}

pub async fn watch(service: Arc<Service>) {
    let (mut seen, mut since) = (None, Instant::now());
    let mut firing: Option<(Symptom, Timestamp)> = None;
    loop {
        tokio::time::sleep(VISIT_EVERY).await;
        let now = symptom(&service).await;
        if now != seen {
            (seen, since) = (now, Instant::now());
        }
        match (seen, firing) {
            (Some(symptom), None) if since.elapsed() > FIRES_AFTER => {
                let (_, started) = firing.insert((symptom, Timestamp::now()));
                service.telemetry.alert(symptom.alert, symptom.summary, *started, None);
            }
            (None, Some((symptom, started))) if since.elapsed() > RESOLVES_AFTER => {
                service.telemetry.alert(symptom.alert, symptom.summary, started, Some(Timestamp::now()));
                firing = None;
            }
            _ => {}
        }
    }
}
