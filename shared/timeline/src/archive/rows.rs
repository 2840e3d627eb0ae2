//! The timeline's rows and where they are kept.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use tares_store::{Key, Range, Record, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::scope::Micros;
use crate::{Event, segment, unreadable};

/// Inbox partitions per source, so that a busy one is not one hot partition.
const SHARDS: u64 = 4;
/// DynamoDB charges by the kilobyte, so compressing a smaller row saves nothing.
const PLAIN_BYTES: usize = 900;

/// One source's place in the table and among the blobs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shelf(pub String);

impl Shelf {
    /// Capitals are escaped too, because some file systems ignore case.
    pub fn of(source: &str) -> Self {
        let mut slug = String::new();
        for byte in source.bytes() {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => slug.push(byte.into()),
                _ => _ = write!(slug, ".{byte:02x}"),
            }
        }
        if slug.len() > 120 {
            slug = format!("{}.x{:016x}", &slug[..100], xxh3_64(source.as_bytes()));
        }
        Self(slug)
    }

    fn partition(&self, name: impl std::fmt::Display) -> String {
        format!("timeline/{}/{name}", self.0)
    }

    pub fn head(&self) -> Key {
        Key::new(self.partition("head"), "head")
    }

    pub fn receipt(&self, generation: u64) -> Key {
        Key::new(self.partition("receipts"), format!("{generation:016x}"))
    }

    pub fn inbox(&self) -> impl Iterator<Item = Range> {
        (0..SHARDS).map(|shard| Range::of(self.partition(shard)))
    }

    /// The files whose newest event is at `time` or later.
    pub fn archive_from(&self, time: Micros) -> Range {
        Range::of(self.partition("archive")).from(sortable(time))
    }

    pub fn key(&self, place: Place) -> Key {
        let (partition, Id(time, random)) = match place {
            Place::Inbox(id) => (self.partition(id.1 % SHARDS), id),
            Place::Archive(id) => (self.partition("archive"), id),
        };
        Key::new(partition, format!("{}-{random:016x}", sortable(time)))
    }

    pub fn folder(&self) -> String {
        format!("timeline/source={}", self.0)
    }

    pub fn blob(&self, Id(made, random): Id) -> String {
        format!("{}/{made}-{random:016x}.parquet", self.folder())
    }

    /// When the blob of this name was made.
    pub fn made(blob: &str) -> Option<Micros> {
        blob.rsplit_once('/')?.1.rsplit_once('-')?.0.parse().ok()
    }
}

fn sortable(time: Micros) -> String {
    format!("{:016x}", time.cast_unsigned() ^ (1 << 63))
}

/// A time, and a random number that makes it unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Id(pub Micros, pub u64);

impl Id {
    pub fn at(time: Micros) -> Self {
        // The thread's generator is seeded from the clock alone, which two processes could share.
        let (seed, count) = (std::hash::RandomState::new(), fastrand::u64(..));
        Self(time, std::hash::BuildHasher::hash_one(&seed, count))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    Inbox(Id),
    Archive(Id),
}

/// An inbox row: a few events in the row itself, or the files that hold more.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delivery {
    /// Its time is when the delivery was received.
    pub id: Id,
    pub retention: Micros,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

impl Record for Delivery {}

impl Delivery {
    pub fn received(&self) -> Micros {
        self.id.0
    }

    pub fn expires(&self) -> Micros {
        self.received() + self.retention
    }

    pub fn count(&self) -> usize {
        self.events.len() + self.parts.iter().map(|part| part.events).sum::<usize>()
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        let plain = self.encode();
        if plain.len() <= PLAIN_BYTES { Ok(plain) } else { zstd::bulk::compress(&plain, 1).map_err(unreadable) }
    }

    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        match zstd::zstd_safe::get_frame_content_size(bytes) {
            Ok(Some(size)) => Self::decode(&zstd::bulk::decompress(bytes, size as usize).map_err(unreadable)?),
            _ => Self::decode(bytes),
        }
    }
}

/// One Parquet file, and what a reader must know to skip it. On its own it is an archive row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// Its time is when the file was made.
    pub blob: Id,
    pub size: u64,
    /// Where the file's index and footer begin.
    pub tail: u64,
    pub events: usize,
    /// Roughly what the events take in memory.
    pub weight: usize,
    /// The first and last time of each run of events, so that one stray time does not put the file in every window.
    pub spans: Vec<(Micros, Micros)>,
    pub first_received: Micros,
    pub last_received: Micros,
    pub retention: Micros,
}

impl Record for Part {}

impl Part {
    pub fn last_time(&self) -> Micros {
        self.spans.last().map_or(0, |span| span.1)
    }

    pub fn straddles(&self, time: Micros) -> bool {
        self.spans.first().is_some_and(|span| span.0 < time) && time <= self.last_time()
    }

    pub fn place(&self) -> Place {
        Place::Archive(Id(self.last_time(), self.blob.1))
    }

    pub fn expires(&self) -> Micros {
        self.last_received + self.retention
    }

    /// Too large to be worth merging again.
    pub fn is_large(&self) -> bool {
        self.events > segment::MAX_EVENTS / 2 || self.weight > segment::MAX_WEIGHT / 2
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    pub added: Vec<Part>,
    pub removed: Vec<Place>,
}

impl Record for Change {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    /// How many changes there have been.
    pub generation: u64,
    /// The latest change, until it has been carried out. After that it is in a receipt, for slow readers.
    pub pending: Option<Change>,
    /// Replaced files, each with the time from which it may be deleted.
    pub trash: Vec<(Micros, Vec<Id>)>,
    /// The newest arrival ever moved to the archive.
    pub archived_through: Micros,
    /// When orphans were last looked for.
    pub swept: Micros,
}

impl Record for Head {}
