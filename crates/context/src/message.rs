//! A request to a model and its reply, in a form that is the same for every provider.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Not every provider has a flag for a failed tool result, so its text says so too.
pub(crate) const ERROR_PREFIX: &str = "Error: ";

/// Everything that a model sees. It has no other memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    pub max_output: Option<u32>,
    /// Only a model that `holds_formats` is held to it, so the messages must ask for it too.
    pub format: Option<ReplyFormat>,
}

/// A form that a reply's text must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplyFormat {
    /// JSON that fits this schema.
    Json(Value),
    /// Text that matches the regular expression `pattern` as a whole, and does not match `except`.
    Text { pattern: String, except: Option<String> },
}

/// A tool's definition, as the model sees it. `parameters` is a JSON Schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl ToolSpec {
    /// The chat-completions shape, which is also the text that the meter counts.
    pub fn to_openai(&self) -> Value {
        json!({"type": "function", "function": self})
    }
}

/// One message of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// For a tool's result: the call that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// For a tool's result: the call failed, and the text says why. For a reply: the model declined the task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// For an included resource: where it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_uri: Option<String>,
    /// In a logged request: it was sent as one message with the one before it, since speakers must take turns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    /// What the text says, as a value for code to read, such as a result's `structuredContent`. It is logged, but
    /// neither sent to a provider nor counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    /// What a provider wants back unchanged, such as signed thinking. Only that provider reads it.
    #[serde(rename = "opaque", skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Value>,
}

/// Who a message is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    /// A resource that the host included. Providers get it as a user message; the meter shows it apart.
    Resource,
    #[default]
    User,
    Assistant,
    Tool,
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }

    pub fn result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { call_id: Some(call.id.clone()), ..Self::new(Role::Tool, text) }
    }

    /// The result of a call that failed.
    pub fn error(call: &ToolCall, why: &str) -> Self {
        Self { is_error: true, ..Self::result(call, format!("{ERROR_PREFIX}{why}")) }
    }

    /// A resource's text, wrapped so that the model can tell it from what the user typed.
    pub fn resource(uri: &str, text: &str) -> Self {
        let text = format!("<resource uri=\"{uri}\">\n{}\n</resource>", text.trim());
        Self { resource_uri: Some(uri.into()), ..Self::new(Role::Resource, text) }
    }

    /// A resource's text, without the lines that wrap it.
    pub fn resource_text(&self) -> &str {
        let inside = self.text.split_once('\n').and_then(|(_, rest)| rest.strip_suffix("\n</resource>"));
        inside.unwrap_or(&self.text)
    }

    /// The structured value, if it has the shape of a `T`.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self.structured.as_ref()?).ok()
    }

    /// What a tool answered, or why it failed.
    pub fn tool_outcome(&self) -> Result<&str, &str> {
        if self.is_error { Err(self.text.strip_prefix(ERROR_PREFIX).unwrap_or(&self.text)) } else { Ok(&self.text) }
    }

    /// The chat-completions shape.
    pub fn to_openai(&self) -> Value {
        let role = if self.role == Role::Resource { Role::User } else { self.role };
        let mut message = json!({"role": role, "content": self.text});
        if let Some(id) = &self.call_id {
            message["tool_call_id"] = json!(id);
        }
        if !self.calls.is_empty() {
            let call = |call: &ToolCall| {
                let function = json!({"name": call.name, "arguments": call.arguments});
                json!({"id": call.id, "type": "function", "function": function})
            };
            message["tool_calls"] = self.calls.iter().map(call).collect();
        }
        message
    }
}

/// The messages as they travel: each that is marked `joined` becomes part of the one before it.
pub fn join_messages(messages: impl IntoIterator<Item = Message>) -> Vec<Message> {
    let mut sent: Vec<Message> = Vec::new();
    for mut message in messages {
        if let Some(earlier) = sent.pop_if(|_| message.joined) {
            message.text = format!("{}\n\n{}", earlier.text, message.text);
        }
        sent.push(Message { joined: false, ..message });
    }
    sent
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, which may be empty or broken.
    pub arguments: String,
}

/// A model's answer to one request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub message: Message,
    /// What the provider says that it counted.
    pub usage: Option<Usage>,
    /// The reply hit the output limit, so its calls must not run.
    pub truncated: bool,
}

/// The tokens that one model call used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole input, cached tokens included.
    pub input: u32,
    /// The part of the input read from the provider's cache.
    pub cached: u32,
    /// The part of the input written to the provider's cache.
    pub cache_written: u32,
    /// The part of `cache_written` that is kept for an hour, which costs more.
    pub cache_written_hour: u32,
    /// Where the provider ran a tool loop of its own, `input` adds up every pass. This is the input of the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_pass: Option<u32>,
    /// The file that this was read from gives the input alone, so the rest is not the provider's word.
    #[serde(skip)]
    pub is_input_only: bool,
    pub output: u32,
    /// Dollars, where the provider reports them.
    pub cost: Option<f64>,
}

impl Usage {
    /// The most that the model held at once.
    pub fn context(&self) -> u32 {
        self.last_pass.unwrap_or(self.input).min(self.input)
    }

    /// The same call with no prompt caching.
    pub fn uncached(self) -> Self {
        Self { cached: 0, cache_written: 0, cache_written_hour: 0, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_an_error_by_its_flag_and_not_by_its_wording() {
        let call = ToolCall { id: "1".into(), name: "read_log".into(), arguments: String::new() };
        assert_eq!(Message::result(&call, "Error: disk full").tool_outcome(), Ok("Error: disk full"));
        assert_eq!(Message::error(&call, "no such log").tool_outcome(), Err("no such log"));
    }
}
