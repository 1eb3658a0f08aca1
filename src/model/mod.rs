//! What answers a request: the trait, the providers, and the one metered way to call them.

mod catalog;
mod meter;
mod price;
mod providers;
mod tokens;

use async_trait::async_trait;

use crate::types::{Reply, Request};
pub use catalog::{Catalog, Choice};
pub use meter::*;
pub use price::Price;
#[cfg(test)]
pub use providers::fake;
pub use providers::{check, connect, plain_schema};
pub use tokens::*;

/// A provider's model, or the built-in editor. It sees the request and nothing else.
#[async_trait]
pub trait Model: Send + Sync {
    fn info(&self) -> &ModelInfo;

    async fn complete(&self, request: &Request, live: Listener<'_>) -> Result<Reply, ModelError>;
}

/// Hears what happens while a call is under way.
pub type Listener<'a> = &'a (dyn Fn(Live) + Send + Sync);

#[derive(Clone, Debug, PartialEq)]
pub enum Live {
    /// The next piece of the reply's text.
    Text(String),
    /// Something that the user should know, such as a wait before a retry.
    Note(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    /// As the user types it: `builtin` or `PROVIDER/NAME`.
    pub name: String,
    /// The most input tokens that one request may hold, where known.
    pub window: Option<u32>,
    pub price: Option<Price>,
    /// Nothing is really charged: the price is that of the model named here.
    pub priced_as: Option<String>,
}

/// Every message names the cause and the remedy, and none holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// Over the window or the per-minute limit. Waiting can't help, but a smaller request can.
    #[error("{message}")]
    TooLarge { message: String, limit: Option<u32> },
    /// The provider rejected the model's own tool call. The agent tells the model, and asks again.
    #[error("the model made an invalid tool call: {0}")]
    BadToolCall(String),
    #[error("{0}")]
    Failed(String),
}
