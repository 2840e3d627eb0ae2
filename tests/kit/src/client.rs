//! Tares's HTTP API, as a user's script would call it.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::eventually;

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub key: String,
    http: reqwest::Client,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("Tares answers");
        let status = response.status().as_u16();
        let text = response.text().await.expect("the body arrives whole");
        Self { status, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The JSON of an answer that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json
    }

    /// The text of an answer that must be a 4xx in JSON.
    #[track_caller]
    pub fn refused(self) -> String {
        assert!((400..500).contains(&self.status) && self.json.is_object(), "{}: {}", self.status, self.text);
        self.text
    }
}

impl Client {
    pub fn new(url: &str, key: &str) -> Self {
        let mut builder = reqwest::Client::builder().timeout(Duration::from_secs(60));
        if !url.starts_with("https") {
            // Loading the system's certificates would take longer than most tests.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        Self { url: url.trim_end_matches('/').to_owned(), key: key.to_owned(), http: builder.build().unwrap() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    /// A request with no key.
    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    /// `catalog` is YAML text or a JSON value; `mode` is `merge` or `replace`.
    pub async fn import(&self, catalog: impl ToString, mode: &str) -> Answer {
        self.post("/api/catalog/import", json!({"yaml": catalog.to_string(), "mode": mode})).await
    }

    /// Newest first.
    pub async fn runs(&self, agent: &str) -> Vec<Value> {
        let page = self.get(&format!("/api/runs?agent={agent}&limit=100")).await.ok();
        page["runs"].as_array().expect("a list of runs").clone()
    }

    /// The run, once `holds` is true of it.
    pub async fn run_when(&self, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            let run = self.get(&format!("/api/runs/{id}")).await.ok();
            if holds(&run) { Ok(run) } else { Err(run.to_string()) }
        })
        .await
    }

    /// The run, once it has ended or waits for a person.
    pub async fn settled(&self, id: &str) -> Value {
        self.run_when(id, |run| run["status"] != "queued" && run["status"] != "running").await
    }

    pub async fn ended(&self, id: &str) -> Value {
        self.run_when(id, |run| !["queued", "running", "waiting"].contains(&text(&run["status"]))).await
    }

    /// An agent's runs, oldest first, once there are at least `count` and all have settled.
    pub async fn settled_runs(&self, agent: &str, count: usize) -> Vec<Value> {
        let listed = eventually(async || {
            let runs = self.runs(agent).await;
            if runs.len() >= count { Ok(runs) } else { Err(format!("{} of {count} runs of {agent}", runs.len())) }
        });
        let mut runs = Vec::new();
        for run in listed.await.iter().rev() {
            runs.push(self.settled(text(&run["id"])).await);
        }
        runs
    }
}

/// A JSON value that must be a string.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

/// One string field of each object in a list.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter().map(|item| text(&item[field])).collect()
}
