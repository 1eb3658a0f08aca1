//! Rebuilds a run from its requests, as a file with a line for each holds them, or as the proxy sees them.
//!
//! Each request repeats its whole conversation. What is new in it is its tail: the last reply, and the tool results or
//! user messages after that. Requests of other conversations may come in between, so each is first matched to its own.

use std::collections::HashMap;
use std::sync::Arc;

use super::blocks::{Blocks, CountedBody};
use super::body::{Answer, Body, Stored};
use super::content::is_compaction;
use super::threads::{Outline, Threads};
use super::writer::{ConversationId, MAIN, OpenRequest, Writer};
use crate::block_list::BlockList;
use crate::event::{Block, Caller, Run};
use crate::log::Log;
use crate::message::{Role, Usage};
use crate::price::Prices;

/// Writes requests and their answers to a log, as they come.
pub struct RequestLogger {
    pub(super) writer: Writer,
    blocks: Blocks,
    threads: Threads,
    conversations: HashMap<ConversationId, Conversation>,
    /// The conversation of the main agent's latest request.
    latest: Option<ConversationId>,
    /// What the provider has stored, for a request that goes on from it.
    stored: HashMap<Stored, Kept>,
}

#[derive(Default)]
struct Conversation {
    last: BlockList,
    is_in_flight: bool,
    /// A request whose reply was not recorded, with its usage. The next request will hold that reply.
    unanswered: Option<(OpenRequest, Option<Usage>)>,
}

/// A conversation as the provider has it, after the instructions of its last request.
#[derive(Clone)]
struct Kept {
    id: ConversationId,
    instructions: Option<Arc<Block>>,
    blocks: BlockList,
}

/// A request that waits for its answer.
pub struct Sent(OpenRequest, Kept, Option<Stored>);

impl RequestLogger {
    /// `run` gives the title of every run, and what the recording lacks.
    pub fn new(log: Log, run: Run, prices: Prices) -> Self {
        let (blocks, threads, conversations, latest, stored) = Default::default();
        Self { writer: Writer::new(log, run, prices), blocks, threads, conversations, latest, stored }
    }

    /// Logs a request that was sent `millis` after the log began.
    pub fn request(&mut self, body: Body, millis: u64) -> Sent {
        if let Some(shape) = &body.unknown_shape {
            self.writer.warn_of_shape(shape);
        }
        self.counted_request(self.blocks.body(body), millis)
    }

    pub(super) fn counted_request(&mut self, mut body: CountedBody, millis: u64) -> Sent {
        self.writer.advance_to(millis);
        drop_compacted(&mut body);
        let tools = body.tools.clone().unwrap_or_else(|| Some(Block::of_unknown_tools(0)));
        let instructions = body.messages.first().filter(|block| block.has_role(Role::System)).cloned();
        let earlier = body.stored.as_ref().and_then(|key| self.stored.get(key)).cloned();
        let is_lost = earlier.is_none() && matches!(body.stored, Some(Stored::Answer(_)));
        let outline = Outline::of(tools.as_ref(), &body.messages, body.caller);
        let id = earlier.as_ref().map_or_else(|| self.conversation_of(&outline, &body), |earlier| earlier.id);
        self.threads.requested(id, outline);
        let mut blocks = match earlier {
            Some(earlier) => earlier.followed_by(instructions.as_ref(), &body.messages),
            None => self.conversations.entry(id).or_default().last.changed_to(&body.messages),
        };
        tools.into_iter().for_each(|tools| blocks.push(tools));
        self.log_tail(id, &blocks);
        let request = self.writer.request(id, body.model.as_deref(), &blocks, Some(body.breakpoints));
        if is_lost {
            self.warn("A request goes on from messages that only the provider has stored. They are unknown.");
        }
        if self.writer.caller(id) == Caller::Agent {
            self.latest = Some(id);
        }
        let conversation = self.conversations.entry(id).or_default();
        (conversation.last, conversation.is_in_flight) = (blocks.clone(), true);
        Sent(request, Kept { id, instructions, blocks }, body.stored.filter(|it| matches!(it, Stored::Conversation(_))))
    }

    pub fn answer(&mut self, Sent(request, mut kept, conversation_key): Sent, answer: Answer, millis: u64) {
        self.writer.advance_to(millis);
        let id = kept.id;
        if answer.is_cut {
            self.warn("A reply broke off, so its tokens may not all be counted.");
        }
        let conversation = self.conversations.entry(id).or_default();
        conversation.is_in_flight = false;
        if let Some(error) = answer.error {
            return self.writer.fail(request, error);
        }
        self.writer.side_calls(&request, &answer.side_calls);
        if let Some(message) = answer.message {
            self.threads.answered(id, &message);
            if is_compaction(&message) {
                kept.blocks = kept.blocks.first_messages(usize::from(kept.instructions.is_some()));
            }
            let reply = self.blocks.message(message);
            self.writer.reply(request, Some(reply.clone()), answer.usage);
            kept.blocks.push(reply);
            for result in answer.results.into_iter().map(|result| self.blocks.message(result)) {
                self.writer.result(id, &result);
                kept.blocks.push(result);
            }
        } else if let Some((older, usage)) = conversation.unanswered.replace((request, answer.usage)) {
            self.writer.reply(older, None, usage);
        }
        let keys = answer.id.map(Stored::Answer).into_iter().chain(conversation_key);
        self.stored.extend(keys.map(|key| (key, kept.clone())));
    }

