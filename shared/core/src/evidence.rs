//! Queries over the timeline, within the sources that their asker may see. Agents and the API share them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use tares_base::text::{cap_tool_result, clip};
use tares_base::{Period, strict};
use tares_sources::limits::LABELS;
use tares_timeline::{Bucket, LabelUse, ReadQuery, Reading, Scope, Stats, StatsQuery, Suspects, Window};
use utoipa::ToSchema;

use crate::catalog::{FINDINGS, Project, Snapshot, Source};
use crate::{Caller, Error, Result, Tares};

pub(crate) const MAX_WINDOW: Period = Period::days(400);
const MAX_CONTAINS_CHARS: usize = 4_000;
const MAX_TOP: usize = 1_000;
const MAX_BUCKETS: usize = 500;
/// Leaves time to answer before API Gateway's 30 seconds are up.
pub(crate) const QUERY_TIME: Duration = Duration::from_secs(20);
/// A sender's clock may run a little ahead of ours.
const MAX_SKEW: Duration = Duration::from_secs(30);

/// The stream of a project's findings.
pub(crate) fn findings_of(project: &str) -> String {
    format!("{FINDINGS}/{project}")
}

/// The stream of what a project's agents did.
pub(crate) fn actions_of(project: &str) -> String {
    format!("actions/{project}")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadArgs {
    /// Labels that an event must have, such as `{"service": "checkout"}`.
    #[serde(default, deserialize_with = "strict::scalar_map")]
    pub selector: BTreeMap<String, String>,
    /// 1h if unset.
    pub window: Option<Period>,
    /// Where the window ends; now if unset.
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    pub sources: Option<Vec<String>>,
    /// Text that an event must hold.
    pub contains: Option<String>,
    /// Covers what this project's agents would; all projects if unset.
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StatsArgs {
    /// The label whose values are counted.
    pub by: String,
    #[serde(default, rename = "where", deserialize_with = "strict::scalar_map")]
    pub filter: BTreeMap<String, String>,
    /// 30m if unset.
    pub window: Option<Period>,
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    /// 20 if unset.
    pub top: Option<usize>,
    pub sources: Option<Vec<String>>,
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuspectsArgs {
    /// The label that names entities; `service` if unset.
    pub by: Option<String>,
    /// 15m if unset. What came earlier is the baseline.
    pub window: Option<Period>,
    #[serde(default, deserialize_with = "time")]
    pub until: Option<Timestamp>,
    pub sources: Option<Vec<String>>,
    pub project: Option<String>,
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Timestamp>, D::Error> {
    let text = match Option::<serde_json::Value>::deserialize(deserializer)? {
        Some(serde_json::Value::String(text)) => text,
        other => other.map(|value| value.to_string()).unwrap_or_default(),
    };
    if matches!(text.trim(), "" | "now") {
        return Ok(None);
    }
    let fault = || serde::de::Error::custom("is not a time; write one like 2026-03-01T14:30:00Z");
    tares_sources::parse_time(&text).map(Some).ok_or_else(fault)
}

/// Whose eyes a query uses.
pub(crate) struct Viewer {
    pub catalog: Arc<Snapshot>,
    /// Their sources are covered unless others are named.
    pub projects: Vec<String>,
    /// May name no source outside `projects`, private or not.
    pub confined: bool,
    pub deadline: Instant,
}

impl Viewer {
    pub fn streams(&self, named: Option<&[String]>) -> Result<Vec<String>> {
        let findings = || self.projects.iter().map(|project| findings_of(project));
        let Some(named) = named.filter(|named| !named.is_empty()) else {
            let own = self.catalog.sources.iter().filter(|source| source.is_in(&self.projects));
            let actions = self.projects.iter().map(|project| actions_of(project));
            return Ok(own.map(|source| source.name.clone()).chain(findings()).chain(actions).collect());
        };
        let may_name = |source: &&Source| source.is_in(&self.projects) || !(source.private || self.confined);
        let own = self.projects.iter().flat_map(|project| [findings_of(project), actions_of(project)]);
        let (own, mut streams) = (own.collect::<HashSet<_>>(), Vec::new());
        for name in named.iter().unique() {
            if name == FINDINGS {
                streams.extend(findings());
            } else if own.contains(name) || self.catalog.find::<Source>(name).filter(may_name).is_some() {
                streams.push(name.clone());
            } else {
                let known = self.catalog.sources.iter().filter(may_name).map(|source| source.name.as_str());
                let fault = format!(
                    "no source `{}` can be read from here; these can: {}",
                    clip(name, 100),
                    known.chain([FINDINGS]).join(", ")
                );
                return Err(Error::invalid("sources", fault));
            }
        }
        Ok(streams.into_iter().unique().collect())
    }

    pub fn scope(&self, sources: Vec<String>, window: Window) -> Scope {
        let redactor = self.catalog.redactor().clone();
        let redact = Arc::new(borrowing(move |text| redactor.redact(text)));
        Scope { sources, window, deadline: Some(self.deadline), redact: Some(redact) }
    }

    /// Counting by a label prints its bare values, which redaction could not tell from any other text.
    fn check_label(&self, by: &str) -> Result<()> {
        if by.trim().is_empty() {
            return Err(Error::invalid("by", "needs the name of a label"));
        }
        if self.catalog.redactor().hides_label(by) {
            return Err(Error::invalid("by", format!("the values of `{by}` are redacted")));
        }
        Ok(())
    }

    fn finish(&self, text: &str) -> String {
        cap_tool_result(&self.catalog.redactor().redact(text)).into_owned()
    }
}

fn check_selector(place: &str, selector: &BTreeMap<String, String>) -> Result<()> {
    if selector.len() > LABELS {
        return Err(Error::invalid(place, format!("names more than {LABELS} labels, which no event has")));
    }
    Ok(())
}

/// Tells the compiler that a closure's result borrows from its argument.
fn borrowing<F: Fn(&str) -> Cow<'_, str>>(closure: F) -> F {
    closure
}

impl Tares {
    pub(crate) async fn viewer(&self, caller: &Caller, project: Option<&String>) -> Result<Viewer> {
        let catalog = self.catalog().await?;
        let projects = match project.or(caller.project.as_ref()) {
            Some(project) => {
                caller.require_sight_of(std::slice::from_ref(project))?;
                vec![catalog.require::<Project>(project)?.name.clone()]
            }
            None => catalog.projects.iter().map(|project| project.name.clone()).collect(),
        };
        Ok(Viewer { catalog, projects, confined: caller.project.is_some(), deadline: Instant::now() + QUERY_TIME })
    }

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
