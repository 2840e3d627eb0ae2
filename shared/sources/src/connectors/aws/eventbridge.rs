use tares_timeline::{Event, Kind};

use super::Reader;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;
use crate::vocabulary;

impl Reader<'_, '_> {
    pub(super) fn eventbridge(&mut self, message: &Json) -> Decoded {
        let kind = message.text("detail-type").unwrap_or_default();
        let detail = message.get("detail").unwrap_or(message);
        let mut event = match kind.as_ref() {
            "CloudWatch Alarm State Change" => return self.state_change(detail, message),
            "ECS Deployment State Change" | "ECS Service Action" => self.ecs_service(detail),
            "ECS Task State Change" => self.ecs_task(detail)?,
            _ if kind.starts_with("CodeDeploy") => self.codedeploy(detail),
            _ => self.other(&kind, detail),
        };
        event.time = self.batch.time(message, &["time"]);
        let resource = message.text("resources.0");
        event.labels.add("service", resource.as_deref().map(last_part));
        event.labels.add_from(message, &[("service", "source"), ("region", "region"), ("account", "account")]);
        self.batch.push(event, message)
    }

    fn ecs_service(&self, detail: &Json) -> Event {
        let name = detail.text("eventName").unwrap_or_default();
        let words = name.to_lowercase().replace('_', " ");
        let text = Sentence::new("ECS").and(" ", Some(words)).and(": ", detail.text("reason"));
        let state = name.strip_prefix("SERVICE_DEPLOYMENT_");
        let (kind, event_type) = if state.is_some() { (Kind::Change, "deploy") } else { (Kind::Log, "ecs_service") };
        let mut event = self.batch.event(kind, event_type, text);
        event.labels.add("level", detail.text("eventType").map(|level| vocabulary::level(&level)));
        event.labels.add("state", state.map(str::to_lowercase));
        event.labels.add("deployment_id", detail.text("deploymentId"));
        event
    }

    fn ecs_task(&self, detail: &Json) -> Decoded<Event> {
        let definition = detail.text("taskDefinitionArn");
        let mut text = Sentence::new("ECS task")
            .and(" ", definition.as_deref().and_then(|arn| arn.rsplit('/').next()))
            .and(" is ", detail.text("lastStatus"))
            .and(": ", detail.text("stoppedReason"));
        // A deploy or a scale-in also ends containers with a signal's exit code.
        let was_asked = detail.is("stopCode", "ServiceSchedulerInitiated") || detail.is("stopCode", "UserInitiated");
        let mut failed = detail.is("stopCode", "TaskFailedToStart")
            || detail.text("stoppedReason").is_some_and(|reason| reason.contains("health check"));
        for container in detail.list("containers")? {
            let (code, reason) = (container.text("exitCode"), container.text("reason"));
            failed |= !was_asked && code.as_ref().is_some_and(|code| code != "0");
            if code.is_some() || reason.is_some() {
                text = text.and("; ", container.text("name")).and(" exited with ", code).and(": ", reason);
            }
        }
        let mut event = self.batch.event(Kind::Log, "ecs_task", text);
        event.labels.add("service", detail.text("group").as_deref().map(last_part));
        event.labels.set("level", if failed { "error" } else { "info" });
        event.labels.add("state", detail.text("lastStatus").map(|state| state.to_lowercase()));
        event.labels.add("cluster", detail.text("clusterArn").as_deref().map(last_part));
        Ok(event)
    }

    fn codedeploy(&self, detail: &Json) -> Event {
        let text = Sentence::new("CodeDeploy deployment")
            .and(" ", detail.text("deploymentId"))
            .and(" of ", detail.text("application"))
            .and(" to ", detail.first(&["instanceId", "deploymentGroup"]))
            .and(": ", detail.text("state"));
        let mut event = self.batch.event(Kind::Change, "deploy", text);
        event.labels.add_from(detail, &[("service", "application"), ("deployment_id", "deploymentId")]);
        event.labels.set("level", if detail.is("state", "FAILURE") { "error" } else { "info" });
        event.labels.add("state", detail.text("state").map(|state| state.to_lowercase()));
        event
    }

    fn other(&self, kind: &str, detail: &Json) -> Event {
        let is_change =
            vocabulary::is_change(kind) || detail.is("readOnly", "false") && detail.get("errorCode").is_none();
        let summary = detail.first(&["eventName", "Message", "message"]).or_else(|| detail.display());
        let text = Sentence::new(kind).and(": ", summary).and(": ", detail.text("errorMessage"));
        let mut event = self.batch.event(if is_change { Kind::Change } else { Kind::Log }, kind, text);
        let named = detail.first(&["requestParameters.functionName", "requestParameters.service", "SourceIdentifier"]);
        event.labels.add("service", named.as_deref().map(last_part));
        event
    }
}

/// The name at the end of an ARN, or of a task's `service:<name>`.
fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}
