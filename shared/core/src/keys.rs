//! API keys, stored as hashes, and who a request comes from.

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tares_base::text::word;
use tares_store::{Condition, Key, Range, Record, Write};
use utoipa::ToSchema;

use crate::catalog::{Action, Change, DEFAULT_PROJECT, Project};
use crate::digest::{digest, random_id};
use crate::error::no_such;
use crate::{Error, Result, Tares};

const BY_NAME: &str = "keys";
const BY_HASH: &str = "key-hashes";
/// The name of the key that the deployment itself is given.
const ADMIN: &str = "admin";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Everything.
    Admin,
    /// Reads, starts and cancels runs, decides on calls, and pauses actions.
    Operator,
    Read,
    /// Only delivers events.
    Ingest,
}

impl Role {
    pub fn includes(self, needed: Self) -> bool {
        self == needed || self == Self::Admin || (self, needed) == (Self::Operator, Self::Read)
    }
}

/// Whoever a request comes from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    pub name: String,
    pub role: Role,
    /// The one project that the key is held to, if any.
    pub project: Option<String>,
}

impl Caller {
    /// The deployment acting for itself, as when it imports its first catalog.
    pub fn system(name: &str) -> Self {
        Self { name: name.to_owned(), role: Role::Admin, project: None }
    }

    pub fn sees(&self, projects: &[String]) -> bool {
        self.project.as_ref().is_none_or(|own| projects.contains(own))
    }

    pub fn sees_project(&self, project: &str) -> bool {
        self.project.as_ref().is_none_or(|own| own == project)
    }

    pub fn require_sight_of(&self, projects: &[String]) -> Result<()> {
        if self.sees(projects) { Ok(()) } else { self.require_unheld() }
    }

    /// `named`, or else the key's own project, or else the default one.
    pub fn project_or_default(&self, named: Option<String>) -> String {
        named.or_else(|| self.project.clone()).unwrap_or_else(|| DEFAULT_PROJECT.to_owned())
    }

    /// For what affects or reveals all projects.
    pub fn require_unheld(&self) -> Result<()> {
        match &self.project {
            Some(project) => {
                Err(Error::Forbidden(format!("this key is held to the project `{project}`; use one that is not")))
            }
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// Shown in the record of whatever the key does.
    pub name: String,
    pub role: Role,
    #[serde(default)]
    pub project: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApiKey {
    #[serde(flatten)]
    pub holder: Caller,
    pub created_at: Timestamp,
    pub created_by: String,
    /// Only in the answer that creates it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct KeyRow {
    key: ApiKey,
    hash: String,
}

impl Record for KeyRow {}

/// A new, unguessable key.
pub fn generate() -> String {
    format!("tares_{}{}", random_id(), random_id())
}

impl Tares {
    pub async fn authenticate(&self, key: &str) -> Result<Caller> {
        let hash = digest(&[key]);
        let admin = self.options.admin_key.as_ref().map(|admin| digest(&[admin.expose_secret()]));
        if admin.is_some_and(|admin| admin.as_bytes().ct_eq(hash.as_bytes()).into()) {
            return Ok(Caller::system(ADMIN));
        }
        let row = self.table().load::<KeyRow>(&Key::new(BY_HASH, hash)).await?;
        row.map(|row| row.value.key.holder)
            .ok_or_else(|| Error::Unauthorized("this key is unknown or was revoked".to_owned()))
    }

    pub async fn keys(&self, caller: &Caller) -> Result<Vec<ApiKey>> {
        Ok(self.key_rows(caller).await?.into_iter().map(|row| row.key).collect())
    }

    async fn key_rows(&self, caller: &Caller) -> Result<Vec<KeyRow>> {
        let rows = self.table().load_range::<KeyRow>(&Range::of(BY_NAME)).await?;
        Ok(rows.into_iter().map(|row| row.value).filter(|row| caller.sees(row.key.holder.project.as_slice())).collect())
    }

    pub async fn create_key(&self, caller: &Caller, NewKey { name, role, project }: NewKey) -> Result<ApiKey> {
        let is_legal = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
        if !(1..=100).contains(&name.chars().count()) || !name.chars().all(is_legal) || name.starts_with('.') {
            return Err(Error::invalid("name", "needs 1 to 100 letters, digits, `_`, `-`, `.` or `@`"));
        }
        caller.require_sight_of(project.as_slice())?;
        let catalog = self.catalog().await?;
        if let Some(project) = &project {
            catalog.require::<Project>(project).map_err(|error| Error::invalid("project", error.to_string()))?;
        }
        let secret = generate();
        let holder = Caller { name: name.clone(), role, project };
        let key = ApiKey { holder, created_at: self.now(), created_by: caller.name.clone(), key: None };
        let row = KeyRow { key, hash: digest(&[&secret]) };
        let writes = vec![
            row.put(Key::new(BY_NAME, &name)).when(Condition::Absent),
            row.put(Key::new(BY_HASH, &row.hash)),
            self.record_changes(&catalog.settings, caller, &[change(Action::Added, &row.key.holder)]),
        ];
        if name == ADMIN || !self.table().try_commit(writes).await? {
            return Err(Error::Conflict(format!("a key named `{name}` already exists")));
        }
        Ok(ApiKey { key: Some(secret), ..row.key })
    }

    pub async fn revoke_key(&self, caller: &Caller, name: &str) -> Result<()> {
        let rows = self.key_rows(caller).await?;
        let Some(row) = rows.iter().find(|row| row.key.holder.name == name) else {
            return Err(Error::NotFound(no_such("key", name, rows.iter().map(|row| row.key.holder.name.as_str()))));
        };
        let record =
            self.record_changes(&self.catalog().await?.settings, caller, &[change(Action::Removed, &row.key.holder)]);
        let writes = vec![Write::delete(Key::new(BY_NAME, name)), Write::delete(Key::new(BY_HASH, &row.hash)), record];
        Ok(self.table().commit(writes).await?)
    }
}

fn change(action: Action, holder: &Caller) -> Change {
    let role = format!("role: {}", word(holder.role));
    Change { projects: holder.project.iter().cloned().collect(), ..Change::outside(action, "keys", &holder.name, role) }
}
