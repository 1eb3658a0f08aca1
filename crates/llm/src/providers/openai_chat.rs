//! Calls OpenAI's chat-completions API, which nearly every provider offers. We read the stream ourselves because genai
//! merges calls that share an index and drops deltas that have none, and real providers send both.

use std::pin::pin;

use copydesk_context::import::{ChatStream, Reasoning};
use copydesk_context::{Message, Reply, Request, ToolSpec};
use copydesk_platform::json::without_lone_surrogates;
use copydesk_platform::sse;
use futures::StreamExt;
use reqwest::{Method, Response, header};
use serde_json::{Value, json};

use super::api_error::ApiError;
use super::endpoint::ModelEndpoint;
use super::error::ProviderError;
use super::repeats::is_looping;
use crate::catalog::ProviderKind;
use crate::model::{StreamCallback, StreamEvent};

/// Each token arrives in a few hundred bytes of JSON, so this is above any model's longest reply.
const MAX_STREAM: usize = 64 << 20;
/// Text averages half of this, so a reply with more has passed its cap, whatever the server makes of that.
const MOST_BYTES_A_TOKEN: usize = 8;

/// The parts of a request that some servers refuse.
#[derive(Clone, Copy)]
pub struct Options {
    pub asks_for_usage: bool,
    pub sends_cap: bool,
}

pub async fn complete(
    endpoint: &ModelEndpoint,
    request: &Request,
    options: Options,
    on_event: StreamCallback<'_>,
) -> Result<Reply, ProviderError> {
    let sending = endpoint.request(Method::POST, "chat/completions").json(&body(endpoint, request, options)).send();
    let response = endpoint.with_idle_timeout(sending).await??;
    if !response.status().is_success() {
        return Err(endpoint.with_idle_timeout(ApiError::read(response)).await?.into());
    }
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    if kind.starts_with("text/html") {
        return Err(ProviderError::NotAnApi);
    } else if !kind.starts_with("application/json") {
        return read_stream(endpoint, response, request.max_output, on_event).await;
    }
    // An error sent with status 200, or a server that doesn't stream.
    let whole = json_of(&endpoint.with_idle_timeout(response.text()).await??)?;
    if whole.get("choices").is_none() && ApiError::inside(&whole).is_none() {
        return Err(ProviderError::NotAnApi);
    }
    let mut stream = ChatStream::default();
    add(&mut stream, &whole, on_event)?;
    reply(stream)
}

async fn read_stream(
    endpoint: &ModelEndpoint,
    response: Response,
    max_output: Option<u32>,
    on_event: StreamCallback<'_>,
) -> Result<Reply, ProviderError> {
    let mut size = 0;
    let bytes = response.bytes_stream().map(move |piece| {
        let piece = piece?;
        size += piece.len();
        if size > MAX_STREAM { Err(ProviderError::Endless) } else { Ok(piece) }
    });
    // The reader's own error would lose the kind of ours, so a failure is kept aside and ends the body.
    let failure = parking_lot::Mutex::new(None);
    let bytes = bytes.scan((), |(), piece| {
        let piece = piece.map_err(|error| *failure.lock() = Some(error)).ok();
        std::future::ready(piece.map(Ok::<_, std::io::Error>))
    });
    let mut events = pin!(sse::events(bytes));
    let mut stream = ChatStream::default();
    let ended_early = loop {
        let event = match endpoint.with_idle_timeout(events.next()).await {
            Ok(Some(Ok(event))) => event,
            Ok(None) => break ProviderError::ended_early(),
            Ok(Some(Err(_))) => break ProviderError::Broken("it was not an event stream".into()),
            Err(error) => break error,
        };
        let (calls_before, _) = stream.size();
        match (event.event.as_deref(), event.data.unwrap_or_default().trim()) {
            (_, "[DONE]") => return reply(stream),
            (Some("ping"), _) | (_, "") => {}
            (Some("error"), data) => return Err(ApiError::new(None, Default::default(), data).into()),
            (_, data) => match json_of(data) {
                Ok(chunk) => add(&mut stream, &chunk, on_event)?,
                Err(error) => break error,
            },
        }
        // Returning hangs up, which is what stops the server.
        let (calls, bytes) = stream.size();
        if max_output.is_some_and(|cap| bytes > cap as usize * MOST_BYTES_A_TOKEN) && stream.finish.is_none() {
            return Ok(Reply { truncated: true, ..reply(stream)? });
        } else if calls > calls_before.max(1) && stream.finish.is_none() {
            let mut message = stream.message();
            message.calls.pop();
            if is_looping(&message.calls) {
                return Ok(Reply { message, ..Reply::default() });
            }
        }
    };
    // After the finish reason, only the usage can be lost.
    if stream.finish.is_some() { reply(stream) } else { Err(failure.lock().take().unwrap_or(ended_early)) }
}

