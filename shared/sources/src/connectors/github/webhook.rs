use tares_timeline::{Event, Kind};

use super::{short_sha, subject};
use crate::batch::Batch;
use crate::delivery::{DecodeError, Decoded};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::vocabulary;

/// For a body that lost its `X-GitHub-Event` header: the key that gives each event away.
const TELLS: [(&str, &str); 7] = [
    ("zen", "ping"),
    ("deployment_status", "deployment_status"),
    ("deployment", "deployment"),
    ("workflow_run", "workflow_run"),
    ("release", "release"),
    ("pull_request", "pull_request"),
    ("after", "push"),
];
/// How many of a push's commits its text names.
const COMMITS_SHOWN: usize = 10;

pub(super) fn push(batch: &mut Batch, message: &Json, header: Option<&str>) -> Decoded {
    let told = || TELLS.iter().find(|(key, _)| message.get(key).is_some()).map(|(_, name)| *name);
    let name = header.or_else(told).or_else(|| message.get("repository").map(|_| "event"));
    let name = name.filter(|_| message.is_object()).ok_or_else(|| DecodeError::expected("a GitHub webhook"))?;
    let own = message.get(name).unwrap_or(message);
    let action = message.text("action").unwrap_or_default();
    let mut event = match name {
        "ping" => return Ok(()),
        "deployment" | "deployment_status" => deployment(batch, message, own),
        "push" => commits(batch, message)?,
        "release" => release(batch, own, &action),
        "workflow_run" => workflow_run(batch, message, own),
        "pull_request" => pull_request(batch, own, &action),
        _ => {
            let text = Sentence::new(name).and(" ", Some(&action)).and(": ", own.first(&["title", "name"]));
            batch.event(Kind::Log, name, text)
        }
    };
    event.labels.add_from(message, &[("service", "repository.name"), ("repo", "repository.full_name")]);
    event.labels.add("actor", message.text("sender.login"));
    batch.push(event, message)
}

fn change_if(is_change: bool) -> Kind {
    if is_change { Kind::Change } else { Kind::Log }
}

fn add_outcome(event: &mut Event, state: &str, sha: Option<&str>) {
    let failed = matches!(state, "failure" | "error" | "timed_out" | "startup_failure");
    event.labels.add_all([("state", state), ("level", if failed { "error" } else { "info" })]);
    event.labels.add("sha", sha);
}

fn deployment(batch: &mut Batch, message: &Json, own: &Json) -> Event {
    let state = own.text("state").unwrap_or("created".into());
    let environment = own.text("environment").or_else(|| message.text("deployment.environment"));
    let sha = message.text("deployment.sha");
    let sha = sha.as_deref().map(short_sha);
    let text = Sentence::new("deploy")
        .and(" of ", message.text("deployment.ref"))
        .and(" at ", sha)
        .and(" to ", environment.as_ref())
        .and(": ", Some(&state))
        .and(": ", own.text("description"));
    let mut event = batch.event(Kind::Change, "deploy", text);
    event.time = batch.time(own, &["created_at"]);
    event.labels.add("service", message.text("deployment.payload.service"));
    event.labels.add("environment", environment);
    add_outcome(&mut event, &state, sha);
    event
}

fn commits(batch: &mut Batch, message: &Json) -> Decoded<Event> {
    let reference = message.text("ref").unwrap_or_default();
    let branch = reference.strip_prefix("refs/heads/");
    let deleted = message.is("deleted", "true");
    let sha = message.text("after").filter(|_| !deleted);
    let sha = sha.as_deref().map(short_sha);
    let verb = if deleted {
        "deleted"
    } else if message.is("forced", "true") {
        "force-push to"
    } else {
        "push to"
    };
    let mut text = Sentence::new(verb)
        .and(" ", branch.or(reference.strip_prefix("refs/")))
        .and(" at ", sha)
        .and(" by ", message.text("pusher.name"));
    let messages: Vec<_> = message.list("commits")?.filter_map(|commit| commit.text("message")).collect();
    let subjects: Vec<_> = messages.iter().rev().take(COMMITS_SHOWN).map(|message| subject(message)).collect();
    text = text.and(": ", Some(subjects.join("; ")));
    text = text.and("; ", (messages.len() > COMMITS_SHOWN).then(|| format!("{} commits in all", messages.len())));
    // Work on a side branch changes nothing that runs.
    let on_side = branch.zip(message.text("repository.default_branch")).is_some_and(|(branch, main)| branch != main);
    let mut event = batch.event(change_if(!deleted && !on_side), "push", text);
    event.time = batch.time(message, &["repository.pushed_at", "head_commit.timestamp"]);
    event.labels.add("branch", branch);
    event.labels.add("sha", sha);
    Ok(event)
}

fn release(batch: &mut Batch, release: &Json, action: &str) -> Event {
    let tag = release.text("tag_name");
    let title = release.text("name").filter(|name| Some(name) != tag.as_ref());
    let text = Sentence::new("release").and(" ", tag.as_ref()).and(" ", Some(action)).and(": ", title);
    let mut event = batch.event(change_if(action == "published"), "release", text);
    if action == "published" {
        event.time = batch.time(release, &["published_at", "created_at"]);
    }
    event.labels.add("version", tag);
    event
}

fn workflow_run(batch: &mut Batch, message: &Json, run: &Json) -> Event {
    let name = run.text("name").or_else(|| message.text("workflow.name")).unwrap_or_default();
    let state = run.first(&["conclusion", "status"]).unwrap_or_default();
    let sha = run.text("head_sha");
    let sha = sha.as_deref().map(short_sha);
    let text = Sentence::new("workflow")
        .and(" ", Some(&name))
        .and(" on ", run.text("head_branch"))
        .and(" at ", sha)
        .and(": ", Some(&state))
        .and(": ", run.text("display_title"));
    let mut event = batch.event(change_if(vocabulary::is_change(&name)), "workflow_run", text);
    event.time = batch.time(run, &["updated_at", "created_at"]);
    event.labels.add("workflow", Some(name));
    event.labels.add("branch", run.text("head_branch"));
    add_outcome(&mut event, &state, sha);
    event
}

fn pull_request(batch: &mut Batch, request: &Json, action: &str) -> Event {
    let merged = action == "closed" && request.is("merged", "true");
    let text = Sentence::new("pull request")
        .and(" #", request.text("number"))
        .and(" ", Some(if merged { "merged" } else { action }))
        .and(" into ", request.text("base.ref").filter(|_| merged))
        .and(": ", request.text("title"));
    let mut event = batch.event(change_if(merged), "pull_request", text);
    event.time = batch.time(request, &["updated_at"]);
    event
}
