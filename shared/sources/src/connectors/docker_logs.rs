use std::collections::BTreeMap;
use std::ops::Range;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use reqwest::Client;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tares_base::text;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::fetch::{self, FetchError};
use crate::labels::AddLabels;
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{body, cursor, limits, mapping, record};

pub const SPEC: Spec = Spec {
    title: "Docker logs",
    description: "What containers on this machine print. Only with `tares up`.",
    config: ConfigType::of::<DockerLogs>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: true,
    snippet: "sources:
  - name: containers
    connector: docker_logs
    poll: 5s
    config:
      containers: [checkout, payments]",
    snippet_language: "yaml",
    sample: None,
};

const DEFAULT_SOCKET: &str = "/var/run/docker.sock";
const FIRST_LOOK_BACK: SignedDuration = SignedDuration::from_mins(5);
const LONGEST_READ: SignedDuration = SignedDuration::from_hours(1);
/// Time for the engine to write down a line that it has already dated.
const SETTLE: SignedDuration = SignedDuration::from_secs(1);
const LINE_PART: usize = 16 << 10;

#[derive(Deserialize, ToSchema)]
struct DockerLogs {
    /// Containers or Compose services, by name. Default: all, stopped ones included.
    #[serde(default)]
    containers: Vec<String>,
    /// The engine's socket.
    #[schema(default = "/var/run/docker.sock")]
    socket: Option<String>,
}

struct Container {
    id: String,
    name: String,
    service: String,
}

/// Where reading resumes.
#[derive(Serialize, Deserialize)]
struct Position {
    by_id: BTreeMap<String, Timestamp>,
    /// No container that is made later has a line before this.
    others: Timestamp,
}

impl Source for DockerLogs {
    fn poller(&self) -> Option<&dyn Poller> {
        Some(self)
    }
}

#[async_trait]
impl Poller for DockerLogs {
    /// Each container has its own place in the cursor.
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!(self.socket())
    }

    async fn poll(
        &self,
        _: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let socket = self.socket();
        let at_socket = |reason| PollError(format!("Docker at {socket}: {reason}"));
        let engine = Client::builder().unix_socket(socket).no_proxy().tls_certs_only([]).build();
        let engine = engine.map_err(|error| at_socket(error.to_string()))?;
        let containers = self.containers(&engine, batch).await.map_err(|error| at_socket(error.0))?;

        let limit = batch.received - SETTLE;
        let before = cursor::read(cursor).unwrap_or(Position { by_id: BTreeMap::new(), others: limit });
        let unread = before.others.min(limit - FIRST_LOOK_BACK);
        let resume = |container: &Container| before.by_id.get(&container.id).copied().unwrap_or(unread);
        let mut window =
            cursor::window(containers.iter().map(resume).min().unwrap_or(limit), limit, LONGEST_READ, batch);
        let outputs = loop {
            let parts = containers.iter().map(|container| (container, resume(container).max(window.start)..window.end));
            let length = window.end.duration_since(window.start);
            match outputs(&engine, parts.collect()).await {
                Err(FetchError::TooLarge) if length > SignedDuration::from_millis(10) => {
                    window.end = window.start + length / 4
                }
                other => break other?,
            }
        };
        for (container, part, output) in outputs {
            push_lines(batch, container, &output, &part)?;
        }
        let by_id = containers.iter().map(|container| (container.id.clone(), resume(container).max(window.end)));
        cursor::write(&Position { by_id: by_id.collect(), others: window.end }, window.end < limit)
    }
}

impl DockerLogs {
    fn socket(&self) -> &str {
        self.socket.as_deref().unwrap_or(DEFAULT_SOCKET).trim_start_matches("unix://")
    }

