//! Writes another agent's requests, replies and tool results as the events that our own agent would have logged.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::usage::SideCall;
use crate::block_list::BlockList;
use crate::event::{
    Block, BlockContent, BlockIds, Breakpoint, CallUsage, Caller, Event, EventKind, MAIN_AGENT, Outcome, Run, SpanId,
    UsageSource,
};
use crate::log::Log;
use crate::message::{Message, Role, ToolCall, Usage};
use crate::price::Prices;
use crate::tool_name::server_of;

/// An index into the writer's conversations.
pub type ConversationId = usize;
pub const MAIN: ConversationId = 0;

pub const UNKNOWN_MODEL: &str = "an unknown model";

/// Begins the actor's name for a call that the provider made by itself.
pub const PROVIDER: &str = "provider's ";
const GUESSED: &str = "sub-agent ";
/// A new conversation is looked for in the open calls of so many others. Some calls never get a result.
const MOST_WAITING: usize = 64;

/// Each conversation has an actor of its own. The main agent's are `agent`, `agent 2` and so on.
pub fn main_actor(id: ConversationId) -> String {
    format!("{MAIN_AGENT} {}", id + 1)
}

/// The conversation of this actor, if it was only guessed to be a sub-agent's.
pub fn guessed_sub_agent(actor: &str) -> Option<ConversationId> {
    actor.strip_prefix(GUESSED)?.parse().ok()
}

/// The log so far, and the spans that are still open in it.
pub struct Writer {
    pub log: Log,
    /// Milliseconds since the log began. It never goes back.
    now: u64,
    last_event_at: u64,
    last_span: SpanId,
    prices: Prices,
    /// The settings of the next run. Its `typed` gathers what the user has said since the last request.
    next_run: Run,
    run: Option<SpanId>,
    conversations: Vec<Conversation>,
    /// The conversations that have open calls.
    waiting: BTreeSet<ConversationId>,
    unknown_shapes: HashSet<String>,
}

struct Conversation {
    actor: Arc<str>,
    caller: Caller,
    /// The tool call that it runs in. Without one, it runs in the latest run.
    inside: Option<SpanId>,
    last_sent: BlockList,
    /// The tool calls that have no result yet.
    open_calls: Vec<(ToolCall, SpanId)>,
}

/// A request that has no reply yet.
pub struct OpenRequest {
    pub conversation: ConversationId,
    span: SpanId,
    model: String,
    counted: u32,
    breakpoints: Option<Vec<Breakpoint>>,
}

impl Writer {
    pub fn new(log: Log, run: Run, prices: Prices) -> Self {
        let conversations = vec![Conversation::new(MAIN_AGENT, Caller::Agent, None)];
        let (now, last_event_at, last_span, waiting, unknown_shapes) = Default::default();
        Self {
            log,
            now,
            last_event_at,
            last_span,
            prices,
            next_run: run,
            run: None,
            conversations,
            waiting,
            unknown_shapes,
        }
    }

    pub fn advance_to(&mut self, millis: u64) {
        self.now = self.now.max(millis);
    }

    /// Starts another conversation, whose `caller` the file gives. `kind` is what it calls a sub-agent.
    pub fn start_conversation(&mut self, caller: Caller, task: &str, kind: Option<&str>) -> ConversationId {
        let id = self.conversations.len();
        let actor = match caller {
            Caller::Agent => main_actor(id),
            Caller::Sampling => "a server".into(),
            Caller::SubAgent => format!("{} #{id}", kind.unwrap_or("sub-agent")),
        };
        self.start(&actor, caller, task)
    }

    pub fn start_guessed_sub_agent(&mut self, task: &str) -> ConversationId {
        self.start(&format!("{GUESSED}{}", self.conversations.len()), Caller::SubAgent, task)
    }

    /// Any but the main agent's runs inside the open tool call that was given `task`, or else the latest.
    fn start(&mut self, actor: &str, caller: Caller, task: &str) -> ConversationId {
        let latest = || self.open_calls().map(|(_, span)| *span).max();
        let inside = (caller != Caller::Agent).then(|| self.call_with_task(task).or_else(latest)).flatten();
        self.conversations.push(Conversation::new(actor, caller, inside));
        self.conversations.len() - 1
    }

