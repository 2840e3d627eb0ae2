//! A stubborn model, and an MCP server that keeps count.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use tares_mcp::{ConnectError, Connector, Outcome, Server, Session, Tool};
use tares_models::{Endpoint, Message, ModelError, Models, Request, Stop, ToolCall, Turn, Usage};

use crate::invariants;
use crate::world::{Actor, Received};

static TOOLS: LazyLock<[Tool; 4]> = LazyLock::new(|| {
    let tool = |name: &str| Tool {
        name: name.into(),
        description: name.into(),
        schema: json!({"type": "object"}),
        read_only: false,
    };
    ["restart", "rollback", "ticket", "delete"].map(tool)
});

#[async_trait]
impl Models for Actor {
    /// Tries every tool, whether it has it or not, and repeats once a call whose outcome was lost.
    async fn complete(&self, _: &Endpoint, request: &Request, within: Duration) -> Result<Turn, ModelError> {
        if self.boundary().await {
            return Err(ModelError::TimedOut(within));
        }
        let Some(Message::User(opening)) = request.messages.first() else { panic!("no opening") };
        let service = json!({"service": if opening.contains("about service=cart") { "cart" } else { "search" }});
        let turns: Vec<&Turn> = request
            .messages
            .iter()
            .filter_map(|message| if let Message::Assistant(turn) = message { Some(turn) } else { None })
            .collect();
        let was_lost = matches!(request.messages.last(), Some(Message::Results { results, .. })
            if results.iter().any(|result| result.text.starts_with("The outcome is unknown")));
        let (text, names): (_, &[&str]) = match turns.last().map(|turn| turn.text.as_str()) {
            None => ("restart", &["ops__restart"]),
            Some("restart") if was_lost => ("again", &["ops__restart"]),
            Some("restart" | "again") => ("more", &["ops__delete", "ops__ticket", "ops__rollback"]),
            Some(_) => ("done", &["conclude"]),
        };
        let call = |name: &&str| {
            let arguments =
                if *name == "conclude" { json!({"outcome": "finding", "summary": "done"}) } else { service.clone() };
            ToolCall {
                id: format!("{name}{}", turns.len()),
                name: (*name).into(),
                arguments: Ok(arguments.as_object().unwrap().clone()),
            }
        };
        let usage = Usage { input_tokens: 100, output_tokens: 10, ..Usage::default() };
        Ok(Turn {
            raw: text.into(),
            text: text.into(),
            calls: names.iter().map(call).collect(),
            stop: Stop::ToolUse,
            usage,
        })
    }
}

#[async_trait]
impl Connector for Actor {
    async fn connect(&self, _: &Server, _: Duration) -> Result<Box<dyn Session>, ConnectError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Session for Actor {
    fn tools(&self) -> &[Tool] {
        &*TOOLS
    }

    fn is_usable(&self) -> bool {
        true
    }

    async fn call(&mut self, tool: &str, arguments: Map<String, Value>, _: Duration) -> Outcome {
        if self.boundary().await {
            return Outcome::Unknown("the request was lost".into());
        }
        let run = self.job.as_deref().and_then(|job| job.strip_prefix("run/")).unwrap().to_owned();
        let call = Received { run, tool: format!("ops__{tool}"), arguments: arguments.into() };
        self.world.shared().received.push(call.clone());
        if let Err(broken) = invariants::is_on_record(&self.world, &call).await {
            self.world.shared().broken.get_or_insert(broken);
        }
        if self.boundary().await { Outcome::Unknown("the reply was lost".into()) } else { Outcome::Ok("done".into()) }
    }

    async fn close(self: Box<Self>) {}
}
