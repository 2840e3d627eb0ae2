use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ClientOptions, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use tares_store::{Blobs, Result, StoreError, check_name};

use crate::Account;
use crate::account::CONNECT_TIMEOUT;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

pub struct S3Blobs {
    builder: AmazonS3Builder,
    /// Built on first use: it loads the TLS roots, and most invocations touch no blob.
    store: OnceLock<Result<AmazonS3>>,
}

impl S3Blobs {
    pub fn new(account: &Account, bucket: String) -> Self {
        let options = ClientOptions::new().with_connect_timeout(CONNECT_TIMEOUT).with_timeout(REQUEST_TIMEOUT);
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(bucket)
            .with_region(&account.region)
            .with_access_key_id(account.credentials.access_key_id())
            .with_secret_access_key(account.credentials.secret_access_key())
            .with_client_options(options)
            .with_retry(RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(8), ..RetryConfig::default() })
            .with_disable_bulk_delete(true);
        if let Some(token) = account.credentials.session_token() {
            builder = builder.with_token(token);
        }
        builder = match &account.endpoint {
            Some(endpoint) => builder.with_endpoint(endpoint).with_allow_http(true),
            None => builder.with_virtual_hosted_style_request(true),
        };
        Self { builder, store: OnceLock::new() }
    }

    fn store(&self) -> Result<&AmazonS3> {
        self.store.get_or_init(|| self.builder.clone().build().map_err(failure)).as_ref().map_err(Clone::clone)
    }
}

#[async_trait]
impl Blobs for S3Blobs {
    async fn put(&self, name: &str, content: Bytes) -> Result<()> {
        let (store, path) = (self.store()?, path(name)?);
        match store.put_opts(&path, content.into(), PutMode::Create.into()).await {
            // S3 also says this of a racing put that has not finished, and may never.
            Err(Error::AlreadyExists { .. }) => store.head(&path).await.map(drop).map_err(failure),
            put => put.map(drop).map_err(failure),
        }
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        let (store, path) = (self.store()?, path(name)?);
        unless_missing(async { store.get(&path).await?.bytes().await }.await)
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Option<Bytes>> {
        let (store, path) = (self.store()?, path(name)?);
        // HTTP cannot ask for an empty range.
        if range.is_empty() {
            return unless_missing(store.head(&path).await.map(|_| Bytes::new()));
        }
        unless_missing(store.get_range(&path, range).await)
    }

    async fn delete(&self, name: &str) -> Result<()> {
        unless_missing(self.store()?.delete(&path(name)?).await).map(drop)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let blobs = self.store()?.list(Some(&Path::from(folder)));
        blobs.map_ok(|blob| blob.location.into()).try_collect().await.map_err(failure)
    }
}

fn path(name: &str) -> Result<Path> {
    check_name(name).map(|()| name.into())
}

fn unless_missing<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        result => result.map(Some).map_err(failure),
    }
}

fn failure(cause: Error) -> StoreError {
    tracing::warn!(service = "S3", %cause, "an AWS request failed");
    StoreError::unavailable("a request to S3 failed")
}
