//! The state of a server and its tools, as plain data for the servers screen and `mcp list`.

use copydesk_context::ToolSpec;
use serde::Serialize;

use crate::host::AvailablePrompt;

/// An MCP server, with what it offers and whether it is connected.
#[derive(Clone, Debug)]
pub struct ServerStatus {
    pub name: String,
    pub builtin: bool,
    pub transport: &'static str,
    /// The protocol version, or why there is no connection.
    pub state: Result<String, String>,
    pub stderr: Vec<String>,
    /// What the server tells the model about its use, and what that costs on every request.
    pub instructions: Option<(String, u32)>,
    pub tools: Vec<ToolStatus>,
    pub prompts: Vec<AvailablePrompt>,
    pub resources: Vec<String>,
}

/// One tool of a server, as the model would see it.
#[derive(Clone, Debug, Serialize)]
pub struct ToolStatus {
    #[serde(flatten)]
    pub spec: ToolSpec,
    /// The name that its server knows it by.
    pub tool: String,
    pub read_only: bool,
    /// What its definition costs on every request.
    pub tokens: u32,
    /// The keywords that its schema loses, since the model's provider refuses them.
    pub dropped_keywords: Vec<String>,
}
