//! The append-only log of one conversation, and the spans that write to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::counted::block_id;
use crate::event::{Block, BlockId, BlockIds, Caller, ConversationKey, Event, EventKind, MAIN_AGENT, SpanId};
use crate::message::{Message, Request, ToolSpec};
use crate::spending::{Budget, Spending};

/// It may return something that the user must be told.
type Sink = Box<dyn FnMut(&Event) -> Option<String> + Send>;

/// The events of one conversation, in order. Clones share them.
#[derive(Clone)]
pub struct Log(Arc<Shared>);

struct Shared {
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    events: Vec<Arc<Event>>,
    blocks: HashMap<BlockId, Arc<Block>>,
    /// The messages that each conversation last listed.
    conversations: HashMap<ConversationKey, Vec<BlockId>>,
    /// Set in a relay, whose requests are left whole.
    is_relay: bool,
    last_span: SpanId,
    /// The time that had passed before this log was resumed.
    resumed_at: u64,
    /// That of the latest run, unless the log was told to share one.
    spending: Spending,
    shares_spending: bool,
    sinks: Vec<Sink>,
}

impl Default for Log {
    fn default() -> Self {
        Self(Arc::new(Shared { began: Instant::now(), state: Mutex::default() }))
    }
}

impl Log {
    /// A log that goes on from recorded events.
    pub fn resume(events: impl IntoIterator<Item = Event>) -> Self {
        let log = Self::default();
        log.extend(events);
        log
    }

    /// A log whose events are handed to `sink`, to be imported into another. That one may hold other requests between
    /// these, so each request lists all its blocks.
    pub fn relay(sink: impl FnMut(&Event) + Send + 'static) -> Self {
        let log = Self::default();
        log.0.state.lock().is_relay = true;
        log.forward(sink);
        log
    }

    /// A log whose spans have higher IDs than this, so that they differ from those of other logs.
    pub fn with_spans_after(last_span: SpanId) -> Self {
        let log = Self::default();
        log.0.state.lock().last_span = last_span;
        log
    }

    /// Whether one is a clone of the other.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// A new span with no parent.
    pub fn span(&self, actor: &str) -> Span {
        let mut state = self.0.state.lock();
        state.last_span += 1;
        Span { log: self.clone(), id: state.last_span, parent: None, actor: actor.into() }
    }

    /// The span of the main agent's run that has this ID, to go on with it.
    pub fn reopen(&self, run: SpanId) -> Span {
        Span { log: self.clone(), id: run, parent: None, actor: MAIN_AGENT.into() }
    }

    /// Takes on recorded events, with their own times and spans.
    pub fn extend(&self, events: impl IntoIterator<Item = Event>) {
        let mut state = self.0.state.lock();
        let waited = self.0.began.elapsed().as_millis() as u64;
        // They were paid for when they were made.
        let spending = std::mem::take(&mut state.spending);
        for event in events {
            state.last_span = state.last_span.max(event.span);
            state.resumed_at = event.at.saturating_sub(waited);
            state.push(event);
        }
        state.spending = spending;
    }

    /// Hands every later event to `sink` as it is logged.
    pub fn forward(&self, mut sink: impl FnMut(&Event) + Send + 'static) {
        self.add_sink(Box::new(move |event| {
            sink(event);
            None
        }));
    }

    pub(crate) fn add_sink(&self, sink: Sink) {
        self.0.state.lock().sinks.push(sink);
    }

    /// Appends an event that has its own time and span, as those of another agent's run do.
    pub(crate) fn append(&self, event: Event) {
        self.0.state.lock().push(event);
    }

    pub fn events_from(&self, start: usize) -> Vec<Arc<Event>> {
        self.0.state.lock().events.get(start..).unwrap_or_default().to_vec()
    }

    pub fn block(&self, id: &str) -> Option<Arc<Block>> {
        self.0.state.lock().blocks.get(id).cloned()
    }

    pub fn spending(&self) -> Spending {
        self.0.state.lock().spending.clone()
    }

    /// Counts every later run in `spending`, so that the runs of several logs are held to one cap.
    pub fn share_spending(&self, spending: &Spending) {
        let mut state = self.0.state.lock();
        (state.spending, state.shares_spending) = (spending.clone(), true);
    }
}

