//! Polling for commits. They are known by their hash, because a merge brings in commits with old dates.

use serde_json::value::RawValue;
use tares_timeline::Kind;

use super::{Github, short_sha, subject};
use crate::batch::Batch;
use crate::cursor::{self, Seen, Sieve};
use crate::fetch;
use crate::labels::AddLabels;
use crate::poll::{PollError, Progress, SourceSecrets};
use crate::sentence::Sentence;

const PAGE: usize = 100;
const PAGES: usize = 20;

pub(super) async fn poll(
    config: &Github,
    repo: &str,
    secrets: &SourceSecrets,
    cursor: Option<&str>,
    batch: &mut Batch<'_>,
) -> Result<Progress, PollError> {
    let seen: Option<Seen> = cursor::read(cursor);
    let is_first = seen.is_none();
    let mut sieve = Sieve::new(seen.unwrap_or_default());
    let mut listed = foldhash::HashSet::default();
    for page in 1..=PAGES {
        let request = config.api_url.get(&format!("/repos/{repo}/commits"), None, secrets);
        let request = request.query(&[("per_page", PAGE), ("page", page)]).query(&[("sha", &config.branch)]);
        let answer = fetch::json(request.header("accept", "application/vnd.github+json")).await?;
        if !push_page(batch, &answer, repo, &mut sieve, &mut listed)? || is_first {
            break;
        } else if page == PAGES {
            batch.warn("gap", || format!("only the newest {} commits were read", PAGE * PAGES));
        }
    }
    batch.delivery.events.reverse();
    cursor::write(&sieve.all()?, false)
}

/// Adds a page's new commits, and says whether the next page may hold more.
fn push_page(
    batch: &mut Batch,
    answer: &RawValue,
    repo: &str,
    sieve: &mut Sieve,
    listed: &mut foldhash::HashSet<String>,
) -> Result<bool, PollError> {
    let commits = fetch::results(answer, "", "GitHub")?;
    let mut met_old = false;
    for commit in &commits {
        // A push between two requests moves commits onto the next page.
        let Some(sha) = commit.text("sha").filter(|sha| listed.insert(sha.to_string())) else { continue };
        if !sieve.is_new(&sha) {
            met_old = true;
            continue;
        }
        let text = Sentence::new(format!("commit {}", short_sha(&sha)))
            .and(" by ", commit.first(&["author.login", "commit.author.name"]))
            .and(": ", commit.text("commit.message").as_deref().map(subject));
        let mut event = batch.event(Kind::Change, "commit", text);
        event.time = batch.time(commit, &["commit.committer.date", "commit.author.date"]);
        event.labels.add("service", repo.rsplit('/').next());
        event.labels.add_all([("repo", repo), ("sha", short_sha(&sha))]);
        batch.push(event, commit)?;
    }
    Ok(commits.len() == PAGE && !met_old)
}
