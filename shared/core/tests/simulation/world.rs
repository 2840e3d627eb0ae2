//! What all simulated workers share, and the boundaries at which things go wrong for them.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tares_base::Clock;
use tares_core::{Home, Options, Tares};
use tares_store::Ports;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The worker is gone, mid-step.
    Crash,
    /// The queue hands its job to a second worker.
    Duplicate,
    /// A request or its reply is lost, and the worker sees an error.
    Lose,
    /// The worker freezes past its lease, and then goes on as if nothing had happened.
    Stall,
}

impl Fault {
    pub const ALL: [Self; 4] = [Self::Crash, Self::Duplicate, Self::Lose, Self::Stall];
}

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    Calm,
    Once { at: u64, fault: Fault },
    Random,
}

/// A safeguard taken out, to show that the simulation can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    NoFence,
    NoIntent,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub boundaries: u64,
    /// In the order of [`Fault::ALL`].
    pub faults: [u64; 4],
    pub runs: u64,
    pub calls_received: u64,
    pub unknown_calls: u64,
    pub approved_calls: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.boundaries += other.boundaries;
        self.faults.iter_mut().zip(other.faults).for_each(|(total, count)| *total += count);
        self.runs += other.runs;
        self.calls_received += other.calls_received;
        self.unknown_calls += other.unknown_calls;
        self.approved_calls += other.approved_calls;
    }
}

/// A call as the MCP server got it.
#[derive(Clone, Debug, PartialEq)]
pub struct Received {
    pub run: String,
    pub tool: String,
    pub arguments: Value,
}

pub struct Shared {
    pub random: fastrand::Rng,
    pub plan: Plan,
    /// The chance of a fault at each boundary under [`Plan::Random`].
    pub fault_rate: f64,
    pub messages: Vec<(Timestamp, String)>,
    pub received: Vec<Received>,
    /// The run of each intent, in the order that they were committed.
    pub intents: Vec<String>,
    pub broken: Option<String>,
    pub tally: Tally,
    /// Set when a worker has come to a boundary, with what the scheduler is to do to it.
    pub parked: Option<Vec<Fault>>,
}

#[derive(Clone)]
pub struct World {
    pub clock: Clock,
    pub store: Ports,
    pub sabotage: Option<Sabotage>,
    shared: Arc<Mutex<Shared>>,
}

/// One worker's way into the world. The observer's meets no boundary.
#[derive(Clone)]
pub struct Actor {
    pub world: World,
    /// None for the observer.
    pub job: Option<String>,
}

impl World {
    pub fn new(seed: u64, plan: Plan, sabotage: Option<Sabotage>) -> Self {
        let clock = Clock::manual("2030-01-01T01:00:00Z".parse().unwrap());
        let mut random = fastrand::Rng::with_seed(seed);
        let fault_rate = [0.01, 0.04, 0.12][random.usize(..3)];
        let (messages, received, intents, broken, tally, parked) = Default::default();
        let shared = Shared { random, plan, fault_rate, messages, received, intents, broken, tally, parked };
        Self {
            store: tares_store::memory::ports(clock.clone()).ports,
            clock,
            sabotage,
            shared: Arc::new(Mutex::new(shared)),
        }
    }

    pub fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }

    /// A Tares with no memory of its own, like a cold function.
    pub fn tares(&self, job: Option<&str>) -> Tares {
        let actor = Arc::new(Actor { world: self.clone(), job: job.map(str::to_owned) });
        let ports = Ports { table: actor.clone(), queue: actor.clone(), ..self.store.clone() };
        let home = Home::Aws { stack: "simulation".to_owned() };
        let (models, mcp) = (actor.clone(), actor);
        Tares::new(
            ports,
            Options { home, clock: self.clock.clone(), admin_key: None, providers: Vec::new(), models, mcp },
        )
    }
}

impl Actor {
    /// Hands control to the scheduler, which may never give it back. True if what comes next is to be lost.
    pub async fn boundary(&self) -> bool {
        if self.job.is_none() {
            return false;
        }
        self.world.clock.advance(Duration::from_millis(1));
        let fault = self.world.shared().draw_fault();
        let mut has_yielded = false;
        std::future::poll_fn(|context| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
        fault == Some(Fault::Lose)
    }
}

impl Shared {
    fn draw_fault(&mut self) -> Option<Fault> {
        let fault = match self.plan {
            Plan::Calm => None,
            Plan::Once { at, fault } => (at == self.tally.boundaries).then_some(fault),
            Plan::Random => (self.random.f64() < self.fault_rate).then(|| Fault::ALL[self.random.usize(..4)]),
        };
        self.tally.boundaries += 1;
        fault.into_iter().for_each(|fault| self.tally.faults[fault as usize] += 1);
        self.parked.get_or_insert_default().extend(fault);
        fault
    }
}