impl State {
    fn push(&mut self, mut event: Event) {
        match &mut event.kind {
            EventKind::Block(block) if self.blocks.contains_key(&block.id) => return,
            EventKind::Block(block) => drop(self.blocks.insert(block.id.clone(), block.clone())),
            EventKind::ModelRequest { caller, blocks, .. } => self.shorten((event.actor.clone(), *caller), blocks),
            EventKind::ConversationReplaced { blocks } => self.shorten((event.actor.clone(), Caller::Agent), blocks),
            EventKind::RunStarted(_) | EventKind::Forked { .. } if !self.shares_spending => {
                self.spending = Spending::default()
            }
            EventKind::ModelResponse { call_usage, .. } => self.spending.add(Budget::of(call_usage)),
            _ => {}
        }
        let notices: Vec<_> = self.sinks.iter_mut().filter_map(|sink| sink(&event)).collect();
        let event = Arc::new(event);
        self.events.push(event.clone());
        for text in notices {
            self.push(Event { kind: EventKind::AppMessage { text }, ..(*event).clone() });
        }
    }

    /// Replaces the messages that repeat the conversation's last list with their count. Without this, the log of a chat
    /// would grow with the square of its length.
    fn shorten(&mut self, key: ConversationKey, ids: &mut BlockIds) {
        if self.is_relay {
            return;
        }
        let is_tool_list = |id: &BlockId| self.blocks.get(id).is_some_and(|block| block.message().is_none());
        let start = usize::from(ids.listed.first().is_some_and(is_tool_list));
        let last = self.conversations.entry(key).or_default();
        let repeated = last.iter().skip(ids.kept).zip(&ids.listed[start..]).take_while(|(old, new)| old == new).count();
        ids.kept += repeated;
        ids.listed.drain(start..start + repeated);
        ids.listed.shrink_to_fit();
        last.truncate(ids.kept);
        last.extend_from_slice(&ids.listed[start..]);
    }
}

/// A unit of work that events belong to: a run, a model call, a tool call or a form. Spans nest into a tree.
#[derive(Clone)]
pub struct Span {
    pub log: Log,
    pub id: SpanId,
    parent: Option<SpanId>,
    actor: Arc<str>,
}

impl Span {
    /// A new span inside this one, with the same actor.
    pub fn child(&self) -> Self {
        self.child_for(&self.actor)
    }

    pub fn child_for(&self, actor: &str) -> Self {
        Self { parent: Some(self.id), ..self.log.span(actor) }
    }

    /// This span, for work inside it that another actor does.
    pub fn for_actor(&self, actor: &str) -> Self {
        Self { actor: actor.into(), ..self.clone() }
    }

    /// Appends an event of this span to the log.
    pub fn emit(&self, kind: EventKind) {
        let shared = &self.log.0;
        let mut state = shared.state.lock();
        let at = state.resumed_at + shared.began.elapsed().as_millis() as u64;
        state.push(Event { at, actor: self.actor.clone(), span: self.id, parent: self.parent, kind });
    }

    /// Counts a message and logs it as a block, unless the log has it already.
    pub fn log_message(&self, message: &Message) -> Arc<Block> {
        self.log_once(&block_id(message), || Block::of_message(message.clone()))
    }

    pub fn log_tools(&self, tools: &[ToolSpec]) -> Arc<Block> {
        self.log_once(&block_id(tools), || Block::of_tools(tools))
    }

    /// The blocks of a request, in the order that they are sent.
    pub fn log_request(&self, request: &Request) -> Vec<Arc<Block>> {
        let tools = (!request.tools.is_empty()).then(|| self.log_tools(&request.tools));
        tools.into_iter().chain(request.messages.iter().map(|message| self.log_message(message))).collect()
    }

    fn log_once(&self, id: &str, count: impl FnOnce() -> Arc<Block>) -> Arc<Block> {
        self.log.block(id).unwrap_or_else(|| {
            let block = count();
            self.emit(EventKind::Block(block.clone()));
            block
        })
    }

    /// Adds a remark to the trace.
    pub fn note(&self, text: impl Into<String>) {
        self.emit(EventKind::Note { text: text.into() });
    }

    /// Adds a line to the chat, from the app itself.
    pub fn say(&self, text: impl Into<String>) {
        self.emit(EventKind::AppMessage { text: text.into() });
    }
}

/// Copies a sub-agent's events into this log, nested under the tool call that runs it.
pub struct SubTraceImporter {
    root: Span,
    spans: HashMap<SpanId, Span>,
}

impl SubTraceImporter {
    pub fn under(root: Span) -> Self {
        Self { root, spans: HashMap::new() }
    }

    pub fn add(&mut self, event: Event) {
        let Some(parent) = event.parent else { return self.root.emit(event.kind) };
        if !self.spans.contains_key(&event.span) {
            let span = self.spans.get(&parent).unwrap_or(&self.root).child_for(&event.actor);
            self.spans.insert(event.span, span);
        }
        self.spans[&event.span].emit(event.kind);
    }
}
