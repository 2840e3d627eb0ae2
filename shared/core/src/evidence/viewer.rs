//! Which streams an asker may see, and how their text is shown.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tares_base::text::{cap_tool_result, clip};
use tares_timeline::{Scope, Window};

use crate::catalog::{FINDINGS, Project, Snapshot, Source};
use crate::{Caller, Error, Result, Tares};

/// Leaves time to answer before API Gateway's 30 seconds are up.
const QUERY_TIME: Duration = Duration::from_secs(20);

/// The stream of a project's findings.
pub(crate) fn findings_of(project: &str) -> String {
    format!("{FINDINGS}/{project}")
}

/// The stream of what a project's agents did.
pub(crate) fn actions_of(project: &str) -> String {
    format!("actions/{project}")
}

/// Whose eyes a query uses.
pub(crate) struct Viewer {
    pub catalog: Arc<Snapshot>,
    /// Their sources are covered unless others are named.
    pub projects: Vec<String>,
    /// May name no source outside `projects`, private or not.
    confined: bool,
    deadline: Instant,
}

impl Viewer {
    pub fn new(catalog: Arc<Snapshot>, projects: Vec<String>, confined: bool) -> Self {
        Self { catalog, projects, confined, deadline: Instant::now() + QUERY_TIME }
    }

    /// The sources of its projects.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let own: HashSet<_> = self.projects.iter().collect();
        self.catalog.sources.iter().filter(move |source| source.projects.iter().any(|project| own.contains(project)))
    }

    /// The streams that a query covers, if it names none.
    pub fn own_streams(&self) -> Vec<String> {
        let (sources, projects) = (self.sources().map(|source| source.name.clone()), self.projects.iter());
        sources.chain(self.findings()).chain(projects.map(|project| actions_of(project))).collect()
    }

    fn findings(&self) -> impl Iterator<Item = String> {
        self.projects.iter().map(|project| findings_of(project))
    }

    /// Its own streams, and then other projects' sources that are open to it.
    pub fn nameable(&self) -> impl Iterator<Item = String> {
        let open = self.catalog.sources.iter().filter(|source| !(source.private || self.confined));
        self.own_streams().into_iter().chain(open.map(|source| source.name.clone()))
    }

    pub fn streams(&self, named: Option<&[String]>) -> Result<Vec<String>> {
        let Some(named) = named.filter(|named| !named.is_empty()) else { return Ok(self.own_streams()) };
        let (nameable, mut streams) = (self.nameable().collect::<HashSet<_>>(), Vec::new());
        for name in named.iter().unique() {
            if name == FINDINGS {
                streams.extend(self.findings());
            } else if nameable.contains(name) {
                streams.push(name.clone());
            } else {
                let sources = self.catalog.sources.iter().map(|source| source.name.as_str());
                let known = sources.filter(|name| nameable.contains(*name)).chain([FINDINGS]).join(", ");
                let fault = format!("no source `{}` can be read from here; these can: {known}", clip(name, 100));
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
    pub(super) fn check_label(&self, by: &str) -> Result<()> {
        if by.trim().is_empty() {
            return Err(Error::invalid("by", "needs the name of a label"));
        }
        if self.catalog.redactor().hides_label(by) {
            return Err(Error::invalid("by", format!("the values of `{by}` are redacted")));
        }
        Ok(())
    }

    pub fn finish(&self, text: &str) -> String {
        cap_tool_result(&self.catalog.redactor().redact(text)).into_owned()
    }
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
        Ok(Viewer::new(catalog, projects, caller.project.is_some()))
    }
}
