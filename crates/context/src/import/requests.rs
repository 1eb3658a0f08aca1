//! Rebuilds a run from its requests, as a file with a line for each holds them, or as the proxy sees them.
//!
//! Each request repeats its whole conversation. What is new in it is its tail: the last reply, and the tool results or
//! user messages after that. Requests of sub-agents may come in between, so each is first matched to its conversation.

use std::collections::HashMap;
use std::sync::Arc;

use super::body::{Answer, Body};
use super::writer::{ConversationId, MAIN, OpenRequest, Writer};
use crate::block_list::BlockList;
use crate::counted::block_id;
use crate::event::{Block, BlockId, Caller, Run};
use crate::log::Log;
use crate::message::{Message, Role, Usage};
use crate::price::Prices;

/// Writes requests and their answers to a log, as they come.
pub struct RequestLogger {
    pub(super) writer: Writer,
    /// By `ConversationId`.
    conversations: Vec<Conversation>,
    /// The conversation that made each tool call.
    callers: HashMap<String, ConversationId>,
    /// What the provider has stored under each answer's ID, for a request that goes on from it.
    stored: HashMap<String, (ConversationId, BlockList)>,
}

#[derive(Default)]
struct Conversation {
    last: BlockList,
    /// Of its last request.
    setup: Setup,
    task: Option<BlockId>,
    /// A request whose reply was not recorded, with its usage. The next request will hold that reply.
    unanswered: Option<(OpenRequest, Option<Usage>)>,
}

/// A request that waits for its answer.
pub struct Sent(OpenRequest, BlockList);

/// What a conversation starts with, and seldom changes.
#[derive(Default, PartialEq)]
struct Setup {
    tools: Option<BlockId>,
    system: Option<BlockId>,
}

impl RequestLogger {
    /// `run` gives the title of every run, and what the recording lacks.
    pub fn new(log: Log, run: Run, prices: Prices) -> Self {
        let writer = Writer::new(log, run, prices);
        Self { writer, conversations: vec![Conversation::default()], callers: HashMap::new(), stored: HashMap::new() }
    }

    /// Logs a request that was sent `millis` after the log began.
    pub fn request(&mut self, body: Body, millis: u64) -> Sent {
        self.writer.advance_to(millis);
        let earlier = body.continues.as_ref().and_then(|id| self.stored.get(id)).cloned();
        let blocks = self.blocks_of(&body, earlier.as_ref().map(|(_, blocks)| blocks));
        let id = earlier.as_ref().map_or_else(|| self.conversation_of(&blocks, body.caller), |(id, _)| *id);
        self.log_tail(id, &blocks);
        let request = self.writer.request(id, body.model.as_deref(), &blocks, Some(body.breakpoints));
        if body.continues.is_some() && earlier.is_none() {
            self.warn("A request goes on from messages that only the provider has stored. They are unknown.");
        }
        let conversation = &mut self.conversations[id];
        conversation.last = blocks.clone();
        conversation.setup = Setup::of(&blocks);
        conversation.task = first_task(&blocks).map(|task| task.id.clone());
        Sent(request, blocks)
    }

    pub fn answer(&mut self, Sent(request, mut blocks): Sent, answer: Answer, millis: u64) {
        self.writer.advance_to(millis);
        let id = request.conversation;
        if answer.is_cut {
            self.warn("A reply broke off, so its tokens may not all be counted.");
        }
        match (answer.error, answer.message) {
            (Some(error), _) => self.writer.fail(request, error),
            (None, Some(message)) => {
                let reply = Block::of_message(message);
                self.reply(request, Some(reply.clone()), answer.usage);
                blocks.push(reply);
                self.stored.extend(answer.id.map(|answer_id| (answer_id, (id, blocks))));
            }
            (None, None) => {
                if let Some((older, usage)) = self.conversations[id].unanswered.replace((request, answer.usage)) {
                    self.reply(older, None, usage);
                }
                self.stored.extend(answer.id.map(|answer_id| (answer_id, (id, blocks))));
            }
        }
    }

    /// Says what the recording lacks.
    pub fn warn(&mut self, text: &str) {
        self.writer.warn(text);
    }

    /// Closes the requests whose replies never showed, and ends the run.
    pub fn finish(&mut self) {
        for id in 0..self.conversations.len() {
            if let Some((request, usage)) = self.conversations[id].unanswered.take() {
                self.reply(request, None, usage);
            }
        }
        self.writer.finish();
    }

    fn reply(&mut self, request: OpenRequest, reply: Option<Arc<Block>>, usage: Option<Usage>) {
        let calls = reply.iter().filter_map(|block| block.message()).flat_map(|message| &message.calls);
        self.callers.extend(calls.map(|call| (call.id.clone(), request.conversation)));
        self.writer.reply(request, reply, usage);
    }

