//! `tares demo`. Its incidents take real time, so the cases run side by side in one test.

use serde_json::{Value, json};
use tares_testkit::{Asked, Model, Reply, column};

use crate::shop::assert_holds;
use crate::user::User;

const INCIDENTS: [(&str, &str, &str); 4] = [
    ("checkout", "crash_loop", "ops__restart"),
    ("orders", "slow_queries", "ops__cancel_blocking_query"),
    ("search", "failed_deploy", "ops__rollback"),
    ("payments", "server_errors", "ops__fail_over"),
];
const ONCE: &str = "demo --once --port 0";

#[tokio::test]
async fn the_demo_succeeds_only_if_the_shop_recovers() {
    tokio::join!(with_the_triage(), with_the_right_tools(), with_every_wrong_tool(), staying_up());
}

fn assert_each_was_fixed(report: &Value) {
    assert_eq!(report["broken"], json!([]));
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 8);
    for (runs, (service, _, tool)) in runs.chunks(2).zip(INCIDENTS) {
        assert_eq!((&runs[0]["entity"]["service"], &runs[0]["calls"]), (&json!(service), &json!([])));
        assert_eq!((&runs[1]["external_tools"], &runs[1]["verification"]), (&json!([tool]), &json!("recovered")));
    }
}

async fn with_the_triage() {
    let user = User::new();
    let report = user.json(ONCE).await;
    assert_eq!(column(&report["runs"], "verdict"), INCIDENTS.map(|(_, verdict, _)| [verdict; 2]).concat());
    assert_each_was_fixed(&report);
    assert_eq!(user.path("").read_dir().unwrap().count(), 0, "it leaves nothing behind");
}

/// A model whose fixer calls the tools that `picks`, given whether each is the right one.
async fn user_with_model(picks: fn(bool) -> bool) -> (User, Model) {
    let model = Model::start(move |asked: &Asked| {
        let opening = asked.opening();
        let named = |(service, ..): &(&str, _, _)| opening.find(service).unwrap_or(usize::MAX);
        let (service, _, right) = INCIDENTS.into_iter().min_by_key(named).unwrap();
        let offered = INCIDENTS.iter().map(|(.., tool)| tool).filter(|tool| asked.tools().contains(&tool.to_string()));
        match offered.filter(|tool| picks(**tool == right)).nth(asked.turn()) {
            Some(tool) => Reply::call(tool, json!({"service": service})),
            None => Reply::conclude("Done."),
        }
    });
    let model = model.await;
    (User::new().with("ANTHROPIC_API_KEY", "stub").with("ANTHROPIC_BASE_URL", &model.url()), model)
}

async fn with_the_right_tools() {
    let (user, _model) = user_with_model(|is_right| is_right).await;
    assert_each_was_fixed(&user.json(ONCE).await);
}

async fn with_every_wrong_tool() {
    let (user, _model) = user_with_model(|is_right| !is_right).await;
    let ran = user.run(ONCE).await;
    assert_eq!(ran.stdout.matches("verification: still_firing").count(), 4, "{ran:?}");
    assert_holds(ran.exits(5), &["still broken: checkout, orders, search, payments"]);
}

async fn staying_up() {
    let visitor = User::new().with("TARES_AUTH_TOKEN", "another-deployment's");
    let mut demo = visitor.start("demo --port 0");
    assert_holds(demo.after("in the console: ").await, &["/#key=tares_"]);
    let variables = demo.after("export TARES_URL=").await;
    let call = demo.after("tares approve ").await;
    let (url, data_dir) = variables.split_once(" TARES_DATA_DIR=").unwrap();
    User::new().with("TARES_URL", url).with("TARES_DATA_DIR", data_dir).run(&format!("approve {call}")).await.ok();
    assert_eq!(demo.after("A customer tries storefront: ").await, "it works.");
}
