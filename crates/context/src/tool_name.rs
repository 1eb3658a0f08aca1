//! Other hosts put a tool's server in front of its name: `mcp__server__tool`, `server__tool` or `my_server-my_tool`.

use crate::message::ToolSpec;

pub fn server_of(tool: &str) -> Option<&str> {
    split(tool).map(|(server, _)| server)
}

pub fn without_server(tool: &str) -> &str {
    split(tool).map_or(tool, |(_, name)| name)
}

/// Whether `tool` is one that the provider runs, and `called` a call of it. Such a tool has no schema, and is named for
/// a remote server or by a type with a version, such as `web_search_preview`.
pub fn is_run_by_provider(tool: &ToolSpec, called: &str) -> bool {
    let is_alike = || tool.name.starts_with(called) || called.ends_with(&tool.name);
    tool.parameters.is_null() && tool.description.is_empty() && (server_of(called) == Some(&tool.name) || is_alike())
}

fn split(tool: &str) -> Option<(&str, &str)> {
    let name = tool.strip_prefix("mcp__").unwrap_or(tool);
    // With no underscore anywhere, a hyphen only joins the words of a name, as in `read-file`.
    let hyphenated = || name.rsplit_once('-').filter(|_| name.contains('_'));
    name.split_once("__").or_else(hyphenated).filter(|(server, tool)| !server.is_empty() && !tool.is_empty())
}
