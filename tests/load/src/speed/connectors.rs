use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use tares_sources::Connector;
use tares_testkit::{Answer, text};

use super::{Bench, ROUNDS};
use crate::measure::timed;
use crate::polled::{Case, Servers};

impl Bench<'_> {
    /// A delivery is timed to its acknowledgement, and a poll until its answer is decoded.
    pub(super) async fn connectors(&mut self) {
        for (connector, sample) in
            Connector::ALL.iter().filter_map(|connector| Some((connector, connector.describe().sample?)))
        {
            let name = format!("from-{connector}");
            self.tares.post("/api/sources", json!({"name": name, "connector": connector})).await.ok();
            for round in 0..ROUNDS {
                let request =
                    self.tares.request(Method::POST, &format!("/ingest/{name}")).header("idempotency-key", round);
                let (answer, time) =
                    timed(Answer::to(request.body(repeated(*connector, &sample, self.size.records)))).await;
                answer.ok();
                self.note(format!("delivery to {connector}"), time);
            }
        }
        self.polls().await;
        self.notes().await;
    }

    async fn polls(&mut self) {
        let servers = Servers::start().await;
        for Case { name, decoder, answer } in servers.cases(self.size.records) {
            servers.set(&answer);
            for _ in 0..ROUNDS {
                let (polled, time) = timed(decoder.poll(&servers.secrets(), None, Timestamp::now())).await;
                assert_eq!(polled.unwrap().events.len(), self.size.records, "{name}");
                self.note(format!("poll of {name}"), time);
            }
        }
    }

    /// A `reference` source takes no events: its work is done in a read.
    async fn notes(&mut self) {
        let note = |n| json!({"labels": {"service": format!("noted-{n}")}, "text": format!("Owned by team {n}.")});
        let config = json!({"notes": (0..self.size.records).map(note).collect::<Value>()});
        self.tares
            .post("/api/sources", json!({"name": "notes", "connector": "reference", "config": config}))
            .await
            .ok();
        for _ in 0..ROUNDS {
            let read = json!({"selector": {"service": "noted-0"}, "sources": ["notes"]});
            let (answer, time) = timed(self.tares.post("/read", read)).await;
            assert!(text(&answer.ok()["payload"]).contains("Owned by team 0."));
            self.note("read of reference".to_owned(), time);
        }
    }
}

fn repeated(connector: Connector, sample: &str, times: usize) -> String {
    if connector != Connector::Otlp {
        return [sample, "\n"].concat().repeat(times);
    }
    let sample: Value = sample.parse().unwrap();
    json!({"resourceLogs": vec![&sample["resourceLogs"][0]; times]}).to_string()
}
