use std::fs;
use std::time::Duration;

use jiff::Timestamp;
use tares_base::Clock;
use tares_store::local::{self, Local, LocalQueue};
use tares_store::{Key, Queue, Write, contract, memory};

async fn keeps_the_contracts(Local { ports, mut wakeups }: Local, clock: &Clock) {
    contract::table(&*ports.table, clock).await;
    contract::blobs(&*ports.blobs).await;
    contract::secrets(&*ports.secrets).await;
    contract::queue(&*ports.queue, async || wakeups.recv().await.unwrap()).await;
}

#[tokio::test]
async fn the_data_folder_keeps_the_contracts() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    keeps_the_contracts(local::open(&folder.path().join("new/data"), clock.clone()).unwrap(), &clock).await;
}

#[tokio::test]
async fn memory_keeps_the_contracts() {
    let clock = Clock::manual(Timestamp::now());
    keeps_the_contracts(memory::ports(clock.clone()), &clock).await;
}

#[tokio::test]
async fn a_folder_has_one_user_and_outlives_it() {
    let folder = tempfile::tempdir().unwrap();
    let open = || local::open(folder.path(), Clock::system()).map(|local| local.ports);
    let first = open().unwrap();
    first.table.commit(vec![Write::put(Key::new("p", "s"), "kept")]).await.unwrap();
    assert!(open().err().unwrap().to_string().contains("another Tares is using"));
    drop(first);
    assert_eq!(open().unwrap().table.get(&Key::new("p", "s")).await.unwrap().unwrap().value, "kept");
}

#[test]
fn a_newer_folder_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("format"), "2\n").unwrap();
    assert!(local::open(folder.path(), Clock::system()).err().unwrap().to_string().contains("newer version"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_folder() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let ports = local::open(folder.path(), Clock::system()).unwrap().ports;
    ports.secrets.put("mcp/a", &"secret".into()).await.unwrap();
    for path in ["", "tares.db", "tares.db-wal", "blobs", "secrets", "secrets/mcp/a"] {
        assert_eq!(fs::metadata(folder.path().join(path)).unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}

#[tokio::test]
async fn expired_rows_leave_the_disk() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    let open = || local::open(folder.path(), clock.clone()).unwrap().ports.table;
    let put = |sort: &str, life| Write::put(Key::new("p", sort), "").expiring(clock.now() + Duration::from_secs(life));
    open().commit(vec![put("brief", 10), put("lasting", 100)]).await.unwrap();
    clock.advance(Duration::from_secs(50));
    drop(open());
    let db = rusqlite::Connection::open(folder.path().join("tares.db")).unwrap();
    assert_eq!(db.query_row("SELECT group_concat(sort) FROM row", [], |row| row.get(0)), Ok("lasting".to_owned()));
}

#[tokio::test]
async fn copies_of_a_delayed_message_share_a_few_timers() {
    let (queue, mut wakeups) = LocalQueue::new();
    for seconds in 100..10_000 {
        queue.send("job".to_owned(), Duration::from_secs(seconds)).await.unwrap();
    }
    queue.send("job".to_owned(), Duration::from_millis(1)).await.unwrap();
    assert_eq!(wakeups.recv().await.unwrap(), "job");
    assert!(tokio::runtime::Handle::current().metrics().num_alive_tasks() <= 4);
}
