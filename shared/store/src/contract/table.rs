use std::time::Duration;

use futures::future::join_all;
use tares_base::Clock;

use super::fresh;
use crate::{Condition, Key, Range, StoreError, Table, Version, Write, limits};

/// `clock` is the manual clock that the table was given.
pub async fn table(table: &dyn Table, clock: &Clock) {
    let partition = || Partition { table, name: fresh("contract#") };
    conditions_guard_a_row(partition()).await;
    a_commit_applies_whole_or_not_at_all(partition()).await;
    ranges_follow_byte_order(partition()).await;
    a_range_longer_than_a_page_is_whole(partition()).await;
    an_expired_row_is_absent(partition(), clock).await;
    limits_are_enforced(partition()).await;
    one_racer_creates_a_row(partition()).await;
    racing_updates_lose_nothing(partition()).await;
}

struct Partition<'a> {
    table: &'a dyn Table,
    name: String,
}

impl Partition<'_> {
    fn key(&self, sort: &str) -> Key {
        Key::new(&self.name, sort)
    }

    fn put(&self, sort: &str, value: &str) -> Write {
        Write::put(self.key(sort), value.to_owned())
    }

    fn all(&self) -> Range {
        Range::of(&self.name)
    }

    /// The index of the write that lost, if one did.
    async fn conflict(&self, writes: impl Into<Vec<Write>>) -> Option<usize> {
        match self.table.commit(writes.into()).await {
            Ok(()) => None,
            Err(StoreError::Conflict(index)) => Some(index),
            Err(error) => panic!("{error}"),
        }
    }

    async fn commit(&self, writes: impl Into<Vec<Write>>) {
        assert_eq!(self.conflict(writes).await, None);
    }

    async fn read(&self, sort: &str) -> Option<(String, Version)> {
        let row = self.table.get(&self.key(sort)).await.unwrap()?;
        Some((String::from_utf8(row.value.into()).unwrap(), row.version))
    }

    async fn sorts(&self, range: Range) -> Vec<String> {
        self.table.range(&range).await.unwrap().into_iter().map(|row| row.key.sort).collect()
    }
}

async fn conditions_guard_a_row(rows: Partition<'_>) {
    let stale = Condition::Is(Version::fresh());
    assert_eq!(rows.conflict([rows.put("a", "0").when(stale)]).await, Some(0));
    rows.commit([]).await;
    rows.commit([Write::delete(rows.key("a"))]).await;
    rows.commit([Write::check(rows.key("a"), Condition::Absent)]).await;

    let first = rows.put("a", "").when(Condition::Absent);
    let version = first.version().unwrap();
    rows.commit([first]).await;
    for condition in [Condition::Absent, stale] {
        for write in [rows.put("a", "2"), Write::delete(rows.key("a")), Write::check(rows.key("a"), condition)] {
            assert_eq!(rows.conflict([write.when(condition)]).await, Some(0));
        }
    }
    assert_eq!(rows.read("a").await, Some((String::new(), version)));
    rows.commit([Write::check(rows.key("a"), Condition::Is(version))]).await;
    rows.commit([Write::delete(rows.key("a")).when(Condition::Is(version))]).await;
    assert_eq!(rows.read("a").await, None);
}

async fn a_commit_applies_whole_or_not_at_all(rows: Partition<'_>) {
    rows.commit([rows.put("old", "1"), rows.put("guard", "1")]).await;
    let writes = |guard| {
        let ignored = Write::check(rows.key("other"), Condition::Always);
        [ignored, rows.put("new", "1"), Write::check(rows.key("guard"), guard), Write::delete(rows.key("old"))]
    };
    assert_eq!(rows.conflict(writes(Condition::Absent)).await, Some(2));
    assert_eq!(rows.sorts(rows.all()).await, ["guard", "old"]);
    rows.commit(writes(Condition::Is(rows.read("guard").await.unwrap().1))).await;
    assert_eq!(rows.sorts(rows.all()).await, ["guard", "new"]);
}

async fn ranges_follow_byte_order(rows: Partition<'_>) {
    let sorts = ["10", "9", "B", "a", "a#1", "a0", "é", "\u{ff5e}", "😀"];
    rows.commit(sorts.map(|sort| rows.put(sort, sort))).await;
    rows.commit([Write::put(Key::new(format!("{}x", rows.name), "a"), "elsewhere")]).await;

    let too_long = "a".repeat(limits::SORT_BYTES + 1);
    let bounds = [None, Some(""), Some("9"), Some("a"), Some("a#"), Some("a0"), Some("😀"), Some(too_long.as_str())];
    let mut random = fastrand::Rng::with_seed(1);
    for (from, to) in bounds.into_iter().flat_map(|from| bounds.map(|to| (from, to))) {
        let (descending, limit) = (random.bool(), random.bool().then(|| random.usize(..4)));
        let mut expected = sorts.to_vec();
        expected.retain(|sort| from.is_none_or(|from| *sort >= from) && to.is_none_or(|to| *sort < to));
        if descending {
            expected.reverse();
        }
        expected.truncate(limit.unwrap_or(usize::MAX));
        let range = Range { from: from.map(Into::into), to: to.map(Into::into), descending, limit, ..rows.all() };
        assert_eq!(rows.sorts(range.clone()).await, expected, "{range:?}");
    }
}