    /// Says what the recording lacks.
    pub fn warn(&mut self, text: &str) {
        self.writer.warn(text);
    }

    /// Closes the requests whose replies never showed, and ends the run.
    pub fn finish(&mut self) {
        let mut open: Vec<_> = self.conversations.values_mut().filter_map(|it| it.unanswered.take()).collect();
        open.sort_by_key(|(request, _)| request.conversation);
        open.into_iter().for_each(|(request, usage)| self.writer.reply(request, None, usage));
        self.writer.finish();
    }

    /// A new conversation may be a sub-agent's if it starts otherwise than the main agent's while that waits, or if an
    /// open tool call holds its task. Only what follows can confirm it: see `sub_agents`.
    fn conversation_of(&mut self, outline: &Outline, body: &CountedBody) -> ConversationId {
        // The same opening, sent while the first is still unanswered, is a conversation beside it and no retry.
        let is_beside = |id: &ConversationId| !outline.has_replies() && self.conversations[id].is_in_flight;
        let is_fresh = body.caller == Some(Caller::Sampling) || matches!(body.stored, Some(Stored::Conversation(_)));
        if let Some(known) = self.threads.find(outline).filter(|id| !is_fresh && !is_beside(id)) {
            return known;
        }
        let task = body.messages.iter().find(|block| block.has_role(Role::User)).map_or("", |task| task.text());
        let waits = |id| self.writer.is_waiting_for_tools(id) || self.conversations[&id].unanswered.is_some();
        let is_aside = |id| waits(id) && self.threads.start_of(id) != Some(&outline.start);
        let guess = || self.latest.is_some_and(is_aside) || self.writer.call_with_task(task).is_some();
        match body.caller {
            None if guess() => self.writer.start_guessed_sub_agent(task),
            None | Some(Caller::Agent) if self.latest.is_none() => MAIN,
            caller => self.writer.start_conversation(caller.unwrap_or(Caller::Agent), task, None),
        }
    }

    /// Logs what has happened since the conversation's last request.
    fn log_tail(&mut self, id: ConversationId, blocks: &BlockList) {
        let conversation = self.conversations.entry(id).or_default();
        let common = blocks.common_messages(&conversation.last);
        let is_retry = common == blocks.message_count();
        // The last reply in a request may be an old one, or an example in the prompt.
        let [old, new] = [&conversation.last, blocks]
            .map(|list| Vec::from_iter(list.messages_after(common).filter(|block| block.has_role(Role::Assistant))));
        let reply =
            new.last().filter(|reply| new.len() > old.len() || old.last().is_some_and(|old| old.id != reply.id));
        let reply = reply.map(|reply| (*reply).clone());
        if let Some((request, usage)) = conversation.unanswered.take() {
            self.writer.reply(request, reply, usage);
        }
        let tail = blocks.messages_backwards().take_while(|block| !is_retry && !block.has_role(Role::Assistant));
        let tail: Vec<_> = tail.collect();
        let has_results = tail.iter().any(|block| block.has_role(Role::Tool) && self.writer.awaits(id, block));
        let is_typed = self.writer.caller(id) == Caller::Agent && !has_results;
        let new_in_tail = blocks.message_count() - common;
        for (from_end, block) in tail.into_iter().enumerate().rev() {
            self.writer.result(id, block);
            if is_typed && from_end < new_in_tail && block.has_role(Role::User) {
                self.writer.user_said(block.text());
            }
        }
    }
}

impl Kept {
    /// A stored conversation comes without its instructions: each request gives its own, as its first message.
    fn followed_by(self, instructions: Option<&Arc<Block>>, messages: &[Arc<Block>]) -> BlockList {
        let mut blocks = self.blocks.first_messages(usize::MAX);
        if self.instructions.as_ref().map(|old| &old.id) != instructions.map(|new| &new.id) {
            let earlier = self.blocks.messages_after(usize::from(self.instructions.is_some()));
            blocks = BlockList::default();
            instructions.into_iter().chain(earlier).for_each(|block| blocks.push(block.clone()));
        }
        messages[usize::from(instructions.is_some())..].iter().for_each(|block| blocks.push(block.clone()));
        blocks
    }
}

/// The agent may go on sending what the provider has summarised, and ignores.
fn drop_compacted(body: &mut CountedBody) {
    let Some(summary) = body.messages.iter().rposition(|block| block.message().is_some_and(is_compaction)) else {
        return;
    };
    let instructions = body.messages.iter().take_while(|block| block.has_role(Role::System)).count();
    let dropped = body.messages.drain(instructions..summary).count();
    for breakpoint in body.breakpoints.iter_mut().filter(|breakpoint| breakpoint.messages > instructions) {
        breakpoint.messages = breakpoint.messages.saturating_sub(dropped).max(instructions);
    }
}
