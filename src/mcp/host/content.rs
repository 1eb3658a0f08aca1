//! MCP content as the text that a model is given.

use serde_json::Value;

use crate::trace::Galley;
use crate::types::text::thousands;

/// The most of one result that reaches a model: about 50,000 tokens.
pub const MAX_RESULT: usize = 200_000;

/// What a tool answered.
#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    pub failed: bool,
    pub galley: Option<Galley>,
    /// The MCP result, whole.
    pub json: Value,
}

impl ToolResult {
    pub(super) fn from_json(json: Value, galley: Option<Galley>) -> Self {
        let mut text = text_of(&json["content"]);
        if let Some(structured) = json.get("structuredContent").filter(|_| text.is_empty()) {
            text = structured.to_string();
        }
        Self { text: within_limit(text), failed: json["isError"] == true, galley, json }
    }

    pub fn failure(error: impl std::fmt::Display) -> Self {
        let content = serde_json::json!([{"type": "text", "text": format!("{error:#}")}]);
        Self::from_json(serde_json::json!({"content": content, "isError": true}), None)
    }

    /// Not every provider has a flag for a failed result, so the text itself says so.
    pub fn for_model(&self) -> String {
        if self.failed { format!("Error: {}", self.text) } else { self.text.clone() }
    }
}

/// One content block or a list of them. What is not text is named, and left out.
pub fn text_of(content: &Value) -> String {
    if let Some(blocks) = content.as_array() {
        return blocks.iter().map(text_of).collect::<Vec<_>>().join("\n");
    }
    let block = content.get("resource").unwrap_or(content);
    match (block["text"].as_str(), block["uri"].as_str(), block["mimeType"].as_str()) {
        (Some(text), ..) => text.to_owned(),
        (None, Some(uri), _) => format!("[resource {uri}]"),
        (None, None, Some(kind)) => format!("[{kind}, not shown]"),
        (None, None, None) => String::new(),
    }
}

pub(super) fn within_limit(mut text: String) -> String {
    if text.len() > MAX_RESULT {
        let (whole, limit) = (thousands(text.len() as u64), thousands(MAX_RESULT as u64));
        text.truncate(text.floor_char_boundary(MAX_RESULT));
        text += &format!("\n[Cut here: this is {whole} bytes, and the limit is {limit}. Ask for less.]");
    }
    text
}
