//! Calls Anthropic's Messages API and OpenAI's Responses API, through the genai crate.

use copydesk_context::{Message, Reply, Request, Role, ToolCall, ToolSpec, Usage};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, chat};
use serde_json::json;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::api_error::ApiError;
use super::endpoint::ModelEndpoint;
use super::error::ProviderError;
use super::repeats::is_looping;
use crate::catalog::Api;
use crate::model::{StreamCallback, StreamEvent};

/// genai swaps any tool called `web_search` for the provider's own paid search, so ours travels under another name.
const RESERVED: (&str, &str) = ("web_search", "web_search_");

pub async fn complete(
    api: Api,
    endpoint: &ModelEndpoint,
    request: &Request,
    on_event: StreamCallback<'_>,
) -> Result<Reply, ProviderError> {
    let adapter = if api == Api::Messages { AdapterKind::Anthropic } else { AdapterKind::OpenAIResp };
    let service = ServiceTarget {
        endpoint: Endpoint::from_owned(endpoint.base.as_str()),
        auth: AuthData::from_single(endpoint.key.clone().unwrap_or_default()),
        model: ModelIden::new(adapter, &endpoint.id),
    };
    let mut sent = ChatRequest::new(request.messages.iter().fold(Vec::new(), append));
    sent.tools = (!request.tools.is_empty()).then(|| request.tools.iter().map(|spec| tool(api, spec)).collect());
    let client = Client::builder().with_reqwest(endpoint.http.client().clone()).build()?;
    let options = options(api, endpoint, request);
    let mut events = client.exec_chat_stream(service, sent, Some(&options)).await?.stream;
    let mut calls: Vec<ToolCall> = Vec::new();
    // genai logs error bodies as they come, and one may repeat the key.
    while let Some(event) = endpoint.with_idle_timeout(events.next()).with_subscriber(NoSubscriber::new()).await? {
        match event? {
            ChatStreamEvent::Chunk(piece) if !piece.content.is_empty() => on_event(StreamEvent::Text(piece.content)),
            // Each chunk holds its call as it stands so far.
            ChatStreamEvent::ToolCallChunk(chunk) => {
                let is_new = calls.pop_if(|last| last.id == chunk.tool_call.call_id).is_none();
                if is_new && is_looping(&calls) {
                    return Ok(Reply {
                        message: Message { calls, ..Message::new(Role::Assistant, "") },
                        ..Reply::default()
                    });
                }
                calls.push(call_of(chunk.tool_call));
            }
            ChatStreamEvent::End(end) => return reply(end),
            _ => {}
        }
    }
    Err(ProviderError::ended_early())
}

