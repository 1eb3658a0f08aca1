//! Rebuilds a run from a file that holds each message once. Every reply stands for one request, which held all the
//! messages before it.

use std::sync::Arc;

use rayon::prelude::*;

use super::writer::{ConversationId, MAIN, Writer};
use crate::block_list::BlockList;
use crate::event::{Block, Breakpoint};
use crate::message::{Message, Role, ToolSpec, Usage};

/// What a file says about a message, beside its text. Only a reply has a model and usage.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub breakpoints: Option<Vec<Breakpoint>>,
    /// Milliseconds since the run began.
    pub ended: u64,
}

/// One conversation, up to the message that was added last.
pub struct History {
    id: ConversationId,
    pub messages: BlockList,
    /// Not yet set if the definitions are unknown, since the first reply tells their size.
    tools: Option<Option<Arc<Block>>>,
}

impl History {
    /// `tools` is `None` if the file does not hold the definitions.
    pub fn new(id: ConversationId, tools: Option<&[ToolSpec]>) -> Self {
        let tools = tools.map(|tools| (!tools.is_empty()).then(|| Block::of_tools(tools)));
        Self { id, messages: BlockList::default(), tools }
    }

    pub fn add(&mut self, writer: &mut Writer, block: Arc<Block>, details: &Details) {
        match block.message().map(|message| message.role) {
            Some(Role::Assistant) => self.ask(writer, Some(block.clone()), details),
            Some(Role::Tool) => writer.result(self.id, &block),
            _ => {}
        }
        self.messages.push(block);
    }

    /// Writes a request of all the messages so far, and its reply if that is known.
    pub fn ask(&mut self, writer: &mut Writer, reply: Option<Arc<Block>>, details: &Details) {
        let mut request = self.messages.clone();
        let unexplained = details.usage.map_or(0, |usage| usage.input.saturating_sub(request.tokens().total()));
        if let Some(tools) = self.tools.get_or_insert_with(|| Some(Block::of_unknown_tools(unexplained))) {
            request.push(tools.clone());
        }
        let request = writer.request(self.id, details.model.as_deref(), &request, details.breakpoints.clone());
        writer.advance_to(details.ended);
        writer.reply(request, reply, details.usage);
    }
}

/// Writes the main agent's whole conversation.
pub fn write(writer: &mut Writer, tools: Option<&[ToolSpec]>, messages: Vec<(Message, Details)>) -> History {
    let blocks: Vec<_> =
        messages.into_par_iter().map(|(message, details)| (Block::of_message(message), details)).collect();
    let mut history = History::new(MAIN, tools);
    let mut previous = None;
    for (block, details) in blocks {
        let role = block.message().map(|message| message.role);
        // Hosts add reminders of their own after a tool's result, and those start no run.
        if role == Some(Role::User) && previous != Some(Role::Tool) {
            writer.user_said(block.text());
        }
        if role != Some(Role::Assistant) {
            writer.advance_to(details.ended);
        }
        previous = role;
        history.add(writer, block, &details);
    }
    history
}
