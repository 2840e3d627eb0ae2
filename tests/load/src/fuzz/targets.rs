//! One attempt at each parser outside the connectors, and what must hold of whatever it accepts.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tares_base::text::TOOL_RESULT_CHARS;
use tares_base::{Clock, Period};
use tares_core::catalog::ImportMode;
use tares_core::evidence::{ReadArgs, StatsArgs, SuspectsArgs};
use tares_core::{Caller, Error, Tares, ingest};
use tares_mcp::{Connector as _, HttpConnector, Outcome, Server};
use tares_models::{Endpoint, Message, ModelError, Models, Request, Wire};
use tares_testkit::text;

use super::{SEEDS, seed};
use crate::stub::{self, Canned};
use crate::{in_process, mutate};

const WITHIN: Duration = Duration::from_secs(10);

pub struct Stubs {
    canned: Canned,
    mcp: String,
    /// By method.
    mcp_results: Arc<Mutex<Value>>,
}

impl Stubs {
    pub async fn start() -> Self {
        let mcp_results = Arc::<Mutex<Value>>::default();
        let results = mcp_results.clone();
        let answer = move |request: &Value| {
            Some(stub::result(request, results.lock().unwrap().get(request["method"].as_str()?)?.clone()))
        };
        Self { canned: Canned::start().await, mcp: stub::mcp(answer).await, mcp_results }
    }
}

fn empty_tares() -> (Tares, Caller) {
    (in_process::tares(tares_store::memory::ports(Clock::system()).ports), Caller::system("fuzz"))
}

/// A refusal must blame the input. A panic on another thread shows as a passing failure.
fn accepted<T>(result: Result<T, Error>) -> bool {
    assert!(!matches!(result, Err(Error::Busy(_) | Error::Store(_))), "{:?}", result.err());
    result.is_ok()
}

pub fn time(rng: &mut Rng) -> bool {
    let written = mutate::text(text(seed("times", rng)), rng);
    let period = written.parse::<Period>().ok();
    assert_eq!(period, period.and_then(|period| period.to_string().parse().ok()), "{written:?}");
    tares_sources::parse_time(&written).is_some()
}

/// A hundred odd events go in, and every query runs over them.
pub async fn timeline(rng: &mut Rng) -> bool {
    let (tares, caller) = empty_tares();
    tares.import(&caller, "sources: [{name: logs, connector: webhook}]", ImportMode::Merge, false).await.unwrap();
    let mut stored = 0;
    for _ in 0..10 {
        let record = |_| {
            let mut record = seed("records", rng).clone();
            record["message"] = mutate::text(text(seed("lines", rng)), rng).into();
            record["time"] = json!(Timestamp::now() - Duration::from_secs(rng.u64(..3_000)));
            if rng.usize(..3) == 0 { mutate::value(&record, rng) } else { record }
        };
        let request = ingest::Request { body: (0..10).map(record).join("\n").into(), ..Default::default() };
        let receipt = tares.ingest(Some(&caller), Some("logs"), request).await;
        stored += receipt.as_ref().map_or(0, |receipt| receipt.ingested);
        accepted(receipt);
    }
    assert_eq!(tares.latest_events(&caller, "logs", Some(1_000)).await.unwrap().len(), stored);
    assert!(tares.read(&caller, &ReadArgs::default()).await.unwrap().text.chars().count() <= TOOL_RESULT_CHARS);
    let until = rng.bool().then(|| tares_sources::parse_time(&mutate::text(text(seed("times", rng)), rng))).flatten();
    let read = ReadArgs { contains: Some(mutate::text("o", rng)), until, ..ReadArgs::default() };
    accepted(tares.read(&caller, &read).await);
    accepted(tares.labels(&caller, &read).await);
    accepted(tares.histogram(&caller, &read, rng.usize(..1_000)).await);
    accepted(tares.stats(&caller, &StatsArgs { by: "service".to_owned(), until, ..StatsArgs::default() }).await);
    accepted(tares.suspects(&caller, &SuspectsArgs { until, ..SuspectsArgs::default() }).await)
}

/// What was imported can be exported, and importing that changes nothing.
pub async fn catalog(rng: &mut Rng) -> bool {
    let (tares, caller) = empty_tares();
    let yaml = tares_base::text::decode(&mutate::body(&SEEDS["catalog"], rng)).into_owned();
    if !accepted(tares.import(&caller, &yaml, ImportMode::Merge, false).await) {
        return false;
    }
    let exported = tares.export(&caller).await.unwrap();
    let again = tares.import(&caller, &exported, ImportMode::Replace, true).await.map(|report| report.changes);
    assert!(again.as_ref().is_ok_and(Vec::is_empty), "{again:?}");
    accepted(tares.import(&caller, &mutate::text(&exported, rng), ImportMode::Merge, true).await);
    true
}

pub async fn skill(rng: &mut Rng) -> bool {
    let (tares, caller) = empty_tares();
    accepted(tares.upload_skill(&caller, None, &mutate::text(text(&SEEDS["skill"]), rng)).await)
}

pub async fn mcp(stubs: &Stubs, rng: &mut Rng) -> bool {
    let results = ["tools/list", "tools/call"].map(|method| (method, mutate::value(&SEEDS[method], rng)));
    *stubs.mcp_results.lock().unwrap() = results.into_iter().collect();
    let server = Server { url: stubs.mcp.clone(), headers: Default::default(), auth: None };
    let Ok(mut session) = HttpConnector.connect(&server, WITHIN).await else { return false };
    let names = tares_mcp::offered_names(&session.tools().iter().map(|tool| ("ops", &*tool.name)).collect_vec());
    assert!(names.iter().all_unique() && names.iter().all(|name| name.is_ascii() && name.len() <= 64), "{names:?}");
    assert!(session.tools().iter().all(|tool| tool.schema["type"] == "object"));
    let (Outcome::Ok(said) | Outcome::Error(said) | Outcome::Unknown(said)) =
        session.call("a_b", Map::new(), WITHIN).await;
    assert!(!said.is_empty());
    session.close().await;
    true
}

/// A turn that was accepted can be stored, read back and replayed.
pub async fn model(stubs: &Stubs, rng: &mut Rng) -> bool {
    let wires = [Wire::Anthropic, Wire::Openai, Wire::OpenaiResponses, Wire::Bedrock];
    let (index, base_url) = (rng.usize(..wires.len()), Some(stubs.canned.url.clone()));
    let endpoint =
        Endpoint { wire: wires[index], base_url, api_key: Some("test".into()), model: "m".to_owned(), region: None };
    let messages = vec![Message::User("Go.".to_owned())];
    let mut request = Request { system: String::new(), tools: Vec::new(), messages, max_output_tokens: 1 };
    stubs.canned.set(mutate::body(&SEEDS["replies"][index], rng));
    let Ok(turn) = in_process::models().complete(&endpoint, &request, WITHIN).await else { return false };
    assert!(turn.calls.iter().map(|call| &call.id).all_unique(), "{turn:?}");
    request.messages.push(Message::Assistant(serde_json::from_str(&json!(turn).to_string()).unwrap()));
    let replayed = in_process::models().complete(&endpoint, &request, WITHIN).await;
    assert!(!matches!(replayed, Err(ModelError::Settings(_))), "{turn:?}");
    true
}
