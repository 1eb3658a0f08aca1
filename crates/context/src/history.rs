//! A conversation's history: its messages, which are only ever appended to, and the edits that techniques have made to
//! the view of them that a model is sent.
//!
//! Each change is logged as it is made, and [`History::of`] makes the same changes again. So a conversation can be
//! resumed from any point of its log, with nothing guessed and nothing lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::edit::{ContextEdit, EditKind, Saving};
use crate::event::{Block, BlockContent, BlockId, Caller, Event, EventKind};
use crate::log::Span;
use crate::message::{Message, Role, ToolCall, ToolSpec};

/// For each position, what to show instead, or `None` to show nothing.
type Replacements = Vec<(usize, Option<Arc<Entry>>)>;

/// Every message so far, and how each is shown to the model.
#[derive(Clone, Default)]
pub struct History {
    originals: Vec<Arc<Entry>>,
    /// Each edit in force, with its technique, in the order that they were made.
    edits: Vec<(String, EditKind, Replacements)>,
    /// The techniques that have edits to take back.
    editors: BTreeSet<String>,
    /// The originals with the edits applied.
    view: Vec<Option<Arc<Entry>>>,
    /// The view's tokens, and the size and position of each result in it, by the technique that wrote it. With them, no
    /// turn need walk the whole view.
    tokens: u32,
    results: BTreeMap<Option<String>, BTreeSet<(u32, usize)>>,
    /// How many messages the last request held.
    sent: usize,
    /// How many of those are still as they were sent. A prompt cache matches only an unchanged beginning.
    cached: usize,
    /// The position of what the user last asked for.
    task: Option<usize>,
    called_tools: BTreeSet<String>,
    memos: Vec<(String, Value)>,
    /// For each technique: the tools that it now hides, and those that it adds.
    tool_edits: BTreeMap<String, [Vec<ToolSpec>; 2]>,
    /// Where changes are logged. A what-if has none.
    span: Option<Span>,
}

/// A message, or what a technique shows in its place.
#[derive(Debug)]
pub struct Entry {
    /// Its position in the history.
    pub index: usize,
    pub message: Message,
    pub tokens: u32,
    /// For a tool's result: the call that it answers.
    pub call: Option<ToolCall>,
    /// The technique that wrote it, if one did.
    pub technique: Option<String>,
    id: BlockId,
}

impl Entry {
    /// A tool's whole result, of more than this many tokens. What a technique's own tool returned is never one, or the
    /// agent could not read back what was offloaded.
    pub fn is_large_result(&self, above: u32) -> bool {
        self.message.role == Role::Tool && self.technique.is_none() && self.tokens > above
    }

    /// The same message with other text, so that a result still answers its call.
    pub fn with_text(&self, text: impl Into<String>) -> Message {
        let Message { role, call_id, is_error, .. } = &self.message;
        Message { call_id: call_id.clone(), is_error: *is_error, ..Message::new(*role, text) }
    }
}

impl History {
    /// The main agent's history after these events.
    pub fn of(events: &[Arc<Event>]) -> Self {
        let mut history = Self::default();
        let mut blocks: HashMap<&BlockId, &Block> = HashMap::new();
        for event in events {
            match &event.kind {
                EventKind::Block(block) => drop(blocks.insert(&block.id, block)),
                EventKind::ModelRequest { caller: Caller::Agent, .. } => history.mark_sent(),
                _ if !event.is_of_main_history() => {}
                EventKind::Appended { block, is_task, technique } => {
                    blocks.get(block).into_iter().for_each(|it| history.append(it, *is_task, technique.as_deref()))
                }
                EventKind::Memo { technique, memo } => history.remember(technique, memo),
                EventKind::ContextEdited(edit) => history.edit_again(edit, &blocks),
                _ => {}
            }
        }
        history
    }

