//! A run's conclusion, and all that follows from it: the finding, fixed calls, handoffs and the end.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tares_base::strict;
use tares_base::text::clip;
use tares_models::ToolSpec;
use tares_timeline::{Event, Kind, Line};

use super::built_in::tool;
use super::driver::{Driver, Stepped};
use super::step::{Conclusion, Ending, Outcome, Status, Step};
use super::{Cause, Origin, triage};
use crate::catalog::{Agent, Snapshot};
use crate::evidence::findings_of;
use crate::gate::fill_in;
use crate::jobs::Transaction;
use crate::triggers::{Cooldown, DEPTH, MAX_DEPTH};
use crate::{Entity, Error, Result};

pub(super) const NAME: &str = "conclude";
const MAX_SUMMARY_CHARS: usize = 16_000;
const MAX_EVIDENCE: usize = 50;

pub(super) fn spec(verdicts: &[String]) -> ToolSpec {
    let text = |description: &str| json!({"type": "string", "description": description});
    let mut verdict = text("The kind of incident, in one word or a few joined by `_`.");
    if !verdicts.is_empty() {
        verdict["enum"] = json!(verdicts);
    }
    let properties = json!({
        "outcome": {"type": "string", "enum": ["finding", "no_op"], "description": "no_op if there is nothing to report."},
        "summary": text("What happened, why you think so, and what you did. Markdown."),
        "verdict": verdict,
        "headline": text("The finding in one line."),
        "next_step": text("What the on-call engineer should do now."),
        "key": text("The entity to file the finding under, if it is not the one you were woken for."),
        "label": text("The label that `key` is a value of."),
        "evidence": {"type": "array", "items": {"type": "string"}, "description": "The ids of the timeline lines that you rely on."},
    });
    tool(
        NAME,
        "Ends the run with your conclusion. Call it once, last, and on its own.",
        &["outcome", "summary"],
        properties,
    )
}

#[derive(Deserialize)]
struct Arguments {
    outcome: Outcome,
    summary: String,
    verdict: Option<String>,
    headline: Option<String>,
    next_step: Option<String>,
    key: Option<String>,
    label: Option<String>,
    evidence: Option<Vec<String>>,
}

