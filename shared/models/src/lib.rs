//! Model providers' wire formats.

mod anthropic;
mod bedrock;
mod client;
mod conversation;
mod endpoint;
mod error;
mod openai;
mod openai_responses;
mod price;
mod wire;

pub use client::{HttpModels, Models, Signer};
pub use conversation::{Message, Request, Stop, ToolCall, ToolResult, ToolSpec, Turn};
pub use endpoint::{Endpoint, Wire};
pub use error::ModelError;
pub use price::{Price, Usage};