    fn edit_again(&mut self, edit: &ContextEdit<BlockId>, blocks: &HashMap<&BlockId, &Block>) {
        let tools = |ids: &[BlockId]| match ids.first().and_then(|id| blocks.get(id)).map(|block| &block.content) {
            Some(BlockContent::Tools(tools)) => tools.iter().map(|(tool, _)| tool.clone()).collect(),
            _ => Vec::new(),
        };
        match edit.kind {
            EditKind::Tools => self.edit_tools(&edit.technique, tools(&edit.went), tools(&edit.came)),
            EditKind::Undo => self.undo(&edit.technique),
            EditKind::Older => {}
            kind => {
                let block = |id: &Option<BlockId>| blocks.get(id.as_ref()?).copied();
                let replaced = edit.replaced.iter().map(|(index, id)| (*index, block(id)));
                self.replace_blocks(&edit.technique, kind, "", replaced.collect());
            }
        }
    }

    /// Logs every later change under `span`.
    pub fn log_to(&mut self, span: &Span) {
        self.span = Some(span.clone());
    }

    pub fn note(&self, text: impl Into<String>) {
        self.log(EventKind::Note { text: text.into() });
    }

    pub fn push(&mut self, message: Message) {
        self.append(&self.block(message), false, None);
    }

    /// Appends what the user asks for. Other messages have the user's role too, such as the loop's corrections.
    pub fn push_task(&mut self, text: &str) {
        self.append(&self.block(Message::new(Role::User, text)), true, None);
    }

    pub(crate) fn append(&mut self, block: &Block, is_task: bool, technique: Option<&str>) {
        let index = self.originals.len();
        let Some(entry) = self.entry(index, block, technique) else { return };
        self.log(EventKind::Appended { block: block.id.clone(), is_task, technique: entry.technique.clone() });
        self.task = is_task.then_some(index).or(self.task);
        self.expect_calls(&entry.message.calls);
        self.view.push(None);
        self.set_shown(index, Some(entry.clone()));
        self.originals.push(entry);
    }

    pub fn task(&self) -> Option<&Entry> {
        self.originals.get(self.task?).map(Arc::as_ref)
    }

    /// Every message as it was first appended.
    pub fn originals(&self) -> impl DoubleEndedIterator<Item = &Entry> + ExactSizeIterator {
        self.originals.iter().map(Arc::as_ref)
    }

    /// What the next request holds.
    pub fn shown(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.view.iter().flatten().map(Arc::as_ref)
    }

    pub fn messages(&self) -> Vec<Message> {
        self.shown().map(|entry| entry.message.clone()).collect()
    }

    pub fn tokens(&self) -> u32 {
        self.tokens
    }

    /// The results that are shown and have more tokens than this, in order, but for those that `technique` wrote.
    pub fn results_over(&self, tokens: u32, technique: &str) -> Vec<&Entry> {
        let others = self.results.iter().filter(|(by, _)| by.as_deref() != Some(technique));
        let larger = others.flat_map(|(_, sizes)| sizes.range((tokens, usize::MAX)..));
        let mut results: Vec<_> = larger.filter_map(|(_, index)| self.shown_at(*index)).collect();
        results.sort_by_key(|entry| entry.index);
        results
    }

    pub(crate) fn shown_at(&self, index: usize) -> Option<&Entry> {
        self.view.get(index)?.as_deref()
    }

    /// If a message has been edited since it was sent: the tokens from there to the end.
    pub(crate) fn tokens_from_first_edit(&self) -> u32 {
        let edited = if self.cached < self.sent { &self.view[self.cached..] } else { &[] };
        edited.iter().flatten().map(|entry| entry.tokens).sum()
    }

    /// Returns what was shown at that position before.
    fn set_shown(&mut self, index: usize, new: Option<Arc<Entry>>) -> Option<Arc<Entry>> {
        let old = std::mem::replace(&mut self.view[index], new.clone());
        if let Some(old) = &old {
            self.tokens -= old.tokens;
            self.results.entry(old.technique.clone()).or_default().remove(&(old.tokens, index));
        }
        if let Some(new) = new {
            self.tokens += new.tokens;
            let result = (new.message.role == Role::Tool).then_some((new.tokens, index));
            self.results.entry(new.technique.clone()).or_default().extend(result);
        }
        old
    }

