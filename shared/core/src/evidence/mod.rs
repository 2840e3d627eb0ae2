//! Queries over the timeline, within the sources that their asker may see. Agents and the API share them.

mod args;
mod viewer;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tares_base::Period;
use tares_sources::limits::LABELS;
use tares_timeline::{Bucket, LabelUse, ReadQuery, Reading, Scope, Stats, StatsQuery, Suspects, Window};

pub use args::{ReadArgs, StatsArgs, SuspectsArgs};
pub(crate) use viewer::{Viewer, actions_of, findings_of};

use crate::{Caller, Error, Result, Tares};

pub(crate) const MAX_WINDOW: Period = Period::days(400);
const MAX_CONTAINS_CHARS: usize = 4_000;
const MAX_TOP: usize = 1_000;
const MAX_BUCKETS: usize = 500;
/// A sender's clock may run a little ahead of ours.
const MAX_SKEW: Duration = Duration::from_secs(30);

fn check_selector(place: &str, selector: &BTreeMap<String, String>) -> Result<()> {
    if selector.len() > LABELS {
        return Err(Error::invalid(place, format!("names more than {LABELS} labels, which no event has")));
    }
    Ok(())
}

impl Tares {
    fn window(&self, length: Period, until: Option<Timestamp>) -> Result<Window> {
        if !(Period::seconds(1)..=MAX_WINDOW).contains(&length) {
            return Err(Error::invalid("window", format!("must be between 1s and {MAX_WINDOW}")));
        }
        Ok(Window::ending(until.unwrap_or_else(|| self.now()), length.duration()))
    }

    fn read_scope(&self, viewer: &Viewer, args: &ReadArgs) -> Result<Scope> {
        check_selector("selector", &args.selector)?;
        if args.contains.as_ref().is_some_and(|text| text.chars().count() > MAX_CONTAINS_CHARS) {
            return Err(Error::invalid("contains", format!("is over {MAX_CONTAINS_CHARS} characters")));
        }
        let length = args.window.unwrap_or(Period::hours(1));
        let mut window = self.window(length, args.until)?;
        if args.until.is_none() {
            window.until += MAX_SKEW.min(length.duration() / 60);
        }
        Ok(viewer.scope(viewer.streams(args.sources.as_deref())?, window))
    }

    pub async fn read(&self, caller: &Caller, args: &ReadArgs) -> Result<Reading> {
        self.read_as(&self.viewer(caller, args.project.as_ref()).await?, args).await
    }

    pub(crate) async fn read_as(&self, viewer: &Viewer, args: &ReadArgs) -> Result<Reading> {
        let scope = self.read_scope(viewer, args)?;
        let (covered, mut notes) = (scope.sources.iter().collect::<HashSet<_>>(), Vec::new());
        for source in viewer.catalog.sources.iter().filter(|source| !source.paused && covered.contains(&source.name)) {
            notes.extend(viewer.catalog.decoder(source)?.notes(&args.selector));
        }
        let contains = args.contains.clone().filter(|text| !text.is_empty());
        let reading =
            self.timeline.read(&scope, &ReadQuery { selector: args.selector.clone(), contains, notes }).await?;
        Ok(Reading { text: viewer.finish(&reading.text), ..reading })
    }

    pub async fn stats(&self, caller: &Caller, args: &StatsArgs) -> Result<Stats> {
        self.stats_as(&self.viewer(caller, args.project.as_ref()).await?, args).await
    }

    pub(crate) async fn stats_as(&self, viewer: &Viewer, args: &StatsArgs) -> Result<Stats> {
        viewer.check_label(&args.by)?;
        check_selector("where", &args.filter)?;
        let window = self.window(args.window.unwrap_or(Period::minutes(30)), args.until)?;
        let scope = viewer.scope(viewer.streams(args.sources.as_deref())?, window);
        let top = args.top.unwrap_or(20).clamp(1, MAX_TOP);
        let stats =
            self.timeline.stats(&scope, &StatsQuery { by: args.by.clone(), filter: args.filter.clone(), top }).await?;
        Ok(Stats { text: viewer.finish(&stats.text), ..stats })
    }

    pub async fn suspects(&self, caller: &Caller, args: &SuspectsArgs) -> Result<Suspects> {
        self.suspects_as(&self.viewer(caller, args.project.as_ref()).await?, args).await
    }

    pub(crate) async fn suspects_as(&self, viewer: &Viewer, args: &SuspectsArgs) -> Result<Suspects> {
        let by = args.by.as_deref().unwrap_or(crate::Entity::SERVICE);
        viewer.check_label(by)?;
        let window = self.window(args.window.unwrap_or(Period::minutes(15)), args.until)?;
        let suspects =
            self.timeline.suspects(&viewer.scope(viewer.streams(args.sources.as_deref())?, window), by).await?;
        Ok(Suspects { text: viewer.finish(&suspects.text), ..suspects })
    }

    /// Events and errors over time, for what `args` would read.
    pub async fn histogram(&self, caller: &Caller, args: &ReadArgs, buckets: usize) -> Result<Vec<Bucket>> {
        let scope = self.read_scope(&self.viewer(caller, args.project.as_ref()).await?, args)?;
        Ok(self.timeline.histogram(&scope, &args.selector, buckets.clamp(1, MAX_BUCKETS)).await?)
    }

    /// The labels in use in the sources and window of `args`.
    pub async fn labels(&self, caller: &Caller, args: &ReadArgs) -> Result<Vec<LabelUse>> {
        let scope = self.read_scope(&self.viewer(caller, args.project.as_ref()).await?, args)?;
        Ok(self.timeline.labels(&scope).await?)
    }
}