impl Driver<'_> {
    /// Checks the model's arguments against its verdicts, and its citations against what it was shown.
    pub(super) fn parse_conclusion(&self, arguments: &Value) -> Result<Conclusion> {
        let (arguments, opening) = (strict::parse::<Arguments>(arguments)?, self.opening()?);
        let given = |text: Option<String>, max| {
            text.map(|text| clip(text.trim(), max).into_owned()).filter(|text| !text.is_empty())
        };
        let summary =
            given(Some(arguments.summary), MAX_SUMMARY_CHARS).ok_or_else(|| Error::invalid("summary", "is empty"))?;
        let mut verdict = given(arguments.verdict, 100);
        if let Some(typed) = verdict.as_ref().filter(|_| !opening.verdicts.is_empty()) {
            let known = opening.verdicts.iter().find(|known| known.eq_ignore_ascii_case(typed));
            let fault = || Error::invalid("verdict", format!("must be one of: {}", opening.verdicts.join(", ")));
            verdict = Some(known.ok_or_else(fault)?.clone());
        }
        let read = self.journal.state.calls.iter().flat_map(|call| &call.answer).flat_map(|answer| &answer.lines);
        let shown: Vec<&Line> = opening.lines.iter().chain(read).collect();
        let cited = arguments.evidence.iter().flatten().map(|id| id.trim_matches(|c: char| !c.is_alphanumeric()));
        let check = |id: &str| {
            shown
                .iter()
                .rfind(|line| line.id == id)
                .map(|line| (*line).clone())
                .ok_or_else(|| clip(id, 100).into_owned())
        };
        let (evidence, unverified) = cited.unique().take(MAX_EVIDENCE).map(check).partition_result();
        let label = given(arguments.label, 100).unwrap_or_else(|| self.journal.head.origin.entity.label().to_owned());
        Ok(Conclusion {
            outcome: arguments.outcome,
            summary,
            verdict,
            headline: given(arguments.headline, 300),
            next_step: given(arguments.next_step, 2_000),
            filed_under: given(arguments.key, 1_000).map(|key| (label, key)),
            evidence,
            unverified,
            rule_based: false,
            shortfall: None,
            calls: Vec::new(),
        })
    }

    /// Concludes by rules. If the model fell short, whatever it last said is kept beside that.
    pub(super) async fn triage(&mut self, shortfall: Option<Ending>) -> Stepped {
        let mut conclusion = triage::conclude(&self.journal.head.origin, &*self.opening()?);
        let said = self.journal.entries.iter().rev().find_map(|entry| match &entry.step {
            Step::Turn { turn, .. } => Some(turn.text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        });
        if let Some(said) = said {
            let said = clip(said, MAX_SUMMARY_CHARS);
            conclusion.summary =
                format!("The model's last words:\n\n{said}\n\nThe built-in triage:\n\n{}", conclusion.summary);
        }
        if shortfall.is_some() {
            conclusion.outcome = Outcome::Finding;
        }
        self.conclude(None, Conclusion { shortfall, ..conclusion }).await
    }

    pub(super) async fn conclude(&mut self, call: Option<usize>, mut conclusion: Conclusion) -> Stepped {
        let (catalog, origin) = (self.tares.catalog().await?, &self.journal.head.origin);
        if let Some(agent) = self.acting_agent(&catalog, &conclusion) {
            let fixed = agent.on_verdict.iter().filter(|fixed| conclusion.verdict.as_ref() == Some(&fixed.verdict));
            conclusion.calls =
                fixed.map(|fixed| (fixed.call.clone(), fill_in(&fixed.arguments, &origin.entity))).collect();
        }
        let mut transaction = Transaction::default();
        if conclusion.outcome == Outcome::Finding && !origin.is_question() {
            self.tares
                .stage_own(&mut transaction, &catalog, &findings_of(origin.project()), self.finding(&conclusion))
                .await?;
        }
        self.record(Step::Concluded { call, conclusion: Arc::new(conclusion) }, transaction).await
    }

    /// The agent, if its `on_verdict` and `handoffs` apply to `conclusion`.
    fn acting_agent<'a>(&self, catalog: &'a Snapshot, conclusion: &Conclusion) -> Option<&'a Agent> {
        let origin = &self.journal.head.origin;
        catalog.find(&origin.agent).filter(|_| conclusion.shortfall.is_none() && !origin.is_question())
    }

    fn subject(&self, conclusion: &Conclusion) -> Entity {
        match conclusion.filed_under.clone() {
            Some(label) => Entity::new([label].into(), None),
            None => self.journal.head.origin.entity.clone(),
        }
    }

    fn finding(&self, conclusion: &Conclusion) -> Event {
        let (head, depth) = (&self.journal.head, self.journal.head.origin.depth.to_string());
        let mut labels = vec![("agent", head.origin.agent.as_str()), ("run", &head.id), (DEPTH, &depth)];
        labels.extend(conclusion.verdict.as_deref().map(|verdict| ("verdict", verdict)));
        let text = conclusion.headline.iter().chain([&conclusion.summary]).join(" — ");
        let payload = json!({
            "run": head.id,
            "agent": head.origin.agent,
            "verdict": conclusion.verdict,
            "headline": conclusion.headline,
            "summary": conclusion.summary,
            "next_step": conclusion.next_step,
        });
        Event {
            payload: payload.to_string(),
            ..self.subject(conclusion).event(Kind::Finding, "finding", text, &labels)
        }
    }

    /// Ends the run, together with its handoffs and the job that will verify it.
    pub(super) async fn finish(&mut self, ending: Ending) -> Stepped {
        let (catalog, mut transaction) = (self.tares.catalog().await?, Transaction::default());
        if let Some(conclusion) = self.journal.state.conclusion.as_ref().filter(|_| ending.status == Status::Ok) {
            self.hand_off(&catalog, conclusion, &mut transaction).await?;
        }
        let verifies = self.tares.schedule_verification(&catalog, &self.journal, &mut transaction).await?;
        self.record_end(Step::Ended { ending, verifies }, transaction).await
    }

    async fn hand_off(&self, catalog: &Snapshot, conclusion: &Conclusion, transaction: &mut Transaction) -> Result<()> {
        let (tares, head, from) = (self.tares, &self.journal.head, &self.journal.head.origin);
        // A dry run must not have another agent act for it.
        let may_hand_off = |agent: &&Agent| agent.enabled && !agent.dry_run && from.depth < MAX_DEPTH;
        let Some(agent) = self.acting_agent(catalog, conclusion).filter(may_hand_off) else { return Ok(()) };
        // The model picks the entity only where the run had none, so it cannot turn the next agent on another.
        let entity = if from.entity.labels.is_empty() { self.subject(conclusion) } else { from.entity.clone() };
        let due = agent.handoffs.iter().filter(|handoff| conclusion.verdict.as_ref() == Some(&handoff.verdict));
        for handoff in due.unique_by(|handoff| &handoff.agent).collect_vec() {
            let Some(target) = catalog.find::<Agent>(&handoff.agent).filter(|target| target.enabled) else { continue };
            let (key, now) = (Cooldown::key(&[&agent.name, &target.name], &entity), tares.now());
            let Some(claim) = tares.claim_cooldown(key, now, handoff.cooldown.duration()).await? else { continue };
            let cause =
                Cause::Handoff { run: head.id.clone(), agent: agent.name.clone(), verdict: handoff.verdict.clone() };
            let origin = Origin::new(catalog, target, entity.clone(), cause, now);
            let origin = Origin { woken_by: from.woken_by.clone(), since: from.since, depth: from.depth + 1, ..origin };
            transaction.writes.push(claim);
            tares.queue_run(transaction, catalog, origin, &head.id);
        }
        Ok(())
    }
}
