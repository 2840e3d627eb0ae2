//! What must hold however the schedule went, judged through the same API that users have.

use std::collections::HashMap;

use itertools::Itertools;
use tares_core::audit::CallFilter;
use tares_core::evidence::StatsArgs;
use tares_core::runs::{CallStatus, CallView, Choice, Outcome, Run, RunFilter};

use crate::scheduler::operator;
use crate::world::{Received, World};

pub const AGENTS: [&str; 3] = ["fixer", "reader", "rules"];

macro_rules! require {
    ($holds:expr, $($broken:tt)*) => {
        if !$holds {
            return Err(format!($($broken)*));
        }
    };
}

fn is_sending_of(call: &CallView, received: &Received) -> bool {
    call.sent_at.is_some() && call.tool == received.tool && call.arguments == received.arguments
}

fn is_approved(call: &CallView) -> bool {
    call.decision.as_ref().is_some_and(|decision| decision.choice == Choice::Approved)
}

/// Checked at the moment that the server gets a call: its record is durable, and it has a record of its own.
pub async fn is_on_record(world: &World, received: &Received) -> Result<(), String> {
    let run = world.tares(None).run(&operator(), &received.run).await.map_err(|error| error.to_string())?;
    let recorded = run.calls.iter().filter(|call| is_sending_of(call, received)).count();
    let times = world.shared().received.iter().filter(|other| *other == received).count();
    require!(times <= recorded, "{received:?} was received more often than it is recorded: {times} against {recorded}");
    Ok(())
}

pub async fn check(world: &World, services: &[&str]) -> Result<(), String> {
    let tares = world.tares(None);
    let mut runs = Vec::new();
    for listed in tares.runs(&operator(), &RunFilter::default()).await.unwrap().runs {
        let run = tares.run(&operator(), &listed.id).await.unwrap();
        require!(
            run.brief.status == listed.status,
            "the list says {:?} of a run that is {:?}",
            listed.status,
            run.brief.status
        );
        runs.push(run);
    }
    let made =
        runs.iter().map(|run| (run.brief.agent.as_str(), run.brief.entity["service"].as_str())).sorted().collect_vec();
    let due = AGENTS.into_iter().cartesian_product(services.iter().copied()).collect_vec();
    require!(made == due, "each firing needs one run per agent, and there are {made:?}");

    let received = world.shared().received.clone();
    for call in &received {
        is_on_record(world, call).await?;
    }
    check_calls(&runs, &received, &world.shared().intents)?;
    check_records(world, &runs, services.len()).await?;

    let calls = || runs.iter().flat_map(|run| &run.calls);
    let tally = &mut world.shared().tally;
    (tally.runs, tally.calls_received) = (runs.len() as u64, received.len() as u64);
    tally.unknown_calls = calls().filter(|call| call.status == CallStatus::Unknown).count() as u64;
    tally.approved_calls = calls().filter(|call| is_approved(call)).count() as u64;
    Ok(())
}

fn check_calls(runs: &[Run], received: &[Received], intents: &[String]) -> Result<(), String> {
    let times = |tool: &str| received.iter().filter(|call| call.tool == tool).count();
    require!(times("ops__delete") == 0, "a denied tool was called");
    require!(times("ops__ticket") <= 1, "a limit of one call let {} through", times("ops__ticket"));
    for run in runs {
        let own = received.iter().filter(|call| call.run == run.brief.id).collect_vec();
        require!(run.brief.agent != "reader" || own.is_empty(), "an agent with no server made a call");
        for call in &run.calls {
            require!(call.status != CallStatus::Pending, "an ended run has a pending call: {call:?}");
            require!(
                call.status != CallStatus::Ok || own.iter().any(|got| is_sending_of(call, got)),
                "never received: {call:?}"
            );
            require!(
                call.tool != "ops__rollback" || call.sent_at.is_none() || is_approved(call),
                "sent unapproved: {call:?}"
            );
        }
    }
    // A stalled worker's call can be committed long after the time that it carries.
    let mut sent_by: HashMap<_, _> =
        runs.iter().map(|run| (&run.brief.id, run.calls.iter().filter(|call| call.sent_at.is_some()))).collect();
    let sent = intents.iter().map(|run| sent_by.get_mut(run).unwrap().next().unwrap());
    for same in sent.into_group_map_by(|call| (call.tool.clone(), call.arguments.to_string())).into_values() {
        for (earlier, later) in same.into_iter().tuple_windows() {
            require!(
                earlier.status != CallStatus::Unknown || is_approved(later),
                "repeated unapproved after unknown: {earlier:?}, then {later:?}"
            );
        }
    }
    Ok(())
}

/// The audit log and the timeline hold each thing exactly once.
async fn check_records(world: &World, runs: &[Run], alerts: usize) -> Result<(), String> {
    let tares = world.tares(None);
    let audited = tares.audited_calls(&operator(), &CallFilter::default()).await.unwrap().calls;
    let audited =
        audited.iter().map(|call| format!("{} {} {:?}", call.run, call.call, call.status)).sorted().collect_vec();
    let calls = runs
        .iter()
        .flat_map(|run| run.calls.iter().map(|call| format!("{} {} {:?}", run.brief.id, call.id, call.status)));
    require!(audited == calls.sorted().collect_vec(), "the audit log differs from the runs: {audited:?}");

    let args = StatsArgs { by: "kind".to_owned(), window: "2d".parse().ok(), ..StatsArgs::default() };
    let counts = tares.stats(&operator(), &args).await.unwrap().rows;
    let findings = runs.iter().filter(|run| run.brief.outcome == Some(Outcome::Finding)).count();
    let actions = runs.iter().map(|run| run.external_tools.len()).sum();
    let verifications = runs.iter().filter(|run| run.brief.verification.is_some()).count();
    for (kind, expected) in [("alert", alerts), ("finding", findings), ("change", actions), ("note", verifications)] {
        let stored = counts.iter().find(|row| row.value == kind).map_or(0, |row| row.now as usize);
        require!(stored == expected, "the timeline has {stored} events of kind {kind}, and should have {expected}");
    }
    Ok(())
}
