//! `you`: a person in the model's place. They are shown each request and write its reply, until they hand back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use copydesk_context::{Caller, Message, Reply, Request};
use copydesk_llm::{MeteredModel, Model, ModelError, ModelInfo, StreamCallback};
use parking_lot::Mutex;

use super::approval::Elicitor;
use super::models::Models;
use super::session::Session;

/// Lasts for one run. Every request is delegated, so each reply is logged under the name of whoever gave it.
struct PersonOrModel {
    models: Models,
    model: Arc<dyn Model>,
    elicitor: Arc<dyn Elicitor>,
    is_person: AtomicBool,
    /// A first reply that was written beforehand, as in a fork.
    written: Mutex<Option<Message>>,
}

impl Session {
    /// The main agent's model for one run.
    pub(super) fn agent_model(&self, is_person: bool, written: Option<Message>) -> MeteredModel {
        let MeteredModel { model, caller, cap } = self.runtime.metered_model(Caller::Agent);
        let (models, elicitor) = (self.runtime.models.clone(), self.elicitor.clone());
        let model = PersonOrModel { models, model, elicitor, is_person: is_person.into(), written: written.into() };
        MeteredModel { model: Arc::new(model), caller, cap }
    }
}

#[async_trait]
impl Model for PersonOrModel {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    async fn delegate(&self, request: &Request, caller: Caller) -> Result<Option<Arc<dyn Model>>, ModelError> {
        let mut reply = self.written.lock().take_if(|_| caller == Caller::Agent);
        if reply.is_none() && caller == Caller::Agent && self.is_person.load(Ordering::Relaxed) {
            reply = self.elicitor.reply_to(request).await.map_err(|error| ModelError::Failed(error.to_string()))?;
            self.is_person.store(reply.is_some(), Ordering::Relaxed);
        }
        Ok(Some(reply.map_or(self.model.clone(), |reply| self.models.person_replying(reply))))
    }

    async fn complete(&self, _: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
        Err(ModelError::Failed("this model only delegates, so call it through the meter".into()))
    }
}
