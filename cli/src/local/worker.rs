//! What SQS, Lambda and the scheduler do on AWS. It never works on one job twice at once, which lets a restarted Tares
//! take over its own leases.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use tares_core::Tares;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::{Id, JoinError, JoinSet};

const SWEEP_EVERY: Duration = Duration::from_secs(15);
/// Nothing here ends an invocation, so this only has to exceed any one step.
const JOB_TIME: Duration = Duration::from_secs(3_600);
/// How many jobs run at once. Runs and notifications each have a lane, so that a slow peer holds up nothing else.
const LANE_WIDTHS: [usize; 3] = [16, 32, 256];

#[derive(Default)]
struct Lane {
    waiting: VecDeque<String>,
    running: usize,
}

pub struct Worker {
    tares: Tares,
    wakeups: UnboundedReceiver<String>,
    lanes: [Lane; 3],
    /// Every job that is in a lane, waiting or running.
    known: HashSet<String>,
    /// Those among them that were woken again after they started.
    again: HashSet<String>,
    running: HashMap<Id, String>,
    tasks: JoinSet<()>,
}

fn lane_of(job: &str) -> usize {
    if Tares::is_notification(job) { 2 } else { usize::from(Tares::is_long_job(job)) }
}

impl Worker {
    pub fn new(tares: Tares, wakeups: UnboundedReceiver<String>) -> Self {
        let (lanes, known, again, running) = Default::default();
        Self { tares, wakeups, lanes, known, again, running, tasks: JoinSet::new() }
    }

    /// Never returns.
    pub async fn work(&mut self) {
        tokio::join!(sweep(self.tares.clone()), self.dispatch());
    }

    pub async fn finish(self) {
        self.tasks.join_all().await;
    }

    async fn dispatch(&mut self) {
        loop {
            tokio::select! {
                Some(job) = self.wakeups.recv() => self.wake(job),
                Some(ended) = self.tasks.join_next_with_id() => self.ended(ended),
                else => return,
            }
            self.start_waiting();
        }
    }

    fn wake(&mut self, job: String) {
        if self.known.insert(job.clone()) {
            self.lanes[lane_of(&job)].waiting.push_back(job);
        } else {
            self.again.insert(job);
        }
    }

    /// A job that panicked keeps its row, so the sweep brings it back.
    fn ended(&mut self, ended: Result<(Id, ()), JoinError>) {
        let Some(job) = self.running.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id)) else { return };
        self.lanes[lane_of(&job)].running -= 1;
        self.known.remove(&job);
        if self.again.remove(&job) {
            self.wake(job);
        }
    }

    fn start_waiting(&mut self) {
        for (lane, width) in self.lanes.iter_mut().zip(LANE_WIDTHS) {
            while lane.running < width
                && let Some(job) = lane.waiting.pop_front()
            {
                lane.running += 1;
                self.again.remove(&job);
                let (tares, message) = (self.tares.clone(), job.clone());
                let task = self.tasks.spawn(async move {
                    if let Err(error) = tares.work(&message, Timestamp::now() + JOB_TIME).await {
                        tracing::error!(%error, job = message, "a job failed; the sweep will bring it back");
                    }
                });
                self.running.insert(task.id(), job);
            }
        }
    }
}

async fn sweep(tares: Tares) {
    let mut swept = tares.recover().await;
    loop {
        if let Err(error) = swept {
            tracing::error!(%error, "could not sweep for overdue jobs");
        }
        tokio::time::sleep(SWEEP_EVERY).await;
        swept = tares.tick().await.map(drop);
    }
}
