use std::collections::HashMap;
use std::ops::Deref;
use std::sync::LazyLock;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tares_aws::Account;
use tares_testkit::{Answer, Client, text, unique};
use tokio::sync::{Mutex, MutexGuard};

pub fn account() -> Account {
    let account = Account::from_env().expect("these tests are run by `make test-aws`");
    assert!(account.endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://127.0.0.1:")));
    account
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

async fn send(service: &str, request: http::request::Builder, body: &Value) -> Answer {
    let Account { credentials, region, .. } = account();
    let mut request = request.body(body.to_string().into_bytes()).unwrap();
    tares_sigv4::add_signature(&mut request, credentials, service, &region, SystemTime::now()).unwrap();
    Answer::to(reqwest::RequestBuilder::from_parts(http(), request.try_into().unwrap())).await
}

/// Calls one of the services that name the operation in a header.
pub async fn call(service: &str, target: &str, body: Value) -> Value {
    let request = http::Request::post(account().endpoint.unwrap()).header("x-amz-target", target);
    send(service, request.header("content-type", "application/x-amz-json-1.0"), &body).await.ok()
}

pub async fn lambda(method: Method, path: &str, body: Value) -> Value {
    let url = format!("{}/2015-03-31/{path}", account().endpoint.unwrap());
    send("lambda", http::Request::builder().method(method).uri(url), &body).await.ok()
}

/// The account as one of a stack's functions sees it.
pub fn as_function(stack: &str, function: &str) -> Account {
    let (key, secret) = Stack::all()[stack].roles[function].clone();
    Account { credentials: Credentials::new(key, secret, None, None, "role"), ..account() }
}

pub async fn new_queue() -> String {
    text(&call("sqs", "AmazonSQS.CreateQueue", json!({"QueueName": unique("queue")})).await["QueueUrl"]).to_owned()
}

/// Takes the messages that are due off a queue.
pub async fn take_messages(queue: &str) -> Vec<String> {
    let taken = call("sqs", "AmazonSQS.ReceiveMessage", json!({"QueueUrl": queue, "MaxNumberOfMessages": 10})).await;
    let mut bodies = Vec::new();
    for message in taken["Messages"].as_array().into_iter().flatten() {
        let receipt = json!({"QueueUrl": queue, "ReceiptHandle": message["ReceiptHandle"]});
        call("sqs", "AmazonSQS.DeleteMessage", receipt).await;
        bodies.push(text(&message["Body"]).to_owned());
    }
    bodies
}

#[derive(Deserialize)]
struct Deployed {
    url: String,
    key: String,
    /// Physical ids by logical id.
    resources: HashMap<String, String>,
    /// For each function, an access key and its secret that carry the policies of its role.
    roles: HashMap<String, (String, String)>,
    #[serde(skip)]
    turns: Mutex<()>,
}

/// One test's turn on a deployed stack.
pub struct Stack {
    client: Client,
    resources: &'static HashMap<String, String>,
    _turn: MutexGuard<'static, ()>,
}

impl Stack {
    /// Waits for the tests before it, and erases the catalog.
    pub async fn take(name: &str) -> Self {
        let stack = &Self::all()[name];
        let (client, _turn) = (Client::new(&stack.url, &stack.key), stack.turns.lock().await);
        client.import("sources: []", "replace").await.ok();
        Self { client, resources: &stack.resources, _turn }
    }

    pub fn resource_of(name: &str, logical_id: &str) -> String {
        Self::all()[name].resources[logical_id].clone()
    }

    fn all() -> &'static HashMap<String, Deployed> {
        static STACKS: LazyLock<HashMap<String, Deployed>> =
            LazyLock::new(|| serde_json::from_str(&std::env::var("TARES_TEST_STACKS").unwrap()).unwrap());
        &STACKS
    }

    pub fn resource(&self, logical_id: &str) -> &str {
        &self.resources[logical_id]
    }

    pub async fn invoke(&self, function: &str, event: Value) -> Value {
        lambda(Method::POST, &format!("functions/{}/invocations", self.resource(function)), event).await
    }
}

impl Deref for Stack {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
