//! A request's body and its answer, in the form that every format is read into.

use serde_json::Value;

use super::usage::{SideCall, side_calls, usage};
use crate::event::{Breakpoint, Caller};
use crate::message::{Message, Role, ToolSpec, Usage};

/// What was sent to a model. Once it is counted, its tools and its messages are blocks.
#[derive(Clone, Debug, Default)]
pub struct Body<Tools = Vec<ToolSpec>, Item = Message> {
    pub model: Option<String>,
    /// `None` if the body does not say.
    pub tools: Option<Tools>,
    pub messages: Vec<Item>,
    /// What the provider has stored, and puts before `messages`.
    pub stored: Option<Stored>,
    pub breakpoints: Vec<Breakpoint>,
    /// Whose request it is, where the file says.
    pub caller: Option<Caller>,
    /// The name of a kind of message or part in it that is not known here.
    pub unknown_shape: Option<String>,
}

/// The ID under which a provider keeps a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    /// As it stood after this answer.
    Answer(String),
    /// As it stands: each request and answer is added to it.
    Conversation(String),
}

/// What is known of a model's answer.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub id: Option<String>,
    pub message: Option<Message>,
    /// The results of those of its calls that the provider ran itself.
    pub results: Vec<Message>,
    pub usage: Option<Usage>,
    pub side_calls: Vec<SideCall>,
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

    /// Adds definitions that came among the messages. A later one replaces an earlier one of its name.
    pub(super) fn add_tools(&mut self, added: impl IntoIterator<Item = ToolSpec>) {
        for tool in added {
            let tools = self.tools.get_or_insert_default();
            match tools.iter_mut().find(|known| known.name == tool.name) {
                Some(known) => *known = tool,
                None => tools.push(tool),
            }
        }
    }
}

impl Answer {
    /// The fields that every API names alike. `messages` are the reply, and the results that came with it.
    pub(super) fn of(json: &Value, messages: Vec<Message>) -> Self {
        let error = &json["error"];
        let reason = || error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), String::from);
        let (results, mut replies): (Vec<_>, Vec<_>) = messages.into_iter().partition(|it| it.role == Role::Tool);
        // Gemini has a key of its own for it, and Ollama none.
        let report = [&json["usage"], &json["usageMetadata"]].into_iter().find(|it| it.is_object()).unwrap_or(json);
        Self {
            id: json["id"].as_str().map(String::from),
            message: replies.pop().map(|reply| Message { role: Role::Assistant, ..reply }),
            results,
            usage: usage(report),
            side_calls: side_calls(report),
            error: (!error.is_null()).then(reason),
            is_cut: false,
        }
    }

    /// Whether anything of it was recorded.
    pub(super) fn is_known(&self) -> bool {
        self.message.is_some() || self.usage.is_some() || self.error.is_some()
    }
}