fn options(api: Api, endpoint: &ModelEndpoint, request: &Request) -> ChatOptions {
    let mut options = ChatOptions::default()
        .with_capture_usage(true)
        .with_capture_content(true)
        .with_capture_tool_calls(true)
        .with_capture_reasoning_content(true);
    options.max_tokens = request.max_output;
    // genai would read the end of a name such as "…-max" as an effort, and cut it off.
    let mut extra = json!({"model": endpoint.id});
    let effort = endpoint.entry.reasoning_effort.as_ref().map(|effort| json!({"effort": effort}));
    if api == Api::Responses {
        // Without a key genai switches OpenAI's automatic caching off. It would also ask for summaries of the reasoning.
        options.prompt_cache_key = Some("copydesk".into());
        extra["reasoning"] = effort.unwrap_or(json!({}));
    } else {
        if let Some(effort) = effort {
            extra["output_config"] = effort;
        }
        // Writing to the cache costs extra, and only a conversation with tools is sure to be sent again.
        if !request.tools.is_empty() {
            extra["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    options.with_extra_body(extra)
}

fn tool(api: Api, spec: &ToolSpec) -> chat::Tool {
    let tool =
        chat::Tool::new(alias(&spec.name)).with_description(&spec.description).with_schema(spec.parameters.clone());
    // Strict mode, the default on Responses, makes every optional argument required.
    if api == Api::Responses { tool.with_strict(false) } else { tool }
}

fn alias(name: &str) -> String {
    if name == RESERVED.0 { RESERVED.1 } else { name }.to_owned()
}

fn append(mut sent: Vec<ChatMessage>, message: &Message) -> Vec<ChatMessage> {
    match message.role {
        Role::System => sent.push(ChatMessage::system(&message.text)),
        Role::User | Role::Resource => sent.push(ChatMessage::user(&message.text)),
        Role::Assistant => sent.push(ChatMessage::assistant(parts(message))),
        Role::Tool => {
            let result = chat::ToolResponse::new(message.call_id.clone().unwrap_or_default(), &message.text);
            // Anthropic wants all the results of a turn in one message.
            match sent.last_mut().filter(|last| last.role == chat::ChatRole::Tool) {
                Some(last) => last.content.push(result),
                None => sent.push(result.into()),
            }
        }
    }
    sent
}

fn parts(message: &Message) -> Vec<ContentPart> {
    let thinking = message.provider_data.clone().and_then(|data| serde_json::from_value(data).ok());
    let mut parts: Vec<ContentPart> = thinking.unwrap_or_default();
    if !message.text.trim().is_empty() {
        parts.push(ContentPart::from_text(&message.text));
    }
    parts.extend(message.calls.iter().map(|call| {
        let fn_arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        let call_id = call.id.clone();
        let fn_name = alias(&call.name);
        ContentPart::ToolCall(chat::ToolCall { call_id, fn_name, fn_arguments, thought_signatures: None })
    }));
    parts
}

fn reply(end: StreamEnd) -> Result<Reply, ProviderError> {
    let truncated = match end.captured_stop_reason {
        // genai reports a Responses stream that simply stops as an end with no reason.
        None => return Err(ProviderError::ended_early()),
        Some(StopReason::ContentFilter(_)) => return Err(ProviderError::Filtered),
        Some(reason) => matches!(reason, StopReason::MaxTokens(_)),
    };
    let mut message = Message::new(Role::Assistant, "");
    let mut thinking = Vec::new();
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(text) => message.text.push_str(&text),
            ContentPart::ToolCall(call) => message.calls.push(call_of(call)),
            // Redacted thinking. genai can't read back the model's name that it writes here.
            ContentPart::Custom(part) => thinking.push(ContentPart::from_custom(part.data, None)),
            other => thinking.push(other),
        }
    }
    message.provider_data = (!thinking.is_empty()).then(|| json!(thinking));
    Ok(Reply { message, usage: end.captured_usage.and_then(usage), truncated })
}

fn call_of(call: chat::ToolCall) -> ToolCall {
    let name = if call.fn_name == RESERVED.1 { RESERVED.0.into() } else { call.fn_name };
    // Arguments that didn't parse come as a string.
    let arguments = call.fn_arguments.as_str().map_or_else(|| call.fn_arguments.to_string(), String::from);
    ToolCall { id: call.call_id, name, arguments }
}

fn usage(reported: chat::Usage) -> Option<Usage> {
    let number = |value: Option<i32>| value.unwrap_or(0).max(0).unsigned_abs();
    let details = reported.prompt_tokens_details.unwrap_or_default();
    let cached = number(details.cached_tokens);
    let cache_written = number(details.cache_creation_tokens);
    let input = number(reported.prompt_tokens);
    let output = number(reported.completion_tokens);
    (input > 0).then_some(Usage { input, cached, cache_written, output, ..Usage::default() })
}

impl From<genai::Error> for ProviderError {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::HttpError { status, headers, body, .. } => {
                ApiError::new(Some(status.as_u16()), *headers, &body).into()
            }
            genai::Error::ChatResponse { body, .. } => {
                ApiError::new(None, Default::default(), &body.to_string()).into()
            }
            // This is also how genai passes on the message of `response.failed`.
            genai::Error::StreamParse { serde_error, .. } if serde_error.is_data() => {
                ApiError::new(None, Default::default(), &serde_error.to_string()).into()
            }
            genai::Error::WebStream { error, cause, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => (*inner).into(),
                Err(error) => error.downcast::<reqwest::Error>().map_or(Self::Broken(cause), |inner| (*inner).into()),
            },
            other => Self::Broken(other.to_string()),
        }
    }
}
