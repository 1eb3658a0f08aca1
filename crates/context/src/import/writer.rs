//! Writes another agent's requests, replies and tool results as the events that our own agent would have logged.

use std::sync::Arc;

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
        Self { log, now: 0, last_event_at: 0, last_span: 0, prices, next_run: run, run: None, conversations }
    }

    pub fn advance_to(&mut self, millis: u64) {
        self.now = self.now.max(millis);
    }

    /// Starts a conversation beside the main one, inside the open tool call that was given `task`, or else the latest.
    pub fn start_conversation(&mut self, caller: Caller, task: &str) -> ConversationId {
        let quoted = serde_json::json!(task).to_string();
        let open = || self.conversations.iter().flat_map(|conversation| &conversation.open_calls);
        let named = open().find(|(call, _)| !task.is_empty() && call.arguments.contains(&quoted));
        let inside = named.or(open().max_by_key(|(_, span)| span)).map(|(_, span)| *span);
        let actor = format!("sub-agent {}", self.conversations.len());
        self.conversations.push(Conversation::new(&actor, caller, inside));
        self.conversations.len() - 1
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
        if self.run.is_none() || id == MAIN && !self.next_run.typed.is_empty() {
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
        for call in reply.message().into_iter().flat_map(|message| &message.calls) {
            let span = self.new_span();
            let server = server_of(&call.name).unwrap_or_default().to_owned();
            let (tool, arguments) = (call.name.clone(), call.arguments.clone());
            self.emit(id, span, EventKind::ToolCall { server, tool, arguments, metered: true });
            self.conversations[id].open_calls.push((call.clone(), span));
        }
    }

    pub fn fail(&mut self, request: OpenRequest, error: String) {
        self.emit(request.conversation, request.span, EventKind::ModelFailed { error });
    }

    /// Closes the tool call that `block` answers, if it is open.
    pub fn result(&mut self, id: ConversationId, block: &Arc<Block>) {
        let Some(message) = block.message() else { return };
        let open = &mut self.conversations[id].open_calls;
        let Some(at) = open.iter().position(|(call, _)| Some(&call.id) == message.call_id.as_ref()) else { return };
        let (_, span) = open.remove(at);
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
