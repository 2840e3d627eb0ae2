//! Maps an export of GlassFlow's Python Tares onto this catalog, and says what did not carry over.

use serde_json::{Map, Value, json};
use tares_sources::Connector;

use super::{Catalog, Credential, FINDINGS};

type Fields = Map<String, Value>;

/// Rewrites the keys that only the Python Tares uses. Anything malformed is left for the strict parser to name.
pub(super) fn translate(document: &mut Value, current: &Catalog) -> Vec<String> {
    let mut notes = Vec::new();
    let wiring = document.as_object_mut().and_then(|sections| sections.shift_remove("wiring"));
    let is_export = wiring.is_some() || items(document, "projects").any(|project| project.contains_key("template"));
    projects(document, &mut notes);
    sources(document, is_export, &mut notes);
    for trigger in items(document, "triggers") {
        let name = text(trigger, "name");
        if trigger.shift_remove("description").is_some() {
            notes.push(format!("triggers[{name}]: `description` was dropped; the console words a trigger itself"));
        }
        if trigger.get_mut("emit").and_then(Value::as_object_mut).and_then(|emit| emit.shift_remove("kind")).is_some() {
            notes.push(format!("triggers[{name}]: `emit.kind` was dropped; a run names its trigger instead"));
        }
        if let Some(Value::Array(labels)) =
            trigger.get_mut("condition").and_then(|condition| condition.get_mut("group_by"))
        {
            labels.retain(|label| label != "key_value");
        }
    }
    servers(document, is_export, current, &mut notes);
    for wire in wiring.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_object) {
        connect(document, wire, &mut notes);
    }
    notes
}

fn items<'a>(document: &'a mut Value, section: &str) -> impl Iterator<Item = &'a mut Fields> + use<'a> {
    document.get_mut(section).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn named<'a>(document: &'a mut Value, section: &str, name: &str) -> Option<&'a mut Fields> {
    items(document, section).find(|item| text(item, "name") == name)
}

