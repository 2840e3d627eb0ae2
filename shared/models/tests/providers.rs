//! Each wire format against a scripted provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tares_models::*;
use tares_testkit::{Format, Latch, Model, Reply};

const KEY: &str = "sk-test-key-123";
const LONG: Duration = Duration::from_secs(20);

struct StampSigner;

#[async_trait::async_trait]
impl Signer for StampSigner {
    async fn default_region(&self) -> Option<String> {
        Some("eu-west-1".to_owned())
    }

    async fn sign(&self, request: &mut http::Request<Vec<u8>>, region: &str) -> Result<(), String> {
        request.headers_mut().insert("authorization", format!("signed for {region}").parse().unwrap());
        Ok(())
    }
}

struct Chat {
    model: Model,
    endpoint: Endpoint,
    request: Request,
}

impl Chat {
    fn new(format: Format, model: Model) -> Self {
        let wire: Wire = serde_json::from_value(format.kind().into()).unwrap();
        let (base_url, api_key) = (Some(model.url()), Some(KEY.into()));
        let endpoint = Endpoint { wire, base_url, api_key, model: wire.default_model().to_owned(), region: None };
        let tool = ToolSpec { name: "read".into(), description: String::new(), schema: json!({"type": "object"}) };
        let messages = vec![Message::User("An alert fired.".into())];
        let request = Request { system: "Investigate.".into(), tools: vec![tool], messages, max_output_tokens: 500 };
        Self { model, endpoint, request }
    }

    async fn ask(&self, within: Duration) -> Result<Turn, ModelError> {
        HttpModels::new(Arc::new(StampSigner)).complete(&self.endpoint, &self.request, within).await
    }

    /// Takes a turn, stores and loads it as the journal would, and answers its calls.
    async fn step(&mut self) -> Turn {
        let turn: Turn = serde_json::from_str(&serde_json::to_string(&self.ask(LONG).await.unwrap()).unwrap()).unwrap();
        let result = |call: &ToolCall| ToolResult { call_id: call.id.clone(), text: "seen".into(), is_error: false };
        let results =
            Message::Results { results: turn.calls.iter().map(result).collect(), note: Some("Go on.".into()) };
        self.request.messages.extend([Message::Assistant(turn.clone()), results]);
        turn
    }
}

#[tokio::test]
async fn every_format_carries_thinking_calls_results_and_usage() {
    for format in Format::ALL {
        let reply =
            Reply::say("Looking.").thinking("c2lnbmVk").and_call("read", json!({"a": 1})).and_call("read", json!({}));
        let mut chat = Chat::new(format, Model::playing([reply, Reply::say("Found it.")]).await);
        let first = chat.step().await;
        assert_eq!((first.text.as_str(), first.stop, first.calls.len()), ("Looking.", Stop::ToolUse, 2));
        assert_eq!(first.calls[0].arguments.as_ref().unwrap()["a"], 1);
        let Usage { input_tokens, output_tokens, cache_read_tokens, .. } = first.usage;
        assert_eq!((input_tokens, output_tokens, cache_read_tokens), Reply::TOKENS);
        assert_eq!(chat.step().await.stop, Stop::Done);

        let asked = chat.model.last();
        assert_eq!((asked.format, asked.system()), (format, "Investigate.".to_owned()));
        assert_eq!(asked.results(), ["seen", "seen"]);
        assert_eq!(asked.user_texts(), ["An alert fired.", "Go on."]);
        assert!(asked.request.body.contains("c2lnbmVk"));
    }
}

