//! Tool search, or deferred loading: a tool's definition stays out of the request until the agent has found it with a
//! search tool. Definitions come first in a request, so each one that is loaded breaks the whole prompt cache.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pieces::beginning;
use super::technique::{Technique, Turn};
use crate::message::ToolSpec;

pub const TOOL: &str = "search_tools";
pub const NOTHING_FOUND: &str = "No tool was found. Try a query in other words.";
/// The most tokens that the search tool spends on naming the servers.
const SERVER_NAMES: u32 = 100;

/// `[context.search]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// The most tools that one search in words loads.
    pub limit: usize,
    /// Tools that are offered from the start.
    pub always: Vec<String>,
}

impl Default for Search {
    fn default() -> Self {
        Self { limit: 5, always: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Arguments {
    query: Option<String>,
    names: Option<Vec<String>>,
}

#[async_trait]
impl Technique for Search {
    fn description(&self) -> &'static str {
        "Tool definitions stay out until the agent finds them"
    }

    fn what_if(&self) -> Option<&'static str> {
        Some("tools on demand")
    }

    fn offers(&self, turn: &Turn<'_>) -> Option<BTreeSet<String>> {
        let found = turn.memos::<Vec<String>>().concat();
        Some(turn.history().called_tools().iter().chain(&self.always).cloned().chain(found).collect())
    }

    /// It names the servers, so that the model knows what there is to look for.
    fn tool(&self, servers: &[&str]) -> Option<ToolSpec> {
        let all = servers.join(", ");
        let servers = match all.is_empty() {
            true => String::new(),
            false => match beginning(&all, SERVER_NAMES) {
                named if named == all => format!(" Servers: {named}."),
                named => format!(" Servers: {named}and more."),
            },
        };
        let properties = json!({
            "query": {"type": "string", "description": "What the tool must do"},
            "names": {"type": "array", "items": {"type": "string"}, "description": "Or tools' exact names"},
        });
        Some(ToolSpec {
            name: TOOL.into(),
            description: format!("Most tools are hidden. Find those that you need, and then call them.{servers}"),
            parameters: json!({"type": "object", "properties": properties}),
        })
    }

    /// Exact names need no ranking, and so nothing is embedded for them.
    async fn answer(&self, arguments: Value, turn: &mut Turn<'_>) -> Result<String> {
        let (names, query) = wanted(arguments, |name| turn.host.tool_named(name).is_some())?;
        let mut found: Vec<_> = names.iter().filter_map(|name| turn.host.tool_named(name)).collect();
        if let Some(query) = query {
            found.extend(turn.host.search_tools(query, self.limit.max(1)).await?);
        }
        turn.remember(&found);
        Ok(match found.is_empty() {
            true => NOTHING_FOUND.into(),
            false => format!("You can now call: {}", found.join(", ")),
        })
    }
}

/// The names that a call of the search tool gives, and its query, unless that is itself a tool's name.
pub fn wanted(arguments: Value, is_name: impl Fn(&str) -> bool) -> Result<(Vec<String>, Option<String>)> {
    let Arguments { query, names } = Arguments::deserialize(arguments).context("the arguments don't fit the schema")?;
    let mut names = names.unwrap_or_default();
    let mut query = query.filter(|query| !query.trim().is_empty());
    ensure!(query.is_some() || !names.is_empty(), "give a query, or the names of tools");
    names.extend(query.take_if(|query| is_name(query)));
    Ok((names, query))
}
