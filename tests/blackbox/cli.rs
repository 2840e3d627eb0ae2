//! The client commands.

use serde_json::json;
use tares_testkit::{Behaviour, ClosedPort, Mcp, Reply, Sink, column, text};

use crate::shop::{Shop, assert_holds, assert_in_order, assert_lacks, id};
use crate::user::{Ran, User};

fn run_line(shop: &Shop) -> String {
    format!("run {} service={}", shop.agent, shop.service)
}

#[tokio::test]
async fn apply_shows_its_diff_and_export_comes_back_unchanged() {
    let shop = Shop::open().await;
    let user = User::of(&shop);
    let catalog = "---\r\nprojects:\r\n  - {name: Café, goal: Sell}\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{catalog}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(user.path("windows.yaml"), utf16).unwrap();

    assert_holds(user.run("apply windows.yaml --dry-run").await.ok(), &["added projects Café", "+ goal: Sell"]);
    assert_lacks(user.run("export").await.ok(), &["Café"]);
    user.run("apply windows.yaml").await.ok();
    assert!(column(&user.json("export").await["projects"], "name").contains(&"Café"));
    let export = user.run("export").await.ok();
    assert_holds(user.pipe(export.as_bytes(), "apply - --replace").await.ok(), &["Nothing to change"]);

    assert_holds(user.pipe(b"agnts: []", "apply -").await.exits(1), &["agnts", "agents"]);
    assert_holds(user.pipe(b"projects: [{name: Caf\xe9}]", "apply -").await.exits(1), &["UTF-8"]);
    let pasted = "projects:\n  - name:\u{a0}Shop\n    goal: Sell\n";
    assert_holds(user.pipe(pasted.as_bytes(), "apply -").await.exits(1), &["line 2 has a no-break space"]);
    assert_holds(user.run("apply missing.yaml").await.exits(1), &["missing.yaml"]);
    user.pipe(b"", "apply - --replace").await.exits(1);
    assert_holds(user.pipe(catalog.as_bytes(), "apply - --replace").await.ok(), &["removed agents"]);
    assert_holds(user.run("audit --changes").await.ok(), &["by admin", "added projects Café"]);
}

#[tokio::test]
async fn apply_takes_a_skill_file() {
    let shop = Shop::open().await;
    let user = User::of(&shop);
    let file = "\u{feff}---\r\nname: drain\r\ndescription: When a node is full\r\n---\r\n# Drain\r\n\r\n  yes: no\r\n";
    std::fs::write(user.path("SKILL.md"), file).unwrap();
    user.run("apply SKILL.md --replace").await.exits(2);
    user.run("apply SKILL.md --dry-run").await.ok();
    assert_eq!(shop.get("/api/skills").await.ok(), json!([]));
    user.pipe(file.as_bytes(), &format!("apply - --project {}", shop.project)).await.ok();
    let skill = shop.get("/api/skills/drain").await.ok();
    assert_eq!([text(&skill["project"]), text(&skill["body"])], [&shop.project, "# Drain\n\n  yes: no"]);
}

#[tokio::test]
async fn queries_print_the_timeline_and_no_text_drives_the_terminal() {
    let nasty = "disk \x1b[2J\x1b]0;title\x07 \u{9b}31m \r \u{202e}full";
    let shop = Shop::acting(json!({})).await;
    shop.log(nasty).await;
    shop.ops.on("restart", Behaviour::Text(nasty.to_owned()));
    shop.play([shop.call("restart"), Reply::conclude(nasty)]);
    let (user, read) = (User::of(&shop), format!("read service={}", shop.service));
    for line in [&read, &run_line(&shop), "runs", "status", "audit --csv", "audit --json", "runs --json"] {
        let printed = user.run(line).await.ok();
        assert_holds(&printed, &["disk"]);
        assert_lacks(&printed, &["\x1b", "\x07", "\u{9b}", "\r", "\u{202e}"]);
    }
    let logs = format!("--sources {}", shop.logs);
    assert_eq!(user.json(&format!("{read} {logs} --contains disk -w 5m")).await["count"], 1);
    assert_eq!(user.json(&format!("{read} --until 2h")).await["count"], 0);
    let stats = user.json(&format!("stats service level=error {logs}")).await;
    assert_eq!(stats["rows"], json!([{"value": shop.service, "now": 1, "before": 0}]));
    assert_holds(user.run("stats service").await.ok(), &[&shop.service]);
    assert!(user.json("suspects").await["suspects"].is_array());
    assert_holds(user.run("read checkout").await.exits(2), &["service=checkout"]);
}

