//! A journal as the model sees it. It only ever grows, and the model's turns go back as they came.

use tares_models::{Message, Request, ToolResult};

use super::step::{CallStatus, Opening, Step};
use super::{Journal, prompt};

/// Thinking counts against it too.
const MAX_OUTPUT_TOKENS: u32 = 8_192;

pub(super) fn request(journal: &Journal, opening: &Opening) -> Request {
    let mut messages = vec![Message::User(opening.message.clone())];
    let mut answers = journal.state.calls.iter().map(|call| call.answer.as_deref());
    for entry in &journal.entries {
        match &entry.step {
            Step::Turn { turn, .. } => {
                messages.push(Message::Assistant((**turn).clone()));
                let results = turn.calls.iter().zip(answers.by_ref()).map(|(call, answer)| ToolResult {
                    call_id: call.id.clone(),
                    text: answer.map(|answer| answer.text.clone()).unwrap_or_default(),
                    is_error: answer.is_none_or(|answer| !matches!(answer.status, CallStatus::Ok | CallStatus::DryRun)),
                });
                if !turn.calls.is_empty() {
                    messages.push(Message::Results { results: results.collect(), note: None });
                }
            }
            Step::Nudged { last } => match messages.last_mut() {
                Some(Message::Results { note, .. }) => *note = Some(prompt::nudge(*last).to_owned()),
                _ => messages.push(Message::User(prompt::nudge(*last).to_owned())),
            },
            _ => {}
        }
    }
    Request {
        system: opening.system.clone(),
        tools: opening.tools.clone(),
        messages,
        max_output_tokens: MAX_OUTPUT_TOKENS,
    }
}

/// Roughly how long `request` is on the wire.
pub(super) fn bytes(request: &Request) -> usize {
    let tools = request.tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len());
    let messages = request.messages.iter().map(|message| match message {
        Message::User(text) => text.len(),
        Message::Assistant(turn) => turn.raw.len(),
        Message::Results { results, .. } => results.iter().map(|result| result.text.len()).sum(),
    });
    request.system.len() + tools.chain(messages).sum::<usize>()
}
