//! The agent loop: send the model a request, run the tools that it calls, append the results, and ask again.
//! Every session runs on it. To cancel a run, drop its future; the conversation stays valid.

mod context_tools;
mod conversation;
mod corrections;
mod sub_agent;
mod techniques;
mod tools;

pub use context_tools::tool_text;
pub use conversation::Conversation;
pub use sub_agent::{SubAgent, SubAgentPolicy};
pub use tools::{Toolbox, call_tool};

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use copydesk_context::{Message, Request, Role, Span};
use copydesk_llm::{MeteredModel, ModelError};
use copydesk_session::SessionConfig;

use conversation::SUMMARISE;
use corrections::{Corrections, Goal};

/// A conversation, the tools that the model may call in it, and the session's limits.
pub struct Agent {
    pub session_config: Arc<SessionConfig>,
    pub toolbox: Toolbox,
    pub conversation: Conversation,
}

impl Agent {
    /// Appends the user's message, and loops until the model answers without calling a tool.
    pub async fn run(&mut self, user_message: &str, model: &MeteredModel, span: &Span) -> Result<String> {
        self.run_to_goal(user_message, &|_, _| None, model, span).await
    }

    /// The same, but a model that answers before `goal` is met is told what is left to do.
    pub async fn run_to_goal(
        &mut self,
        user_message: &str,
        goal: Goal<'_>,
        model: &MeteredModel,
        span: &Span,
    ) -> Result<String> {
        self.conversation.fail_open_calls("cancelled");
        self.conversation.include_resources(&self.session_config, &self.toolbox.host, span).await?;
        self.conversation.history.push_task(user_message);

        let mut corrections = Corrections::default();
        for _ in 0..self.session_config.max_steps {
            let available = self.toolbox.enabled_tools(&self.session_config).await;
            let request =
                self.conversation.prepare_request(&self.session_config.context, &available, model, span).await;
            let request = Request { max_output: self.session_config.max_output.map(u32::from), ..request };
            let reply = match model.call(&request, span).await {
                Err(error @ ModelError::BadToolCall(_)) if corrections.may_retry_rejected_call() => {
                    self.correct(format!("{error}. Correct it and call again."), span);
                    continue;
                }
                reply => reply?,
            };
            self.conversation.push(reply.message.clone());

            if reply.message.calls.is_empty() {
                ensure!(!reply.truncated, "The reply was cut off. Say \"go on\", or raise max_output in session.toml.");
                match corrections.check_answer(&reply.message, &available, goal)? {
                    Some(correction) => self.correct(correction, span),
                    None => return Ok(reply.message.text),
                }
            } else if let Some(why_not) = corrections.check_calls(&reply)? {
                span.note(format!("The model is told: {why_not}"));
                self.conversation.fail_open_calls(why_not);
            } else {
                self.toolbox.run(&reply.message.calls, &available, span, &mut self.conversation).await;
            }
        }
        bail!(
            "Stopped at the limit of {} steps. Say \"go on\", or raise max_steps in session.toml.",
            self.session_config.max_steps
        )
    }

    fn correct(&mut self, correction: String, span: &Span) {
        span.note(format!("The model is told: {correction}"));
        self.conversation.push(Message::new(Role::User, correction));
    }

    /// Replaces the conversation with the model's summary of it. Returns the request's size before and after.
    pub async fn compact(&mut self, model: &MeteredModel, span: &Span) -> Result<(u32, u32)> {
        self.conversation.fail_open_calls("cancelled");
        let available = self.toolbox.enabled_tools(&self.session_config).await;
        let mut request = self.conversation.request(&available);
        request.messages.push(Message::new(Role::User, SUMMARISE));
        let summary = match model.call(&request, span).await {
            Err(ModelError::TooLarge { .. }) => self.conversation.summarise(model, span).await?,
            reply => reply?.message.text,
        };
        self.conversation.replace_with(&summary, &available, span)
    }
}
