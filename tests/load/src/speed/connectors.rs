use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use tares_sources::{Connector, Decoder};
use tares_testkit::Answer;

use super::{Bench, ROUNDS};
use crate::inputs::polls;
use crate::measure::timed;
use crate::stub::Canned;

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
        let stub = Canned::start().await;
        for (connector, config, answer) in polls(&stub.url, self.size.records) {
            stub.set(answer.to_string());
            let decoder = Decoder::new(connector, config.as_object().unwrap()).unwrap();
            for _ in 0..ROUNDS {
                let (polled, time) = timed(decoder.poll(&Default::default(), None, Timestamp::now())).await;
                assert!(!polled.unwrap().events.is_empty(), "{connector}");
                self.note(format!("poll of {connector}"), time);
            }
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
