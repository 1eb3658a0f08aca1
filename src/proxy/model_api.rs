//! Offers one of our models as a chat-completions API, for an agent of the user's own, and records every request.
//!
//! A parameter that would change the shape of the answer, and can't be honoured, is refused. Any other that is not
//! used, such as `temperature`, is named once, so that nobody takes it to have had an effect.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use copydesk_context::import::{Answer, Api, RequestLogger, Sent};
use copydesk_context::{
    EventKind, Log, MAIN_AGENT, Reply, ReplyFormat, Request, Spending, Usage, count_message, count_tool,
};
use copydesk_llm::{MeteredModel, ModelError};
use futures::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::forward::is_from_browser;

const USED: [&str; 10] = [
    "model",
    "messages",
    "tools",
    "tool_choice",
    "max_tokens",
    "max_completion_tokens",
    "response_format",
    "n",
    "stream",
    "stream_options",
];
const MAX_BODY: usize = 50_000_000;

pub struct ModelApi {
    model: MeteredModel,
    /// The key that requests must bring, if any.
    token: Option<String>,
    tell: fn(String),
    logger: Mutex<RequestLogger>,
    /// All requests are held to one cap together.
    spending: Spending,
    began: Instant,
    unused: Mutex<BTreeSet<String>>,
}

#[expect(clippy::large_enum_variant, reason = "a piece is passed on at once, never stored")]
enum Piece {
    Text(String),
    End(Result<Reply, ModelError>),
}

/// A request in the recording. Unless it is answered, dropping it records that the agent hung up.
struct Recorded {
    api: Arc<ModelApi>,
    sent: Option<Sent>,
}

impl ModelApi {
    /// `tell` is given each remark for the user.
    pub fn new(model: MeteredModel, logger: RequestLogger, token: Option<String>, tell: fn(String)) -> Arc<Self> {
        let (spending, unused) = Default::default();
        Arc::new(Self { model, token, tell, logger: logger.into(), spending, began: Instant::now(), unused })
    }

    pub fn router(self: &Arc<Self>) -> Router {
        let elsewhere = async || failure(StatusCode::NOT_FOUND, "only /v1/chat/completions and /v1/models are served");
        let routes = Router::new().route("/v1/chat/completions", post(chat)).route("/v1/models", get(models));
        routes.fallback(elsewhere).layer(DefaultBodyLimit::max(MAX_BODY)).with_state(self.clone())
    }

    /// Ends the recording's last run.
    pub fn finish(&self) {
        self.logger.lock().finish();
    }

    fn name(&self) -> &str {
        &self.model.model.info().name
    }

    fn refusal(&self, headers: &HeaderMap) -> Option<Response> {
        if is_from_browser(headers) {
            return Some(failure(StatusCode::FORBIDDEN, "requests from a browser are refused"));
        }
        let is_wrong = self.token.as_deref().is_some_and(|token| !copydesk_mcp::has_bearer_token(headers, token));
        is_wrong.then(|| failure(StatusCode::UNAUTHORIZED, "the API key must be the value of COPYDESK_SERVE_TOKEN"))
    }

