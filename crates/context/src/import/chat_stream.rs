//! Builds one reply from chat-completions chunks. Providers fill the same shape in different ways, so every field may
//! be missing or null.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::items;
use super::usage::{tokens, usage};
use crate::message::{Message, Role, ToolCall, Usage};

/// The reply so far, whether we asked for it or the proxy saw it pass.
#[derive(Default)]
pub struct ChatStream {
    text: String,
    calls: Vec<PartialCall>,
    reasoning: Reasoning,
    pub finish: Option<String>,
    /// It comes last, and only if the request asked for it.
    pub usage: Option<Usage>,
}

/// What providers want back with the message that it came in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reasoning {
    /// OpenRouter's signed thinking.
    pub reasoning_details: Vec<Value>,
    /// The plain thinking of llama.cpp and others.
    pub reasoning_content: String,
    /// Gemini's thought signatures: for each call, its `extra_content` or null.
    pub call_extras: Vec<Value>,
}

/// A tool call that is still arriving, or one piece of it.
#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Value,
}

impl ChatStream {
    /// Adds a chunk, or a whole response, and returns the text that it brought.
    pub fn add(&mut self, chunk: &Value) -> &str {
        let choice =
            items(&chunk["choices"]).iter().find(|choice| tokens(&choice["index"]) == 0).unwrap_or(&Value::Null);
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        // Content is a string, or a list of parts.
        let parts = items(&delta["content"]).iter().map(|part| &part["text"]);
        let known = self.text.len();
        self.text.extend([&delta["content"], &delta["refusal"]].into_iter().chain(parts).map(text));
        for call in items(&delta["tool_calls"]) {
            self.add_call(PartialCall::of(call));
        }
        if delta["extra_content"].is_object() {
            self.add_call(PartialCall { extra: delta["extra_content"].clone(), ..PartialCall::default() });
        }
        items(&delta["reasoning_details"]).iter().for_each(|detail| self.add_detail(detail));
        self.reasoning.reasoning_content.push_str(text(&delta["reasoning_content"]));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish = Some(reason.into());
        }
        self.usage = usage(&chunk["usage"]).or_else(|| usage(&chunk["x_groq"]["usage"])).or(self.usage);
        &self.text[known..]
    }

    fn add_call(&mut self, piece: PartialCall) {
        let same_slot = |call: &PartialCall| piece.index.is_none() || call.index == piece.index;
        let by_id = self.calls.iter().rposition(|call| same_slot(call) && !piece.id.is_empty() && call.id == piece.id);
        let place = by_id.or_else(|| self.calls.iter().rposition(same_slot));
        match place.map(|place| &mut self.calls[place]).filter(|call| !piece.starts_after(call)) {
            Some(call) => call.extend(piece),
            None => self.calls.push(piece),
        }
    }

    /// A block of thinking comes in pieces that share a type and an index, its signature last.
    fn add_detail(&mut self, piece: &Value) {
        let details = &mut self.reasoning.reasoning_details;
        let continues = |last: &&mut Value| {
            let closed = last["type"] == "reasoning.encrypted" || !text(&last["signature"]).is_empty();
            !closed && last["type"] == piece["type"] && last["index"] == piece["index"]
        };
        let Some(fields) = piece.as_object() else { return };
        let Some(last) = details.last_mut().filter(continues) else { return details.push(piece.clone()) };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            last[name] = match name.as_str() {
                "text" | "summary" => format!("{}{}", text(&last[name]), text(value)).into(),
                _ => value.clone(),
            };
        }
    }

    /// How many calls have begun, and the bytes that the model has written.
    pub fn size(&self) -> (usize, usize) {
        let calls: usize = self.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
        (self.calls.len(), self.text.len() + self.reasoning.reasoning_content.len() + calls)
    }

    /// Calls count whatever the finish reason, since several providers end a turn of calls with "stop".
    pub fn message(&self) -> Message {
        let mut message = Message::new(Role::Assistant, &self.text);
        let mut reasoning = self.reasoning.clone();
        for call in self.calls.iter().filter(|call| !call.name.is_empty() || !call.arguments.is_empty()) {
            message.calls.push(ToolCall {
                id: call.id.clone(),
                name: call.name.clone(),
                arguments: call.arguments.clone(),
            });
            reasoning.call_extras.push(call.extra.clone());
        }
        let Reasoning { reasoning_details, reasoning_content, call_extras } = &reasoning;
        let signed = !reasoning_details.is_empty() || call_extras.iter().any(|extra| !extra.is_null());
        // Plain thinking is wanted back only between a call and its result.
        if signed || (!reasoning_content.is_empty() && !message.calls.is_empty()) {
            message.provider_data = serde_json::to_value(&reasoning).ok();
        }
        message
    }
}

impl PartialCall {
    fn of(delta: &Value) -> Self {
        let arguments = match &delta["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(piece) => piece.clone(),
            parsed => parsed.to_string(),
        };
        let id = text(&delta["id"]).into();
        let name = text(&delta["function"]["name"]).into();
        Self { index: delta["index"].as_u64(), id, name, arguments, extra: delta["extra_content"].clone() }
    }

    /// Whether this piece begins a new call, though its index doesn't say so.
    fn starts_after(&self, call: &Self) -> bool {
        let differs = |ours: &str, theirs: &str| !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let named = !self.name.is_empty();
        let has_arguments = !self.arguments.is_empty();
        let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
        (differs(&self.id, &call.id) && (named || !has_arguments))
            || differs(&self.name, &call.name)
            || (named && has_arguments && is_whole())
    }

    fn extend(&mut self, piece: Self) {
        if self.id.is_empty() {
            self.id = piece.id;
        }
        if self.name.is_empty() {
            self.name = piece.name;
        }
        if self.extra.is_null() {
            self.extra = piece.extra;
        }
        self.arguments.push_str(&piece.arguments);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
