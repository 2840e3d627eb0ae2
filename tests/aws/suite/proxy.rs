//! Stands between an adapter and the emulator, and fails as DynamoDB can.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use serde_json::json;
use tares_aws::Account;
use tares_testkit::Latch;
use tokio::net::TcpListener;

use crate::emulator::{account, http};

#[derive(Clone)]
pub enum Fault {
    None,
    /// Answers with this error, and passes nothing on.
    Refuse(&'static str),
    /// Cancels a transaction because another was in its way.
    Collide,
    /// Passes the request on, and answers 500 once the latch opens.
    LoseAnswer(Latch),
}

pub struct Proxy {
    pub account: Account,
    faults: Arc<Mutex<VecDeque<Fault>>>,
}

impl Proxy {
    pub async fn start() -> Self {
        let faults = Arc::<Mutex<VecDeque<Fault>>>::default();
        let script = faults.clone();
        let handler =
            move |headers, body| answer(script.lock().unwrap().pop_front().unwrap_or(Fault::None), headers, body);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = Some(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { account: Account { endpoint, ..account() }, faults }
    }

    /// What the next requests meet, one fault each.
    pub fn script(&self, faults: impl IntoIterator<Item = Fault>) {
        *self.faults.lock().unwrap() = faults.into_iter().collect();
    }
}

async fn answer(fault: Fault, headers: HeaderMap, body: Bytes) -> (StatusCode, String) {
    let pass_on = http().post(account().endpoint.unwrap()).headers(headers).body(body);
    match fault {
        Fault::None => {
            let response = pass_on.send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        }
        Fault::Refuse(code) => (StatusCode::BAD_REQUEST, json!({"__type": code}).to_string()),
        Fault::Collide => {
            let reasons = json!([{"Code": "None"}, {"Code": "TransactionConflict"}]);
            let cancelled = json!({"__type": "TransactionCanceledException", "CancellationReasons": reasons});
            (StatusCode::BAD_REQUEST, cancelled.to_string())
        }
        Fault::LoseAnswer(latch) => {
            pass_on.send().await.unwrap();
            latch.opened().await;
            (StatusCode::INTERNAL_SERVER_ERROR, json!({"__type": "InternalServerError"}).to_string())
        }
    }
}