fn text(fields: &Fields, key: &str) -> String {
    fields.get(key).and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// Appends `value` to the list at `key`, unless `is_there` finds it.
fn add(fields: &mut Fields, key: &str, value: Value, is_there: impl Fn(&Value) -> bool) {
    if let Value::Array(list) = fields.entry(key).or_insert_with(|| json!([]))
        && !list.iter().any(is_there)
    {
        list.push(value);
    }
}

/// A project lists its `objects` there; here each item names its project.
fn projects(document: &mut Value, notes: &mut Vec<String>) {
    let mut members = Vec::new();
    for project in items(document, "projects") {
        let name = text(project, "name");
        if let Some(template) = project.shift_remove("template").filter(|template| template != "custom") {
            project.shift_remove("params");
            notes.push(format!("projects[{name}]: the template {template} was dropped; its items stay as plain ones"));
        }
        if let Some(Value::Array(objects)) = project.shift_remove("objects") {
            members.extend(objects.iter().filter_map(Value::as_object).map(|object| (name.clone(), object.clone())));
        }
    }
    for (project, object) in members {
        let (kind, name) = (text(&object, "kind"), text(&object, "name"));
        match (kind.as_str(), named(document, &format!("{kind}s"), &name)) {
            ("source", Some(source)) => add(source, "projects", json!(project), |known| *known == project),
            ("trigger" | "agent" | "skill", Some(item)) => drop(item.entry("project").or_insert(json!(project))),
            ("mcp_server", Some(_)) => {}
            _ => {
                notes.push(format!("projects[{project}]: the {kind} `{name}` is not in this document and was left out"))
            }
        }
    }
}

fn sources(document: &mut Value, is_export: bool, notes: &mut Vec<String>) {
    let mut renamed: Vec<(String, Option<&str>)> = Vec::new();
    let Some(Value::Array(sources)) = document.get_mut("sources") else { return };
    sources.retain_mut(|source| {
        let Some(source) = source.as_object_mut() else { return true };
        let (name, connector) = (text(source, "name"), text(source, "connector"));
        match serde_json::from_value::<Connector>(json!(connector)) {
            // It writes `poll` on every source.
            Ok(known) if is_export && !known.describe().polled => drop(source.shift_remove("poll")),
            Err(_) if connector == "finding" => {
                notes.push(format!("sources[{name}]: findings are built in here, as the source `{FINDINGS}`"));
                renamed.push((name, Some(FINDINGS)));
                return false;
            }
            Err(_) if is_export => {
                notes.push(format!("sources[{name}]: left out, because there is no `{connector}` connector here"));
                renamed.push((name, None));
                return false;
            }
            _ => {}
        }
        true
    });
    for trigger in items(document, "triggers") {
        let Some(Value::Array(watched)) = trigger.get_mut("sources") else { continue };
        let rename = |source: Value| match renamed.iter().find(|(old, _)| source == **old) {
            Some((_, new)) => new.map(Value::from),
            None => Some(source),
        };
        let watched_some = !watched.is_empty();
        *watched = std::mem::take(watched).into_iter().filter_map(rename).collect();
        if watched_some && watched.is_empty() {
            trigger.insert("paused".to_owned(), true.into());
            notes
                .push(format!("triggers[{}]: paused, because none of its sources carried over", text(trigger, "name")));
        }
    }
}

fn servers(document: &mut Value, is_export: bool, current: &Catalog, notes: &mut Vec<String>) {
    let mut credentials = Vec::new();
    for server in items(document, "mcp_servers") {
        let (name, auth_value) = (text(server, "name"), text(server, "auth_value"));
        if server.shift_remove("project").is_some() {
            notes.push(format!("mcp_servers[{name}]: `project` was dropped; any project's agents may use a server"));
        }
        if is_export && server.contains_key("auth_header") && auth_value.is_empty() {
            notes.push(format!("mcp_servers[{name}]: an export holds no secret; enter `auth_value` if it is not set"));
        }
        credentials.extend(auth_value.strip_prefix("credential:github/").filter(|_| is_export).map(str::to_owned));
    }
    credentials.retain(|name| current.find::<Credential>(name).is_none());
    let (Some(sections), false) = (document.as_object_mut(), credentials.is_empty()) else { return };
    // Listed too, so that replacing does not remove them.
    sections.entry("credentials").or_insert_with(|| json!(current.credentials));
    for name in credentials {
        notes.push(format!("credentials[{name}]: an export holds no secret; enter its `token`"));
        add(sections, "credentials", json!({"name": name}), |known| known["name"] == *name);
    }
}

/// A wire either wakes an agent by a trigger, or hands off from one agent to another.
fn connect(document: &mut Value, wire: &Fields, notes: &mut Vec<String>) {
    let (name, wake, to) = (text(wire, "agent"), text(wire, "wake"), text(wire, "to"));
    let Some(agent) = named(document, "agents", &name) else {
        return notes.push(format!("wiring: the agent `{name}` is not in this document; its wire was left out"));
    };
    if !to.is_empty() {
        let mut handoff = json!({"verdict": text(wire, "verdict"), "agent": to});
        if let Some(cooldown) = wire.get("cooldown") {
            handoff["cooldown"] = cooldown.clone();
        }
        add(agent, "handoffs", handoff.clone(), |known| {
            known["verdict"] == handoff["verdict"] && known["agent"] == *to
        });
    } else if wake.is_empty() {
        notes.push(format!("wiring: a wire of the agent `{name}` neither wakes it nor hands off, and was left out"));
    } else if ["", wake.as_str()].contains(&text(agent, "trigger").as_str()) {
        agent.insert("trigger".to_owned(), wake.into());
        agent.extend(wire.get("enabled").map(|enabled| ("enabled".to_owned(), enabled.clone())));
    } else {
        notes.push(format!(
            "agents[{name}]: an agent has one trigger, so `{wake}` does not wake it; copy the agent for that"
        ));
    }
}
