//! The one agent loop: ask the model, run the tools that it calls, hand back the results, and ask again.
//! Every session runs on it. To cancel a run, drop its future; the conversation stays valid.

mod context;
mod profile;
mod tools;

use std::sync::Arc;

use anyhow::{Result, bail};

pub use context::*;
pub use profile::*;
pub use tools::*;

use crate::model::{Meter, ModelError};
use crate::trace::Span;
use crate::types::{Message, Role};

/// How often in one run a model is told that its provider rejected its tool call.
const MAX_BAD_CALLS: usize = 2;

pub struct Agent {
    pub profile: Arc<Profile>,
    pub toolbox: Toolbox,
    pub conversation: Conversation,
}

impl Agent {
    /// Works on what the user said until the model answers without calling a tool.
    pub async fn run(&mut self, said: &str, meter: &Meter, span: &Span) -> Result<String> {
        self.conversation.answer_open_calls();
        self.conversation.include_resources(&self.profile, &self.toolbox.host, span).await?;
        self.conversation.push(Message::new(Role::User, said));

        let mut bad_calls = 0;
        for _ in 0..self.profile.max_steps {
            let offers = self.toolbox.offers(&self.profile).await;
            let request = self.conversation.request(&offers);
            let reply = match meter.call(&request, span).await {
                Err(error @ ModelError::BadToolCall(_)) if bad_calls < MAX_BAD_CALLS => {
                    bad_calls += 1;
                    self.conversation.push(Message::new(Role::User, format!("{error}. Correct it and call again.")));
                    continue;
                }
                reply => reply?,
            };
            self.conversation.push(reply.message.clone());

            if reply.cut_off && !reply.message.calls.is_empty() {
                self.conversation
                    .refuse_open_calls("your reply was cut off, so this was not run; make fewer calls at once");
            } else if reply.message.calls.is_empty() {
                return Ok(reply.message.text);
            } else {
                self.toolbox.run(&reply.message.calls, &offers, span, &mut self.conversation).await;
            }
        }
        bail!(
            "Stopped at the limit of {} steps. Say \"go on\", or raise max_steps in session.toml.",
            self.profile.max_steps
        )
    }

    /// Replaces the conversation with the model's summary of it. Returns the request's size before and after.
    pub async fn compact(&mut self, meter: &Meter, span: &Span) -> Result<(u32, u32)> {
        self.conversation.answer_open_calls();
        let offers = self.toolbox.offers(&self.profile).await;
        let mut asking = self.conversation.request(&offers);
        asking.messages.push(Message::new(Role::User, SUMMARISE));
        let summary = meter.call(&asking, span).await?.message.text;
        self.conversation.replace_with(&summary, &offers, span)
    }
}
