//! One incident from alert to verification. A seed decides which worker moves next, and what a person does.

use std::task::Poll;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use serde_json::json;
use tares_core::catalog::ImportMode;
use tares_core::ingest::Request;
use tares_core::runs::{RunFilter, Verification};
use tares_core::{Caller, Tares};

use crate::invariants;
use crate::world::{Fault, Plan, Sabotage, Tally, World};

const CATALOG: &str = r#"
sources: [{name: alerts, connector: alertmanager}]
triggers: [{name: firing, sources: [alerts], cooldown: 1d}]
mcp_servers: [{name: ops, url: "http://127.0.0.1:9/mcp"}]
providers: [{name: model, kind: anthropic, base_url: "http://127.0.0.1:9"}]
agents:
  - name: fixer
    trigger: firing
    enabled: true
    mcp_servers: [ops]
    budget_usd: 100
    tool_rules:
      - {tool: ops__delete, mode: deny}
      - {tool: ops__rollback, mode: ask}
      - {tool: ops__ticket, limit: {calls: 1, per: 1d}}
  - name: rules
    trigger: firing
    enabled: true
    provider: triage
    mcp_servers: [ops]
    on_verdict: [{verdict: crash_loop, call: ops__restart, arguments: {service: "{entity}"}}]
  - {name: reader, trigger: firing, enabled: true, provider: triage}
"#;
const SENDER: &str = "sender/";
const MINUTE: Duration = Duration::from_secs(60);
const MAX_WORKERS: usize = 8;
/// Faults stop after this many boundaries, and everything must then end within as many moves again.
const TROUBLE: u64 = 2_000;

struct Worker {
    job: String,
    work: LocalBoxFuture<'static, bool>,
    deadline: Timestamp,
    frozen_until: Timestamp,
}

pub fn operator() -> Caller {
    Caller::system("operator")
}

/// Delivers one alert. True once it is acknowledged.
async fn send_alert(tares: Tares, service: String) -> bool {
    let alert = json!({"status": "firing", "labels": {"alertname": "CrashLoop", "service": service}});
    let mut request = Request { body: json!({"alerts": [alert]}).to_string().into(), ..Request::default() };
    request.headers.insert("idempotency-key", service.parse().unwrap());
    tares.ingest(Some(&operator()), Some("alerts"), request).await.is_ok()
}

impl Worker {
    fn start(world: &World, job: String) -> Self {
        let (tares, now) = (world.tares(Some(&job)), world.clock.now());
        // Some invocations are too short for more than one step.
        let deadline = now + if world.shared().random.u8(..4) == 0 { Duration::from_secs(10) } else { 15 * MINUTE };
        let work: LocalBoxFuture<bool> = match (job.strip_prefix(SENDER), job.clone()) {
            (Some(service), _) => Box::pin(send_alert(tares, service.to_owned())),
            (None, job) => Box::pin(async move { tares.work(&job, deadline).await.is_ok() }),
        };
        Self { job, work, deadline, frozen_until: now }
    }

    /// Runs to its next boundary, or to its end and whether that went well.
    async fn advance(&mut self, world: &World) -> Result<Vec<Fault>, bool> {
        std::future::poll_fn(|context| match (self.work.as_mut().poll(context), world.shared().parked.take()) {
            (Poll::Ready(succeeded), _) => Poll::Ready(Err(succeeded)),
            (Poll::Pending, Some(faults)) => Poll::Ready(Ok(faults)),
            (Poll::Pending, None) => Poll::Pending,
        })
        .await
    }
}

