//! The storage ports on DynamoDB, S3, SQS and Secrets Manager.

mod account;
mod dynamo;
mod s3;
mod secrets;
mod sqs;

pub use account::{Account, optional, required};
pub use dynamo::DynamoTable;
pub use s3::S3Blobs;
pub use secrets::ManagedSecrets;
pub use sqs::SqsQueue;
