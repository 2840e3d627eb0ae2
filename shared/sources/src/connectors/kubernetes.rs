use serde::Deserialize;
use tares_timeline::Kind;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{DecodeError, Decoded, DeliveryId, Inbound};
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::{body, mapping};

pub const SPEC: Spec = Spec {
    title: "Kubernetes events",
    description: "Cluster events from an exporter or kubectl, each on its workload's timeline.",
    config: ConfigType::of::<Kubernetes>(),
    secrets: &[],
    mapping: mapping::LABELS_ONLY,
    polled: false,
    snippet: "# kubernetes-event-exporter
route:
  routes:
    - match:
        - receiver: tares
receivers:
  - name: tares
    webhook:
      endpoint: '{url}'
      headers:
        Authorization: 'Bearer {key}'",
    snippet_language: "yaml",
    sample: Some(
        r#"{"type": "Warning", "reason": "BackOff", "message": "Back-off restarting failed container", "count": 4, "involvedObject": {"kind": "Pod", "name": "checkout-7d9c6b5f4d-x2k8q", "namespace": "shop"}}"#,
    ),
};

/// Latest first: a repeated event keeps its first time.
const TIMES: [&str; 6] = [
    "series.lastObservedTime",
    "lastTimestamp",
    "deprecatedLastTimestamp",
    "eventTime",
    "firstTimestamp",
    "metadata.creationTimestamp",
];
const CHANGES: [&str; 6] =
    ["ScalingReplicaSet", "DeploymentRollback", "SuccessfulRescale", "Sync", "RolloutUpdated", "UpgradeSucceeded"];
const FAILURES: [&str; 5] = ["BackOff", "Fail", "OOM", "Evicted", "Err"];

#[derive(Deserialize, ToSchema)]
struct Kubernetes {}

impl Source for Kubernetes {
    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = Some(DeliveryId::of_body(inbound));
        body::records(inbound, |message| match (message.get("items"), message.get("object")) {
            (Some(list), _) => list.items()?.try_for_each(|item| push(batch, &item)),
            // A watch reports an event once more when it expires.
            (None, Some(_)) if message.is("type", "DELETED") || message.is("type", "BOOKMARK") => Ok(()),
            (None, watched) => push(batch, watched.unwrap_or(message)),
        })
    }
}

fn push(batch: &mut Batch, item: &Json) -> Decoded {
    let expected = || DecodeError::expected("a Kubernetes event, which has `involvedObject` or `regarding`");
    let object = item.get("involvedObject").or_else(|| item.get("regarding")).ok_or_else(expected)?;
    let (kind, name) = (object.text("kind").unwrap_or_default(), object.text("name").unwrap_or_default());
    let reason = item.text("reason").unwrap_or("event".into());
    let is_warning = item.is("type", "Warning");
    let replaces_pod = kind == "StatefulSet" && reason.starts_with("Successful");
    let is_change = !is_warning && (replaces_pod || CHANGES.contains(&reason.as_ref()));

    let text = Sentence::new(format!("{reason} {kind}/{name}")).and(": ", item.first(&["message", "note"]));
    let mut event = batch.event(if is_change { Kind::Change } else { Kind::Log }, &reason, text);
    event.time = batch.time(item, &TIMES);
    let service = object.first(&["labels.app.kubernetes.io/name", "labels.app"]);
    event.labels.add("service", service.as_deref().or(Some(workload(&kind, &name))));
    let failed = FAILURES.iter().any(|word| reason.contains(word));
    event.labels.set(
        "level",
        if !is_warning {
            "info"
        } else if failed {
            "error"
        } else {
            "warn"
        },
    );
    event.labels.add_from(item, &[("reason", "reason"), ("type", "type")]);
    event.labels.add("namespace", object.text("namespace"));
    event.labels.add("pod", Some(&name).filter(|_| kind == "Pod"));
    event.labels.add("count", item.first(&["series.count", "count", "deprecatedCount"]).filter(|count| count != "1"));
    batch.push(event, item)
}

/// The name of the Deployment, StatefulSet, DaemonSet or CronJob that made this object.
fn workload<'a>(kind: &str, name: &'a str) -> &'a str {
    // Generated suffixes have no vowels, which is what tells them from words.
    let generated = |part: &str| part.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz0123456789".contains(&byte));
    let without =
        |name: &'a str, fits: &dyn Fn(&str) -> bool| Some(name.rsplit_once('-').filter(|(_, end)| fits(end))?.0);
    let without_hash = |name| without(name, &|end| (6..=10).contains(&end.len()) && generated(end)).unwrap_or(name);
    match kind {
        "ReplicaSet" | "Job" => without_hash(name),
        "Pod" => (without(name, &|end| end.len() == 5 && generated(end)).map(without_hash))
            .or_else(|| without(name, &|end| end.parse::<u16>().is_ok()))
            .unwrap_or(name),
        _ => name,
    }
}