pub async fn simulate(seed: u64, plan: Plan, sabotage: Option<Sabotage>) -> Result<Tally, String> {
    let world = World::new(seed, plan, sabotage);
    let (observer, clock) = (world.tares(None), &world.clock);
    observer.import(&operator(), CATALOG, ImportMode::Replace, false).await.unwrap();
    let services = &["cart", "search"][..if matches!(plan, Plan::Random) { 2 } else { 1 }];
    world.shared().messages.extend(services.iter().map(|service| (clock.now(), format!("{SENDER}{service}"))));
    let (mut workers, mut next_tick) = (Vec::<Worker>::new(), clock.now() + MINUTE);
    for _ in 0..4 * TROUBLE {
        if let Some(broken) = world.shared().broken.take() {
            return Err(broken);
        }
        if world.shared().tally.boundaries > TROUBLE {
            world.shared().plan = Plan::Calm;
        }
        let is_awake = |worker: &Worker| worker.frozen_until <= clock.now();
        let due = world.shared().messages.iter().position(|(at, _)| *at <= clock.now());
        if let Some(due) = due.filter(|_| workers.iter().filter(|worker| is_awake(worker)).count() < MAX_WORKERS) {
            let (_, job) = world.shared().messages.remove(due);
            workers.push(Worker::start(&world, job));
        }
        let awake: Vec<usize> = (0..workers.len()).filter(|index| is_awake(&workers[*index])).collect();
        let chosen = world.shared().random.choice(awake);
        if let Some(index) = chosen {
            move_worker(&world, &mut workers, index).await;
            continue;
        }
        if act_as_a_person(&world, &observer).await {
            continue;
        }
        if workers.is_empty() && is_over(&world, &observer, services.len()).await {
            // A sabotaged store breaks the records in every way; what matters there is what the server sees.
            if sabotage.is_none() {
                invariants::check(&world, services).await?;
            }
            return Ok(world.shared().tally.clone());
        }
        let wakes = world
            .shared()
            .messages
            .iter()
            .map(|(at, _)| *at)
            .chain(workers.iter().map(|worker| worker.frozen_until))
            .min();
        clock.advance(clock.until(wakes.map_or(next_tick, |wakes| wakes.min(next_tick))));
        if clock.now() >= next_tick {
            observer.tick().await.unwrap();
            next_tick = clock.now() + MINUTE;
        }
    }
    if sabotage.is_some() { Ok(Tally::default()) } else { Err("the runs did not all start and end".to_owned()) }
}

async fn move_worker(world: &World, workers: &mut Vec<Worker>, index: usize) {
    let outcome = workers[index].advance(world).await;
    let (job, now) = (workers[index].job.clone(), world.clock.now());
    let faults = outcome.clone().unwrap_or_default();
    if faults.contains(&Fault::Duplicate) {
        world.shared().messages.push((now, job.clone()));
    }
    if faults.contains(&Fault::Stall) {
        workers[index].frozen_until =
            workers[index].deadline.max(now) + Duration::from_secs(world.shared().random.u64(5..180));
    }
    if outcome.is_err() || faults.contains(&Fault::Crash) {
        workers.swap_remove(index);
        // Only a sender tries again by itself. The queue is not trusted to: the sweep must.
        if outcome != Err(true) && job.starts_with(SENDER) {
            world.shared().messages.push((now + Duration::from_secs(1), job));
        }
    }
}

/// Approves, rejects or cancels, or looks away until a request may expire. True if anything was done.
async fn act_as_a_person(world: &World, observer: &Tares) -> bool {
    let Some(approval) = observer.approvals(&operator()).await.unwrap().pop() else { return false };
    let choice = if matches!(world.shared().plan, Plan::Random) { world.shared().random.u8(..10) } else { 0 };
    // A worker may get to the run first, which is a conflict and no fault.
    match choice {
        0..=5 => observer.decide(&operator(), &approval.run, &approval.call, true, None).await.is_ok(),
        6 => observer.decide(&operator(), &approval.run, &approval.call, false, None).await.is_ok(),
        7 => observer.cancel(&operator(), &approval.run).await.is_ok(),
        8 => false,
        _ => {
            world.clock.advance(world.clock.until(approval.expires_at));
            observer.tick().await.is_ok()
        }
    }
}

async fn is_over(world: &World, observer: &Tares, alerts: usize) -> bool {
    let runs = observer.runs(&operator(), &RunFilter::default()).await.unwrap().runs;
    runs.len() >= alerts * invariants::AGENTS.len()
        && runs.iter().all(|run| run.status.has_ended() && run.verification != Some(Verification::Pending))
        && world.shared().messages.iter().all(|(_, job)| job.starts_with("upkeep/"))
}
