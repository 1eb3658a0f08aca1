//! Gives a model a smaller context window than its own, so that an overflow can be shown with no key and at no cost.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use copydesk_context::{Reply, Request};
use copydesk_platform::text::thousands;

use crate::model::{Model, ModelError, ModelInfo, StreamCallback};

/// A model that refuses a request of more tokens than its window, as a provider does.
pub struct WindowedModel {
    model: Arc<dyn Model>,
    info: ModelInfo,
}

impl WindowedModel {
    pub fn new(model: Arc<dyn Model>, window: u32) -> Self {
        let window = Some(model.info().window.map_or(window, |own| own.min(window)));
        Self { info: ModelInfo { window, ..model.info().clone() }, model }
    }
}

#[async_trait]
impl Model for WindowedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn prepare<'a>(&self, request: &'a Request) -> Cow<'a, Request> {
        self.model.prepare(request)
    }

    fn thinking_tokens(&self) -> u32 {
        self.model.thinking_tokens()
    }

    async fn complete(&self, request: &Request, on_event: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let tokens = request.tokens();
        let Some(window) = self.info.window.filter(|window| tokens > *window) else {
            return self.model.complete(request, on_event).await;
        };
        let message = format!(
            "the request is too large for the context window: {} tokens, against {}. Use a context technique \
             (/context lists them), or raise --window.",
            thousands(tokens),
            thousands(window)
        );
        Err(ModelError::TooLarge { message, limit: Some(window) })
    }
}
