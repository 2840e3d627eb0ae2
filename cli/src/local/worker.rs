//! What SQS, Lambda and the scheduler do on AWS. It never works on one job twice at once, which lets a restarted Tares
//! take over its own leases.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use tares_core::{Lane, Tares};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::{Id, JoinError, JoinSet};

const SWEEP_EVERY: Duration = Duration::from_secs(15);
/// Nothing here ends an invocation, so this only has to exceed any one step.
const JOB_TIME: Duration = Duration::from_secs(3_600);
const WIDTHS: [(Lane, usize); 3] = [(Lane::Short, 16), (Lane::Run, 32), (Lane::Notification, 256)];

/// One lane's jobs.
struct Line {
    /// How many run at once.
    width: usize,
    running: usize,
    waiting: VecDeque<String>,
}

impl Line {
    fn new(width: usize) -> Self {
        Self { width, running: 0, waiting: VecDeque::new() }
    }
}

pub struct Worker {
    tares: Tares,
    wakeups: UnboundedReceiver<String>,
    lanes: HashMap<Lane, Line>,
    /// Every job that is in a lane, waiting or running.
    known: HashSet<String>,
    /// Those among them that were woken again after they started.
    again: HashSet<String>,
    running: HashMap<Id, String>,
    tasks: JoinSet<()>,
}

impl Worker {
    pub fn new(tares: Tares, wakeups: UnboundedReceiver<String>) -> Self {
        let lanes = WIDTHS.map(|(lane, width)| (lane, Line::new(width))).into();
        let (known, again, running) = Default::default();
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

    fn line_of(&mut self, job: &str) -> &mut Line {
        self.lanes.get_mut(&Lane::of(job)).expect("each lane has a width")
    }

    fn wake(&mut self, job: String) {
        if self.known.insert(job.clone()) {
            self.line_of(&job).waiting.push_back(job);
        } else {
            self.again.insert(job);
        }
    }

    /// A job that panicked keeps its row, so the sweep brings it back.
    fn ended(&mut self, ended: Result<(Id, ()), JoinError>) {
        let Some(job) = self.running.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id)) else { return };
        self.line_of(&job).running -= 1;
        self.known.remove(&job);
        if self.again.remove(&job) {
            self.wake(job);
        }
    }

    fn start_waiting(&mut self) {
        for lane in self.lanes.values_mut() {
            while lane.running < lane.width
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
