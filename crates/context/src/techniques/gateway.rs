//! Tool search in the form that an MCP server can offer. A server can't change a request, and a client's cache breaks
//! when its list of tools changes. So the search returns definitions as a result, and two fixed tools make the calls.
//!
//! There are two because a client decides by a tool's annotations whether to ask its user first.

use serde_json::json;

use super::search::Search;
use super::technique::Technique;
use crate::message::ToolSpec;

pub const CALL: &str = "call_tool";
pub const CALL_READ_ONLY: &str = "call_read_only_tool";

/// The search tool, and the two that call what it finds.
pub fn tools(servers: &[&str]) -> Vec<ToolSpec> {
    let properties = json!({"name": {"type": "string"}, "arguments": {"type": "object"}});
    let caller = |name: &str, description: &str| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": ["name"]}),
    };
    let read_only = caller(CALL_READ_ONLY, "Call a tool that search_tools found, and marked read_only.");
    let any = caller(CALL, "Call any other tool that search_tools found.");
    Search::default().tool(servers).into_iter().chain([read_only, any]).collect()
}

/// One line of a search's result.
pub fn definition(ToolSpec { name, description, parameters }: &ToolSpec, is_read_only: bool) -> String {
    json!({"name": name, "read_only": is_read_only, "description": description, "parameters": parameters}).to_string()
}
