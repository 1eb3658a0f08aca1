//! The tools that the gateway lists: the servers' own or, with `+search`, a search and two tools that call what it finds.
//! With `+offload` there is one more, which reads a large result back.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use copydesk_context::techniques::{Technique, gateway, offload, search};
use copydesk_context::{ToolCall, ToolSpec};
use copydesk_mcp::{AvailableTool, CallContext, HostHandler, Tool, ToolOutput, parse_arguments};
use copydesk_session::SessionConfig;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Approval, Client};
use super::offloaded::Offloaded;
use crate::agent::{Toolbox, tool_text};

pub struct Tools {
    toolbox: Toolbox,
    config: Arc<SessionConfig>,
    client: Arc<Client>,
    /// As of the last search. A server may add tools later, and a search finds those too.
    available: Mutex<Arc<Vec<AvailableTool>>>,
    offloaded: Offloaded,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl Tools {
    pub async fn listed(toolbox: Toolbox, config: Arc<SessionConfig>, client: Arc<Client>) -> Vec<Tool> {
        let available = catalogue(&toolbox, &config).await;
        let (search, offload) = (config.context.search.clone(), config.context.offload.clone());
        let tools = Arc::new(Self {
            toolbox,
            config,
            client,
            available: available.clone().into(),
            offloaded: Offloaded::default(),
        });

        let mut servers: Vec<_> = available.iter().map(|tool| tool.connection.identity.name.as_str()).collect();
        servers.dedup();
        let mut own = if search.on { gateway::tools(&servers) } else { Vec::new() };
        own.extend(offload.settings.tool(&servers).filter(|_| offload.on));
        let is_listed = |tool: &&AvailableTool| {
            !search.on || search.settings.always.iter().any(|name| name.eq_ignore_ascii_case(&tool.spec.name))
        };
        if search.on {
            // A large catalogue takes seconds to embed, which the first search would otherwise wait for.
            let (tools, available) = (tools.clone(), available.clone());
            std::thread::spawn(move || tools.best(&available, "warm".into()));
        }
        let relayed = available.iter().filter(is_listed).map(|tool| tools.relayed(tool));
        own.into_iter().map(|spec| tools.own(spec)).chain(relayed).collect()
    }

    fn own(self: &Arc<Self>, ToolSpec { name, description, parameters }: ToolSpec) -> Tool {
        let changes_things = name == gateway::CALL;
        let annotations = json!({"readOnlyHint": !changes_things, "destructiveHint": changes_things});
        let definition =
            json!({"name": name, "description": description, "inputSchema": parameters, "annotations": annotations});
        let tools = self.clone();
        Tool::relayed(definition, move |call, arguments| {
            let (tools, name) = (tools.clone(), name.clone());
            async move {
                match name.as_str() {
                    search::TOOL => tools.search(arguments).await.map(Into::into),
                    offload::TOOL => tools
                        .config
                        .context
                        .offload
                        .settings
                        .read(arguments, |it| tools.offloaded.get(it))
                        .map(Into::into),
                    _ => tools.call_by_name(call, arguments, changes_things).await,
                }
            }
        })
    }

    /// A server's tool as that server lists it, but for what the session changes.
    fn relayed(self: &Arc<Self>, tool: &AvailableTool) -> Tool {
        let mut definition = tool.connection.definition(&tool.tool);
        definition["name"] = json!(tool.spec.name);
        definition["description"] = json!(tool.spec.description);
        if definition["annotations"]["readOnlyHint"] == true {
            definition["annotations"]["readOnlyHint"] = tool.read_only.into();
        }
        if let Some(fields) = definition.as_object_mut() {
            // The gateway runs no call as a task, and a preview would not fit an output schema.
            fields.retain(|key, _| key != "execution" && !(key == "outputSchema" && self.config.context.offload.on));
        }
        let approval = if tool.read_only { Approval::Never } else { Approval::OfThisTool };
        let (tools, tool) = (self.clone(), tool.clone());
        Tool::relayed(definition, move |call, arguments| {
            let (tools, tool) = (tools.clone(), tool.clone());
            async move { tools.call(call, &tool, arguments.to_string(), approval).await }
        })
    }

    async fn search(self: Arc<Self>, arguments: Value) -> Result<String> {
        let available = catalogue(&self.toolbox, &self.config).await;
        *self.available.lock() = available.clone();
        let (names, query) = search::wanted(arguments, |name| position(&available, name).is_some())?;
        let mut found: Vec<_> = names.iter().filter_map(|name| position(&available, name)).collect();
        if let Some(query) = query {
            let available = available.clone();
            let best = tokio::task::spawn_blocking(move || self.best(&available, query)).await??;
            found.extend(best.into_iter().filter(|at| !found.contains(at)).collect::<Vec<_>>());
        }
        let lines: Vec<_> =
            found.iter().map(|at| gateway::definition(&available[*at].spec, available[*at].read_only)).collect();
        Ok(if lines.is_empty() { search::NOTHING_FOUND.into() } else { lines.join("\n") })
    }

    fn best(&self, available: &[AvailableTool], query: String) -> Result<Vec<usize>> {
        let texts: Vec<_> = available.iter().map(|it| tool_text(&it.connection.identity.name, &it.spec)).collect();
        Ok(self.toolbox.search.best(&texts, &[query], self.config.context.search.settings.limit.max(1))?.concat())
    }

    async fn call_by_name(&self, call: CallContext, arguments: Value, may_change_things: bool) -> Result<ToolOutput> {
        let NamedCall { name, arguments } = NamedCall::deserialize(arguments)
            .context("give the tool's `name`, and put its own arguments in `arguments`")?;
        let available = self.available.lock().clone();
        let found = position(&available, &name).map(|at| &available[at]);
        let tool = found.with_context(|| format!("there is no tool `{name}`; find one with {}", search::TOOL))?;
        ensure!(tool.read_only || may_change_things, "{name} is not read-only; call it with {}", gateway::CALL);
        // Models often write a nested object as a string.
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        self.call(call, tool, arguments, if may_change_things { Approval::OfAnyTool } else { Approval::Never }).await
    }

    async fn call(
        &self,
        call: CallContext,
        tool: &AvailableTool,
        arguments: String,
        approval: Approval,
    ) -> Result<ToolOutput> {
        let open = self.client.begin(Some(call), approval);
        let connection = &tool.connection;
        // The host asks before any other tool.
        if !tool.read_only && connection.definition(&tool.tool)["annotations"]["readOnlyHint"] == true {
            let arguments = parse_arguments(&arguments)?.into();
            self.client.approve_call(&connection.identity, &tool.tool, &arguments, &open.span).await?;
        }
        let call = ToolCall { id: String::new(), name: tool.spec.name.clone(), arguments };
        let output = ToolOutput::from(self.toolbox.run_for_result(&call, Some(tool), &self.config, &open.span).await);
        let (offload, text) = (&self.config.context.offload, output.text());
        let Some(preview) = offload.on.then(|| offload.settings.preview_if_large(&text)).flatten() else {
            return Ok(output);
        };
        self.offloaded.keep(&text);
        Ok(output.with_text_alone(preview))
    }
}

/// The tool of this name, or else the only one that its server calls so.
fn position(available: &[AvailableTool], name: &str) -> Option<usize> {
    available.iter().position(|tool| tool.spec.name == name).or_else(|| {
        let mut alike = available.iter().enumerate().filter(|(_, tool)| tool.tool == name);
        alike.next().filter(|_| alike.next().is_none()).map(|(at, _)| at)
    })
}

/// The session's tools. One that it lists under `approve` is not shown as read-only, whatever its server says.
async fn catalogue(toolbox: &Toolbox, config: &SessionConfig) -> Arc<Vec<AvailableTool>> {
    let mut available = toolbox.all(config).await;
    for tool in &mut available {
        tool.read_only &= !config.approve.contains(&tool.tool);
        if config.context.search.on && [gateway::CALL, gateway::CALL_READ_ONLY].contains(&tool.spec.name.as_str()) {
            tool.spec.name.insert_str(0, "server_");
        }
    }
    Arc::new(available)
}
