//! Tells what one value of a file is, by its content alone, and reads it.

use serde_json::{Value, json};

use super::api::Api;
use super::blocks::{Blocks, CountedBody};
use super::body::Answer;
use super::history::Details;
use super::usage::{reported, tokens};
use super::{claude_code, codex, fast_agent, otel, responses};
use crate::message::{Message, Usage};

/// A file in any format that is read here has one of these near its beginning.
const SIGNS: [&str; 5] = ["\"role\"", "\"input\"", "\"session_meta\"", "\"spans\"", "\"call_id\""];

/// A request, and whatever stands beside it of the answer.
pub type Exchange = (Api, CountedBody, Answer);

/// The values of one file, by format.
#[derive(Default)]
pub struct Entries {
    pub claude_code: Vec<claude_code::Entry>,
    pub codex: Vec<codex::Entry>,
    pub spans: Vec<otel::Span>,
    pub fast_agent: Vec<(Message, Details)>,
    pub exchanges: Vec<Exchange>,
    /// Messages, or items of the Responses API, that are in no body.
    pub items: Vec<Value>,
}

pub enum Entry {
    ClaudeCode(Box<claude_code::Entry>),
    Codex(Box<codex::Entry>),
    Spans(Vec<otel::Span>),
    FastAgent(Vec<(Message, Details)>),
    Exchange(Box<Exchange>),
    Item(Value),
}

/// Whether a file that begins so is worth reading.
pub fn may_begin_a_run(head: &str) -> bool {
    SIGNS.iter().any(|sign| head.contains(sign))
}

pub fn read(json: Value, blocks: &Blocks) -> Option<Entry> {
    let has_content = ["content", "parts", "contents", "tool_calls"].iter().any(|key| json.get(key).is_some());
    if let Some(entry) = claude_code::entry(&json, blocks) {
        Some(Entry::ClaudeCode(entry.into()))
    } else if let Some(entry) = codex::entry(&json) {
        Some(Entry::Codex(entry.into()))
    } else if fast_agent::recognises(&json) {
        Some(Entry::FastAgent(fast_agent::messages(&json)))
    } else if let Some(exchange) = exchange(&json, blocks) {
        Some(Entry::Exchange(exchange.into()))
    } else if json["role"].is_string() && has_content || responses::is_own_item(&json) {
        Some(Entry::Item(json))
    } else {
        Some(otel::spans(&json, blocks)).filter(|spans| !spans.is_empty()).map(Entry::Spans)
    }
}

impl FromIterator<Entry> for Entries {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut all = Self::default();
        for entry in entries {
            match entry {
                Entry::ClaudeCode(entry) => all.claude_code.push(*entry),
                Entry::Codex(entry) => all.codex.push(*entry),
                Entry::Spans(spans) => all.spans.extend(spans),
                Entry::FastAgent(messages) => all.fast_agent.extend(messages),
                Entry::Exchange(exchange) => all.exchanges.push(*exchange),
                Entry::Item(item) => all.items.push(item),
            }
        }
        all
    }
}

/// The body that would hold a bare list.
pub fn body_of(items: Vec<Value>) -> Value {
    let key = if items.iter().any(responses::is_own_item) { "input" } else { "messages" };
    let mut body = json!({});
    body[key] = items.into();
    body
}

/// A request's body, bare or as loggers wrap it.
fn exchange(json: &Value, blocks: &Blocks) -> Option<Exchange> {
    // OpenAI's API lists a conversation's items so.
    if let Some(items) = json["data"].as_array().filter(|items| items.iter().any(responses::is_own_item)) {
        return exchange(&json!({"input": items}), blocks);
    }
    let unwrapped = |json: &'_ Value| json.get("body").is_some_and(Value::is_object);
    let [request, response] = [json.get("request").unwrap_or(json), &json["response"]];
    let [request, response] = [request, response].map(|json| if unwrapped(json) { &json["body"] } else { json });
    // A request in plain text fits both APIs that have `messages`, and then its answer tells which it was.
    let api = Api::of_body(request)?;
    let mut answer = if response["content"].is_array() { Api::AnthropicMessages } else { api }.answer(response);
    // `input_tokens` is in our own requests.jsonl.
    let input = tokens(&json["input_tokens"]);
    answer.usage = answer.usage.or(reported(Usage { input, is_input_only: true, ..Usage::default() }));
    Some((api, blocks.body(api.body(request)), answer))
}