    /// The open tool call that has `task` as an argument.
    pub fn call_with_task(&self, task: &str) -> Option<SpanId> {
        let quoted = serde_json::json!(task).to_string();
        self.open_calls().find(|(call, _)| !task.is_empty() && call.arguments.contains(&quoted)).map(|(_, span)| *span)
    }

    fn open_calls(&self) -> impl Iterator<Item = &(ToolCall, SpanId)> {
        // The first conversation is the likeliest to call a sub-agent.
        let waiting = self.waiting.iter().rev().take(MOST_WAITING).chain([&MAIN]);
        waiting.flat_map(|id| &self.conversations[*id].open_calls)
    }

    pub fn caller(&self, conversation: ConversationId) -> Caller {
        self.conversations[conversation].caller
    }

    /// Whether `block` answers one of the conversation's open calls.
    pub fn awaits(&self, id: ConversationId, block: &Block) -> bool {
        self.open_call(id, block).is_some()
    }

    fn open_call(&self, id: ConversationId, result: &Block) -> Option<usize> {
        let call_id = result.message()?.call_id.as_ref()?;
        self.conversations[id].open_calls.iter().position(|(call, _)| call.id == *call_id)
    }

    pub fn is_waiting_for_tools(&self, conversation: ConversationId) -> bool {
        !self.conversations[conversation].open_calls.is_empty()
    }

    /// The user spoke, so the main agent's next request starts a run.
    pub fn user_said(&mut self, text: &str) {
        let typed = &mut self.next_run.typed;
        *typed += if typed.is_empty() { "" } else { "\n" };
        *typed += text;
    }

    pub fn request(
        &mut self,
        id: ConversationId,
        model: Option<&str>,
        blocks: &BlockList,
        breakpoints: Option<Vec<Breakpoint>>,
    ) -> OpenRequest {
        let model = model.unwrap_or(UNKNOWN_MODEL).to_owned();
        if self.run.is_none() || self.caller(id) == Caller::Agent && !self.next_run.typed.is_empty() {
            self.next_run.model.clone_from(&model);
            self.start_run();
        }
        let span = self.new_span();
        let kept = blocks.common_messages(&self.conversations[id].last_sent);
        let listed: Vec<_> = blocks.tools().into_iter().chain(blocks.messages_after(kept)).collect();
        listed.iter().for_each(|block| self.emit(id, span, EventKind::Block((*block).clone())));
        let ids = BlockIds { kept, listed: listed.iter().map(|block| block.id.clone()).collect() };
        let caller = self.conversations[id].caller;
        self.emit(id, span, EventKind::ModelRequest { caller, model: model.clone(), window: None, blocks: ids });
        self.conversations[id].last_sent = blocks.clone();
        OpenRequest { conversation: id, span, model, counted: blocks.tokens().total(), breakpoints }
    }

    /// Closes a request, and opens the tool calls that its reply makes. Reported usage wins over our own count.
    pub fn reply(&mut self, request: OpenRequest, reply: Option<Arc<Block>>, reported: Option<Usage>) {
        let OpenRequest { conversation: id, span, model, counted, breakpoints } = request;
        let reply = reply.unwrap_or_else(unknown_reply);
        let mut usage = reported.unwrap_or(Usage { input: counted, ..Usage::default() });
        if usage.output == 0 {
            usage.output = reply.tokens;
        }
        let is_reported = reported.is_some_and(|usage| !usage.is_input_only);
        let source = if is_reported { UsageSource::ByProvider } else { UsageSource::Estimated };
        let breakpoints = breakpoints.filter(|_| reported.is_none());
        let mut call_usage = CallUsage { usage, source, breakpoints, ..CallUsage::default() };
        call_usage.price_at((self.prices)(&model), usage.cost);
        self.emit(id, span, EventKind::Block(reply.clone()));
        self.emit(id, span, EventKind::ModelResponse { block: reply.id.clone(), call_usage });

        self.conversations[id].open_calls.clear();
        self.waiting.remove(&id);
        for call in reply.message().into_iter().flat_map(|message| &message.calls) {
            let span = self.new_span();
            let server = server_of(&call.name).unwrap_or_default().to_owned();
            let (tool, arguments) = (call.name.clone(), call.arguments.clone());
            self.emit(id, span, EventKind::ToolCall { server, tool, arguments, metered: true });
            self.conversations[id].open_calls.push((call.clone(), span));
            self.waiting.insert(id);
        }
    }

