//! A tool's result as the agent receives it. Its text is truncated, so that one result can't fill the context window.

use copydesk_context::{Artifact, Message, ToolCall};
use copydesk_platform::text::thousands;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::content::text_of;
use crate::meta;
use crate::server::ToolOutput;

/// The most of one result that reaches a model: about 50,000 tokens.
pub const MAX_RESULT: usize = 200_000;

/// What a tool answered.
#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    pub failed: bool,
    pub artifact: Option<Artifact>,
    /// The MCP result. A large `structuredContent` is in it as text, under [`meta::UNPARSED`].
    json: Value,
}

impl ToolResult {
    pub(super) fn from_json(json: Value, artifact: Option<Artifact>) -> Self {
        Self { text: text_for_model(&json), failed: json["isError"] == true, artifact, json }
    }

    pub fn failure(error: impl std::fmt::Display) -> Self {
        Self::of_outcome(Err(&format!("{error:#}")))
    }

    /// A result that no server gave just now.
    pub fn of_outcome(outcome: Result<&str, &str>) -> Self {
        let content = serde_json::json!([{"type": "text", "text": outcome.unwrap_or_else(|error| error)}]);
        Self::from_json(serde_json::json!({"content": content, "isError": outcome.is_err()}), None)
    }

    /// Its `structuredContent`, or null.
    pub fn structured(&self) -> Value {
        let structured = &self.json["structuredContent"];
        unparsed(structured).map_or_else(|| structured.clone(), |json| serde_json::from_str(json).unwrap_or_default())
    }

    /// The message that answers `call` in the conversation.
    pub fn to_message(&self, call: &ToolCall) -> Message {
        let message = if self.failed { Message::error(call, &self.text) } else { Message::result(call, &self.text) };
        let structured = self.json.get("structuredContent").filter(|value| unparsed(value).is_none());
        Message { structured: structured.cloned(), ..message }
    }
}

/// To pass the result on: whole, with its images and structured content, but with any edit that was made to its text.
impl From<ToolResult> for ToolOutput {
    fn from(ToolResult { text, failed, artifact, mut json }: ToolResult) -> Self {
        let is_edited = text != text_for_model(&json);
        let parsed = |value: Value| unparsed(&value).and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value);
        let structured = json.get_mut("structuredContent").map(Value::take).map(parsed);
        let content = json.get_mut("content").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        let output = Self { content, failed, structured: None, artifact };
        Self { structured, ..if is_edited { output.with_text_alone(text) } else { output } }
    }
}

fn text_for_model(json: &Value) -> String {
    let text = text_of(&json["content"]);
    within_limit(match json.get("structuredContent").filter(|_| text.is_empty()) {
        Some(structured) => unparsed(structured).map_or_else(|| structured.to_string(), String::from),
        None => text,
    })
}

/// Serializes as the whole MCP result.
impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut result = serializer.serialize_map(None)?;
        for (key, value) in self.json.as_object().into_iter().flatten() {
            match unparsed(value).and_then(|json| serde_json::from_str::<&RawValue>(json).ok()) {
                Some(json) => result.serialize_entry(key, json)?,
                None => result.serialize_entry(key, value)?,
            }
        }
        result.end()
    }
}

fn unparsed(structured: &Value) -> Option<&str> {
    structured[meta::UNPARSED].as_str()
}

pub(super) fn within_limit(mut text: String) -> String {
    if text.len() > MAX_RESULT {
        let whole = thousands(text.len() as u64);
        let limit = thousands(MAX_RESULT as u64);
        text.truncate(text.floor_char_boundary(MAX_RESULT));
        text += &format!("\n[Cut here: this is {whole} bytes, and the limit is {limit}. Ask for less.]");
        // Else the log and the conversation would keep the whole allocation.
        text.shrink_to_fit();
    }
    text
}
