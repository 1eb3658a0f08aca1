//! Reads `mcp.json`, which lists the third-party servers. People paste entries from the documentation of other MCP
//! hosts, so each host's spelling is accepted. A broken entry is an error only for its own server.

mod entry;
mod secrets;
#[cfg(test)]
mod tests;
mod variables;

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use copydesk_platform::{Env, files};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::host::{Endpoint, ProtocolRevision};

/// One server's entry, or what is wrong with it.
pub struct ConfiguredServer {
    pub name: String,
    pub endpoint: Result<Endpoint>,
    pub revision: Option<ProtocolRevision>,
    pub disabled_tools: Vec<String>,
}

pub fn read_config(path: &Path, env: &Env) -> Result<Vec<ConfiguredServer>> {
    let Some(text) = files::read_text(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(Vec::new()) };
    // JSON5, because VS Code and Zed allow comments and trailing commas.
    let json: Value = json5::from_str(&text).map_err(|error| anyhow!("{}: {error}", path.display()))?;
    let top = json.as_object().with_context(|| format!("{}, line 1: expected an object", path.display()))?;
    let lists = server_lists(top);
    ensure!(!lists.is_empty(), "{}, line 1: expected the servers inside \"mcpServers\" or \"servers\"", path.display());
    let home = path.parent().unwrap_or(path);
    let configured = |(name, entry): (&String, &Value)| {
        let line = files::line_at(&text, text.find(&format!("\"{name}\"")).unwrap_or(0));
        ConfiguredServer {
            name: name.clone(),
            endpoint: entry::endpoint(entry, env, home).with_context(|| format!("{}, line {line}", path.display())),
            revision: ProtocolRevision::deserialize(&entry["protocol"]).ok(),
            disabled_tools: entry::disabled_tools(entry),
        }
    };
    Ok(lists.into_iter().flatten().map(configured).collect())
}

/// The objects that map names to entries: those under a key that hosts use for that, or else `object` itself.
fn server_lists(object: &Map<String, Value>) -> Vec<&Map<String, Value>> {
    let mut lists = Vec::new();
    for (key, inner) in object.iter().filter_map(|(key, value)| Some((entry::plain_key(key), value.as_object()?))) {
        if key == "servers" || key == "contextservers" || key.ends_with("mcpservers") {
            lists.push(inner);
        } else if key == "mcp" {
            lists.extend(server_lists(inner));
        }
    }
    if lists.is_empty() && (object.is_empty() || object.values().any(entry::is_entry)) {
        lists.push(object);
    }
    lists
}