fn json_of(text: &str) -> Result<Value, ProviderError> {
    let json = serde_json::from_str(&without_lone_surrogates(text));
    json.map_err(|_| ProviderError::Broken("a piece of it was not JSON".into()))
}

fn add(stream: &mut ChatStream, chunk: &Value, on_event: StreamCallback<'_>) -> Result<(), ProviderError> {
    if let Some(api_error) = ApiError::inside(chunk).or_else(|| ApiError::inside(&chunk["choices"][0])) {
        return Err(api_error.into());
    }
    Some(stream.add(chunk))
        .filter(|text| !text.is_empty())
        .into_iter()
        .for_each(|text| on_event(StreamEvent::Text(text.into())));
    Ok(())
}

fn reply(stream: ChatStream) -> Result<Reply, ProviderError> {
    // Gemini adds its own reason after the usual one: "content_filter: RECITATION".
    let finish = stream.finish.clone().unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| finish.to_lowercase().contains(word));
    if says(&["function_call_filter", "malformed", "unexpected_tool_call", "too_many_tool_calls"]) {
        Err(ProviderError::BadToolCall(finish))
    } else if says(&["filter", "safety", "recitation", "prohibited", "blocklist"]) {
        Err(ProviderError::Filtered)
    } else if says(&["error"]) {
        Err(ProviderError::Broken("the model failed part-way".into()))
    } else {
        Ok(Reply { message: stream.message(), usage: stream.usage, truncated: says(&["length", "max_tokens"]) })
    }
}

/// No temperature is ever sent: several providers now refuse one.
fn body(endpoint: &ModelEndpoint, request: &Request, options: Options) -> Value {
    let messages: Vec<Value> = request.messages.iter().map(|each| message(endpoint, each)).collect();
    let mut body = json!({"model": endpoint.id, "messages": messages, "stream": true});
    if options.asks_for_usage {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(ToolSpec::to_openai).collect();
        match endpoint.kind {
            // Writing to the cache costs extra, and only a conversation with tools is sure to be sent again.
            ProviderKind::OpenRouter if endpoint.id.starts_with("anthropic/") => {
                body["cache_control"] = json!({"type": "ephemeral"})
            }
            ProviderKind::LlamaCpp => body["parallel_tool_calls"] = json!(true),
            _ => {}
        }
    }
    if let Some(cap) = request.max_output.filter(|_| options.sends_cap) {
        body[if endpoint.kind == ProviderKind::OpenAi { "max_completion_tokens" } else { "max_tokens" }] = json!(cap);
    }
    if let Some(effort) = &endpoint.entry.reasoning_effort {
        body["reasoning_effort"] = json!(effort);
    }
    body
}

fn message(endpoint: &ModelEndpoint, message: &Message) -> Value {
    let mut sent = message.to_openai();
    let mut reasoning: Reasoning =
        message.provider_data.clone().and_then(|data| serde_json::from_value(data).ok()).unwrap_or_default();
    if endpoint.kind == ProviderKind::Gemini && reasoning.call_extras.iter().all(Value::is_null) {
        // Gemini refuses unsigned calls. This is its stand-in for those that another model made.
        reasoning.call_extras = vec![json!({"google": {"thought_signature": "skip_thought_signature_validator"}})];
    }
    // Gemini refuses empty content beside calls, while some local chat templates fail without it.
    if let Some(fields) =
        sent.as_object_mut().filter(|_| endpoint.kind == ProviderKind::Gemini && message.text.trim().is_empty())
    {
        fields.shift_remove("content");
    }
    let calls = sent.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    for (call, extra) in calls.zip(reasoning.call_extras).filter(|(_, extra)| !extra.is_null()) {
        call["extra_content"] = extra;
    }
    if !reasoning.reasoning_details.is_empty() {
        sent["reasoning_details"] = json!(reasoning.reasoning_details);
    }
    if !reasoning.reasoning_content.is_empty() {
        sent["reasoning_content"] = json!(reasoning.reasoning_content);
    }
    sent
}