    fn read(self: &Arc<Self>, json: &Value) -> Result<(Request, Recorded)> {
        let mut body = Api::ChatCompletions.body(json);
        ensure!(!body.messages.is_empty(), "`messages` must be a list with at least one message");
        let parts = json["messages"].as_array().into_iter().flatten().filter_map(|one| one["content"].as_array());
        ensure!(parts.flatten().all(|part| part["text"].is_string()), "a message can hold only text");
        ensure!(json["n"].is_null() || json["n"] == 1, "`n` must be 1");
        let tools = body.tools.get_or_insert_default();
        match &json["tool_choice"] {
            choice if choice == "none" => tools.clear(),
            choice => ensure!(choice.is_null() || choice == "auto", "`tool_choice` must be \"auto\" or \"none\""),
        }
        let format = reply_format(&json["response_format"])?;
        let can_hold = format.is_none() || self.model.model.info().holds_formats;
        ensure!(can_hold, "{} can't be held to a `response_format`; `--model local` can", self.name());
        let limit = [&json["max_completion_tokens"], &json["max_tokens"]].into_iter().find(|limit| !limit.is_null());
        let limit =
            limit.map(|limit| limit.as_u64().filter(|tokens| *tokens > 0).context("`max_tokens` must be 1 or more"));
        let max_output = limit.transpose()?.map(|tokens| u32::try_from(tokens).unwrap_or(u32::MAX));
        let request = Request { tools: tools.clone(), messages: body.messages.clone(), max_output, format };

        let mut logger = self.logger.lock();
        for (key, _) in json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            if !USED.contains(&key.as_str()) && self.unused.lock().insert(key.clone()) {
                let remark = format!("The parameter {key:?} has no effect here.");
                logger.warn(&remark);
                (self.tell)(remark);
            }
        }
        body.model = Some(self.name().into());
        Ok((request, Recorded { api: self.clone(), sent: Some(logger.request(body, self.millis())) }))
    }

    /// The model's answer as it comes. Dropping the stream cancels the call.
    fn call(&self, request: Request, mut recorded: Recorded) -> impl Stream<Item = Piece> + Send + use<> {
        let (sender, pieces) = futures::channel::mpsc::unbounded();
        let (log, model, texts, tell) = (Log::default(), self.model.clone(), sender.clone(), self.tell);
        log.share_spending(&self.spending);
        log.forward(move |event| match &event.kind {
            EventKind::TextDelta { text } => drop(texts.unbounded_send(Piece::Text(text.clone()))),
            EventKind::Note { text } => tell(text.clone()),
            _ => {}
        });
        let call = async move {
            let mut outcome = model.call(&request, &log.span(MAIN_AGENT)).await;
            recorded.answer(match &outcome {
                Ok(reply) => Answer { message: Some(reply.message.clone()), usage: reply.usage, ..Answer::default() },
                Err(error) => Answer { error: Some(error.to_string()), ..Answer::default() },
            });
            if let Ok(reply) = &mut outcome {
                reply.usage.get_or_insert_with(|| counted(&request, &reply.message));
            }
            sender.unbounded_send(Piece::End(outcome)).ok();
            sender.close_channel();
        };
        stream::select(pieces, call.into_stream().filter_map(async |()| None))
    }

    fn millis(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }
}

impl Recorded {
    fn answer(&mut self, answer: Answer) {
        if let Some(sent) = self.sent.take() {
            self.api.logger.lock().answer(sent, answer, self.api.millis());
        }
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.answer(Answer { error: Some("The agent hung up before the answer came.".into()), ..Answer::default() });
    }
}

async fn models(State(api): State<Arc<ModelApi>>, headers: HeaderMap) -> Response {
    let model = json!({"id": api.name(), "object": "model", "created": 0, "owned_by": "copydesk"});
    api.refusal(&headers).unwrap_or_else(|| Json(json!({"object": "list", "data": [model]})).into_response())
}

async fn chat(State(api): State<Arc<ModelApi>>, headers: HeaderMap, body: Bytes) -> Response {
    if let Some(refusal) = api.refusal(&headers) {
        return refusal;
    }
    let json = serde_json::from_slice::<Value>(&body).context("the request is not JSON");
    let (json, (request, recorded)) = match json.and_then(|json| api.read(&json).map(|read| (json, read))) {
        Ok(read) => read,
        Err(error) => return failure(StatusCode::BAD_REQUEST, &format!("{error:#}")),
    };
    let now = jiff::Timestamp::now();
    let head =
        json!({"id": format!("chatcmpl-{:x}", now.as_nanosecond()), "created": now.as_second(), "model": api.name()});
    let is_streamed = json["stream"] == true;
    let is_wanted = move |piece: &Piece| std::future::ready(is_streamed || matches!(piece, Piece::End(_)));
    let mut pieces = api.call(request, recorded).filter(is_wanted).boxed();
    // The status waits for the first piece, so that a request that fails at once gets a plain error.
    match pieces.next().await {
        Some(Piece::End(Err(error))) => model_failure(&error),
        Some(Piece::End(Ok(reply))) if !is_streamed => {
            let choice = json!({"index": 0, "message": message(&reply), "finish_reason": finish_reason(&reply)});
            Json(with(&head, json!({"object": "chat.completion", "choices": [choice], "usage": usage(&reply)})))
                .into_response()
        }
        first => {
            let mut chunks =
                Chunks { head, with_usage: json["stream_options"]["include_usage"] == true, has_text: false };
            let events = stream::iter(first).chain(pieces).map(move |piece| Ok::<_, Infallible>(chunks.events(piece)));
            ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
        }
    }
}

