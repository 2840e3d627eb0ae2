//! A notice as a Slack message. Pure.

use serde_json::{Value, json};

use super::notice::{Letter, Notice};
use crate::runs::{Call, CallStatus, Choice, Verification};

pub(super) const APPROVE: &str = "tares_approve";
pub(super) const REJECT: &str = "tares_reject";

/// Slack takes 3,000 characters in a section, and about 13,000 in a message.
const SECTION_CHARS: usize = 2_900;
const LINE_CHARS: usize = 600;

/// `text` as Slack shows it literally, with no mention or link of its own, and whether all of it fitted.
pub(super) fn escape(text: &str, max: usize) -> (String, bool) {
    let (mut escaped, mut used) = (String::new(), 0);
    for c in text.chars() {
        let mut buffer = [0; 4];
        let piece: &str = match c {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            _ => c.encode_utf8(&mut buffer),
        };
        used += piece.encode_utf16().count();
        if used > max {
            return (escaped + "…", false);
        }
        escaped += piece;
    }
    (escaped, true)
}

/// `verbatim` keeps Slack from finding `@here` and `#channel` in it.
fn mrkdwn(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

fn section(text: &str) -> Value {
    json!({"type": "section", "text": mrkdwn(text)})
}

fn buttons(run: &str, call: &Call) -> Value {
    let button = |label: &str, action: &str, style: &str| {
        let (text, value) = (json!({"type": "plain_text", "text": label}), format!("{run}/{}", call.id()));
        json!({"type": "button", "text": text, "action_id": action, "style": style, "value": value})
    };
    json!({"type": "actions", "elements": [button("Approve", APPROVE, "primary"), button("Reject", REJECT, "danger")]})
}

fn outcome(call: &Call) -> &'static str {
    match call.status() {
        CallStatus::Ok => "Done",
        CallStatus::Error => "Failed",
        CallStatus::Unknown => "Sent, outcome unknown",
        CallStatus::Pending => "Being sent",
        CallStatus::Denied => "Not sent",
        CallStatus::DryRun => "Dry run, not sent",
    }
}

fn decided(call: &Call) -> Option<String> {
    let decision = call.decision.as_ref()?;
    let by = decision.by.as_deref().unwrap_or_default();
    Some(match decision.choice {
        Choice::Approved => format!("Approved by {by}."),
        Choice::Rejected => format!("Rejected by {by}."),
        Choice::Expired => "Nobody decided in time.".to_owned(),
    })
}

impl Letter<'_> {
    fn safe(&self, text: &str, max: usize) -> String {
        escape(&self.catalog.redactor().redact(text), max).0
    }

    fn paragraph(&self, text: &str, max: usize) -> Option<Value> {
        (!text.trim().is_empty()).then(|| section(&self.safe(text, max)))
    }

    /// The call's arguments, and whether they are shown whole.
    fn arguments(&self, call: &Call) -> (Value, bool) {
        let mut shown = call.arguments_shown();
        self.catalog.redactor().redact_json(&mut shown);
        // In JSON this escape means the same, and it cannot close the code block.
        let (text, fits) = escape(&shown.to_string().replace('`', "\\u0060"), SECTION_CHARS);
        (section(&format!("```{text}```")), fits && shown == call.arguments_shown())
    }

    fn title(&self) -> String {
        let entity = &self.head.origin.entity;
        match self.notice {
            Notice::Finding(conclusion) => {
                conclusion.headline.clone().unwrap_or_else(|| format!("Finding on {entity}"))
            }
            Notice::Approval(call, _) => format!("Approval needed: {} for {entity}", call.tool),
            Notice::Decision(call) | Notice::Action(call) => format!("{}: {} for {entity}", outcome(call), call.tool),
            Notice::Failure(_) => format!("The run for {entity} did not finish"),
            Notice::Verification(Verification::Recovered, _) => format!("Recovered: {entity}"),
            Notice::Verification(..) => format!("Still firing: {entity}"),
        }
    }

    fn details(&self, has_buttons: bool) -> Vec<Option<Value>> {
        let line = |text: &str| self.paragraph(text, LINE_CHARS);
        match self.notice {
            Notice::Finding(conclusion) => vec![
                self.paragraph(&conclusion.summary, SECTION_CHARS),
                conclusion.next_step.as_ref().and_then(|step| self.paragraph(&format!("Next: {step}"), SECTION_CHARS)),
            ],
            Notice::Approval(call, request) => {
                let (arguments, is_whole) = self.arguments(call);
                let how = match (has_buttons, is_whole) {
                    (true, true) => buttons(&self.head.id, call),
                    (true, false) => section("The call cannot be shown whole here, so decide in the console."),
                    (false, _) => section("Approve or reject it in the console."),
                };
                let why = format!("{} It expires at {:.0}.", request.why, request.expires);
                vec![Some(arguments), line(&call.reason), line(&why), Some(how)]
            }
            Notice::Decision(call) | Notice::Action(call) => vec![
                Some(self.arguments(call).0),
                decided(call).and_then(|text| line(&text)),
                call.answer.as_ref().and_then(|answer| line(&answer.text)),
            ],
            Notice::Failure(ending) => vec![ending.reason.as_deref().and_then(line)],
            Notice::Verification(_, detail) => vec![line(detail)],
        }
    }

    /// What chat.postMessage, chat.update and an incoming webhook all take.
    pub fn slack_message(&self, has_buttons: bool) -> Value {
        let (origin, title) = (&self.head.origin, self.safe(&self.title().replace('\n', " "), LINE_CHARS));
        let mut footer = self.safe(&format!("Agent {} · {}", origin.agent, origin.entity), LINE_CHARS);
        match self.link() {
            Some(link) => footer += &format!(" · <{}|Open the run>", escape(&link, 2_000).0),
            None => footer += &format!(" · run {}", self.head.id),
        }
        let mut blocks = vec![section(&format!("*{title}*"))];
        blocks.extend(self.details(has_buttons).into_iter().flatten());
        blocks.push(json!({"type": "context", "elements": [mrkdwn(&footer)]}));
        json!({"text": title, "blocks": blocks, "parse": "none", "unfurl_links": false, "unfurl_media": false})
    }
}
