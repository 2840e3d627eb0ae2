//! What every adapter of a port must do. Each suite panics on the first broken promise, and uses only fresh names.

mod table;

use std::time::Duration;

use bytes::Bytes;
use futures::future::try_join_all;
use secrecy::ExposeSecret;

pub use table::table;

use crate::{Blobs, Queue, Secrets, StoreError, Version};

fn fresh(prefix: &str) -> String {
    format!("{prefix}{}", Version::fresh())
}

pub async fn blobs(blobs: &dyn Blobs) {
    let folder = fresh("contract-");
    let name = format!("{folder}/day=1/a.parquet");
    assert_eq!(blobs.get(&name).await.unwrap(), None);
    assert_eq!(blobs.get_range(&name, 0..1).await.unwrap(), None);
    assert_eq!(blobs.list(&folder).await.unwrap(), [""; 0]);

    let content: Bytes = (0..300_000_u32).map(|n| (n % 251) as u8).collect();
    blobs.put(&name, content.clone()).await.unwrap();
    blobs.put(&name, "second".into()).await.unwrap();
    assert_eq!(blobs.get(&name).await.unwrap().unwrap(), content, "the first content stays");
    for range in [0..1, 7..7, 1_000..70_000, 299_999..300_000] {
        let part = blobs.get_range(&name, range.start as u64..range.end as u64).await.unwrap();
        assert_eq!(part.unwrap(), content.slice(range));
    }

    let raced = format!("{folder}/day=1.raced");
    let seen = try_join_all((0..8_u8).map(async |writer| {
        blobs.put(&raced, vec![writer; 10_000].into()).await?;
        blobs.get(&raced).await
    }));
    let seen = seen.await.unwrap();
    assert!(seen.iter().all(|content| content.is_some() && *content == seen[0]), "racing puts agree on one content");

    let empty = format!("{folder}/empty");
    blobs.put(&empty, Bytes::new()).await.unwrap();
    blobs.put(&format!("{folder}-sibling/a"), "a".into()).await.unwrap();
    assert_eq!(blobs.get(&empty).await.unwrap().unwrap(), "");
    assert_eq!(blobs.list(&folder).await.unwrap(), [raced.as_str(), &name, &empty]);
    assert_eq!(blobs.list(&format!("{folder}/day=1/")).await.unwrap(), [name.as_str()]);

    for _ in 0..2 {
        blobs.delete(&name).await.unwrap();
        assert_eq!(blobs.get(&name).await.unwrap(), None);
    }
    for malformed in ["", "a/../b", "/a", "a//b", "a b"] {
        assert!(matches!(blobs.put(malformed, "a".into()).await, Err(StoreError::Refused(_))), "{malformed:?}");
    }
}

pub async fn secrets(secrets: &dyn Secrets) {
    let read = async |id: &str| secrets.get(id).await.unwrap().map(|value| value.expose_secret().to_owned());
    let (id, other) = (fresh("mcp/"), fresh("provider/"));
    let value = " Bearer \"ключ\"\n";
    assert_eq!(read(&id).await, None);
    let secret = value.into();
    try_join_all((0..4).map(|_| secrets.put(&id, &secret))).await.expect("a put may be repeated");
    secrets.put(&other, &"other".into()).await.unwrap();
    assert_eq!(read(&id).await.unwrap(), value);
    for _ in 0..2 {
        secrets.delete(&id).await.unwrap();
        assert_eq!(read(&id).await, None);
    }
    secrets.delete(&fresh("mcp/")).await.unwrap();
    assert_eq!(read(&other).await.unwrap(), "other");
}

/// `receive` waits for the next message of an otherwise unused queue.
pub async fn queue(queue: &dyn Queue, mut receive: impl AsyncFnMut() -> String) {
    queue.send("later".to_owned(), Duration::from_millis(600)).await.unwrap();
    queue.send("much later".to_owned(), Duration::from_secs(400 * 86_400)).await.unwrap();
    queue.send("now: \"é\"".to_owned(), Duration::ZERO).await.unwrap();
    assert_eq!([receive().await, receive().await], ["now: \"é\"", "later"]);
}
