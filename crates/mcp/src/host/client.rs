//! The MCP client's handlers for a server's own requests: sampling and elicitation. rmcp calls them in both revisions.

use std::sync::Arc;

use copydesk_context::{Elicitation, ElicitationResult, EventKind, Message, Request, Role};
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use super::handler::HostHandler;
use super::inflight::{InFlightCalls, TimeoutPause};
use crate::content::text_of;
use crate::typed;

/// Passes one server's requests to the app's [`HostHandler`].
#[derive(Clone)]
pub struct Client {
    pub calls: Arc<InFlightCalls>,
    pub handler: Arc<dyn HostHandler>,
}

type Context = RequestContext<RoleClient>;

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_sampling().enable_elicitation().build();
        ClientConfig::new(capabilities, Implementation::new("copydesk", env!("CARGO_PKG_VERSION")))
    }

    async fn create_message(
        &self,
        params: CreateMessageRequestParams,
        context: Context,
    ) -> Result<CreateMessageResult, ErrorData> {
        let pause = self.calls.pause_timeouts();
        let identity = &self.calls.identity;
        let sampled = self.handler.sample(identity, request_of(&json!(params)), &pause.span);
        let sampled = until_cancelled(&pause, &context, sampled).await;
        let (text, model, stop) = match sampled.ok_or_else(|| ErrorData::internal_error("cancelled", None))? {
            Ok((reply, model)) => (reply.message.text, model, if reply.truncated { "maxTokens" } else { "endTurn" }),
            // In 2026-07-28 an error would fail the whole call. A built-in server is told, and falls back.
            Err(error) if identity.builtin => (format!("{error:#}"), "none".into(), "error"),
            Err(error) => return Err(ErrorData::new(ErrorCode(-1), format!("{error:#}"), None)),
        };
        typed(
            json!({"role": "assistant", "content": {"type": "text", "text": text}, "model": model, "stopReason": stop}),
        )
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: Context,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = params else {
            return Err(ErrorData::invalid_params("copydesk shows forms, and opens no URLs for a server", None));
        };
        let pause = self.calls.pause_timeouts();
        let identity = &self.calls.identity;
        let span = pause.span.child_for(&identity.name);
        let form = Elicitation { message, schema: json!(requested_schema) };
        span.emit(EventKind::Elicitation(form.clone()));
        let asked = self.handler.elicit(identity, &form, &span);
        let withdrawn = || (ElicitationResult::Cancel, identity.name.clone());
        let (answer, by) = until_cancelled(&pause, &context, asked).await.unwrap_or_else(withdrawn);
        span.emit(EventKind::ElicitationResult { answer: answer.clone(), by });
        typed(json!(answer))
    }
}

/// Stops `work` when the server withdraws its request, or when the call that led to it is over.
async fn until_cancelled<T>(pause: &TimeoutPause<'_>, context: &Context, work: impl Future<Output = T>) -> Option<T> {
    pause.calls_ended.run_until_cancelled(context.ct.run_until_cancelled(work)).await.flatten()
}

/// Temperature and the like are not passed on: several providers reject them.
fn request_of(params: &Value) -> Request {
    let system = params["systemPrompt"].as_str().map(|text| Message::new(Role::System, text));
    let turn = |turn: &Value| {
        Message::new(if turn["role"] == "assistant" { Role::Assistant } else { Role::User }, text_of(&turn["content"]))
    };
    let messages = system.into_iter().chain(params["messages"].as_array().into_iter().flatten().map(turn)).collect();
    let format = serde_json::from_value(params["metadata"]["copydesk/format"].clone()).ok();
    Request {
        tools: Vec::new(),
        messages,
        max_output: params["maxTokens"].as_u64().map(|tokens| tokens as u32),
        format,
    }
}
