//! The trait that every model implements, and what a call to one can report.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use copydesk_context::{Caller, Price, Reply, Request};

/// A provider's model, or the built-in rule-based one. It sees the request and nothing else.
#[async_trait]
pub trait Model: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// The model that answers this request in its place, and is logged and priced for it.
    async fn delegate(&self, _: &Request, _: Caller) -> Result<Option<Arc<dyn Model>>, ModelError> {
        Ok(None)
    }

    /// The request as this model is sent it, with any turn or change of schema that its provider needs.
    fn prepare<'a>(&self, request: &'a Request) -> Cow<'a, Request> {
        Cow::Borrowed(request)
    }

    /// What it may write beyond a request's `max_output`, as thinking. That is billed too.
    fn thinking_tokens(&self) -> u32 {
        0
    }

    async fn complete(&self, request: &Request, on_event: StreamCallback<'_>) -> Result<Reply, ModelError>;
}

/// Is called with each [`StreamEvent`] of a call.
pub type StreamCallback<'a> = &'a (dyn Fn(StreamEvent) + Send + Sync);

/// Something that happens while a call is under way.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    /// The next piece of the reply's text.
    Text(String),
    /// What the model wrote between thinking tags, which is left out of the reply.
    Thinking(String),
    /// Something that the user should know, such as a wait before a retry.
    Note(String),
}

/// A model's name, context window and price.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    /// As the user types it: `builtin` or `PROVIDER/NAME`.
    pub name: String,
    /// The most input tokens that one request may hold, where known.
    pub window: Option<u32>,
    pub price: Option<Price>,
    /// Nothing is really charged: the price is that of the model named here.
    pub priced_as: Option<String>,
    /// What it is called on screen, if its name would not say what it is.
    pub label: Option<ModelLabel>,
    /// It follows fixed rules or a script: no wording sways it, and asking again changes nothing.
    pub is_scripted: bool,
    /// A grammar holds its replies to a request's `format`.
    pub holds_formats: bool,
}

/// A model's name for people.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelLabel {
    pub full: &'static str,
    /// For a narrow title bar.
    pub short: &'static str,
}

impl ModelInfo {
    /// Its label, or else its name.
    pub fn shown(&self) -> &str {
        self.label.map_or(&self.name, |label| label.full)
    }

    /// Whether its calls are known to cost nothing.
    pub fn is_free(&self) -> bool {
        self.priced_as.is_some() || self.price.is_some_and(|price| price.input + price.output == 0.0)
    }
}

/// Why a call failed. Every message names the cause and the remedy, and none holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// Over the window or the per-minute limit. Waiting can't help, but a smaller request can.
    #[error("{message}")]
    TooLarge { message: String, limit: Option<u32> },
    /// The provider rejected the model's own tool call. The agent tells the model, and asks again.
    #[error("the model made an invalid tool call: {0}")]
    BadToolCall(String),
    /// The reply broke off, so the provider has billed tokens that were never reported.
    #[error("{0}")]
    Broken(String),
    #[error("{0}")]
    Failed(String),
}
