//! Hosts the context techniques of `crates/context/src/techniques/`: makes their model calls, searches the tools for
//! them, and has them answer calls of their own tools. All of it is logged and counted like the agent's own work.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use copydesk_context::techniques::{Host, Situation, Techniques, TooLarge};
use copydesk_context::{Caller, EventKind, Message, Request, Span, ToolCall, ToolSpec};
use copydesk_llm::{MeteredModel, ModelError};
use copydesk_mcp::{AvailableTool, parse_arguments};
use copydesk_memory::{ToolSearch, ToolText};

use super::conversation::Conversation;

/// What stands for the server's name in the trace, when a technique answers a call.
const SERVER: &str = "context";

/// What the techniques work with during one step of the loop.
pub struct TechniqueHost<'a> {
    available: &'a [AvailableTool],
    tools: Vec<ToolSpec>,
    servers: Vec<&'a str>,
    search: ToolSearch,
    model: &'a MeteredModel,
    span: &'a Span,
}

impl<'a> TechniqueHost<'a> {
    pub fn new(available: &'a [AvailableTool], search: &ToolSearch, model: &'a MeteredModel, span: &'a Span) -> Self {
        let mut servers: Vec<_> = available.iter().map(|tool| tool.connection.identity.name.as_str()).collect();
        servers.dedup();
        let tools = available.iter().map(|tool| tool.spec.clone()).collect();
        Self { available, tools, servers, search: search.clone(), model, span }
    }

    pub fn situation(&self, conversation: &Conversation) -> Situation<'_> {
        let window = conversation.window.size(self.model.model.info());
        Situation { tools: &self.tools, servers: &self.servers, window, host: self }
    }

    /// Answers a call of the tool that the technique `name` adds, and appends the result.
    pub async fn answer(&self, call: &ToolCall, name: &str, techniques: &Techniques, conversation: &mut Conversation) {
        let (span, ToolCall { name: tool, arguments, .. }) = (self.span.child(), call.clone());
        span.emit(EventKind::ToolCall { server: SERVER.into(), tool, arguments, metered: true });
        let situation = self.situation(conversation);
        let answer = match parse_arguments(&call.arguments) {
            Ok(arguments) => techniques.answer(name, arguments.into(), &mut conversation.history, situation).await,
            Err(error) => Err(error),
        };
        let result =
            answer.map_or_else(|error| Message::error(call, &format!("{error:#}")), |it| Message::result(call, it));
        let block = span.log_message(&result);
        span.emit(EventKind::ToolResult { block: block.id.clone(), failed: result.is_error, artifact: None });
        conversation.history.push_answer(name, &block);
    }
}

#[async_trait]
impl Host for TechniqueHost<'_> {
    async fn ask(&self, technique: &str, request: Request) -> Result<String> {
        let model = MeteredModel { caller: Caller::SubAgent, ..self.model.clone() };
        let reply = match model.call(&request, &self.span.for_actor(technique)).await {
            Err(ModelError::TooLarge { message, .. }) => return Err(TooLarge(message).into()),
            reply => reply?,
        };
        ensure!(!reply.truncated, "the model's answer was cut off");
        ensure!(!reply.message.text.trim().is_empty(), "the model answered nothing");
        Ok(reply.message.text)
    }

    /// The session may have renamed a tool that a server's prompt asks for.
    fn tool_named(&self, name: &str) -> Option<String> {
        self.available
            .iter()
            .find(|tool| tool.spec.name == name || tool.tool == name)
            .map(|tool| tool.spec.name.clone())
    }

    async fn search_tools(&self, query: String, limit: usize) -> Result<Vec<String>> {
        let tools: Vec<_> = self.available.iter().map(|it| tool_text(&it.connection.identity.name, &it.spec)).collect();
        let search = self.search.clone();
        let best = tokio::task::spawn_blocking(move || search.best(&tools, &[query], limit)).await??;
        Ok(best.concat().into_iter().map(|at| self.tools[at].name.clone()).collect())
    }
}

/// What tool search reads of a tool.
pub fn tool_text(server: &str, spec: &ToolSpec) -> ToolText {
    let arguments = spec.parameters["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone());
    let ToolSpec { name, description, .. } = spec.clone();
    ToolText { server: server.into(), name, description, arguments: arguments.collect() }
}
