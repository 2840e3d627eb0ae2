//! A run's steps, printed as they happen.

use std::time::{Duration, Instant};

use anyhow::Result;
use tares_base::text::{labels, word};
use tares_core::runs::{CallStatus, Run, Status, StepKind, StepView, Verification};

use super::Client;
use crate::exit::Exit;
use crate::terminal::{Output, Style, indent, note, one_line, say, say_in};

const LINE_CHARS: usize = 200;
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A run outlives a restart of Tares, so following it does too.
const OUTAGE: Duration = Duration::from_secs(15);

pub struct Follower<'a> {
    client: &'a Client,
    id: &'a str,
    output: Output,
    is_brief: bool,
    /// How many steps have been printed; none before the heading.
    printed: Option<usize>,
    /// The call that the person was last told how to decide on.
    prompted: Option<String>,
}

pub fn how_to_decide(run: &str, call: &str) -> String {
    format!("tares approve {run} {call}\ntares reject {run} {call} --reason \"...\"")
}

impl<'a> Follower<'a> {
    pub fn new(client: &'a Client, id: &'a str, output: Output) -> Self {
        Self { client, id, output, is_brief: false, printed: None, prompted: None }
    }

    /// Prints only the headline of the conclusion, and leaves it to the caller to say how to approve.
    pub fn briefly(self) -> Self {
        Self { is_brief: true, ..self }
    }

    /// Prints new steps until `is_far_enough`.
    pub async fn until(&mut self, is_far_enough: impl Fn(&Run) -> bool) -> Result<Run> {
        let (start, mut answered) = (Instant::now(), Instant::now());
        loop {
            match self.client.get(&["api", "runs", self.id]).await {
                Ok(run) => {
                    answered = Instant::now();
                    self.print_news(&run);
                    if is_far_enough(&run) {
                        return Ok(run);
                    }
                }
                Err(error) if self.printed.is_none() => return Err(error),
                Err(error) if Exit::of(&error) == Exit::Unreachable && answered.elapsed() < OUTAGE => {}
                Err(error) => return Err(error.context(format!("lost sight of the run (tares runs {} -f)", self.id))),
            }
            tokio::time::sleep((start.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }

    fn print_news(&mut self, run: &Run) {
        if !self.output.json {
            if self.printed.is_none() {
                let about = if run.brief.entity.is_empty() { "everything".into() } else { labels(&run.brief.entity) };
                say_in(Style::Bold, format!("{} on {about}, run {}", run.brief.agent, self.id));
            }
            run.steps
                .iter()
                .skip(self.printed.unwrap_or_default())
                .for_each(|step| print_step(run, step, self.is_brief));
        }
        self.printed = Some(run.steps.len());
        let waiting = run.calls.iter().find(|call| call.approval_expires_at.is_some());
        if let Some(call) = waiting.filter(|call| !self.is_brief && self.prompted.as_ref() != Some(&call.id)) {
            let prompt = format!("  To decide, in another terminal:\n{}", indent(&how_to_decide(self.id, &call.id), 4));
            if self.output.json {
                note(prompt)
            } else {
                say(prompt)
            }
            self.prompted = Some(call.id.clone());
        }
    }
}

fn print_step(run: &Run, step: &StepView, is_brief: bool) {
    let arguments = step.arguments.as_ref().map(ToString::to_string).unwrap_or_default();
    let tool = step.tool.as_deref().unwrap_or_default();
    let text = one_line(&step.text, LINE_CHARS);
    match step.kind {
        StepKind::Opening => print_opening(run),
        StepKind::Model if !text.is_empty() => say_in(Style::Faint, format!("  · {text}")),
        StepKind::Model => {}
        StepKind::Nudge => say_in(Style::Faint, "  · is asked to conclude"),
        StepKind::Approval => say_in(Style::Warning, format!("  ? {tool} {arguments} needs approval: {text}")),
        StepKind::Intent => say_in(Style::Action, format!("  → {tool} {arguments}")),
        StepKind::Tool => {
            let is_external = run.calls.iter().any(|call| call.tool == tool);
            match step.status {
                Some(CallStatus::Ok) if is_external => say_in(Style::Action, format!("  ← {text}")),
                Some(CallStatus::Ok) => say(format!("  · {tool} {}", one_line(&arguments, LINE_CHARS))),
                status => say_in(Style::Warning, format!("  ✗ {tool} {arguments} {}: {text}", word(status))),
            }
        }
        StepKind::Conclusion => print_conclusion(run, is_brief),
        StepKind::End => print_end(run, &text),
        StepKind::Verification => {
            let has_recovered = run.brief.verification == Some(Verification::Recovered);
            let (style, sign) = if has_recovered { (Style::Good, '✓') } else { (Style::Bad, '✗') };
            say_in(style, format!("  {sign} verification: {}. {text}", word(run.brief.verification)));
        }
    }
}

fn print_opening(run: &Run) {
    let with = run.model.as_deref().unwrap_or("the built-in triage (rule-based)");
    say_in(Style::Faint, format!("  · {}", one_line(&run.brief.cause.to_string(), LINE_CHARS)));
    say_in(Style::Faint, format!("  · reads the timeline with {with}"));
    for server in &run.skipped_servers {
        say_in(Style::Warning, format!("  ! skips {}: {}", server.name, one_line(&server.reason, LINE_CHARS)));
    }
}

fn print_conclusion(run: &Run, is_brief: bool) {
    let verdict = run.brief.verdict.as_ref().map(|verdict| format!(" [{verdict}]")).unwrap_or_default();
    let headline = run.brief.headline.as_deref().unwrap_or_default();
    say_in(Style::Bold, format!("  = {}{verdict}", one_line(headline, 300)));
    if is_brief {
        return;
    }
    if let Some(summary) = run.summary.as_ref().filter(|summary| *summary != headline) {
        say(indent(summary, 4));
    }
    if let Some(next_step) = &run.next_step {
        say(indent(&format!("Next step: {next_step}"), 4));
    }
}

fn print_end(run: &Run, reason: &str) {
    let mut line = format!("  · ended {}", word(run.brief.status));
    if let Some(ended) = run.brief.ended_at {
        line += &format!(" in {:.2} s", run.brief.created_at.duration_until(ended).as_secs_f64());
    }
    if let Some(cost) = run.usage.cost_usd.filter(|_| run.model.is_some()) {
        line += &format!(", for ${cost:.4}");
    }
    if run.brief.verification == Some(Verification::Pending) {
        line += "; verification is pending";
    }
    let style = if run.brief.status == Status::Ok { Style::Faint } else { Style::Bad };
    say_in(style, format!("{line}. {reason}"));
}
