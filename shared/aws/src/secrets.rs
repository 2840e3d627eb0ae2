use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use quick_cache::sync::Cache;
use secrecy::{ExposeSecret, SecretString};
use tares_store::{Result, Secrets, check_name};

use crate::Account;
use crate::account::failure;

const SERVICE: &str = "Secrets Manager";
const CACHED_VALUES: usize = 256;
/// A secret that is waiting to be deleted cannot be read, and costs nothing.
const RECOVERY_DAYS: i64 = 7;
/// Secrets Manager is eventually consistent, so a secret that was just made can seem to be missing.
const SECOND_LOOK: Duration = Duration::from_millis(500);

const MISSING: &str = "ResourceNotFoundException";
const BEING_DELETED: &str = "InvalidRequestException";

/// Secrets named `<prefix><kind>/<random>`, so that IAM can grant one stack's secrets of one kind.
pub struct ManagedSecrets {
    client: Client,
    prefix: String,
    values: Cache<String, SecretString>,
}

impl ManagedSecrets {
    pub fn new(account: &Account, prefix: String) -> Self {
        Self { client: Client::new(&account.sdk_config()), prefix, values: Cache::new(CACHED_VALUES) }
    }

    /// Reads any secret by its full name or ARN, past the cache.
    pub async fn fetch(&self, name: &str) -> Result<Option<SecretString>> {
        match self.client.get_secret_value().secret_id(name).send().await {
            Ok(secret) => Ok(secret.secret_string.map(Into::into)),
            Err(error) if matches!(error.code(), Some(MISSING | BEING_DELETED)) => Ok(None),
            Err(error) => Err(failure(SERVICE, &error)),
        }
    }

    fn name(&self, id: &str) -> Result<String> {
        check_name(id).map(|()| format!("{}{id}", self.prefix))
    }
}

#[async_trait]
impl Secrets for ManagedSecrets {
    async fn put(&self, id: &str, value: &SecretString) -> Result<()> {
        match self.client.create_secret().name(self.name(id)?).secret_string(value.expose_secret()).send().await {
            Err(error) if error.code() != Some("ResourceExistsException") => Err(failure(SERVICE, &error)),
            _ => Ok(()),
        }
    }

    async fn get(&self, id: &str) -> Result<Option<SecretString>> {
        if let Some(value) = self.values.get(id) {
            return Ok(Some(value));
        }
        let name = self.name(id)?;
        let mut value = self.fetch(&name).await?;
        if value.is_none() {
            tokio::time::sleep(SECOND_LOOK).await;
            value = self.fetch(&name).await?;
        }
        Ok(value.inspect(|value| self.values.insert(id.to_owned(), value.clone())))
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.values.remove(id);
        match self.client.delete_secret().secret_id(self.name(id)?).recovery_window_in_days(RECOVERY_DAYS).send().await
        {
            Err(error) if !matches!(error.code(), Some(MISSING | BEING_DELETED)) => Err(failure(SERVICE, &error)),
            _ => Ok(()),
        }
    }
}
