//! A request's body and its answer, in the form that every format is read into.

use serde_json::Value;

use crate::event::{Breakpoint, Caller};
use crate::message::{Message, Role, ToolSpec, Usage};

/// More than any context window. A larger figure is damage, and would overflow the totals.
const MOST_TOKENS: u64 = 100_000_000;

/// What was sent to a model.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub model: Option<String>,
    /// `None` if the body does not say.
    pub tools: Option<Vec<ToolSpec>>,
    pub messages: Vec<Message>,
    /// The ID of an earlier answer whose conversation the provider has stored, and puts before `messages`.
    pub continues: Option<String>,
    pub breakpoints: Vec<Breakpoint>,
    /// Whose request it is, where the file says.
    pub caller: Option<Caller>,
}

/// What is known of a model's answer.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub id: Option<String>,
    pub message: Option<Message>,
    pub usage: Option<Usage>,
    /// The provider's reason, if the call failed.
    pub error: Option<String>,
    /// It began, and did not come to its end.
    pub is_cut: bool,
}

impl Body {
    /// The fields that every API names alike.
    pub(super) fn of(json: &Value, messages: Vec<Message>, tool: fn(&Value) -> Vec<ToolSpec>) -> Self {
        let tools = json["tools"].as_array().or(json["functions"].as_array());
        Self {
            model: json["model"].as_str().map(String::from),
            tools: tools.map(|tools| tools.iter().flat_map(tool).collect()),
            messages,
            ..Self::default()
        }
    }

    pub(super) fn ends_with_reply(&self) -> bool {
        self.messages.last().is_some_and(|message| message.role == Role::Assistant)
    }
}

impl Answer {
    /// The fields that every API names alike.
    pub(super) fn of(json: &Value, message: Option<Message>, usage: Option<Usage>) -> Self {
        let error = &json["error"];
        let reason = || error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), String::from);
        let id = json["id"].as_str().map(String::from);
        Self { id, message, usage, error: (!error.is_null()).then(reason), is_cut: false }
    }
}

/// A reported count of tokens, or 0 if there is none.
pub(super) fn tokens(json: &Value) -> u32 {
    json.as_u64().filter(|tokens| *tokens <= MOST_TOKENS).unwrap_or(0) as u32
}

/// No request has no input, so a report of 0 is a server that doesn't count.
pub(super) fn reported(usage: Usage) -> Option<Usage> {
    (usage.input > 0).then_some(Usage { cached: usage.cached.min(usage.input), ..usage })
}
