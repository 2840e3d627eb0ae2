//! What most tests start from: a project with logs, deploys and alerts, an agent, its model and an MCP server.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tares_testkit::{Answer, Asked, Client, Deployment, Mcp, Model, Process, Reply, column, text, unique};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tares");

type Script = Box<dyn Fn(&Asked) -> Reply + Send>;

enum Home {
    Own(Box<Process>),
    Shared(Deployment),
}

/// Its names are unique, so that tests on a shared deployment never see each other's events and runs.
pub struct Shop {
    home: Home,
    script: Arc<Mutex<Script>>,
    pub model: Model,
    /// Registered as `ops`.
    pub ops: Mcp,
    pub project: String,
    pub logs: String,
    pub deploys: String,
    pub alerts: String,
    /// Wakes the agent when an alert fires.
    pub trigger: String,
    pub agent: String,
    /// The entity that the helpers below speak of.
    pub service: String,
}

impl Shop {
    /// Its agent has no MCP server, and its model concludes at once.
    pub async fn open() -> Self {
        match Deployment::take_turn().await {
            Some(deployment) => Self::on(Home::Shared(deployment)).await,
            None => Self::local().await,
        }
    }

    /// Its agent may use `ops`, and has these `fields` too.
    pub async fn acting(fields: Value) -> Self {
        let shop = Self::open().await;
        shop.opt_in(fields).await;
        shop
    }

    /// As [`Self::open`], always on a process of its own.
    pub async fn local() -> Self {
        Self::on(Home::Own(Box::new(Process::start(BINARY, &[]).await))).await
    }

    async fn on(home: Home) -> Self {
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Box::new(|_| done())));
        let current = script.clone();
        let model = Model::start(move |asked| current.lock().unwrap()(asked)).await;
        let [project, logs, deploys, alerts, trigger, agent, service] =
            ["Shop", "logs", "deploys", "alerts", "firing", "fixer", "cart"].map(unique);
        let ops = Mcp::start().await;
        let shop = Self { home, script, model, ops, project, logs, deploys, alerts, trigger, agent, service };
        shop.import(shop.catalog(), "replace").await.ok();
        shop
    }

    pub fn process(&mut self) -> &mut Process {
        match &mut self.home {
            Home::Own(process) => process,
            Home::Shared(_) => panic!("this test needs Shop::local"),
        }
    }

    pub fn catalog(&self) -> Value {
        let labels =
            json!([{"name": "service", "field": "service", "primary": true}, {"name": "level", "field": "level"}]);
        let projects = [&self.project];
        json!({
            "projects": [{"name": self.project}],
            "sources": [
                {"name": self.logs, "connector": "webhook", "projects": projects, "config": {"labels": labels}},
                {"name": self.deploys, "connector": "webhook", "projects": projects, "config": {"event_type": "deploy"}},
                {"name": self.alerts, "connector": "alertmanager", "projects": projects},
            ],
            "triggers": [self.trigger_with(json!({}))],
            "mcp_servers": [{"name": "ops", "url": self.ops.url()}],
            "providers": [self.provider("anthropic")],
            "agents": [self.agent_with(json!({}))],
        })
    }

    pub fn provider(&self, kind: &str) -> Value {
        let name = format!("model-for-{}", self.service);
        json!({"name": name, "kind": kind, "base_url": self.model.url(), "api_key": "model-key-123", "default": true})
    }

    pub fn trigger_with(&self, fields: Value) -> Value {
        let trigger = json!({
            "name": self.trigger,
            "project": self.project,
            "sources": [self.alerts],
            "filters": [{"field": "status", "op": "eq", "value": "firing"}],
            "condition": {"aggregate": "count", "predicate": "> 0", "window": "5m"},
        });
        with(trigger, fields)
    }

    pub fn agent_with(&self, fields: Value) -> Value {
        let (name, project, trigger) = (&self.agent, &self.project, &self.trigger);
        with(
            json!({"name": name, "project": project, "trigger": trigger, "enabled": true, "prompt": "Find the cause."}),
            fields,
        )
    }

    /// Adds or replaces one item of the catalog.
    pub async fn set(&self, section: &str, item: Value) {
        self.import(json!({section: [item]}), "merge").await.ok();
    }

    pub async fn set_agent(&self, fields: Value) {
        self.set("agents", self.agent_with(fields)).await;
    }

    pub async fn opt_in(&self, fields: Value) {
        self.set_agent(with(json!({"mcp_servers": ["ops"]}), fields)).await;
    }

    pub async fn set_server(&self, fields: Value) {
        self.set("mcp_servers", with(json!({"name": "ops", "url": self.ops.url()}), fields)).await;
    }

    pub async fn test_server(&self) -> Answer {
        self.post("/api/mcp-servers/ops/test", json!({})).await
    }

    pub fn script(&self, script: impl Fn(&Asked) -> Reply + Send + 'static) {
        *self.script.lock().unwrap() = Box::new(script);
    }

    /// In each run from now on the model gives these replies, and then concludes.
    pub fn play(&self, replies: impl IntoIterator<Item = Reply>) {
        let replies: Vec<Reply> = replies.into_iter().collect();
        self.script(move |asked| replies.get(asked.turn()).cloned().unwrap_or_else(done));
    }

    /// `{"service": …}`: the entity, its selector, and the usual arguments of a call.
    pub fn entity(&self) -> Value {
        json!({"service": self.service})
    }

    /// A call to one of `ops`'s tools, on the service.
    pub fn call(&self, tool: &str) -> Reply {
        Reply::call(&format!("ops__{tool}"), self.entity())
    }

    pub fn read_call(&self) -> Reply {
        Reply::call("read", json!({"selector": self.entity()}))
    }

    pub async fn ingest(&self, source: &str, body: Value) -> Value {
        let answer = self.post(&format!("/ingest/{source}"), body).await;
        assert_eq!(answer.status, 202, "{}", answer.text);
        answer.json
    }

    pub fn line(&self, minutes_ago: i64, message: &str) -> Value {
        json!({"service": self.service, "level": "error", "time": ago(minutes_ago), "message": message})
    }

    pub async fn log(&self, message: &str) {
        self.ingest(&self.logs, self.line(0, message)).await;
    }

    /// One of Alertmanager's alerts. Each service has one, which began at a fixed time.
    pub fn alert(&self, service: &str, status: &str) -> Value {
        json!({
            "status": status,
            "labels": {"alertname": "CartFailing", "service": service},
            "annotations": {"summary": "Carts are failing"},
            "startsAt": "2024-03-01T10:00:00Z",
            "endsAt": if status == "resolved" { ago(0) } else { "0001-01-01T00:00:00Z".to_owned() },
            "fingerprint": service,
        })
    }

    pub async fn notify(&self, status: &str, alerts: &[Value]) {
        self.ingest(&self.alerts, json!({"version": "4", "status": status, "alerts": alerts})).await;
    }

    pub async fn fire(&self) {
        self.notify("firing", &[self.alert(&self.service, "firing")]).await;
    }

    pub async fn resolve(&self) {
        self.notify("resolved", &[self.alert(&self.service, "resolved")]).await;
    }

    /// The agent's first run, once it has ended or waits.
    pub async fn first_run(&self) -> Value {
        self.settled_runs(&self.agent, 1).await.swap_remove(0)
    }

    /// Starts a run by hand, and gives its id.
    pub async fn start(&self) -> String {
        let answer = self.post("/api/runs", json!({"agent": self.agent, "entity": self.entity()})).await;
        assert_eq!(answer.status, 202, "{}", answer.text);
        id(&answer.json).to_owned()
    }

    /// A run by hand, once it has ended or waits.
    pub async fn run(&self) -> Value {
        self.settled(&self.start().await).await
    }

    /// The service's timeline, as an agent gets it.
    pub async fn timeline(&self) -> String {
        let answer = self.post("/read", json!({"selector": self.entity(), "project": self.project})).await.ok();
        text(&answer["payload"]).to_owned()
    }

    /// A client with a new key, whose name starts with its role.
    pub async fn key(&self, role: &str, project: Option<&str>) -> Client {
        let request = json!({"name": unique(role), "role": role, "project": project});
        self.with_key(text(&self.post("/api/keys", request).await.ok()["key"]))
    }
}