/// Turns the pieces of one answer into server-sent events.
struct Chunks {
    head: Value,
    with_usage: bool,
    has_text: bool,
}

impl Chunks {
    fn events(&mut self, piece: Piece) -> String {
        let event =
            |rest| format!("data: {}\n\n", with(&with(&self.head, json!({"object": "chat.completion.chunk"})), rest));
        let choice = |delta, reason| event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}));
        let is_first = !std::mem::replace(&mut self.has_text, true);
        match piece {
            Piece::Text(text) if is_first => choice(json!({"role": "assistant", "content": text}), None),
            Piece::Text(text) => choice(json!({"content": text}), None),
            Piece::End(Err(error)) => format!("data: {}\n\n", error_body(&error.to_string(), None)),
            Piece::End(Ok(reply)) => {
                let mut rest = if is_first { message(&reply) } else { json!({}) };
                if let Value::Array(calls) = &message(&reply)["tool_calls"] {
                    rest["tool_calls"] =
                        calls.iter().zip(0..).map(|(call, at)| with(call, json!({"index": at}))).collect();
                }
                let usage = self.with_usage.then(|| event(json!({"choices": [], "usage": usage(&reply)})));
                let end = choice(json!({}), Some(finish_reason(&reply)));
                format!("{}{end}{}data: [DONE]\n\n", choice(rest, None), usage.unwrap_or_default())
            }
        }
    }
}

fn reply_format(format: &Value) -> Result<Option<ReplyFormat>> {
    match (format["type"].as_str(), &format["json_schema"]["schema"]) {
        _ if format.is_null() => Ok(None),
        (Some("text"), _) => Ok(None),
        (Some("json_object"), _) => Ok(Some(ReplyFormat::Json(json!({"type": "object"})))),
        (Some("json_schema"), schema) if schema.is_object() => Ok(Some(ReplyFormat::Json(schema.clone()))),
        _ => bail!("`response_format` must be text, json_object, or json_schema with its schema"),
    }
}

/// For a model that reports no usage: the meter's own count.
fn counted(request: &Request, reply: &copydesk_context::Message) -> Usage {
    let input = request.tools.iter().map(count_tool).chain(request.messages.iter().map(count_message)).sum();
    Usage { input, output: count_message(reply), ..Usage::default() }
}

fn message(reply: &Reply) -> Value {
    let mut message = reply.message.to_openai();
    if reply.message.text.is_empty() && !reply.message.calls.is_empty() {
        message["content"] = Value::Null;
    }
    message
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.message.calls.is_empty() {
        _ if reply.truncated => "length",
        true => "stop",
        false => "tool_calls",
    }
}

fn usage(reply: &Reply) -> Value {
    let Usage { input, cached, output, .. } = reply.usage.unwrap_or_default();
    let details = json!({"cached_tokens": cached});
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output, "prompt_tokens_details": details})
}

/// One object with the fields of two.
fn with(object: &Value, more: Value) -> Value {
    [object, &more]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn model_failure(error: &ModelError) -> Response {
    let (status, code) = match error {
        ModelError::TooLarge { .. } => (StatusCode::BAD_REQUEST, Some("context_length_exceeded")),
        _ => (StatusCode::BAD_GATEWAY, None),
    };
    // The model's own client has made whatever retries could help.
    (status, [("x-should-retry", "false")], Json(error_body(&error.to_string(), code))).into_response()
}

fn failure(status: StatusCode, why: &str) -> Response {
    (status, Json(error_body(why, None))).into_response()
}

fn error_body(why: &str, code: Option<&str>) -> Value {
    json!({"error": {"message": format!("copydesk: {why}"), "type": "copydesk_error", "code": code}})
}
