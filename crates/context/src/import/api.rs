//! The three model APIs whose requests and answers can be read, and how to tell them apart.

use serde_json::Value;

use super::body::{Answer, Body};
use super::content::items;
use super::{anthropic, breakpoints, openai_chat, responses};

/// The format of a request and its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    ChatCompletions,
    Responses,
    AnthropicMessages,
}

impl Api {
    /// The API that a POST to this path calls, if it is a call to a model.
    pub fn at_path(path: &str) -> Option<Self> {
        match path.trim_end_matches('/') {
            path if path.ends_with("/chat/completions") => Some(Self::ChatCompletions),
            path if path.ends_with("/responses") || path.ends_with("/responses/compact") => Some(Self::Responses),
            path if path.ends_with("/v1/messages") => Some(Self::AnthropicMessages),
            _ => None,
        }
    }

    /// The API that `json` is a request to.
    pub(super) fn of_body(json: &Value) -> Option<Self> {
        if items(&json["messages"]).first().is_some_and(|message| message["role"].is_string()) {
            Some(if anthropic::recognises(json) { Self::AnthropicMessages } else { Self::ChatCompletions })
        } else {
            responses::recognises(json).then_some(Self::Responses)
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ChatCompletions => "OpenAI chat",
            Self::Responses => "OpenAI Responses",
            Self::AnthropicMessages => "Anthropic Messages",
        }
    }

    pub fn body(self, json: &Value) -> Body {
        let read = match self {
            Self::ChatCompletions => openai_chat::body,
            Self::Responses => responses::body,
            Self::AnthropicMessages => anthropic::body,
        };
        let body = read(json);
        Body { breakpoints: breakpoints::of(json, body.messages.len(), read), ..body }
    }

    pub fn answer(self, json: &Value) -> Answer {
        match self {
            Self::ChatCompletions => openai_chat::answer(json),
            Self::Responses => responses::answer(json),
            Self::AnthropicMessages => anthropic::answer(json),
        }
    }

    /// The answer in a stream, from the data of its server-sent events.
    pub fn streamed_answer(self, events: &[Value]) -> Answer {
        match self {
            Self::ChatCompletions => openai_chat::streamed_answer(events),
            Self::Responses => responses::streamed_answer(events),
            Self::AnthropicMessages => anthropic::streamed_answer(events),
        }
    }
}