impl Deref for Shop {
    type Target = Client;

    fn deref(&self) -> &Client {
        match &self.home {
            Home::Own(process) => process,
            Home::Shared(deployment) => deployment,
        }
    }
}

pub fn done() -> Reply {
    Reply::conclude("The connection pool ran dry.")
}

pub fn ago(minutes: i64) -> String {
    (Timestamp::now() - SignedDuration::from_mins(minutes)).to_string()
}

/// `base` with the fields of `changes` added or replaced.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

pub fn id(record: &Value) -> &str {
    text(&record["id"])
}

/// The status of each external call of a run.
#[track_caller]
pub fn statuses(run: &Value) -> Vec<&str> {
    column(&run["calls"], "status")
}

/// Approves or rejects the last call of a waiting run.
pub async fn decide(client: &Client, run: &Value, decision: &str) -> Answer {
    assert_eq!(run["status"], "waiting", "{run}");
    let call = run["calls"].as_array().unwrap().last().unwrap();
    client.post(&format!("/api/runs/{}/calls/{}/{decision}", id(run), id(call)), json!({})).await
}

#[track_caller]
pub fn assert_holds(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(whole.contains(part), "`{part}` is missing from:\n{whole}");
    }
}

#[track_caller]
pub fn assert_lacks(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(!whole.contains(part), "`{part}` should not be in:\n{whole}");
    }
}

#[track_caller]
pub fn assert_in_order(whole: &str, parts: &[&str]) {
    assert_holds(whole, parts);
    assert!(parts.iter().map(|part| whole.find(part)).is_sorted(), "{parts:?} are out of order in:\n{whole}");
}