    /// Only what the log does not hold yet is counted.
    fn blocks_of(&self, body: &Body, stored: Option<&BlockList>) -> BlockList {
        let log = &self.writer.log;
        let block =
            |message: &Message| log.block(&block_id(message)).unwrap_or_else(|| Block::of_message(message.clone()));
        let mut blocks = BlockList::default();
        match &body.tools {
            None => blocks.push(Block::of_unknown_tools(0)),
            Some(tools) if tools.is_empty() => {}
            Some(tools) => blocks.push(log.block(&block_id(tools)).unwrap_or_else(|| Block::of_tools(tools))),
        }
        // A stored conversation comes without its instructions: each request gives its own.
        let instructions = body.messages.iter().take_while(|message| message.role == Role::System).count();
        let (instructions, rest) = body.messages.split_at(instructions);
        let earlier = stored.into_iter().flat_map(|list| list.messages_after(0));
        let earlier = earlier.skip_while(|block| has_role(block, Role::System)).cloned();
        instructions.iter().map(block).chain(earlier).chain(rest.iter().map(block)).for_each(|each| blocks.push(each));
        blocks
    }

    /// A request goes on with the conversation whose tool call it answers, or that began as it does. Any other is the
    /// main agent starting afresh, unless it has another set-up and looks like work done on the side.
    fn conversation_of(&mut self, blocks: &BlockList, caller: Option<Caller>) -> ConversationId {
        let main = &self.conversations[MAIN].setup;
        let setup = Setup::of(blocks);
        let task = first_task(blocks);
        let began_alike =
            |other: &Conversation| other.task.as_ref() == task.map(|task| &task.id) && other.setup == setup;
        let mut call_ids = blocks.messages_backwards().filter_map(|block| block.message()?.call_id.as_ref());
        let answered = call_ids.next().and_then(|id| self.callers.get(id)).copied();
        // Some servers number their calls from 1 in every conversation, so how it began is tried first.
        let known = self.conversations.iter().rposition(began_alike).or(answered);
        let has_lost_tools = setup.tools.is_none() && main.tools.is_some();
        let has_replies = blocks.messages_backwards().any(|block| has_role(block, Role::Assistant));
        let is_aside = setup != *main && !has_replies && (has_lost_tools || self.writer.is_waiting_for_tools(MAIN));
        match (caller, known) {
            (Some(Caller::Agent), _) => MAIN,
            (None, Some(known)) => known,
            (Some(Caller::SubAgent), Some(known)) if known != MAIN => known,
            (None, None) if !is_aside => MAIN,
            _ => {
                self.conversations.push(Conversation::default());
                self.writer.start_conversation(caller.unwrap_or(Caller::SubAgent), task.map_or("", |task| task.text()))
            }
        }
    }

    /// Logs what has happened since the conversation's last request.
    fn log_tail(&mut self, id: ConversationId, blocks: &BlockList) {
        let last = self.conversations[id].last.clone();
        let is_retry = !blocks.continues(&last) && blocks.messages_after(blocks.common_messages(&last)).count() == 0;
        // The last reply in a request may be an old one, or an example in the prompt.
        let [old, new] = [&last, blocks]
            .map(|list| Vec::from_iter(list.messages_backwards().filter(|block| has_role(block, Role::Assistant))));
        let reply = new
            .first()
            .copied()
            .filter(|reply| new.len() > old.len() || old.first().is_some_and(|old| old.id != reply.id));
        if let Some((request, usage)) = self.conversations[id].unanswered.take() {
            self.reply(request, reply.filter(|_| !is_retry).cloned(), usage);
        }
        let tail = blocks.messages_backwards().take_while(|block| !has_role(block, Role::Assistant));
        let tail: Vec<_> = tail.filter(|_| !is_retry).collect();
        let has_results = tail.iter().any(|block| has_role(block, Role::Tool));
        for block in tail.into_iter().rev() {
            self.writer.result(id, block);
            if id == MAIN && !has_results && has_role(block, Role::User) {
                self.writer.user_said(block.text());
            }
        }
    }
}

impl Setup {
    fn of(blocks: &BlockList) -> Self {
        let system = blocks.messages_after(0).next().filter(|block| has_role(block, Role::System));
        Self { tools: blocks.tools().map(|tools| tools.id.clone()), system: system.map(|block| block.id.clone()) }
    }
}

fn first_task(blocks: &BlockList) -> Option<&Arc<Block>> {
    blocks.messages_after(0).find(|block| has_role(block, Role::User))
}

fn has_role(block: &Block, role: Role) -> bool {
    block.message().is_some_and(|message| message.role == role)
}
