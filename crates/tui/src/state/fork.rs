//! A fork that is being prepared, and what a forked tab remembers of its original.

use std::sync::Arc;

use copydesk_context::{ForkPoint, Log, Message};
use copydesk_session::{ForkChanges, SessionConfig};

use super::prompt::Prompt;

/// The run that a tab was forked from.
#[derive(Clone)]
pub struct ForkOf {
    pub session_config: Arc<SessionConfig>,
    pub log: Log,
}

/// The texts that a fork can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editable {
    Result,
    Reply,
    Message,
    System,
}

/// The screen on which one of those is edited.
pub struct ForkEditor {
    pub point: ForkPoint,
    pub changes: ForkChanges,
    pub what: Editable,
    pub text: Prompt,
}

impl Editable {
    pub const ALL: [Self; 4] = [Self::Result, Self::Reply, Self::Message, Self::System];

    pub fn name(self) -> &'static str {
        match self {
            Self::Result => "the tool's result",
            Self::Reply => "the next reply",
            Self::Message => "the user's message",
            Self::System => "the system prompt",
        }
    }

    /// Its text in the original, if it has one at this point.
    pub fn text_at(self, point: &ForkPoint) -> Option<String> {
        let text = |message: &Message| message.text.clone();
        match self {
            Self::Result => point.result.as_ref().map(text),
            Self::Reply => Some(point.reply.as_ref().map(Message::as_typed).unwrap_or_default()),
            Self::Message => point.message().map(text),
            Self::System => point.system().map(text),
        }
    }

    pub fn slot(self, changes: &mut ForkChanges) -> &mut Option<String> {
        match self {
            Self::Result => &mut changes.edits.result,
            Self::Reply => &mut changes.reply,
            Self::Message => &mut changes.edits.message,
            Self::System => &mut changes.edits.system,
        }
    }
}
