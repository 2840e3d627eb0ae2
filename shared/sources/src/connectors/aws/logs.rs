//! CloudWatch Logs subscriptions.

use super::Reader;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::record;

impl Reader<'_, '_> {
    pub(super) fn log_events(&mut self, message: &Json) -> Decoded {
        let group = message.text("logGroup").unwrap_or_default();
        if message.is("messageType", "CONTROL_MESSAGE") || group.split('/').any(|part| self.is_own(part)) {
            return Ok(());
        }
        for entry in message.list("logEvents")? {
            let time = self.batch.time(&entry, &["timestamp"]);
            let mut event = record::from_line(self.batch, &entry.text("message").unwrap_or_default(), time);
            event.labels.add("service", service(&group));
            event
                .labels
                .add_from(message, &[("log_group", "logGroup"), ("log_stream", "logStream"), ("account", "owner")]);
            self.batch.push(event, &entry)?;
        }
        Ok(())
    }
}

fn service(log_group: &str) -> Option<&str> {
    match log_group.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>()[..] {
        ["aws", "rds" | "ecs", _, name, _, ..] | ["aws", _, name, _, ..] | [.., name] => Some(name),
        [] => None,
    }
}
