//! The status of a session's servers, as plain data for the servers screen and `mcp list`.

use std::collections::BTreeSet;

use copydesk_context::{Caller, Request, count_message, count_tool};
use copydesk_mcp::{AvailableTool, Host, ServerStatus, ToolStatus};
use serde_json::Value;

use super::session::Session;

impl Session {
    /// The session's servers, once a command has connected them.
    pub async fn server_statuses(&self) -> Vec<ServerStatus> {
        let Some(toolbox) = self.connected.as_ref().map(|connected| &connected.agent.toolbox) else {
            return Vec::new();
        };
        self.statuses_of(&toolbox.host, &toolbox.all(&self.session_config).await)
    }

    pub fn statuses_of(&self, host: &Host, available: &[AvailableTool]) -> Vec<ServerStatus> {
        let redact = |text: String| self.runtime.backend.config.env.redact(&text);
        let model = self.runtime.models.of(Caller::Agent);
        let status = |tool: &AvailableTool| {
            let request = Request { tools: vec![tool.spec.clone()], ..Request::default() };
            let spec = model.prepare(&request).tools[0].clone();
            ToolStatus {
                tool: tool.tool.clone(),
                read_only: tool.read_only,
                tokens: count_tool(&spec),
                dropped_keywords: missing_keys(&tool.spec.parameters, &spec.parameters).into_iter().collect(),
                spec,
            }
        };
        let statuses = host.connections.iter().map(|connection| ServerStatus {
            name: connection.identity.name.clone(),
            builtin: connection.identity.builtin,
            transport: connection.transport,
            state: connection.state().map_err(redact),
            stderr: connection.stderr().into_iter().map(redact).collect(),
            instructions: connection
                .instructions()
                .map(|message| (redact(message.resource_text().into()), count_message(&message))),
            tools: available
                .iter()
                .filter(|tool| tool.connection.identity.name == connection.identity.name)
                .map(status)
                .collect(),
            prompts: connection.lists().prompts,
            resources: connection.lists().resources,
        });
        statuses.collect()
    }
}

/// The keys, at any depth, that `whole` has and `sent` lacks.
fn missing_keys(whole: &Value, sent: &Value) -> BTreeSet<String> {
    match whole {
        Value::Object(fields) => {
            let missing = |(key, value): (&String, &Value)| {
                sent.get(key).map_or_else(|| [key.clone()].into(), |sent| missing_keys(value, sent))
            };
            fields.iter().flat_map(missing).collect()
        }
        Value::Array(items) => items.iter().enumerate().flat_map(|(at, item)| missing_keys(item, &sent[at])).collect(),
        _ => BTreeSet::new(),
    }
}
