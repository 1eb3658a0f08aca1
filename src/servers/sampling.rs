//! Turns writing prompts into requests, for MCP sampling or for a model of the server's own.

use copydesk_context::{Message, Request, Role, Span};
use copydesk_llm::MeteredModel;
use copydesk_writing::prompts::WritingPrompt;
use futures::future::join_all;

/// Sends all the prompts at once to a model of our own.
pub async fn sample_own(model: &MeteredModel, prompts: Vec<WritingPrompt>, span: &Span) -> Vec<Result<String, String>> {
    let reply = |prompt| async move {
        model.call(&request_for(prompt), span).await.map(|reply| reply.message.text).map_err(|error| error.to_string())
    };
    join_all(prompts.into_iter().map(reply)).await
}

pub fn request_for(prompt: WritingPrompt) -> Request {
    let messages = vec![Message::new(Role::System, prompt.system), Message::new(Role::User, prompt.user)];
    Request { tools: Vec::new(), messages, max_output: Some(prompt.max_tokens), format: prompt.format }
}
