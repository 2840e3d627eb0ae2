//! The evidence that a run opens with.

use std::time::Duration;

use itertools::Itertools;
use tares_base::Period;
use tares_timeline::{Kind, Reading, Suspect, Suspects, Window};

use super::{Cause, Journal, Origin};
use crate::audit::AuditedCall;
use crate::catalog::{Agent, Catalog, Emit, Trigger};
use crate::evidence::{MAX_WINDOW, ReadArgs, StatsArgs, SuspectsArgs, Viewer, actions_of};
use crate::{Error, Result, Tares};

const MAX_RECOVERED: usize = 100;

pub(super) struct Briefing {
    pub reading: Reading,
    pub suspects: Option<Suspects>,
    /// The entities whose recovery was verified within the window.
    pub recovered: Vec<String>,
    pub summaries: Vec<String>,
    pub actions: Vec<AuditedCall>,
    /// The run that handed over, or that a question follows up.
    pub earlier: Option<Journal>,
    pub sources: Vec<String>,
}

impl Briefing {
    /// An incident that is over still stands out in the window, and explains nothing now.
    pub fn standing_suspects(&self) -> Vec<Suspect> {
        let all = self.suspects.iter().flat_map(|ranking| &ranking.suspects);
        all.filter(|suspect| suspect.stands_out() && !self.recovered.contains(&suspect.value)).cloned().collect()
    }
}

/// A query that the catalog makes impossible, such as a count of a redacted label, leaves its part out.
fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Invalid(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl Tares {
    /// The timeline is not filtered as the trigger is: the deploy behind the errors is no error itself.
    pub(super) async fn brief(&self, viewer: &Viewer, origin: &Origin, agent: &Agent) -> Result<Briefing> {
        let catalog = &viewer.catalog;
        let woken_by = origin.trigger(catalog);
        let context = self.context(catalog, origin, agent);
        let watched = woken_by.map(Trigger::streams).unwrap_or_default();
        let watched = viewer.nameable().filter(|stream| watched.contains(stream));
        let (window, sources) =
            (Some(context), Some(viewer.own_streams().into_iter().chain(watched).unique().collect_vec()));
        let read =
            ReadArgs { selector: origin.entity.selector(), window, sources: sources.clone(), ..ReadArgs::default() };
        let by = Some(origin.entity.label().to_owned());
        let suspects = SuspectsArgs { by, window, sources: sources.clone(), ..SuspectsArgs::default() };
        let (reading, suspects, recovered, mut actions) = tokio::try_join!(
            self.read_as(viewer, &read),
            async { optional(self.suspects_as(viewer, &suspects).await) },
            self.recovered(viewer, origin, context),
            self.recent_actions(&origin.entity)
        )?;
        actions.retain(|action| {
            !origin.confined || action.projects.iter().any(|project| origin.projects.contains(project))
        });
        let mut summaries = Vec::new();
        for by in woken_by.map(|trigger| trigger.condition.summary_by.clone()).unwrap_or_default() {
            let args = StatsArgs { by, window, sources: sources.clone(), ..StatsArgs::default() };
            summaries.extend(optional(self.stats_as(viewer, &args).await)?.map(|stats| stats.text));
        }
        let earlier = match &origin.cause {
            Cause::Handoff { run, .. } | Cause::Question { run: Some(run), .. } => self.journal(run).await?,
            _ => None,
        };
        let sources = viewer.sources().map(|source| source.name.clone()).collect();
        Ok(Briefing { reading, suspects, recovered, summaries, actions, earlier, sources })
    }

    /// How far back to look so that what woke the run is in view, however long it has queued.
    fn context(&self, catalog: &Catalog, origin: &Origin, agent: &Agent) -> Period {
        let trigger = origin.trigger(catalog).or_else(|| catalog.trigger_of(agent));
        let wanted = trigger.map_or(Emit::default().context_window, |trigger: &Trigger| {
            trigger.emit.context_window.max(trigger.condition.rule().span())
        });
        let queued = Duration::from_secs(origin.since.duration_until(self.now()).as_secs().max(0) as u64);
        Period::from(wanted.duration() + queued).min(MAX_WINDOW)
    }

    async fn recovered(&self, viewer: &Viewer, origin: &Origin, context: Period) -> Result<Vec<String>> {
        let streams = origin.projects.iter().map(|project| actions_of(project)).collect();
        let scope = viewer.scope(streams, Window::ending(self.now(), context.duration()));
        let selector = [("verification".to_owned(), "recovered".to_owned())].into();
        let notes = self.timeline.events(&scope, &selector, &[Kind::Note], MAX_RECOVERED).await?;
        let entities = notes.iter().filter_map(|note| note.event.labels.get(origin.entity.label()));
        Ok(entities.filter(|value| Some(*value) != origin.entity.value()).unique().map(str::to_owned).collect())
    }
}