#[tokio::test]
async fn a_run_says_how_to_approve_and_goes_on_afterwards() {
    let shop = Shop::acting(json!({"tool_rules": [{"tool": "ops__*", "mode": "ask"}]})).await;
    shop.play([shop.read_call(), shop.call("restart"), shop.call("rollback")]);
    let user = User::of(&shop);
    let mut run = user.start(&run_line(&shop));
    let call = run.after("tares approve ").await;
    assert_holds(user.run("approvals").await.ok(), &["ops__restart", &shop.service, &call]);
    assert_holds(user.run(&format!("approve {call}")).await.ok(), &["approved ops__restart"]);
    assert_holds(user.run(&format!("reject {call}")).await.exits(1), &["already approved"]);
    run.after("restart done").await;
    user.run(&format!("reject {} --reason never", run.after("tares approve ").await)).await.ok();
    run.after("ended ok").await;
    assert!(run.child.wait().await.unwrap().success());
    assert_eq!(shop.ops.called(), ["restart"]);

    let listed = user.json(&format!("runs --agent {} --status ok", shop.agent)).await;
    let first = id(&listed["runs"][0]);
    assert_in_order(
        &user.run(&format!("runs {first}")).await.ok(),
        &["· read {", "→ ops__restart", "never", "ran dry"],
    );
    let calls = user.run(&format!("audit --agent {} --since 1h", shop.agent)).await.ok();
    assert_in_order(&calls, &["ops__rollback", "denied", "admin", "ops__restart"]);
    shop.play([Reply::conclude("It was the cache.")]);
    assert_holds(user.run(&format!("ask Why? --run {first}")).await.ok(), &["It was the cache."]);
    assert_holds(shop.model.last().opening(), &["Why?"]);

    shop.play([shop.call("restart")]);
    let waiting = user.run(&format!("{} --no-wait", run_line(&shop))).await.ok();
    shop.settled(waiting.trim()).await;
    user.run(&format!("cancel {}", waiting.trim())).await.ok();
    assert_holds(user.run(&format!("runs {} -f", waiting.trim())).await.exits(5), &["cancelled"]);
}

#[tokio::test]
async fn pause_stops_actions_and_a_failed_run_is_not_a_success() {
    let shop = Shop::acting(json!({})).await;
    shop.play([shop.call("restart")]);
    let user = User::of(&shop);
    user.run("pause").await.ok();
    assert_holds(user.run("status").await.ok(), &["paused by admin", &shop.logs]);
    assert_eq!(user.json(&run_line(&shop)).await["calls"][0]["status"], "denied");
    user.run("resume").await.ok();
    assert_eq!(user.json(&run_line(&shop)).await["calls"][0]["status"], "ok");
    shop.play([Reply::failure(400, "no such model")]);
    assert_holds(user.run(&run_line(&shop)).await.exits(5), &["failed"]);
}

#[tokio::test]
async fn mcp_test_lists_tools_and_accept_releases_new_ones() {
    let shop = Shop::open().await;
    let user = User::of(&shop);
    assert_holds(user.run("mcp test ops").await.ok(), &["ops__restart", "read-only"]);
    shop.ops.set(|settings| settings.tools.push(Mcp::tool("drain", false)));
    assert_holds(user.run("mcp test ops").await.ok(), &["tares mcp accept ops"]);
    assert_eq!(user.json("mcp accept ops").await["tools"][4]["drift"], "accepted");
    shop.ops.set(|settings| settings.required_header = Some(("authorization", "other".to_owned())));
    assert_holds(user.run("mcp test ops").await.exits(5), &["401"]);
    assert_holds(user.run("mcp test opz").await.exits(1), &["`ops`"]);
}

#[tokio::test]
async fn keys_work_within_their_role_until_revoked() {
    let shop = Shop::open().await;
    let (admin, name) = (User::of(&shop), &shop.agent);
    let key = admin.run(&format!("keys create {name} --role read")).await.ok();
    let reader = User::of(&shop.with_key(&key));
    reader.run("status").await.ok();
    assert_holds(reader.run("pause").await.exits(4), &["operator"]);
    let listed = admin.run("keys").await.ok();
    assert_holds(&listed, &[name]);
    assert_lacks(&listed, &[key.trim()]);
    admin.run(&format!("keys revoke {name}")).await.ok();
    assert_holds(reader.run("status").await.exits(4), &["revoked", "TARES_AUTH_TOKEN"]);
}

#[tokio::test]
async fn a_csv_export_joins_its_pages_under_one_header() {
    let page = async |axum::extract::RawQuery(query)| match query.as_deref() {
        Some("agent=a&cursor=1%2F2") => (axum::response::AppendHeaders(None), "at,run\n1,old\n"),
        _ => (axum::response::AppendHeaders(Some(("x-tares-next", "1/2"))), "at,run\n2,new\n"),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/stage/", listener.local_addr().unwrap());
    let router = axum::Router::new().route("/stage/api/audit/calls.csv", axum::routing::get(page));
    tokio::spawn(axum::serve(listener, router).into_future());
    let user = User::new().with("TARES_URL", &url).with("TARES_AUTH_TOKEN", "key");
    assert_eq!(user.run("audit --csv --agent a").await.ok(), "at,run\n2,new\n1,old\n");
}

#[tokio::test]
async fn errors_say_what_to_do_and_a_closed_pipe_is_quiet() {
    let (closed, other) = (ClosedPort::reserve(), Sink::start().await);
    let at = |url: &str| User::new().with("TARES_URL", url).with("TARES_AUTH_TOKEN", "key");
    assert_holds(at(&closed.url()).run("status").await.exits(3), &["tares up"]);
    assert_holds(at(&other.url()).run("status").await.exits(1), &["TARES_URL"]);
    assert_holds(at("nowhere").run("status").await.exits(2), &["http://"]);
    assert_holds(User::new().with("TARES_URL", &closed.url()).run("status").await.exits(4), &["TARES_AUTH_TOKEN"]);

    let user = User::new();
    assert_holds(user.run("completions bash").await.ok(), &["suspects", "--dry-run"]);
    let mut child = user.spawn("openapi");
    drop(child.stdout.take());
    assert_eq!(Ran::of(child).await.exits(0), "");
}
