//! Tells which conversation a request belongs to. No API says so, and an agent may have several going at once.
//!
//! A request goes on with a conversation if it begins with all of that one's last request. If the agent edits its history,
//! it does so if it holds that one's latest reply. Anything else starts a conversation. Neither test looks at the system
//! prompt or the tools, since a change in those is what the audit must find.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::writer::ConversationId;
use crate::event::{Block, BlockId, Caller};
use crate::message::{Message, Role};

/// Of conversations that are alike so far, only so many of the latest are compared.
const MOST_COMPARED: usize = 64;

/// What each conversation can be known by.
#[derive(Default)]
pub struct Threads {
    threads: HashMap<ConversationId, Thread>,
    /// The conversations whose `last_request` or `landmark` has this hash.
    by_hash: HashMap<u64, Vec<ConversationId>>,
}

struct Thread {
    caller: Option<Caller>,
    start: Start,
    last_request: u64,
    /// Its latest known reply, or else its task.
    landmark: u64,
    /// The landmark is the answer to its last request.
    is_answered: bool,
}

/// A request's tools and system prompt, which seldom change.
#[derive(Clone, Default, PartialEq)]
pub struct Start {
    pub tools: Option<BlockId>,
    pub system: Option<BlockId>,
}

/// A request, reduced to hashes.
pub struct Outline {
    pub start: Start,
    caller: Option<Caller>,
    /// After each message: the hash of all so far, and the message's landmark if it is a reply.
    prefixes: Vec<(u64, Option<u64>)>,
    /// Its task, and then its replies.
    landmarks: Vec<u64>,
}

impl Outline {
    pub fn of(tools: Option<&Arc<Block>>, messages: &[Arc<Block>], caller: Option<Caller>) -> Self {
        let system = messages.first().filter(|block| block.has_role(Role::System));
        let start = Start { tools: tools.map(|block| block.id.clone()), system: system.map(|block| block.id.clone()) };
        let task = messages.iter().find(|block| block.has_role(Role::User));
        let mut outline = Self { start, caller, prefixes: Vec::new(), landmarks: vec![hash(task.map(|it| &it.id))] };
        let mut so_far = 0;
        for block in messages.iter().filter(|block| !block.has_role(Role::System)) {
            so_far = hash((so_far, &block.id));
            let reply = block.message().filter(|message| message.role == Role::Assistant).map(landmark);
            outline.prefixes.push((so_far, reply));
            outline.landmarks.extend(reply);
        }
        outline
    }

    pub fn has_replies(&self) -> bool {
        self.landmarks.len() > 1
    }
}

impl Threads {
    /// The conversation that this request goes on with.
    pub fn find(&self, request: &Outline) -> Option<ConversationId> {
        let by_prefix = request.prefixes.iter().enumerate().rev().find_map(|(at, (prefix, _))| {
            let next = request.prefixes.get(at + 1);
            let next_reply = next.and_then(|(_, reply)| *reply);
            self.best(*prefix, request, |thread| match next {
                _ if thread.last_request != *prefix => None,
                _ if next_reply.is_some() => {
                    Some(if Some(thread.landmark) == next_reply { 2 } else { u8::from(!thread.is_answered) })
                }
                // The same request, once it has been answered, is another try beside the first.
                None if thread.is_answered => None,
                _ => (thread.start == request.start).then_some(0),
            })
        });
        by_prefix.or_else(|| {
            // Where answers are not recorded, a conversation is known by the reply before the request's last.
            request.landmarks.iter().rev().take(2).zip([true, false]).find_map(|(landmark, is_answered)| {
                let fits = |thread: &Thread| thread.landmark == *landmark && thread.is_answered == is_answered;
                self.best(*landmark, request, |thread| fits(thread).then_some(0))
            })
        })
    }

    /// The one that `score` rates highest, then the one that starts as the request does, then the latest.
    fn best(&self, hash: u64, request: &Outline, score: impl Fn(&Thread) -> Option<u8>) -> Option<ConversationId> {
        let all = self.by_hash.get(&hash)?;
        let rated = all[all.len().saturating_sub(MOST_COMPARED)..].iter().filter_map(|id| {
            let thread = self.threads.get(id).filter(|thread| thread.caller == request.caller)?;
            Some(((score(thread)?, thread.start == request.start), *id))
        });
        rated.max_by_key(|(rating, _)| *rating).map(|(_, id)| id)
    }

    pub fn start_of(&self, id: ConversationId) -> Option<&Start> {
        self.threads.get(&id).map(|thread| &thread.start)
    }

    pub fn requested(&mut self, id: ConversationId, Outline { start, caller, prefixes, landmarks }: Outline) {
        let last_request = prefixes.last().map_or(0, |(prefix, _)| *prefix);
        let landmark = landmarks.last().copied().unwrap_or(0);
        self.take(id);
        self.put(id, Thread { caller, start, last_request, landmark, is_answered: false });
    }

    pub fn answered(&mut self, id: ConversationId, reply: &Message) {
        let Some(thread) = self.take(id) else { return };
        self.put(id, Thread { landmark: landmark(reply), is_answered: true, ..thread });
    }

    fn put(&mut self, id: ConversationId, thread: Thread) {
        [thread.last_request, thread.landmark]
            .into_iter()
            .for_each(|hash| self.by_hash.entry(hash).or_default().push(id));
        self.threads.insert(id, thread);
    }

    fn take(&mut self, id: ConversationId) -> Option<Thread> {
        let thread = self.threads.remove(&id)?;
        for hash in [thread.last_request, thread.landmark] {
            let Some(ids) = self.by_hash.get_mut(&hash) else { continue };
            ids.iter().rposition(|other| *other == id).map(|at| ids.remove(at));
        }
        Some(thread)
    }
}

/// What is left of a reply when an agent sends it back: thinking may be gone, and arguments may be spaced otherwise.
fn landmark(reply: &Message) -> u64 {
    match reply.calls.first() {
        Some(call) => hash((&call.id, &call.name, call.arguments.split_whitespace().collect::<String>())),
        None => hash(reply.text.trim().lines().next_back()),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
