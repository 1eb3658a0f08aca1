//! The MCP host: keeps one client for each server, merges their tools into one catalogue, and routes each request.

mod catalogue;
mod child;
mod client;
mod connect;
mod connection;
mod error;
mod handler;
mod http;
mod incoming;
mod inflight;
mod lists;
mod negotiate;
mod oauth;
mod result;
mod stdout;
mod traced_transport;

pub use catalogue::AvailableTool;
pub use child::{ChildCommand, Process};
pub use connect::{Endpoint, ProtocolRevision, ServerSpec};
pub use connection::Connection;
pub use handler::{HostHandler, ServerIdentity};
pub use lists::AvailablePrompt;
#[cfg(test)]
pub use lists::Lists;
pub use oauth::{Login, OAuthClient};
#[cfg(test)]
pub use result::MAX_RESULT;
pub use result::ToolResult;

use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_context::Span;
use serde_json::{Map, Value};

use crate::server::PromptArguments;

/// The connections of one agent.
#[derive(Clone)]
pub struct Host {
    pub connections: Vec<Arc<Connection>>,
}

impl Host {
    /// Connects to every server at once. One that fails is kept with its error, and offers nothing.
    pub async fn connect(specs: Vec<ServerSpec>, handler: Arc<dyn HostHandler>, span: &Span) -> Self {
        let opened = specs.into_iter().map(|spec| Connection::open(spec, handler.clone(), span));
        Self { connections: futures::future::join_all(opened).await }
    }

    /// Every tool that is available now. A server may change its list at any time.
    pub async fn catalogue(&self) -> Vec<AvailableTool> {
        futures::future::join_all(self.connections.iter().map(|connection| connection.refresh())).await;
        catalogue::merge(&self.connections)
    }

    pub fn prompts(&self) -> Vec<AvailablePrompt> {
        self.connections.iter().flat_map(|connection| connection.lists().prompts).collect()
    }

    pub async fn prompt(&self, name: &str, arguments: &PromptArguments, span: &Span) -> Result<String> {
        let has_prompt = |each: &&Arc<Connection>| each.lists().prompts.iter().any(|prompt| prompt.name == name);
        let connection = self.connections.iter().find(has_prompt);
        connection
            .with_context(|| format!("no server of this session has a prompt `{name}`"))?
            .prompt(name, arguments, span)
            .await
    }

    /// Reads a resource from the server that lists it or, for a template, from the first that it fits.
    pub async fn read(&self, uri: &str, span: &Span) -> Result<String> {
        let mut connections: Vec<_> = self.connections.iter().filter(|each| each.serves(uri)).collect();
        connections.sort_by_key(|each| !each.lists().resources.iter().any(|listed| listed == uri));
        let connection = connections.first().with_context(|| format!("no server of this session has {uri}"))?;
        connection.read(uri, span).await
    }

    /// Closes every connection, and waits until child processes are gone.
    pub async fn close(&self) {
        futures::future::join_all(self.connections.iter().map(|connection| connection.close())).await;
    }
}

/// A call's arguments as the model wrote them. Nothing means none; broken JSON never runs.
pub fn parse_arguments(text: &str) -> Result<Map<String, Value>> {
    if matches!(text.trim(), "" | "null") {
        return Ok(Map::new());
    }
    serde_json::from_str(text).context("the arguments are not a JSON object, so the tool was not run")
}
