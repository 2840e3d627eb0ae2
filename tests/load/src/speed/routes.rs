use reqwest::Method;
use serde_json::{Value, json};
use tares_sources::Connector;
use tares_testkit::{Answer, text};

use super::Bench;
use crate::inputs::{catalog, logs};
use crate::measure::timed;

const LOOKUPS: &str = "/health /api/me /api/openapi.json /api/overview /api/actions /api/approvals /api/audit/calls \
    /api/audit/calls.csv /api/audit/changes /api/catalog/export /api/connectors /api/keys /api/runs /api/settings \
    /api/source-health /api/starters";

impl Bench<'_> {
    pub(super) async fn routes(&mut self) {
        for path in LOOKUPS.split_whitespace() {
            self.call(&format!("GET {path}"), &[], "").await;
        }
        for path in ["/read", "/suspects", "/api/histogram", "/api/labels", "/api/actions/pause", "/api/actions/resume"]
        {
            self.call(&format!("POST {path}"), &[], "").await;
        }
        let url = self.incident.ops.url();
        let (source, trigger) = (
            json!({"name": "new", "connector": "github", "config": {"secret": "s"}}),
            json!({"name": "new", "sources": ["logs"]}),
        );
        let server = json!({"name": "new", "url": url, "auth_value": "s"});
        let provider = json!({"name": "new", "kind": "openai", "base_url": self.incident.model.url(), "api_key": "s", "model": "m"});
        let (import, otlp) = (catalog(self.size.items, &url).to_string(), Connector::Otlp.describe().sample.unwrap());
        for (route, names, body) in [
            ("POST /stats", &[][..], json!({"by": "service"}).to_string()),
            ("POST /mcp", &[], json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string()),
            ("POST /ingest/{source}", &["logs"], logs(self.size.records)),
            ("POST /v1/{signal}", &["logs"], otlp),
            ("GET /api/sources/{name}/events", &["logs"], String::new()),
            ("GET /api/triggers/{name}/check", &["firing"], String::new()),
            ("GET /api/mcp-servers/{name}/tools", &["ops"], String::new()),
            ("POST /api/mcp-servers/{name}/test", &["ops"], String::new()),
            ("POST /api/mcp-servers/{name}/accept", &["ops"], String::new()),
            ("POST /api/providers/{name}/test", &["stub"], String::new()),
            ("POST /api/test/mcp-server", &[], server.to_string()),
            ("POST /api/test/provider", &[], provider.to_string()),
            ("POST /api/preview/trigger", &[], trigger.to_string()),
            (
                "POST /api/preview/source",
                &[],
                json!({"source": {"name": "new", "connector": "webhook"}, "body": logs(self.size.records)}).to_string(),
            ),
            ("POST /api/catalog/import", &[], json!({"yaml": import}).to_string()),
            ("POST /api/skill-files", &[], format!("---\nname: file\n---\n{}", fastrand::u64(..))),
            ("PUT /api/settings", &[], json!({"redact": [fastrand::u64(..).to_string()]}).to_string()),
            ("POST /api/keys", &[], json!({"name": "new", "role": "read"}).to_string()),
            ("DELETE /api/keys/{name}", &["new"], String::new()),
        ] {
            self.call(route, names, &body).await;
        }
        self.item("projects", json!({"name": "new"}), None).await;
        self.item("sources", source, Some("secret")).await;
        self.item("triggers", trigger, None).await;
        self.item("agents", json!({"name": "new", "webhook_url": url, "webhook_token": "s"}), Some("webhook_token"))
            .await;
        self.item("skills", json!({"name": "new", "description": "d", "body": "b"}), None).await;
        self.item("mcp-servers", server, Some("auth_value")).await;
        self.item("providers", provider, Some("api_key")).await;
        self.item("integrations/github", json!({"name": "new", "token": "s", "api_url": url}), Some("token")).await;
        self.run_routes().await;
        self.check_coverage().await;
    }

    async fn item(&mut self, kind: &str, item: Value, secret: Option<&str>) {
        self.call(&format!("GET /api/{kind}"), &[], "").await;
        self.call(&format!("POST /api/{kind}"), &[], &item.to_string()).await;
        self.call(&format!("GET /api/{kind}/{{name}}"), &["new"], "").await;
        self.call(&format!("PUT /api/{kind}/{{name}}"), &["new"], &item.to_string()).await;
        if let Some(secret) = secret {
            self.call(&format!("DELETE /api/{kind}/{{name}}/secrets/{{field}}"), &["new", secret], "").await;
        }
        self.call(&format!("DELETE /api/{kind}/{{name}}"), &["new"], "").await;
    }

    async fn run_routes(&mut self) {
        for (route, body) in [("POST /api/runs", r#"{"agent": "asker"}"#), ("POST /api/ask", r#"{"question": "Why?"}"#)]
        {
            let run = self.call(route, &[], body).await;
            self.tares.settled(text(&run["id"])).await;
        }
        for route in [
            "GET /api/runs/{id}",
            "POST /api/runs/{id}/cancel",
            "POST /api/runs/{id}/calls/{call}/approve",
            "POST /api/runs/{id}/calls/{call}/reject",
        ] {
            let run = self.waiting_run().await;
            self.call(route, &[&run, "c1"], "").await;
        }
    }

    /// `names` fill the route's `{placeholders}` in order.
    async fn call(&mut self, route: &str, names: &[&str], body: &str) -> Value {
        let ((method, template), mut names) = (route.split_once(' ').unwrap(), names.iter());
        let path: Vec<_> =
            template.split('/').map(|part| if part.starts_with('{') { names.next().unwrap() } else { part }).collect();
        let request = self.tares.request(method.parse::<Method>().unwrap(), &path.join("/")).body(body.to_owned());
        let request =
            request.header("content-type", "application/json").header("accept", "application/json, text/event-stream");
        let (answer, time) = timed(Answer::to(request)).await;
        self.note(route.to_owned(), time);
        assert!(answer.status < 300, "{route}: {}", answer.text);
        answer.json
    }

    /// Slack's presses need its signature, and do what `approve` does.
    async fn check_coverage(&self) {
        for (path, methods) in self.tares.get("/api/openapi.json").await.ok()["paths"].as_object().unwrap() {
            for route in methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())) {
                assert!(self.times.contains_key(&route) || path.starts_with("/slack/"), "{route} is not timed");
            }
        }
    }
}