async fn a_range_longer_than_a_page_is_whole(rows: Partition<'_>) {
    let value = "v".repeat(limits::VALUE_BYTES);
    let sorts = ["1", "2", "3", "4", "5", "6", "7"];
    rows.commit(sorts.map(|sort| rows.put(sort, &value))).await;
    assert_eq!(rows.sorts(rows.all()).await, sorts);
    assert_eq!(rows.sorts(rows.all().descending().limit(5)).await, ["7", "6", "5", "4", "3"]);
    assert!(rows.read("7").await.unwrap().0 == value);
}

async fn an_expired_row_is_absent(rows: Partition<'_>, clock: &Clock) {
    let soon = clock.now() + Duration::from_secs(600);
    rows.commit(["a", "b", "c", "d", "kept"].map(|sort| rows.put(sort, "1").expiring(soon))).await;
    rows.commit([rows.put("kept", "no longer expires")]).await;
    clock.advance(Duration::from_secs(599));
    let (_, version) = rows.read("a").await.unwrap();
    assert_eq!(rows.conflict([rows.put("a", "2").when(Condition::Absent)]).await, Some(0));

    clock.advance(Duration::from_secs(2));
    assert_eq!(rows.read("a").await, None);
    assert_eq!(rows.sorts(rows.all().limit(1)).await, ["kept"]);
    assert_eq!(rows.conflict([rows.put("a", "2").when(Condition::Is(version))]).await, Some(0));
    rows.commit([rows.put("a", "2").when(Condition::Absent)]).await;
    rows.commit([rows.put("b", "2").when(Condition::Absent), Write::check(rows.key("c"), Condition::Absent)]).await;
    assert_eq!(rows.sorts(rows.all()).await, ["a", "b", "kept"]);
}

async fn limits_are_enforced(rows: Partition<'_>) {
    let many = |count, value: &str| (0..count).map(|n| rows.put(&format!("{n}"), value)).collect::<Vec<_>>();
    let long_sort = "s".repeat(limits::SORT_BYTES + 1);
    for writes in [
        many(limits::WRITES + 1, ""),
        many(1, &"v".repeat(limits::VALUE_BYTES + 1)),
        many(10, &"v".repeat(limits::VALUE_BYTES)),
        vec![rows.put("", "")],
        vec![rows.put(&long_sort, "")],
        vec![rows.put("a", ""), Write::delete(rows.key("a"))],
    ] {
        assert!(matches!(rows.table.commit(writes).await, Err(StoreError::Refused(_))));
    }
    assert_eq!((rows.read("").await, rows.read(&long_sort).await), (None, None));
    assert_eq!(rows.sorts(Range::of("")).await, [""; 0]);
    rows.commit(many(limits::WRITES, "")).await;
    assert_eq!(rows.sorts(rows.all()).await.len(), limits::WRITES);
}

async fn one_racer_creates_a_row(rows: Partition<'_>) {
    let claim = |racer: usize| rows.conflict([rows.put("claim", &racer.to_string()).when(Condition::Absent)]);
    let lost = join_all((0..16).map(claim)).await;
    let winners: Vec<String> = (0..16).filter(|racer| lost[*racer].is_none()).map(|racer| racer.to_string()).collect();
    assert_eq!(winners, [rows.read("claim").await.unwrap().0]);
}

/// Each update also writes its own row and blindly puts a shared one, as a delivery and its job do.
async fn racing_updates_lose_nothing(rows: Partition<'_>) {
    let increment = async |racer: usize| loop {
        let read = rows.read("count").await;
        let next = read.as_ref().map_or(0, |(count, _)| count.parse().unwrap()) + 1;
        let count = rows.put("count", &next.to_string()).when(Condition::unchanged(read.map(|(_, version)| version)));
        if rows.conflict([rows.put(&format!("own {racer} {next}"), ""), rows.put("job", ""), count]).await.is_none() {
            return;
        }
    };
    join_all((0..12).map(increment)).await;
    assert_eq!(rows.read("count").await.unwrap().0, "12");
    assert_eq!(rows.sorts(rows.all().from("own")).await.len(), 12);
}
