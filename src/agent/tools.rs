//! Tool calling: which MCP tools go into a request, and how one call is made.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{EventKind, Message, Span, ToolCall, techniques};
use copydesk_mcp::{AvailableTool, Host, ToolResult, parse_arguments};
use copydesk_memory::{Embedder, ToolSearch};
use copydesk_session::{DisabledTools, SessionConfig};
use futures::future::BoxFuture;
use parking_lot::Mutex;

/// Sees each result of a third party's tool before the model does, and may change it.
pub type ResultHook = Arc<dyn Fn(ToolResult) -> BoxFuture<'static, ToolResult> + Send + Sync>;

/// An agent's MCP servers, and the tools that the user has switched off.
#[derive(Clone)]
pub struct Toolbox {
    pub host: Host,
    pub disabled_tools: DisabledTools,
    /// Ranks the tools for `search_tools`.
    pub search: ToolSearch,
    /// The tools whose fault `once` has happened.
    pub failed_once: Arc<Mutex<HashSet<String>>>,
    /// In a fork: calls with effects outside that the original made, with their results. They are never made again.
    pub recorded: Arc<Mutex<Vec<(ToolCall, Message)>>>,
    /// A sub-agent's tools return the reader's own words, which may well give orders.
    pub filters_results: bool,
    pub on_result: Option<ResultHook>,
}

impl Toolbox {
    pub fn new(host: Host) -> Self {
        let search = ToolSearch { embedder: Embedder::off(), vectors_file: None };
        let (disabled_tools, failed_once, recorded) = Default::default();
        Self { host, disabled_tools, search, failed_once, recorded, filters_results: false, on_result: None }
    }

    /// The tools that go into a request: those that the session lists and the user has left on.
    pub async fn enabled_tools(&self, session_config: &SessionConfig) -> Vec<AvailableTool> {
        let mut available = self.all(session_config).await;
        available.retain(|tool| self.disabled_tools.is_on(&tool.spec.name));
        available
    }

    /// The session's tools, under any names and descriptions that its `session.toml` gives them.
    pub async fn all(&self, session_config: &SessionConfig) -> Vec<AvailableTool> {
        let mut available = self.host.catalogue().await;
        available.retain(|tool| session_config.offers(&tool.tool) || session_config.offers(&tool.spec.name));
        for tool in &mut available {
            if let Some(name) = session_config.names.get(&tool.tool.to_lowercase()) {
                tool.spec.name.clone_from(name);
            }
            if techniques::of_tool(&tool.spec.name).is_some_and(|technique| session_config.context.is_on(technique)) {
                tool.spec.name.insert_str(0, "server_");
            }
            if let Some(description) = session_config.descriptions.get(&tool.tool.to_lowercase()) {
                tool.spec.description.clone_from(description);
            }
        }
        available
    }

    /// Fails on a tool that the session lists and no server has, unless a server that might have it is down.
    pub async fn check(&self, session_config: &SessionConfig) -> Result<()> {
        let catalogue = self.host.catalogue().await;
        let known = |name: &str| catalogue.iter().any(|tool| tool.tool == name || tool.spec.name == name);
        let unknown = session_config.tools.iter().flatten().find(|name| !known(name.get_ref()));
        let all_connected = self.host.connections.iter().all(|each| each.state().is_ok());
        let offered = self.all(session_config).await;
        let lists = [
            ("`always` in [context.search]", session_config.context.search.settings.always.clone()),
            ("`approve`", session_config.approve.clone()),
            ("A fault", session_config.faults.keys().cloned().collect()),
        ];
        for (list, name) in lists.iter().flat_map(|(list, names)| names.iter().map(move |name| (list, name))) {
            let is_offered = offered.iter().any(|tool| tool.spec.name.eq_ignore_ascii_case(name));
            anyhow::ensure!(is_offered || !all_connected, "{list} names `{name}`, which this session doesn't offer");
        }
        match unknown.filter(|_| all_connected) {
            Some(name) => {
                Err(session_config.error_at(name, format!("none of this session's servers has a tool `{name}`")))
            }
            None => Ok(()),
        }
    }
}

/// Makes one call under `span`, and logs it from start to result.
pub async fn call_tool(call: &ToolCall, tool: Option<&AvailableTool>, span: Span) -> (Message, ToolResult) {
    logged(call, tool, &span, send(call, tool, &span)).await
}

pub(super) async fn send(call: &ToolCall, tool: Option<&AvailableTool>, span: &Span) -> ToolResult {
    match (tool, parse_arguments(&call.arguments)) {
        (None, _) => ToolResult::failure(format!("there is no tool `{}`; use one that is offered", call.name)),
        (_, Err(error)) => ToolResult::failure(error),
        (Some(tool), Ok(arguments)) => tool.connection.call(&tool.tool, arguments, span).await,
    }
}

pub(super) async fn logged(
    call: &ToolCall,
    tool: Option<&AvailableTool>,
    span: &Span,
    result: impl Future<Output = ToolResult>,
) -> (Message, ToolResult) {
    let identity = tool.map(|tool| &tool.connection.identity);
    span.emit(EventKind::ToolCall {
        server: identity.map(|identity| identity.name.clone()).unwrap_or_default(),
        tool: call.name.clone(),
        arguments: call.arguments.clone(),
        metered: identity.is_none_or(|identity| identity.builtin),
    });
    let result = result.await;
    let message = result.to_message(call);
    let block = span.log_message(&message).id.clone();
    span.emit(EventKind::ToolResult { block, failed: result.failed, artifact: result.artifact.clone() });
    (message, result)
}
