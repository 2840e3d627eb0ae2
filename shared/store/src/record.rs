use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Condition, Key, Range, Result, StoreError, Table, Version, Write};

/// A typed value in a row or a blob: one byte of format version, then JSON.
pub trait Record: Serialize + DeserializeOwned {
    /// Raise it when an older Tares would misread the record.
    const FORMAT: u8 = 1;

    fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![Self::FORMAT];
        serde_json::to_writer(&mut bytes, self).expect("records have only string keys");
        bytes
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let unreadable = |cause: String| StoreError::Unreadable(format!("{}: {cause}", std::any::type_name::<Self>()));
        match bytes.split_first() {
            Some((format, json)) if *format <= Self::FORMAT => {
                serde_json::from_slice(json).map_err(|error| unreadable(error.to_string()))
            }
            _ => Err(unreadable("written by a newer version of Tares".to_owned())),
        }
    }

    fn put(&self, key: Key) -> Write {
        Write::put(key, self.encode())
    }
}

/// A record as it was read.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub key: Key,
    pub value: T,
    pub version: Version,
}

impl<T: Record> Stored<T> {
    fn decode(row: crate::Row) -> Result<Self> {
        Ok(Self { value: T::decode(&row.value)?, key: row.key, version: row.version })
    }
}

impl Condition {
    /// The row is as it was loaded: that record, or none.
    pub fn as_loaded<T>(stored: &Option<Stored<T>>) -> Self {
        Self::unchanged(stored.as_ref().map(|stored| stored.version))
    }
}

impl dyn Table {
    pub async fn load<T: Record>(&self, key: &Key) -> Result<Option<Stored<T>>> {
        self.get(key).await?.map(Stored::decode).transpose()
    }

    pub async fn load_range<T: Record>(&self, range: &Range) -> Result<Vec<Stored<T>>> {
        self.range(range).await?.into_iter().map(Stored::decode).collect()
    }

    /// Commits, and says whether the conditions held.
    pub async fn try_commit(&self, writes: Vec<Write>) -> Result<bool> {
        match self.commit(writes).await {
            Ok(()) => Ok(true),
            Err(StoreError::Conflict(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
