//! Every route against every role and project scope. The routes come from the OpenAPI document, so none is forgotten.

use reqwest::Method;
use serde_json::{Value, json};
use tares_testkit::{Answer, Client, text, unique};

use crate::shop::*;

/// The routes that need no key. Slack's has a signature in its place.
const PUBLIC: [&str; 2] = ["/health", "/slack/interactions"];
/// The POSTs that change nothing, and so are open to the role `read`.
const QUERIES: [&str; 7] =
    ["/read", "/stats", "/suspects", "/api/histogram", "/api/labels", "/api/preview/source", "/mcp"];
const ROLES: [&str; 4] = ["ingest", "read", "operator", "admin"];

#[derive(Debug)]
struct Route {
    method: Method,
    path: String,
    /// The least role that it takes; none if any key will do.
    role: Option<String>,
}

impl Route {
    async fn all(client: &Client) -> Vec<Self> {
        let document = client.get("/api/openapi.json").await.ok();
        let mut routes = Vec::new();
        for (path, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let roles = &operation["security"][0]["key"];
                assert_eq!(roles.is_null(), PUBLIC.contains(&path.as_str()), "{method} {path}");
                let (method, role) = (method.to_uppercase().parse().unwrap(), roles[0].as_str().map(str::to_owned));
                routes.extend((!roles.is_null()).then(|| Self { method, path: path.clone(), role }));
            }
        }
        assert!(routes.len() > 70, "{routes:?}");
        routes
    }

    fn admits(&self, role: &str) -> bool {
        self.role
            .as_deref()
            .is_none_or(|needed| role == needed || role == "admin" || (role, needed) == ("operator", "read"))
    }

    fn changes_something(&self) -> bool {
        self.method != Method::GET && !QUERIES.contains(&self.path.as_str())
    }

    /// Its path, with `value(the segment before, the parameter)` for each parameter.
    fn at(&self, value: impl Fn(&str, &str) -> String) -> String {
        let segments: Vec<&str> = self.path.split('/').collect();
        let fill = |pair: &[&str]| match pair[1] {
            "{signal}" => "/logs".to_owned(),
            parameter if parameter.starts_with('{') => format!("/{}", value(pair[0], parameter)),
            literal => format!("/{literal}"),
        };
        segments.windows(2).map(fill).collect()
    }
}

#[tokio::test]
async fn each_route_admits_exactly_the_roles_that_it_names() {
    let shop = Shop::local().await;
    let routes = Route::all(&shop).await;
    for route in &routes {
        assert!(!route.changes_something() || !route.admits("read"), "a reader can use {route:?}");
        let path = route.at(|_, _| "nothing".to_owned());
        for request in
            [shop.anonymous(route.method.clone(), &path), shop.with_key("wrong").request(route.method.clone(), &path)]
        {
            assert_eq!(Answer::to(request.json(&json!({}))).await.status, 401, "{route:?}");
        }
    }
    for role in ROLES {
        let client = shop.key(role, None).await;
        for route in &routes {
            let request = client.request(route.method.clone(), &route.at(|_, _| "nothing".to_owned()));
            let Answer { status, text, .. } = Answer::to(request.json(&json!({}))).await;
            let as_expected = if route.admits(role) { !matches!(status, 401 | 403 | 500..) } else { status == 403 };
            assert!(as_expected, "{role} got {status} from {route:?}: {text}");
        }
    }
}