    async fn containers(&self, engine: &Client, batch: &mut Batch<'_>) -> Result<Vec<Container>, PollError> {
        let answer = fetch::json(engine.get("http://docker/containers/json?all=1")).await?;
        let listed = fetch::results(&answer, "", "Docker")?.into_iter().filter_map(|container| {
            let name = container.text("Names.0")?.trim_start_matches('/').to_owned();
            let service = container.text("Labels.com.docker.compose.service").map_or_else(|| name.clone(), Into::into);
            Some(Container { id: container.text("Id")?.into(), name, service })
        });
        let is_named = |container: &Container, name: &String| container.name == *name || container.service == *name;
        let is_wanted = |container: &Container| {
            self.containers.is_empty() || self.containers.iter().any(|name| is_named(container, name))
        };
        let found: Vec<_> = listed.filter(is_wanted).collect();
        if let Some(name) = self.containers.iter().find(|name| !found.iter().any(|container| is_named(container, name)))
        {
            batch.warn("container", || format!("there is no container or service called `{name}`"));
        }
        Ok(found)
    }
}

/// Each container's output in its window, unless together they are more than one poll may hold.
async fn outputs<'c>(
    engine: &Client,
    windows: Vec<(&'c Container, Range<Timestamp>)>,
) -> Result<Vec<(&'c Container, Range<Timestamp>, String)>, FetchError> {
    let epoch = |time: Timestamp| format!("{}.{:09}", time.as_second(), time.subsec_nanosecond());
    let (mut outputs, mut bytes, mut lines) = (Vec::new(), 0, 0);
    for (container, window) in windows {
        if window.is_empty() {
            continue;
        }
        let Container { id, name, .. } = container;
        let range = format!("since={}&until={}", epoch(window.start), epoch(window.end));
        let url = format!("http://docker/containers/{id}/logs?stdout=1&stderr=1&timestamps=1&{range}");
        let output = match fetch::bytes(engine.get(url)).await {
            Ok(stream) => unframe(&stream),
            // Removed since it was listed, or its logging driver cannot be read back.
            Err(FetchError::Refused(status, _)) if matches!(status.as_u16(), 404 | 409 | 501) => String::new(),
            Err(FetchError::Refused(status, reason)) => {
                return Err(FetchError::Refused(status, format!("{name}: {reason}")));
            }
            Err(other) => return Err(other),
        };
        (bytes, lines) = (bytes + output.len(), lines + output.lines().count());
        if bytes > limits::BODY_BYTES || lines > limits::EVENTS {
            return Err(FetchError::TooLarge);
        }
        outputs.push((container, window, output));
    }
    Ok(outputs)
}

/// Without a terminal, output comes in frames: a stream's number, three zeros, and a 32-bit length.
fn unframe(stream: &[u8]) -> String {
    let (mut output, mut rest) = (Vec::with_capacity(stream.len()), stream);
    while let [0..=2, 0, 0, 0, a, b, c, d, after @ ..] = rest {
        let frame;
        (frame, rest) = after.split_at(after.len().min(u32::from_be_bytes([*a, *b, *c, *d]) as usize));
        output.extend(frame);
    }
    output.extend(rest);
    text::decode(&output).into_owned()
}

fn push_lines(
    batch: &mut Batch,
    container: &Container,
    output: &str,
    window: &Range<Timestamp>,
) -> Result<(), PollError> {
    let dated = output.lines().filter_map(|line| {
        let (stamp, rest) = line.split_at(line.find(' ')? + 1);
        // The engine keeps a long line in parts, and dates each of them.
        let line = if rest.len() > LINE_PART { rest.replace(stamp, "") } else { rest.to_owned() };
        // The engine includes both ends of the window, so the line at its end is left for the next poll.
        Some((stamp.trim_end().parse().ok().filter(|time| window.contains(time))?, line))
    });
    let mut lines = dated.filter(|(_, line)| !line.trim().is_empty()).peekable();
    while let Some((time, mut line)) = lines.next() {
        while let Some((_, more)) = lines.next_if(|(_, next)| body::continues(next)) {
            line.extend(["\n", &more]);
        }
        let mut event = record::from_line(batch, &line, time);
        event.labels.add_all([("service", &container.service), ("container", &container.name)]);
        match body::object_in(&line) {
            Some(object) => batch.push(event, &object)?,
            None => body::with_json(&json!({"time": time, "log": line}), |entry| batch.push(event, entry))?,
        }
    }
    Ok(())
}
