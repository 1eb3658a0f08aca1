//! A model whose replies are known beforehand: one that a person wrote, or those of a recording.

use async_trait::async_trait;
use copydesk_context::{Message, Reply, Request};

use crate::model::{Model, ModelError, ModelInfo, StreamCallback};

/// `script` gives the reply to a request, if it has one.
pub struct ScriptedModel<Script> {
    pub info: ModelInfo,
    pub script: Script,
}

#[async_trait]
impl<Script: Fn(&Request) -> Option<Message> + Send + Sync> Model for ScriptedModel<Script> {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn complete(&self, request: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let message = (self.script)(request).ok_or(ModelError::Failed("no reply to this was recorded".into()))?;
        Ok(Reply { message, usage: None, truncated: false })
    }
}
