//! Answers one client's MCP requests from a [`Server`]'s lists.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::input_required::{CallAttempt, CallOutcome, is_legacy};
use super::{PromptArguments, Resource, Server};
use crate::{own_name, typed};

/// A subscribed resource is read this often, which also catches an edit by hand or by another process.
const POLL: Duration = Duration::from_millis(500);
const MAX_SUBSCRIPTIONS: usize = 64;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

/// One client's connection to a server, as rmcp drives it.
pub struct Handler {
    server: Arc<Server>,
    // These two belong to 2025-11-25. The newer revision keeps no state for a connection.
    log_level: Mutex<Option<LoggingLevel>>,
    subscriptions: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
}

impl Handler {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, log_level: Mutex::new(Some(LoggingLevel::Info)), subscriptions: Mutex::default() }
    }

    fn level(&self, context: &Context) -> Option<LoggingLevel> {
        if is_legacy(context) { *self.log_level.lock() } else { context.meta.log_level() }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_prompts().enable_logging();
        let capabilities = capabilities.enable_completions().enable_resources().enable_resources_subscribe().build();
        let name = own_name(self.server.name);
        let mut info =
            ServerConfig::new(capabilities).with_server_info(Implementation::new(name, env!("CARGO_PKG_VERSION")));
        info.instructions.clone_from(&self.server.instructions);
        info
    }

    async fn list_tools(&self, _: Page, _: Context) -> Answer<ListToolsResult> {
        uncached("tools", self.server.tools.iter().map(|tool| tool.definition.clone()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        typed(self.server.tools.iter().find(|tool| tool.name() == name)?.definition.clone()).ok()
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        let Some(tool) = self.server.tools.iter().find(|tool| tool.name() == params.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", params.name), None));
        };
        let handle = params.request_state;
        let answers = params.input_responses;
        let attempt =
            CallAttempt { name: format!("tool {}", tool.name()), handle, answers, level: self.level(&context) };
        let body = |call| tool.run(call, params.arguments.unwrap_or_default());
        match self.server.suspended.drive(attempt, context, body).await? {
            CallOutcome::Complete(result) => typed::<CallToolResult>(result).map(Into::into),
            CallOutcome::InputRequired(question) => Ok(question.into()),
        }
    }

    async fn set_level(&self, params: SetLevelRequestParams, _: Context) -> Answer<()> {
        *self.log_level.lock() = Some(params.level);
        Ok(())
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Answer<ListPromptsResult> {
        let argument = |name: &String| json!({"name": name.trim_end_matches('?'), "required": !name.ends_with('?')});
        let prompts = self.server.prompts.iter().map(|prompt| {
            let arguments: Vec<_> = prompt.arguments.iter().map(argument).collect();
            json!({"name": prompt.name, "description": prompt.description, "arguments": arguments})
        });
        uncached("prompts", prompts)
    }

    async fn get_prompt(&self, params: GetPromptRequestParams, context: Context) -> Answer<GetPromptResponse> {
        let invalid = |message: String| ErrorData::invalid_params(message, None);
        let prompt = self.server.prompts.iter().find(|prompt| prompt.name == params.name);
        let prompt = prompt.ok_or_else(|| invalid(format!("there is no prompt `{}`", params.name)))?;
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        let mut given: PromptArguments = params.arguments.into_iter().flatten().map(|(k, v)| (k, text(v))).collect();
        given.retain(|_, value| !value.is_empty());
        if let Some(name) = prompt.arguments.iter().find(|name| !name.ends_with('?') && !given.contains_key(*name)) {
            return Err(invalid(format!("{} needs a {name}", prompt.name)));
        }
        if let Some(name) = given.keys().find(|name| !prompt.arguments.iter().any(|a| a.trim_end_matches('?') == *name))
        {
            return Err(invalid(format!("{} takes no `{name}`", prompt.name)));
        }
        let handle = params.request_state;
        let answers = params.input_responses;
        let description = prompt.description.clone();
        let attempt =
            CallAttempt { name: format!("prompt {}", prompt.name), handle, answers, level: self.level(&context) };
        let to_result = move |contents: anyhow::Result<Vec<Value>>| {
            let contents = contents.map_err(|error| invalid(format!("{error:#}")))?;
            let messages: Value = contents.iter().map(|content| json!({"role": "user", "content": content})).collect();
            Ok(json!({"resultType": "complete", "description": description, "messages": messages}))
        };
        match self
            .server
            .suspended
            .drive(attempt, context, |call| (prompt.write)(call, given).map(to_result).boxed())
            .await?
        {
            CallOutcome::Complete(result) => typed::<GetPromptResult>(result).map(Into::into),
            CallOutcome::InputRequired(question) => Ok(question.into()),
        }
    }

    async fn list_resources(&self, _: Page, _: Context) -> Answer<ListResourcesResult> {
        let fixed = self.server.resources.iter().filter(|resource| !resource.is_template());
        uncached("resources", fixed.map(|resource| listed(resource, "uri")))
    }

    async fn list_resource_templates(&self, _: Page, _: Context) -> Answer<ListResourceTemplatesResult> {
        let templates = self.server.resources.iter().filter(|resource| resource.is_template());
        uncached("resourceTemplates", templates.map(|each| listed(each, "uriTemplate")))
    }

    async fn read_resource(&self, params: ReadResourceRequestParams, _: Context) -> Answer<ReadResourceResponse> {
        let contents = read(&self.server, &params.uri).await?;
        uncached::<ReadResourceResult>("contents", [contents]).map(Into::into)
    }

    async fn subscribe(&self, params: SubscribeRequestParams, context: Context) -> Answer<()> {
        if self.subscriptions.lock().len() >= MAX_SUBSCRIPTIONS {
            return Err(ErrorData::invalid_params(format!("at most {MAX_SUBSCRIPTIONS} subscriptions"), None));
        }
        let changes = changes(self.server.clone(), params.uri.clone()).await.for_each(move |uri| {
            let peer = context.peer.clone();
            async move { drop(peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await) }
        });
        self.subscriptions.lock().insert(params.uri, AbortOnDropHandle::new(tokio::spawn(changes)));
        Ok(())
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        self.subscriptions.lock().remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.clone();
        accepted.resource_subscriptions.iter_mut().for_each(|uris| uris.truncate(MAX_SUBSCRIPTIONS));
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let uris = context.accepted().resource_subscriptions.clone().unwrap_or_default();
        let each = uris.into_iter().map(|uri| async { changes(self.server.clone(), uri).await.boxed() });
        let all = futures::stream::select_all(futures::future::join_all(each).await).chain(futures::stream::pending());
        let tell = |uri| async { drop(context.sink().notify_resource_updated(uri).await) };
        all.take_until(context.cancelled()).for_each(tell).await;
        Ok(())
    }
}

/// A list or a resource, marked as private and not to be cached: the data behind it can change at any time.
fn uncached<T: serde::de::DeserializeOwned>(key: &str, items: impl IntoIterator<Item = Value>) -> Answer<T> {
    typed(json!({"resultType": "complete", key: Value::from_iter(items), "ttlMs": 0, "cacheScope": "private"}))
}

fn listed(resource: &Resource, key: &str) -> Value {
    let name = resource.uri.split_once("://").map_or(&*resource.uri, |(_, name)| name);
    json!({key: resource.uri, "name": name, "description": resource.description, "mimeType": resource.mime_type})
}

async fn read(server: &Arc<Server>, uri: &str) -> Answer<Value> {
    let server = server.clone();
    let wanted = uri.to_owned();
    let found = tokio::task::spawn_blocking(move || server.resources.iter().find_map(|each| each.contents(&wanted)));
    let not_found = |message: String| ErrorData::resource_not_found(message, Some(json!({"uri": uri})));
    let found = found.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    found.ok_or_else(|| not_found(format!("there is no resource {uri}")))?.map_err(|e| not_found(format!("{e:#}")))
}

/// Yields `uri` each time that its content differs from what it is now.
async fn changes(server: Arc<Server>, uri: String) -> impl Stream<Item = String> + use<> {
    let first = read(&server, &uri).await.ok();
    futures::stream::unfold((server, uri, first), |(server, uri, last)| async move {
        loop {
            tokio::time::sleep(POLL).await;
            let now = read(&server, &uri).await.ok();
            if now != last {
                return Some((uri.clone(), (server, uri, now)));
            }
        }
    })
}
