//! Rebuilds a run from a file that holds each message once. Every reply stands for one request, which held all the
//! messages before it.

use std::sync::Arc;

use super::content::is_compaction;
use super::usage::SideCall;
use super::writer::{ConversationId, Writer};
use crate::block_list::BlockList;
use crate::event::{Block, Breakpoint};
use crate::message::{Role, Usage};

/// What a file says about a message, beside its text. Only a reply has a model and usage.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub side_calls: Vec<SideCall>,
    pub breakpoints: Option<Vec<Breakpoint>>,
    /// Milliseconds since the run began.
    pub ended: u64,
}

/// What stands before the messages of a request, where a file keeps that apart from them.
#[derive(Clone, Default)]
pub struct Setup {
    pub system: Option<Arc<Block>>,
    /// `None` if the definitions are unknown, and `Some(None)` if there are none.
    pub tools: Option<Option<Arc<Block>>>,
}

/// One conversation, up to the message that was added last.
pub struct History {
    pub id: ConversationId,
    pub messages: BlockList,
    pub setup: Setup,
    /// Stands for the definitions while they are unknown. The first reply tells their size.
    unknown_tools: Option<Arc<Block>>,
    /// The messages and the system prompt of the last request, and the list that they made.
    last: (BlockList, Option<Arc<Block>>, BlockList),
}

impl History {
    pub fn new(id: ConversationId, setup: Setup) -> Self {
        Self { id, messages: BlockList::default(), setup, unknown_tools: None, last: Default::default() }
    }

    pub fn add(&mut self, writer: &mut Writer, block: Arc<Block>, details: &Details) {
        match block.message().map(|message| message.role) {
            Some(Role::Assistant) => self.ask(writer, Some(block.clone()), details),
            Some(Role::Tool) => writer.result(self.id, &block),
            _ => {}
        }
        if block.message().is_some_and(is_compaction) {
            let instructions = self.messages.messages_after(0).take_while(|it| it.has_role(Role::System)).count();
            self.messages = self.messages.first_messages(instructions);
        }
        self.messages.push(block);
    }

    /// Adds the messages of a plain list, in which every user's message is taken to be typed.
    pub fn add_all(&mut self, writer: &mut Writer, messages: impl IntoIterator<Item = (Arc<Block>, Details)>) {
        for (block, details) in messages {
            // Hosts add reminders of their own after a tool's result, and those start no run.
            let follows_result = self.messages.messages_backwards().next().is_some_and(|it| it.has_role(Role::Tool));
            if block.has_role(Role::User) && !follows_result {
                writer.user_said(block.text());
            }
            if !block.has_role(Role::Assistant) {
                writer.advance_to(details.ended);
            }
            self.add(writer, block, &details);
        }
    }

    /// Writes a request of all the messages so far, and its reply if that is known.
    pub fn ask(&mut self, writer: &mut Writer, reply: Option<Arc<Block>>, details: &Details) {
        let mut request = self.with_system();
        let unexplained = details.usage.map_or(0, |usage| usage.context().saturating_sub(request.tokens().total()));
        let tools = match &self.setup.tools {
            Some(tools) => tools.clone(),
            None => Some(self.unknown_tools.get_or_insert_with(|| Block::of_unknown_tools(unexplained)).clone()),
        };
        tools.into_iter().for_each(|tools| request.push(tools));
        let request = writer.request(self.id, details.model.as_deref(), &request, details.breakpoints.clone());
        writer.advance_to(details.ended);
        writer.side_calls(&request, &details.side_calls);
        writer.reply(request, reply, details.usage);
    }

    /// The system prompt and the messages. It is built on the last such list, so it takes time only for what is new.
    fn with_system(&mut self) -> BlockList {
        let Some(system) = &self.setup.system else { return self.messages.clone() };
        let (messages, last_system, list) = &mut self.last;
        let is_same = last_system.as_ref().is_some_and(|last| last.id == system.id);
        let kept = if is_same { self.messages.common_messages(messages) } else { 0 };
        *list = list.first_messages(if is_same { kept + 1 } else { 0 });
        let new = (!is_same).then_some(system).into_iter().chain(self.messages.messages_after(kept));
        new.for_each(|block| list.push(block.clone()));
        (*messages, *last_system) = (self.messages.clone(), Some(system.clone()));
        list.clone()
    }
}
