//! One server's connection: what it lists, and the requests that we make of it, each with a deadline.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use rmcp::ServiceError;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::client::Client;
use super::connect::Running;
use super::tap::Switchboard;
use super::{Guest, Hospitality, Invitation, PromptOffer, ToolResult, text_of, within_limit};
use crate::mcp::{Arguments, meta, typed};
use crate::trace::{Galley, Span};

/// A request fails after this long without a sign of life. The clock stops while the server waits for us.
const PATIENCE: Duration = Duration::from_secs(300);
/// Rounds of "input required" in one call.
const MAX_ROUNDS: usize = 50;

pub struct Connection {
    pub guest: Guest,
    pub transport: &'static str,
    client: Client,
    running: Mutex<Result<Arc<Running>, String>>,
    lists: Mutex<Lists>,
}

#[derive(Clone, Default)]
pub struct Lists {
    /// Definitions as the server sent them.
    pub tools: Vec<Value>,
    pub prompts: Vec<PromptOffer>,
    /// URIs, and URI templates.
    pub resources: Vec<String>,
}

impl Connection {
    pub async fn open(invitation: Invitation, hospitality: Arc<dyn Hospitality>, span: &Span) -> Arc<Self> {
        let Invitation { guest, endpoint, era } = invitation;
        let client =
            Client { board: Switchboard::new(guest.clone(), span.clone()), hospitality, our_turn: Arc::default() };
        let transport = endpoint.as_ref().map_or("none", |endpoint| endpoint.in_words());
        let connected = async {
            let running = endpoint?.connect(era, &client).await?;
            let lists = tokio::time::timeout(PATIENCE, list(&running)).await??;
            anyhow::Ok((Arc::new(running), lists))
        };
        let (running, lists) = match connected.await {
            Ok((running, lists)) => (Ok(running), lists),
            Err(error) => {
                let last_words = client.board.stderr_lines().pop().map(|line| format!(" (it said: {line})"));
                (Err(format!("{error:#}{}", last_words.unwrap_or_default())), Lists::default())
            }
        };
        Arc::new(Self { guest, transport, client, running: Mutex::new(running), lists: Mutex::new(lists) })
    }

    /// The protocol version in use, or why there is no connection.
    pub fn state(&self) -> Result<String, String> {
        let running = self.running.lock().clone()?;
        if running.is_transport_closed() {
            return Err("it has hung up; /new starts it again".into());
        }
        Ok(running.peer_info().map(|info| info.protocol_version.to_string()).unwrap_or_default())
    }

    pub fn lists(&self) -> Lists {
        self.lists.lock().clone()
    }

    pub fn stderr(&self) -> Vec<String> {
        self.client.board.stderr_lines()
    }

    /// Calls a tool. Whatever goes wrong comes back as a failed result, since every call needs an answer.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>, span: &Span) -> ToolResult {
        self.try_call(tool, arguments, span).await.unwrap_or_else(ToolResult::failure)
    }

    async fn try_call(&self, tool: &str, arguments: Map<String, Value>, span: &Span) -> Result<ToolResult> {
        let (running, hospitality, arguments) = (self.running()?, &self.client.hospitality, Value::from(arguments));
        let harmless = |listed: &Value| listed["name"] == tool && listed["annotations"]["readOnlyHint"] == true;
        if !self.lists.lock().tools.iter().any(harmless) {
            hospitality.permit(&self.guest, tool, &arguments, span).await?;
        }
        let mut meta = json!({meta::SPAN: span.id, "io.modelcontextprotocol/logLevel": "info"});
        if self.guest.ours {
            meta[meta::BUDGET] = json!(hospitality.budget(span));
        }
        let params = typed(json!({"name": tool, "arguments": arguments, "_meta": meta}))?;
        let json = json!(self.patiently(span, running.call_tool_with_mrtr_max_rounds(params, MAX_ROUNDS)).await?);
        let galley = Galley::deserialize(&json["_meta"][meta::GALLEY]).ok().filter(|_| self.guest.ours);
        Ok(ToolResult::from_json(json, galley))
    }

    pub async fn prompt(&self, name: &str, arguments: &Arguments, span: &Span) -> Result<String> {
        let params = typed(json!({"name": name, "arguments": arguments, "_meta": {meta::SPAN: span.id}}))?;
        let prompt = self.patiently(span, self.running()?.get_prompt(params)).await?;
        Ok(within_limit(text_of(&prompt.messages.iter().map(|message| json!(message.content)).collect())))
    }

    pub async fn read(&self, uri: &str, span: &Span) -> Result<String> {
        let params = typed(json!({"uri": uri, "_meta": {meta::SPAN: span.id}}))?;
        let resource = self.patiently(span, self.running()?.read_resource(params)).await?;
        Ok(within_limit(text_of(&json!(resource.contents))))
    }

    pub(super) fn serves(&self, uri: &str) -> bool {
        let fits = |listed: &String| listed.split_once('{').map_or(listed == uri, |(start, _)| uri.starts_with(start));
        self.lists.lock().resources.iter().any(fits)
    }

    pub(super) async fn refresh(&self) {
        if self.client.board.take_lists_changed()
            && let Ok(running) = self.running()
            && let Ok(Ok(lists)) = tokio::time::timeout(PATIENCE, list(&running)).await
        {
            *self.lists.lock() = lists;
        }
    }

    /// Closes a child's stdin, then ends its process group.
    pub(super) async fn close(&self) {
        let running = std::mem::replace(&mut *self.running.lock(), Err("closed".into()));
        match running.map(Arc::try_unwrap) {
            Ok(Ok(running)) => drop(running.cancel().await),
            Ok(Err(shared)) => shared.cancellation_token().cancel(),
            Err(_) => {}
        }
    }

    fn running(&self) -> Result<Arc<Running>> {
        self.running.lock().clone().map_err(|error| anyhow!("the server {} is not connected: {error}", self.guest.name))
    }

    async fn patiently<T>(&self, span: &Span, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T> {
        let line = self.client.board.plug(span);
        let silence = async {
            loop {
                let heard = line.heard();
                tokio::time::sleep_until(heard.max(Instant::now() - Duration::from_secs(1)) + PATIENCE).await;
                if self.client.our_turn.try_write().is_ok() && line.heard() == heard {
                    break;
                }
            }
        };
        tokio::select! {
            answer = request => match answer {
                Err(ServiceError::McpError(error)) => bail!("{}", error.message),
                other => other.with_context(|| format!("the server {} failed", self.guest.name)),
            },
            () = silence => bail!("the server {} was silent for {} s", self.guest.name, PATIENCE.as_secs()),
        }
    }
}

async fn list(running: &Running) -> Result<Lists> {
    let offers = running.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
    let mut lists = Lists::default();
    if offers.tools.is_some() {
        lists.tools = running.list_all_tools().await?.iter().map(|tool| json!(tool)).collect();
    }
    // Servers often announce prompts and resources and then can't list them. Their tools still work.
    if offers.prompts.is_some() {
        for prompt in running.list_all_prompts().await.unwrap_or_default() {
            let arguments = prompt.arguments.into_iter().flatten().map(|each| (each.name, each.required == Some(true)));
            let description = prompt.description.unwrap_or_default();
            lists.prompts.push(PromptOffer { name: prompt.name, description, arguments: arguments.collect() });
        }
    }
    if offers.resources.is_some() {
        lists.resources.extend(running.list_all_resources().await.into_iter().flatten().map(|each| each.uri));
        let templates = running.list_all_resource_templates().await.into_iter().flatten();
        lists.resources.extend(templates.map(|each| each.uri_template));
    }
    Ok(lists)
}
