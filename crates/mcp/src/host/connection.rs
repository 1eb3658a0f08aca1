//! The connection to one server. Every request has an idle timeout, and a tool that is not read-only needs approval.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use copydesk_context::{Artifact, Message, Span};
use parking_lot::Mutex;
use rmcp::ServiceError;
use serde_json::{Map, Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::client::Client;
use super::connect::{Running, ServerSpec};
use super::error;
use super::handler::{HostHandler, ServerIdentity};
use super::inflight::InFlightCalls;
use super::lists::{Lists, list, listen};
use super::result::{ToolResult, within_limit};
use crate::arguments::tidy;
use crate::content::text_of;
use crate::server::PromptArguments;
use crate::{meta, own_name, typed};

/// A launcher such as `npx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(45);
/// Rounds of "input required" in one call.
const MAX_ROUNDS: usize = 50;

/// One server: its client if it connected, or else the reason why not.
pub struct Connection {
    pub identity: ServerIdentity,
    pub transport: &'static str,
    pub(super) disabled_tools: Vec<String>,
    client: Client,
    running: Mutex<Result<Arc<Running>, String>>,
    lists: Mutex<Lists>,
    _listening: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    pub async fn open(spec: ServerSpec, handler: Arc<dyn HostHandler>, span: &Span) -> Arc<Self> {
        let ServerSpec { identity, endpoint, revision, disabled_tools } = spec;
        let secrets = endpoint.as_ref().map(|endpoint| endpoint.secrets()).unwrap_or_default();
        let client = Client { calls: InFlightCalls::new(identity.clone(), span.clone(), secrets), handler };
        let transport = endpoint.as_ref().map_or("none", |endpoint| endpoint.transport_name());
        let connected = client.with_start_timeout(async {
            let running = endpoint?.connect(revision, &client).await?;
            check_identity(&identity, &running)?;
            let lists = list(&running).await?;
            Ok((Arc::new(running), lists))
        });
        let (running, lists) = match connected.await {
            Ok((running, lists)) => (Ok(running), lists),
            Err(error) => (Err(client.calls.with_stderr_tail(&error::describe(&error))), Lists::default()),
        };
        let _listening = running.as_deref().ok().and_then(listen);
        Arc::new(Self {
            identity,
            transport,
            disabled_tools,
            client,
            running: Mutex::new(running),
            lists: Mutex::new(lists),
            _listening,
        })
    }

    /// The protocol version in use, or why there is no connection.
    pub fn state(&self) -> Result<String, String> {
        let running = self.running.lock().clone()?;
        if running.service.is_transport_closed() {
            return Err(self.client.calls.with_stderr_tail("it has hung up") + "; /new starts it again");
        }
        Ok(running.service.peer_info().map(|info| info.protocol_version.to_string()).unwrap_or_default())
    }

    pub fn lists(&self) -> Lists {
        self.lists.lock().clone()
    }

    /// A tool as the server lists it, or null.
    pub fn definition(&self, tool: &str) -> Value {
        self.lists.lock().tools.iter().find(|listed| listed["name"] == tool).cloned().unwrap_or_default()
    }

    /// What the server tells a model about its use, as a message. It has a resource's role and not the system
    /// prompt's, since it is outside text.
    pub fn instructions(&self) -> Option<Message> {
        let text = self.running().ok()?.service.peer_info()?.instructions.clone()?;
        let uri = format!("instructions://{}", self.identity.name);
        (!text.trim().is_empty()).then(|| Message::resource(&uri, &within_limit(text)))
    }

    pub fn stderr(&self) -> Vec<String> {
        self.client.calls.stderr_lines()
    }

    /// Calls a tool. Whatever goes wrong comes back as a failed result, since every call needs an answer.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>, span: &Span) -> ToolResult {
        self.try_call(tool, arguments, span).await.unwrap_or_else(ToolResult::failure)
    }

    async fn try_call(&self, tool: &str, arguments: Map<String, Value>, span: &Span) -> Result<ToolResult> {
        let running = self.running()?;
        let handler = &self.client.handler;
        let listed = self.definition(tool);
        let mut arguments = Value::from(arguments);
        tidy(&mut arguments, &listed["inputSchema"]);
        handler.check_call(tool, &arguments)?;
        if listed["annotations"]["readOnlyHint"] != true {
            handler.approve_call(&self.identity, tool, &arguments, span).await?;
        }
        let mut meta = json!({meta::SPAN: span.id, "io.modelcontextprotocol/logLevel": "info"});
        if self.identity.builtin {
            meta[meta::BUDGET] = json!(handler.budget(span));
        }
        let params = typed(json!({"name": tool, "arguments": arguments, "_meta": meta}))?;
        let json = json!(
            self.with_idle_timeout(span, running.service.call_tool_with_mrtr_max_rounds(params, MAX_ROUNDS)).await?
        );
        let artifact = json["_meta"].get(meta::ARTIFACT).filter(|_| self.identity.builtin).map(Artifact::new);
        Ok(ToolResult::from_json(json, artifact))
    }

    pub async fn prompt(&self, name: &str, arguments: &PromptArguments, span: &Span) -> Result<String> {
        let params = typed(json!({"name": name, "arguments": arguments, "_meta": {meta::SPAN: span.id}}))?;
        let prompt = self.with_idle_timeout(span, self.running()?.service.get_prompt(params)).await?;
        Ok(within_limit(text_of(&prompt.messages.iter().map(|message| json!(message.content)).collect())))
    }

    pub async fn read(&self, uri: &str, span: &Span) -> Result<String> {
        let params = typed(json!({"uri": uri, "_meta": {meta::SPAN: span.id}}))?;
        let resource = self.with_idle_timeout(span, self.running()?.service.read_resource(params)).await?;
        Ok(within_limit(text_of(&json!(resource.contents))))
    }

    pub fn serves(&self, uri: &str) -> bool {
        let fits = |listed: &String| listed.split_once('{').map_or(listed == uri, |(start, _)| uri.starts_with(start));
        self.lists.lock().resources.iter().any(fits)
    }

    pub(super) async fn refresh(&self) {
        if self.client.calls.take_lists_changed()
            && let Ok(running) = self.running()
            && let Ok(lists) = self.client.with_start_timeout(list(&running)).await
        {
            *self.lists.lock() = lists;
        }
    }

    /// Closes a child's stdin, then ends its process group.
    pub async fn close(&self) {
        let running = std::mem::replace(&mut *self.running.lock(), Err("closed".into()));
        match running.map(Arc::try_unwrap) {
            Ok(Ok(running)) => drop(running.service.cancel().await),
            Ok(Err(shared)) => shared.service.cancellation_token().cancel(),
            Err(_) => {}
        }
    }

    fn running(&self) -> Result<Arc<Running>> {
        let running = self.state().and_then(|_| self.running.lock().clone());
        running.map_err(|error| anyhow!("the server {} is not connected: {error}", self.identity.name))
    }

    async fn with_idle_timeout<T>(
        &self,
        span: &Span,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T> {
        let calls = &self.client.calls;
        let idle_timeout = self.client.handler.idle_timeout();
        let name = &self.identity.name;
        match calls.run_with_timeout(span, idle_timeout, request).await {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(ServiceError::McpError(error))) => bail!("{}", error.message),
            Some(Err(error)) => {
                bail!("the server {name} failed: {}", calls.with_stderr_tail(&error::describe(&error.into())))
            }
            None => bail!("the server {name} was silent for {} s", idle_timeout.as_secs_f32()),
        }
    }
}

impl Client {
    async fn with_start_timeout<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let within = START_TIMEOUT.min(self.handler.idle_timeout());
        tokio::time::timeout(within, work).await.map_err(|_| anyhow!("no answer within {} s", within.as_secs_f32()))?
    }
}

/// Built-in servers need no tool approval, so a third-party server that was given one's name must not pass for it.
fn check_identity(identity: &ServerIdentity, running: &Running) -> Result<()> {
    let reported = running.service.peer_info().and_then(|info| Some(info.server_info.as_ref()?.name.clone()));
    ensure!(
        !identity.builtin || reported == Some(own_name(&identity.name)),
        "`{}` names one of copydesk's own servers, and this one calls itself `{}`; rename it in mcp.json, or fix its address",
        identity.name,
        reported.unwrap_or_default()
    );
    Ok(())
}
