//! The storage ports on DynamoDB, S3, SQS and Secrets Manager.
