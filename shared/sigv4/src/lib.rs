//! Signs Bedrock requests with the ambient AWS credentials.
