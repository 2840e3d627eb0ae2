//! A local install's life: `init`, `up`, `backup` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tares_testkit::{Client, Latch, Mcp};

use crate::shop::{Shop, assert_holds, statuses};
use crate::user::User;

#[tokio::test]
async fn a_backup_of_a_running_install_restores_its_events_keys_and_secrets() {
    let (user, ops) = (User::new(), Mcp::start().await);
    ops.set(|settings| settings.required_header = Some(("authorization", "Bearer hush".to_owned())));
    user.run("init").await.ok();
    let mut up = user.start("up --port 0 --catalog tares.yaml");
    let link = up.after("Sign in: ").await;
    let (url, key) = link.split_once("/#key=").unwrap();
    let server = json!({"mcp_servers": [{"name": "ops", "url": ops.url(), "auth_value": "Bearer hush"}]});
    user.pipe(server.to_string().as_bytes(), &format!("apply - --url {url}")).await.ok();
    let line =
        |n: u64| json!({"service": "cart", "message": format!("order {:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))});
    Client::new(url, key).post("/ingest/logs", (0..5_000).map(line).collect::<Value>()).await.ok();

    user.run("backup saved").await.ok();
    assert_eq!(user.path("saved").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_holds(user.run("backup saved").await.exits(1), &["already exists"]);
    assert_holds(user.run("restore saved").await.exits(1), &["not empty"]);
    user.run("restore saved --data-dir copy").await.ok();
    let mut copy = user.start("up --port 0 --data-dir copy");
    let there = format!("--data-dir copy --url {}", copy.after("listening on ").await);
    assert_eq!(copy.after("#key=").await, key);
    assert_eq!(user.json(&format!("read service=cart {there}")).await["count"], 5_000);
    assert_eq!(user.json(&format!("status {there}")).await["agents"], 4);
    user.run(&format!("mcp test ops {there}")).await.ok();

    let whole = fs::read(user.path("saved")).unwrap();
    let mut newer = whole.clone();
    // SQLite keeps `user_version` in bytes 60 to 63 of its header.
    newer[62] = 1;
    for (bytes, why) in [(&newer[..], "newer version"), (&whole[..whole.len() / 2], "backup"), (b"notes", "backup")] {
        fs::write(user.path("bad"), bytes).unwrap();
        assert_holds(user.run("restore bad --data-dir never").await.exits(1), &[why]);
        assert!(!user.path("never").exists());
    }
}

#[tokio::test]
async fn init_never_overwrites_and_backup_needs_an_install() {
    let user = User::new();
    fs::write(user.path("tares.yaml"), "mine").unwrap();
    assert_holds(user.run("init").await.exits(1), &["already exists"]);
    assert_eq!(fs::read_to_string(user.path("tares.yaml")).unwrap(), "mine");
    assert_holds(user.run("backup saved").await.exits(1), &["--data-dir"]);
    assert!(!user.path("saved").exists() && !user.path(".tares").exists());
}

#[tokio::test]
async fn a_restored_run_does_not_repeat_what_the_original_went_on_to_do() {
    let (mut shop, latch) = (Shop::local().await, Latch::default());
    let user = User::new().with("TARES_DATA_DIR", shop.process().data_dir().to_str().unwrap());
    shop.opt_in(json!({})).await;
    shop.play([shop.call("restart").held_by(&latch)]);
    let run = shop.start().await;
    user.run("backup saved").await.ok();
    latch.open();
    assert_eq!(statuses(&shop.ended(&run).await), ["ok"]);

    shop.process().kill().await;
    fs::remove_dir_all(shop.process().data_dir()).unwrap();
    user.run("restore saved").await.ok();
    shop.process().restart().await;
    let again = shop.ended(&run).await;
    assert_eq!((statuses(&again), shop.ops.calls().len()), (vec!["denied"], 1));
    assert_holds(&again["calls"][0]["result"], &["backup"]);
    assert_eq!(statuses(&shop.run().await), ["ok"]);
}