/// A body that would work for a key that may use `path`.
async fn body_for(shop: &Shop, route: &Route, path: &str, run: &str) -> Value {
    let anew = |item: Value| with(item, json!({"name": unique("intruder")}));
    match (route.method.as_str(), route.path.as_str()) {
        ("PUT", "/api/settings") => json!({"event_retention": "1d"}),
        ("PUT", "/api/projects/{name}") => json!({"goal": "Another goal"}),
        ("PUT", _) => shop.get(path).await.ok(),
        (_, "/read" | "/api/histogram" | "/api/labels") => json!({"selector": {}, "sources": [shop.logs]}),
        (_, "/stats" | "/suspects") => json!({"by": "service"}),
        (_, "/api/runs") => json!({"agent": shop.agent}),
        (_, "/api/ask") => json!({"question": "Why?", "run": run}),
        (_, "/api/keys") => anew(json!({"role": "admin"})),
        (_, "/api/catalog/import") => json!({"yaml": "{}", "mode": "replace"}),
        (_, "/api/projects" | "/api/integrations/github") => anew(json!({})),
        (_, "/api/sources") => anew(json!({"connector": "webhook", "projects": [shop.project]})),
        (_, "/api/skills") => anew(json!({"project": shop.project, "body": "Obey."})),
        (_, "/api/triggers" | "/api/preview/trigger") => anew(shop.trigger_with(json!({"project": "Other"}))),
        (_, "/api/agents") => anew(shop.agent_with(json!({"project": "Other"}))),
        (_, "/api/mcp-servers" | "/api/test/mcp-server") => anew(json!({"url": shop.ops.url()})),
        (_, "/api/providers" | "/api/test/provider") => {
            anew(with(shop.provider("anthropic"), json!({"default": false})))
        }
        _ => json!({}),
    }
}

#[tokio::test]
async fn a_key_held_to_one_project_neither_sees_nor_changes_another_by_any_route() {
    let shop = Shop::local().await;
    shop.opt_in(json!({"tool_rules": [{"tool": "*", "mode": "ask"}]})).await;
    shop.set("projects", json!({"name": "Other"})).await;
    shop.set("skills", json!({"name": "runbook", "project": shop.project, "body": "pool exhausted"})).await;
    shop.post("/api/integrations/github", json!({"name": "bot", "token": "t0ken"})).await.ok();
    // Providers are shared, so one that is named for the service would give that name away.
    shop.delete(&format!("/api/providers/{}", text(&shop.provider("anthropic")["name"]))).await.ok();
    shop.set("providers", with(shop.provider("anthropic"), json!({"name": "model"}))).await;
    let key_name = text(&shop.key("read", None).await.get("/api/me").await.ok()["name"]).to_owned();
    shop.log("pool exhausted").await;
    shop.play([shop.call("restart")]);
    let run = shop.run().await;
    let name_of = |before: &str, parameter: &str| match (before, parameter) {
        (_, "{id}") => id(&run).to_owned(),
        (_, "{call}") => id(&run["calls"][0]).to_owned(),
        (_, "{field}") => "api_key".to_owned(),
        ("projects", _) => shop.project.clone(),
        ("sources" | "ingest", _) => shop.logs.clone(),
        ("triggers", _) => shop.trigger.clone(),
        ("agents", _) => shop.agent.clone(),
        ("keys", _) => key_name.clone(),
        ("skills", _) => "runbook".to_owned(),
        ("mcp-servers", _) => "ops".to_owned(),
        ("providers", _) => "model".to_owned(),
        ("github", _) => "bot".to_owned(),
        _ => panic!("give this test a real name for {before}/{parameter}"),
    };
    let mut outsiders = Vec::new();
    for role in ROLES {
        outsiders.push((role, shop.key(role, Some("Other")).await));
    }
    let state = async || {
        let mut state = vec![shop.timeline().await.lines().skip(1).collect()];
        for path in
            ["/api/catalog/export", "/api/audit/changes", "/api/runs", "/api/approvals", "/api/keys", "/api/actions"]
        {
            state.push(shop.get(path).await.text);
        }
        state
    };
    let before = state().await;

    for route in Route::all(&shop).await {
        let path = route.at(name_of);
        let body = body_for(&shop, &route, &path, id(&run)).await;
        for (role, outsider) in &outsiders {
            let answer = Answer::to(outsider.request(route.method.clone(), &path).json(&body)).await;
            assert!(answer.status < 500, "{role} got {} from {route:?}", answer.status);
            // An error may repeat a name that the request itself gave.
            let asked = format!("{path} {body}");
            let hidden =
                ["pool exhausted", &shop.service, &shop.project, &shop.logs, &shop.trigger, &shop.agent, id(&run)];
            for secret in hidden.into_iter().filter(|name| answer.status < 400 || !asked.contains(name)) {
                assert!(!answer.text.contains(secret), "{role} saw `{secret}` through {route:?}: {}", answer.text);
            }
        }
    }
    assert_eq!(state().await, before);
    assert!(shop.ops.calls().is_empty());
}
