//! The gateway: offers a session's servers to any MCP client as one server, with the session's techniques applied.
//!
//! Its list of tools is fixed when it starts, because a change would break the client's whole prompt cache. A server
//! never sees the conversation, so only the techniques that work on definitions and on new results can be applied here.

mod client;
mod offloaded;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail, ensure};
use copydesk_context::Log;
use copydesk_mcp::{AvailablePrompt, Endpoint, Host, Prompt, Resource, Server};
use copydesk_session::SessionConfig;

use crate::agent::Toolbox;
use crate::runtime::{Runtime, ServerRegistry};
use crate::servers::ServerState;
use client::{Approval, Client};
use tools::Tools;

const TECHNIQUES: [&str; 2] = ["search", "offload"];
/// Tells a child which gateways it runs under, a line for each.
const ABOVE: &str = "COPYDESK_GATEWAYS";

/// The server for clients, and its own connections.
pub struct Gateway {
    pub server: Server,
    pub host: Host,
}

impl Gateway {
    /// Connects to the session's servers. `tell` is given what the user should know.
    pub async fn open(
        runtime: &Runtime,
        state: &ServerState,
        config: Arc<SessionConfig>,
        tell: impl Fn(String),
    ) -> Result<Self> {
        if let Some((name, _)) = config.context.on().find(|(name, _)| !TECHNIQUES.contains(name)) {
            bail!("+{name} needs the conversation, which no MCP server sees; `serve` applies +search and +offload");
        }
        state.filters_injections.store(config.injection_filter, Ordering::Relaxed);
        let mut specs =
            ServerRegistry::new(runtime, state).for_session(&config).resolve_all(&config, config.protocol)?;
        // A client's file that is pasted into mcp.json may hold the gateway's own entry.
        let above = runtime.backend.config.env.get(ABOVE).unwrap_or_default();
        let is_its_own_server = above.lines().any(|id| id == config.base_id());
        ensure!(!is_its_own_server, "{} is among its own servers; take its entry out of mcp.json", config.id);
        for spec in &mut specs {
            if let Ok(Endpoint::Child(child)) = &mut spec.endpoint {
                child.variables.insert(ABOVE.into(), format!("{above}\n{}", config.base_id()));
            }
        }
        let client = Arc::new(Client::new(runtime.clone(), config.clone()));
        let host = Host::connect(specs, client.clone(), &Log::default().span("gateway")).await;
        for connection in &host.connections {
            let error = connection.state().err().map(|error| runtime.backend.config.env.redact(&error));
            let name = &connection.identity.name;
            error
                .into_iter()
                .for_each(|error| tell(format!("{name} is not connected, so its tools are missing: {error}")));
        }
        ensure!(host.connections.iter().any(|each| each.state().is_ok()), "no server of {} is connected", config.id);
        let toolbox = Toolbox { search: runtime.tool_search(), filters_results: true, ..Toolbox::new(host.clone()) };
        toolbox.check(&config).await?;

        let tools = Tools::listed(toolbox, config, client.clone()).await;
        let instructions: Vec<_> = host.connections.iter().filter_map(|each| Some(each.instructions()?.text)).collect();
        let mut server = Server::new("gateway", tools).with_prompts(prompts(&host, &client));
        server.resources = resources(&host, &client);
        server.instructions = (!instructions.is_empty()).then(|| instructions.join("\n"));
        Ok(Self { server, host })
    }
}

fn prompts(host: &Host, client: &Arc<Client>) -> Vec<Prompt> {
    let mut listed = host.prompts();
    let mut names = HashSet::new();
    listed.retain(|prompt| names.insert(prompt.name.clone()));
    let relay = |prompt: &AvailablePrompt| {
        let (host, client, name) = (host.clone(), client.clone(), prompt.name.clone());
        let argument =
            |(name, is_required): &(String, bool)| if *is_required { name.clone() } else { format!("{name}?") };
        let arguments = prompt.arguments.iter().map(argument).collect();
        Prompt::relayed(name.clone(), prompt.description.clone(), arguments, move |call, arguments| {
            let (host, name, open) = (host.clone(), name.clone(), client.begin(Some(call), Approval::Never));
            async move { host.prompt(&name, &arguments, &open.span).await }
        })
    };
    listed.iter().map(relay).collect()
}

fn resources(host: &Host, client: &Arc<Client>) -> Vec<Resource> {
    let runtime = tokio::runtime::Handle::current();
    let relay = |uri: String| {
        let (host, client, runtime) = (host.clone(), client.clone(), runtime.clone());
        // A resource is read on a thread that may block.
        Resource::relayed(uri, move |uri| runtime.block_on(host.read(uri, &client.begin(None, Approval::Never).span)))
    };
    host.connections.iter().flat_map(|connection| connection.lists().resources).map(relay).collect()
}
