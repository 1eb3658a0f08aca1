//! Merges every server's tools into one list, under unique names that any provider accepts.

use std::collections::HashSet;
use std::sync::Arc;

use copydesk_context::{ToolSpec, plain_schema};
use serde_json::Value;

use super::connection::Connection;

/// Providers take letters, digits, `_` and `-`, and at most this many.
const MAX_NAME: usize = 64;

/// A tool that the agent can call, and the connection that serves it.
#[derive(Clone)]
pub struct AvailableTool {
    /// What the model sees.
    pub spec: ToolSpec,
    /// The name that its server knows it by.
    pub tool: String,
    pub read_only: bool,
    pub connection: Arc<Connection>,
}

pub(super) fn merge(connections: &[Arc<Connection>]) -> Vec<AvailableTool> {
    let tools = |each: &Arc<Connection>| {
        each.lists().tools.into_iter().map({
            let each = each.clone();
            move |tool| (each.clone(), tool)
        })
    };
    let mut all: Vec<(Arc<Connection>, Value)> = connections.iter().flat_map(tools).collect();
    all.retain(|(each, tool)| !each.disabled_tools.iter().any(|name| tool["name"] == *name));
    let text = |tool: &Value, key: &str| tool[key].as_str().unwrap_or_default().to_owned();
    let pairs: Vec<_> = all.iter().map(|(each, tool)| (each.identity.name.clone(), text(tool, "name"))).collect();
    let available = |((connection, tool), name): ((Arc<Connection>, Value), String)| AvailableTool {
        spec: ToolSpec {
            name,
            description: text(&tool, "description"),
            parameters: plain_schema(tool["inputSchema"].clone()),
        },
        tool: text(&tool, "name"),
        read_only: tool["annotations"]["readOnlyHint"] == true,
        connection,
    };
    all.into_iter().zip(safe_names(&pairs)).map(available).collect()
}

/// A name for each `(server, tool)`. Tools that would share one get their server's name in front.
fn safe_names(tools: &[(String, String)]) -> Vec<String> {
    let safe = |name: &str| -> String {
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(MAX_NAME).collect()
    };
    let plain: Vec<_> = tools.iter().map(|(_, tool)| safe(tool)).collect();
    let mut taken = HashSet::new();
    let name = |((server, tool), plain_name): (&(String, String), &String)| {
        let shared = plain.iter().filter(|other| *other == plain_name).count() > 1;
        let wanted = if shared { safe(&format!("{server}_{tool}")) } else { plain_name.clone() };
        let numbered = (2..).map(|number| format!("{wanted:.58}_{number}"));
        std::iter::once(wanted.clone()).chain(numbered).find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    tools.iter().zip(&plain).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_provider_safe_and_never_shared() {
        let long = "x".repeat(100);
        let tools = [("a", "files.read"), ("a", "search"), ("b c", "search"), ("a", "d.e"), ("a", "d_e"), ("a", &long)];
        let names = safe_names(&tools.map(|(server, tool)| (server.to_owned(), tool.to_owned())));
        assert_eq!(names, ["files_read", "a_search", "b_c_search", "a_d_e", "a_d_e_2", &long[..64]]);
    }
}
