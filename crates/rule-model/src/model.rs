//! The built-in editor as a model. Like any other it sees only the request, keeps nothing between calls,
//! and answers with text or tool calls.

use async_trait::async_trait;
use copydesk_context::{Message, Reply, Request, Role};
use copydesk_llm::{Model, ModelError, ModelInfo, ModelLabel, StreamCallback};
use copydesk_memory::Embedder;

use crate::{condense, planner, sampling};

const LABEL: ModelLabel = ModelLabel { full: "built-in editor (rules, no LLM)", short: "built-in (no LLM)" };

/// A [`Model`] made of rules. It needs no key and no network.
pub struct RuleBasedModel {
    info: ModelInfo,
    embedder: Embedder,
}

impl RuleBasedModel {
    /// `info` gives its name, and the price at which its tokens are shown.
    pub fn new(info: ModelInfo, embedder: Embedder) -> Self {
        Self { info: ModelInfo { label: Some(LABEL), is_scripted: true, ..info }, embedder }
    }
}

#[async_trait]
impl Model for RuleBasedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn complete(&self, request: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let request = request.clone();
        let embedder = self.embedder.clone();
        let respond =
            move || match condense::answer(&request, &embedder).or_else(|| sampling::answer(&request, &embedder)) {
                Some(text) => Message::new(Role::Assistant, text),
                None => planner::next_message(&request, &embedder),
            };
        let message =
            tokio::task::spawn_blocking(respond).await.map_err(|error| ModelError::Failed(error.to_string()))?;
        Ok(Reply { message, usage: None, truncated: false })
    }
}
