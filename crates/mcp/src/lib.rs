//! The Model Context Protocol, on rmcp: the host that calls servers, and the framework that the built-in servers use.
//! Both support two protocol revisions: 2025-11-25, which starts with a handshake, and 2026-07-28, which is stateless.

// Sampling and logging are deprecated in 2026-07-28 but still work, and the workshop teaches them.
#![allow(deprecated)]

mod arguments;
mod config;
mod content;
mod host;
mod server;
mod status;
#[cfg(test)]
mod tests;

pub use config::{ConfiguredServer, read_config};
pub use host::{
    AvailablePrompt, AvailableTool, ChildCommand, Endpoint, Host, HostHandler, Login, Process, ProtocolRevision,
    ServerIdentity, ServerSpec, ToolResult, parse_arguments,
};
pub use server::{
    CallContext, HttpListener, NoArguments, Prompt, PromptArguments, Resource, Server, Tool, ToolOutput,
    has_bearer_token,
};
pub use status::{ServerStatus, ToolStatus};

/// Keys that our host and our servers add to `_meta`. No model sees them, and other peers ignore them.
mod meta {
    /// On a request: the span that it belongs to, so that its frames land on the right row.
    pub const SPAN: &str = "copydesk/span";
    /// On a request to one of our servers: the dollars left. It also asks for the server's events.
    pub const BUDGET: &str = "copydesk/budget";
    /// On a progress notification: one event of a sub-agent.
    pub const EVENT: &str = "copydesk/event";
    /// Stands for a large `structuredContent` while it passes through rmcp. Its value is that JSON, as text.
    pub const UNPARSED: &str = "copydesk/unparsed";
    /// On a result: the tool's artifact. Stored traces hold it under this name.
    pub const ARTIFACT: &str = "copydesk/galley";
}

/// The name that a built-in server reports to its clients.
fn own_name(server: &str) -> String {
    format!("copydesk-{server}")
}

/// rmcp's types are built from the JSON that the specification shows, which is also what the trace shows.
fn typed<T: serde::de::DeserializeOwned>(json: serde_json::Value) -> Result<T, rmcp::ErrorData> {
    serde_json::from_value(json).map_err(|error| rmcp::ErrorData::internal_error(error.to_string(), None))
}