    /// The position of the model's last reply. It has seen everything before that, and nothing after.
    pub fn seen(&self) -> usize {
        self.originals().rfind(|entry| entry.message.role == Role::Assistant).map_or(0, |entry| entry.index)
    }

    /// The calls of the last reply that have no result yet.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let turn = &self.originals[self.seen()..];
        let is_open = |call: &&ToolCall| turn.iter().all(|entry| entry.message.call_id.as_ref() != Some(&call.id));
        turn.iter().flat_map(|entry| &entry.message.calls).filter(is_open).cloned().collect()
    }

    pub fn called_tools(&self) -> &BTreeSet<String> {
        &self.called_tools
    }

    pub(crate) fn expect_calls(&mut self, calls: &[ToolCall]) {
        self.called_tools.extend(calls.iter().map(|call| call.name.clone()));
    }

    /// Keeps something that a technique must know later, and that no message says.
    pub(crate) fn remember(&mut self, technique: &str, memo: &impl Serialize) {
        self.memos.push((technique.into(), json!(memo)));
        self.log(EventKind::Memo { technique: technique.into(), memo: json!(memo) });
    }

    pub(crate) fn memos<T: DeserializeOwned>(&self, technique: &str) -> Vec<T> {
        self.memos.iter().filter(|(by, _)| by == technique).filter_map(|(_, memo)| T::deserialize(memo).ok()).collect()
    }

    /// Records that the view, as it now stands, goes to the model.
    pub(crate) fn mark_sent(&mut self) {
        self.sent = self.view.len();
        self.cached = self.sent;
    }

    pub(crate) fn replace(&mut self, technique: &str, kind: EditKind, what: &str, new: Vec<(usize, Option<Message>)>) {
        let blocks: Vec<_> = new.into_iter().map(|(index, new)| (index, new.map(|it| self.block(it)))).collect();
        self.replace_blocks(technique, kind, what, blocks.iter().map(|(index, it)| (*index, it.as_deref())).collect());
    }

    fn replace_blocks(&mut self, technique: &str, kind: EditKind, what: &str, blocks: Vec<(usize, Option<&Block>)>) {
        let blocks = blocks.into_iter().filter(|(index, _)| *index < self.view.len());
        let entry = |(index, block): (usize, Option<&Block>)| {
            (index, block.and_then(|block| self.entry(index, block, Some(technique))))
        };
        let replacements: Replacements = blocks.map(entry).collect();
        self.editors.extend((kind == EditKind::Messages).then(|| technique.into()));
        self.edits.push((technique.into(), kind, replacements.clone()));
        self.show(technique, kind, what, replacements);
    }

    /// Takes back the edits of a technique that is off, except those that the user asked for.
    pub(crate) fn undo(&mut self, technique: &str) {
        if !self.editors.remove(technique) {
            return;
        }
        self.edits.retain(|(by, kind, _)| by != technique || *kind != EditKind::Messages);
        let mut view: Vec<_> = self.originals.iter().cloned().map(Some).collect();
        self.edits.iter().flat_map(|(.., edit)| edit).for_each(|(index, entry)| view[*index] = entry.clone());
        let differs = |(index, entry): &(usize, Option<Arc<Entry>>)| {
            entry.as_ref().map(Arc::as_ptr) != self.view[*index].as_ref().map(Arc::as_ptr)
        };
        let restored = view.into_iter().enumerate().filter(differs).collect();
        self.show(technique, EditKind::Undo, "was switched off, so its edits are undone", restored);
    }

    /// Changes the view, and logs what that saves and how much of the prompt cache it breaks.
    fn show(&mut self, technique: &str, kind: EditKind, what: &str, replacements: Replacements) {
        let mut edit = ContextEdit { technique: technique.into(), what: what.into(), kind, ..ContextEdit::default() };
        let tokens = |entry: &Option<Arc<Entry>>| entry.as_ref().map_or(0, |entry| i64::from(entry.tokens));
        let id = |entry: &Option<Arc<Entry>>| entry.as_ref().map(|entry| entry.id.clone());
        let mut first_changed = usize::MAX;
        for (index, new) in replacements {
            let old = self.set_shown(index, new.clone());
            let saved = tokens(&old) - tokens(&new);
            first_changed = first_changed.min(if id(&old) == id(&new) { usize::MAX } else { index });
            edit.went.extend(id(&old));
            edit.came.extend(id(&new));
            edit.replaced.push((index, id(&new)));
            edit.saving.tokens += saved;
            edit.saving.never_sent += if index >= self.sent { saved } else { 0 };
        }
        edit.saving.cache_broken = self.break_cache_from(first_changed);
        self.log(EventKind::ContextEdited(edit));
    }

    /// The tools that a technique hides, and those that it adds, as of the last request.
    pub(crate) fn tool_edit(&self, technique: &str) -> [Vec<ToolSpec>; 2] {
        self.tool_edits.get(technique).cloned().unwrap_or_default()
    }

    /// Records that a technique takes `went` out of the requests, and puts `came` in.
    pub(crate) fn edit_tools(&mut self, technique: &str, went: Vec<ToolSpec>, came: Vec<ToolSpec>) {
        let [hidden, added] = self.tool_edits.entry(technique.into()).or_default();
        let cancel_or_add = |tool: ToolSpec, from: &mut Vec<ToolSpec>, to: &mut Vec<ToolSpec>| {
            to.extend((from.extract_if(.., |other| *other == tool).count() == 0).then_some(tool));
        };
        went.into_iter().for_each(|tool| cancel_or_add(tool, added, hidden));
        came.into_iter().for_each(|tool| cancel_or_add(tool, hidden, added));
    }

    /// Logs such a change. `kept` is the tokens of the definitions that both the last request and the next one hold.
    pub(crate) fn log_tool_edit(&mut self, technique: &str, what: String, moved: [&[ToolSpec]; 2], kept: u32) {
        let Some(span) = self.span.clone() else { return };
        let [went, came] = moved.map(|tools| (!tools.is_empty()).then(|| span.log_tools(tools)));
        let [gone, come] = [&went, &came].map(|block| block.as_ref().map_or(0, |block| i64::from(block.tokens)));
        let tokens = gone - come;
        // Tools come first in a request, so nothing after them can come from the cache.
        let cache_broken = if self.cached > 0 { kept + self.break_cache_from(0) } else { 0 };
        let saving = Saving { tokens, never_sent: if self.sent == 0 { tokens } else { tokens.min(0) }, cache_broken };
        let [went, came] = [went, came].map(|block| Vec::from_iter(block.map(|block| block.id.clone())));
        let (technique, kind) = (technique.into(), EditKind::Tools);
        self.log(EventKind::ContextEdited(ContextEdit { technique, what, kind, went, came, replaced: vec![], saving }));
    }

    /// Records that the view changes from this position on. Returns the tokens that the cache can no longer supply.
    fn break_cache_from(&mut self, position: usize) -> u32 {
        let broken = self.view.get(position..self.cached).unwrap_or_default();
        let tokens = broken.iter().flatten().map(|entry| entry.tokens).sum();
        self.cached = self.cached.min(position);
        tokens
    }

    fn entry(&self, index: usize, block: &Block, technique: Option<&str>) -> Option<Arc<Entry>> {
        let message = block.message()?.clone();
        let call = message.call_id.as_ref().and_then(|id| {
            let reply = self.originals[..index].iter().rfind(|entry| entry.message.role == Role::Assistant)?;
            reply.message.calls.iter().find(|call| call.id == *id).cloned()
        });
        let (tokens, id, technique) = (block.tokens, block.id.clone(), technique.map(String::from));
        Some(Arc::new(Entry { index, message, tokens, call, technique, id }))
    }

    fn block(&self, message: Message) -> Arc<Block> {
        self.span.as_ref().map_or_else(|| Block::of_message(message.clone()), |span| span.log_message(&message))
    }

    fn log(&self, event: EventKind) {
        self.span.iter().for_each(|span| span.emit(event.clone()));
    }
}