#[tokio::test]
async fn every_format_says_that_a_call_failed() {
    for format in Format::ALL {
        let mut chat = Chat::new(format, Model::playing([Reply::call("read", json!({}))]).await);
        chat.step().await;
        let Some(Message::Results { results, .. }) = chat.request.messages.last_mut() else { unreachable!() };
        results[0].is_error = true;
        chat.step().await;
        let sent = chat.model.last().request.body;
        assert!([r#""is_error":true"#, r#""status":"error""#, "Error: seen"].iter().any(|mark| sent.contains(mark)));
    }
}

#[tokio::test]
async fn a_turn_is_replayed_byte_for_byte() {
    let content = r#"[ {"type":"thinking","thinking":"caf\u00e9","signature":"a\/b"},
        {"type":"tool_use","id":"t","name":"read","input":{"n":1.50,"big":123456789012345678901234}} ]"#;
    let reply = Reply::verbatim(200, &format!(r#"{{"content":{content},"stop_reason":"tool_use"}}"#));
    let mut chat = Chat::new(Format::Anthropic, Model::playing([reply]).await);
    chat.step().await;
    chat.step().await;
    assert!(chat.model.last().request.body.contains(content));
}

#[tokio::test]
async fn an_empty_turn_and_neighbouring_user_messages_still_make_a_valid_request() {
    for format in Format::ALL {
        for empty in [Reply::default(), Reply::say(""), Reply::default().thinking("c2ln")] {
            let mut chat = Chat::new(format, Model::playing([empty]).await);
            assert_eq!(chat.step().await.text, "");
            chat.request.messages.push(Message::User("Please conclude.".into()));
            chat.step().await;
            assert!(chat.model.last().user_texts().last().unwrap().ends_with("Please conclude."));
        }
    }
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_answered_but_not_run() {
    for format in Format::ALL {
        let mut chat = Chat::new(format, Model::playing([Reply::call("read", json!({"a": "ch"})).cut_off()]).await);
        let turn = chat.step().await;
        assert_eq!(turn.stop, Stop::Length);
        assert!(turn.calls[0].arguments.as_ref().unwrap_err().contains("cut off"));
        chat.step().await;
    }
}

#[tokio::test]
async fn missing_and_repeated_ids_are_made_unique_across_turns() {
    let function = json!({"name": "read", "arguments": {"a": 1}});
    let calls = json!([{"function": function}, {"id": "0", "function": function}, {"id": "0", "function": function}]);
    let body = json!({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "stop"}]}).to_string();
    let mut chat = Chat::new(Format::Openai, Model::start(move |_| Reply::verbatim(200, &body)).await);
    let calls = [chat.step().await.calls, chat.step().await.calls].concat();
    let ids: std::collections::HashSet<_> = calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    assert_eq!(ids.len(), 6);
    assert!(calls.iter().all(|call| call.arguments.is_ok()));
}

#[tokio::test]
async fn the_prompt_and_the_conversation_are_marked_for_caching() {
    for (format, mark) in [(Format::Anthropic, "cache_control"), (Format::Bedrock, "cachePoint")] {
        let mut chat = Chat::new(format, Model::playing([]).await);
        chat.step().await;
        chat.step().await;
        let asked = chat.model.last();
        assert!(asked.request.json["system"].to_string().contains(mark));
        let marked: Vec<bool> = asked.messages().iter().map(|message| message.to_string().contains(mark)).collect();
        assert_eq!(marked, [false, false, true]);
    }
}

#[tokio::test]
async fn chat_completions_get_the_parameters_that_the_model_accepts() {
    let mut chat = Chat::new(Format::Openai, Model::playing([]).await);
    for (model, limit, effort) in [
        ("gpt-6.1-terra", "max_completion_tokens", json!("none")),
        ("gpt-5.2", "max_completion_tokens", json!(null)),
        ("gpt-oss-20b", "max_tokens", json!(null)),
    ] {
        chat.endpoint.model = model.to_owned();
        chat.ask(LONG).await.unwrap();
        let sent = chat.model.last().request.json;
        assert_eq!((&sent[limit], &sent["reasoning_effort"]), (&json!(500), &effort), "{model}");
    }
}

#[tokio::test]
async fn bedrock_takes_an_api_key_or_else_a_signature() {
    let mut chat = Chat::new(Format::Bedrock, Model::playing([]).await);
    chat.ask(LONG).await.unwrap();
    assert_eq!(chat.model.last().request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    chat.endpoint.api_key = None;
    chat.ask(LONG).await.unwrap();
    assert_eq!(chat.model.last().request.header("authorization"), Some("signed for eu-west-1"));
}

#[tokio::test]
async fn only_passing_failures_are_retried() {
    let soon = |status, message| Reply::failure(status, message).header("retry-after-ms", "1");
    for (failure, attempts) in [
        (soon(429, "slow down"), 5),
        (soon(529, "overloaded"), 5),
        (soon(400, "invalid"), 1),
        (soon(429, "insufficient_quota"), 1),
        (soon(500, "broken").header("x-should-retry", "false"), 1),
        (Reply::failure(429, "tomorrow").header("retry-after", "86400"), 1),
        (Reply::verbatim(200, "<html>"), 1),
    ] {
        let chat = Chat::new(Format::Anthropic, Model::playing([failure.clone()]).await);
        chat.ask(LONG).await.unwrap_err();
        assert_eq!(chat.model.asked().len(), attempts, "{failure:?}");
    }
    let seen = AtomicUsize::new(0);
    let recovering =
        move |_: &_| if seen.fetch_add(1, Ordering::SeqCst) < 2 { soon(503, "") } else { Reply::say("Back.") };
    assert_eq!(Chat::new(Format::Openai, Model::start(recovering).await).step().await.text, "Back.");
}

#[tokio::test]
async fn an_error_says_what_to_fix_and_never_holds_the_key() {
    let chat = Chat::new(Format::Openai, Model::playing([Reply::failure(401, &format!("Bad key {KEY}"))]).await);
    let error = chat.ask(LONG).await.unwrap_err();
    assert_eq!(error.to_string(), "the provider answered 401: Bad key [REDACTED]; check the API key");
}

#[tokio::test]
async fn a_silent_provider_times_out() {
    let chat = Chat::new(Format::Anthropic, Model::playing([Reply::default().held_by(&Latch::default())]).await);
    assert!(matches!(chat.ask(Duration::from_millis(50)).await, Err(ModelError::TimedOut(_))));
}
