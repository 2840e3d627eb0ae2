//! Runs on the stack whose invocations last three seconds, with each test standing in for the queue's delivery.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Behaviour, Format, Latch, Mcp, Model, Reply, column, text, unique};

use crate::emulator::{Stack, lambda, take_messages};

/// A lost message is noticed only once its job is overdue.
const PATIENCE: Duration = Duration::from_secs(90);

struct Run {
    tares: Stack,
    id: String,
    mcp: Mcp,
    model: Model,
}

impl Run {
    async fn start(format: Format, replies: impl IntoIterator<Item = Reply>) -> Self {
        let tares = Stack::take("brief").await;
        let mapping = format!("event-source-mappings/{}", tares.resource("JobMapping"));
        lambda(Method::PUT, &mapping, json!({"Enabled": false})).await;
        let (mcp, model, agent) = (Mcp::start().await, Model::playing(replies).await, unique("agent"));
        let api_key = (format != Format::Bedrock).then_some("key");
        let catalog = json!({
            "providers": [{"name": "stub", "kind": format.kind(), "base_url": model.url(), "api_key": api_key, "model": "m"}],
            "mcp_servers": [{"name": "ops", "url": mcp.url()}],
            "agents": [{"name": agent, "enabled": true, "provider": "stub", "mcp_servers": ["ops"], "max_rounds": 20}],
        });
        tares.import(catalog, "merge").await.ok();
        let run = tares.post("/api/runs", json!({"agent": agent, "entity": {"service": "shop"}})).await.ok();
        Self { id: text(&run["id"]).to_owned(), tares, mcp, model }
    }

    /// This run's messages that are due.
    async fn messages(&self) -> Vec<String> {
        let mut messages = take_messages(self.tares.resource("JobQueue")).await;
        messages.retain(|message| message.contains(&self.id));
        messages
    }

    async fn invoke_worker(&self, messages: &[&str]) -> Value {
        let records: Vec<_> = messages.iter().map(|body| json!({"messageId": unique("id"), "body": body})).collect();
        self.tares.invoke("AgentRunFunction", json!({"Records": records})).await
    }

    /// Hands each message to `deliver` until the run has ended, with the scheduler ticking whenever there is none.
    async fn finish(&self, mut deliver: impl AsyncFnMut(&str)) -> Value {
        let started = Instant::now();
        loop {
            let messages = self.messages().await;
            for message in &messages {
                deliver(message).await;
            }
            let run = self.tares.get(&format!("/api/runs/{}", self.id)).await.ok();
            if run["status"] != "queued" && run["status"] != "running" {
                return run;
            }
            assert!(started.elapsed() < PATIENCE, "{run}");
            if messages.is_empty() {
                self.tares.invoke("SchedulerFunction", json!({})).await;
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
    }

    async fn deliver(&self, message: &str) {
        assert_eq!(self.invoke_worker(&[message]).await, json!({"batchItemFailures": []}));
    }
}

fn restart(service: &str) -> Reply {
    Reply::call("ops__restart", json!({"service": service}))
}

#[tokio::test]
async fn a_run_goes_on_over_more_than_16_invocations() {
    let run = Run::start(Format::Anthropic, (0..9).map(|n| restart(&format!("shop-{n}")))).await;
    let mut invocations = 0;
    let ended = run.finish(async |message| {
        invocations += 1;
        run.deliver(message).await;
    });
    assert_eq!(ended.await["status"], "ok");
    assert!(invocations > 16, "{invocations}");
    assert_eq!((run.mcp.calls().len(), run.model.asked().len()), (9, 10));
}

#[tokio::test]
async fn duplicate_and_late_messages_change_nothing() {
    let run = Run::start(Format::Anthropic, [restart("shop"), restart("cart")]).await;
    let mut last = String::new();
    let ended = run.finish(async |message| {
        let twice = [message, message];
        tokio::join!(run.invoke_worker(&twice), run.invoke_worker(&twice));
        message.clone_into(&mut last);
    });
    let ended = ended.await;
    assert_eq!(ended["status"], "ok");

    for message in [last.as_str(), "not a job", ""] {
        run.deliver(message).await;
    }
    assert_eq!(run.tares.ended(&run.id).await["steps"], ended["steps"]);
    assert_eq!((run.mcp.calls().len(), run.model.asked().len()), (2, 3));
}

#[tokio::test]
async fn a_call_that_would_outlast_the_invocation_is_unknown_and_sent_once() {
    let run = Run::start(Format::Anthropic, [restart("shop")]).await;
    run.mcp.on("restart", Behaviour::Held(Latch::default()));
    let ended = run.finish(async |message| run.deliver(message).await).await;
    assert_eq!((text(&ended["status"]), column(&ended["calls"], "status")), ("ok", vec!["unknown"]));
    assert_eq!(run.mcp.called(), ["restart"]);
}

/// A time-out kills the process and loses its message; so does the emulator when a function's settings change.
#[tokio::test]
async fn a_worker_killed_during_a_call_leaves_one_call_and_the_scheduler_finishes_the_run() {
    let run = Run::start(Format::Anthropic, [restart("shop")]).await;
    run.mcp.on("restart", Behaviour::Held(Latch::default()));
    let kill = async {
        run.mcp.wait_for_calls(1).await;
        let settings = format!("functions/{}/configuration", run.tares.resource("AgentRunFunction"));
        lambda(Method::PUT, &settings, json!({"MemorySize": 1025})).await;
    };
    let (ended, ()) = tokio::join!(run.finish(async |message| drop(run.invoke_worker(&[message]).await)), kill);
    assert_eq!((text(&ended["status"]), column(&ended["calls"], "status")), ("ok", vec!["unknown"]));
    assert!(text(&ended["calls"][0]["result"]).contains("interrupted"), "{ended}");
    assert_eq!(run.mcp.called(), ["restart"]);
}

#[tokio::test]
async fn bedrock_requests_are_signed_with_the_functions_role() {
    let run = Run::start(Format::Bedrock, []).await;
    assert_eq!(run.finish(async |message| run.deliver(message).await).await["status"], "ok");
    let request = run.model.last().request;
    assert!(request.header("authorization").unwrap().contains("/us-east-1/bedrock/aws4_request"));
    assert!(request.header("x-amz-security-token").is_some());
}
