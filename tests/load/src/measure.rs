//! Time and memory.

use std::time::{Duration, Instant};

use tares_testkit::Process;

pub async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let began = Instant::now();
    (work.await, began.elapsed())
}

pub fn megabytes(tares: &Process) -> u64 {
    status_field(tares, "VmRSS:")
}

pub fn peak_megabytes(tares: &Process) -> u64 {
    status_field(tares, "VmHWM:")
}

fn status_field(tares: &Process, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", tares.id())).unwrap();
    let kilobytes = status.split_once(field).and_then(|(_, rest)| rest.split_whitespace().next());
    kilobytes.expect("Tares is running").parse::<u64>().unwrap() / 1024
}