    /// Writes the calls that the provider made while it answered `request`. What they held is not known.
    pub fn side_calls(&mut self, request: &OpenRequest, calls: &[SideCall]) {
        for SideCall { purpose, model, usage } in calls {
            let inside = self.conversations[request.conversation].inside;
            self.conversations.push(Conversation::new(&format!("{PROVIDER}{purpose}"), Caller::SubAgent, inside));
            let model = model.as_ref().unwrap_or(&request.model);
            let side_call = self.request(self.conversations.len() - 1, Some(model), &BlockList::default(), None);
            self.reply(side_call, None, Some(*usage));
        }
    }

    pub fn fail(&mut self, request: OpenRequest, error: String) {
        self.emit(request.conversation, request.span, EventKind::ModelFailed { error });
    }

    /// Closes the tool call that `block` answers, if it is open.
    pub fn result(&mut self, id: ConversationId, block: &Arc<Block>) {
        let Some((message, at)) = block.message().zip(self.open_call(id, block)) else { return };
        let (_, span) = self.conversations[id].open_calls.remove(at);
        if !self.is_waiting_for_tools(id) {
            self.waiting.remove(&id);
        }
        self.emit(id, span, EventKind::Block(block.clone()));
        self.emit(
            id,
            span,
            EventKind::ToolResult { block: block.id.clone(), failed: message.is_error, artifact: None },
        );
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.emit(MAIN, self.run.unwrap_or(0), EventKind::Note { text: text.into() });
    }

    /// Says what the recording lacks. Such a note stands outside every run, which is how the audit finds it.
    pub fn warn(&mut self, text: &str) {
        let kind = EventKind::Note { text: text.into() };
        self.log.append(Event { at: self.last_event_at, actor: MAIN_AGENT.into(), span: 0, parent: None, kind });
    }

    /// For a recording or an agent's own transcript, which can't be made again in another form.
    pub fn warn_of_shape(&mut self, shape: &str) {
        if self.unknown_shapes.insert(shape.into()) {
            self.warn(&format!("The run has {shape}, which copydesk does not know. It is counted as plain text."));
        }
    }

    /// Ends the last run. What the user said last shows in the chat, even if no request followed.
    pub fn finish(&mut self) {
        if !self.next_run.typed.is_empty() {
            self.start_run();
        }
        self.end_run();
    }

    fn start_run(&mut self) {
        self.end_run();
        let span = self.new_span();
        self.run = Some(span);
        self.emit(MAIN, span, EventKind::RunStarted(self.next_run.clone()));
        self.next_run.typed.clear();
    }

    /// A run ends with its last event, so the time that the user took to type is no part of it.
    fn end_run(&mut self) {
        let Some(span) = self.run.take() else { return };
        let kind = EventKind::RunEnded { outcome: Outcome::Done };
        self.log.append(Event { at: self.last_event_at, actor: MAIN_AGENT.into(), span, parent: None, kind });
    }

    fn new_span(&mut self) -> SpanId {
        self.last_span += 1;
        self.last_span
    }

    fn emit(&mut self, id: ConversationId, span: SpanId, kind: EventKind) {
        let conversation = &self.conversations[id];
        let parent = conversation.inside.or(self.run).filter(|parent| *parent != span);
        self.last_event_at = self.now;
        self.log.append(Event { at: self.now, actor: conversation.actor.clone(), span, parent, kind });
    }
}

impl Conversation {
    fn new(actor: &str, caller: Caller, inside: Option<SpanId>) -> Self {
        Self { actor: actor.into(), caller, inside, last_sent: BlockList::default(), open_calls: Vec::new() }
    }
}

fn unknown_reply() -> Arc<Block> {
    let content = BlockContent::Message(Message::new(Role::Assistant, "(The reply is unknown: it was not recorded.)"));
    Arc::new(Block { id: "unknown-reply".into(), tokens: 0, content })
}
