//! What each function's role, and each stack, can reach.

use std::sync::Arc;

use reqwest::Method;
use serde_json::json;
use tares_aws::{Account, DynamoTable, ManagedSecrets, S3Blobs};
use tares_base::Clock;
use tares_core::{Home, Options, Tares};
use tares_sigv4::AmbientSigner;
use tares_store::{Blobs, Ports, Secrets, Table, memory};
use tares_testkit::{Answer, Client, Mcp, unique};
use tokio::net::TcpListener;

use crate::emulator::{Stack, account, as_function};
use crate::proxy::{Fault, Proxy};

const KINDS: [&str; 5] = ["source", "mcp", "credential", "provider", "notify"];

fn secrets(account: &Account, stack: &str) -> ManagedSecrets {
    ManagedSecrets::new(account, format!("tares/{stack}/"))
}

#[tokio::test]
async fn each_function_reads_only_its_kinds_of_secret_in_its_own_stack() {
    let name = unique("secret");
    for (stack, kind) in ["main", "brief"].into_iter().flat_map(|stack| KINDS.map(|kind| (stack, kind))) {
        secrets(&account(), stack).put(&format!("{kind}/{name}"), &"value".into()).await.unwrap();
    }
    for (function, expected) in [
        ("Ingest", &["source"][..]),
        ("McpTest", &["mcp", "credential", "provider"]),
        ("AgentRun", &KINDS),
        ("SettingsApi", &[]),
        ("Scheduler", &[]),
    ] {
        let role = as_function("main", &format!("{function}Function"));
        let mut readable = Vec::new();
        for kind in KINDS {
            let id = format!("{kind}/{name}");
            if let Ok(value) = secrets(&role, "main").get(&id).await {
                readable.extend(value.map(|_| kind));
            }
            assert!(secrets(&role, "brief").get(&id).await.is_err(), "{function} reads another stack's {kind}");
        }
        assert_eq!(readable, expected, "{function}");
    }
}

#[tokio::test]
async fn an_mcp_secret_reaches_its_server_and_is_not_in_the_catalog() {
    let tares = Stack::take("main").await;
    let (mcp, token) = (Mcp::start().await, unique("token"));
    mcp.set(|settings| settings.required_header = Some(("authorization", token.clone())));
    tares.post("/api/mcp-servers", json!({"name": "ops", "url": mcp.url(), "auth_value": token})).await.ok();
    assert_eq!(tares.post("/api/mcp-servers/ops/test", json!({})).await.ok()["ok"], true);

    let blobs = S3Blobs::new(&account(), tares.resource("DataBucket").to_owned());
    let mut stored = Vec::new();
    for name in blobs.list("catalog").await.unwrap() {
        stored.extend(blobs.get(&name).await.unwrap());
    }
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
    assert!(stored.contains(&mcp.url()) && !stored.contains(&token));
}

#[tokio::test]
async fn two_stacks_in_one_account_share_nothing() {
    let (main, brief) = (Stack::take("main").await, Stack::take("brief").await);
    let service = unique("checkout");
    for tares in [&main, &brief] {
        tares.post("/api/sources", json!({"name": "logs", "connector": "webhook"})).await.ok();
    }
    main.post("/ingest/logs", json!({"service": service, "message": "only here"})).await.ok();
    for (tares, count) in [(&main, 1), (&brief, 0)] {
        assert_eq!(tares.post("/read", json!({"selector": {"service": service}})).await.ok()["count"], count);
    }
    assert_eq!(brief.with_key(&main.key).get("/api/sources").await.status, 401);
}

/// The function's own router and table, in this process, so that the proxy can stand between them.
#[tokio::test]
async fn throttling_gives_503_and_the_retry_is_stored_once() {
    let stack = Stack::take("main").await;
    stack.post("/api/sources", json!({"name": "logs", "connector": "webhook"})).await.ok();
    let proxy = Proxy::start().await;
    let table: Arc<dyn Table> =
        Arc::new(DynamoTable::new(&proxy.account, stack.resource("Table").into(), Clock::system()));
    let blobs = Arc::new(S3Blobs::new(&account(), stack.resource("DataBucket").into()));
    let ports = Ports { table, blobs, ..memory::ports(Clock::system()).ports };
    let options =
        Options::from_env(Home::Aws { stack: "main".into() }, Some("key".into()), Arc::new(AmbientSigner::new()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let ingest = Client::new(&format!("http://{}", listener.local_addr().unwrap()), "key");
    tokio::spawn(axum::serve(listener, tares_api::ingest_router(Tares::new(ports, options))).into_future());

    let service = unique("checkout");
    let deliver = || Answer::to(ingest.request(Method::POST, "/ingest/logs").json(&json!({"service": service})));
    let throttled = std::iter::repeat_n(Fault::Refuse("ThrottlingException"), 100);
    proxy.script([Fault::None].into_iter().chain(throttled));
    assert_eq!(deliver().await.status, 503);
    proxy.script([]);
    assert_eq!(deliver().await.status, 202);
    assert_eq!(stack.post("/read", json!({"selector": {"service": service}})).await.ok()["count"], 1);
}
