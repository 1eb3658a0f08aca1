//! Folds the event log into the state at one moment: the chat, the call tree, the token totals and the latest artifact.
//! The state depends on the events alone, so stepping back is folding fewer of them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::artifact::Artifact;
use crate::balance::Balances;
use crate::block_list::BlockList;
use crate::edit::ContextEdit;
use crate::event::{
    Block, BlockId, BlockIds, CallUsage, Caller, ConversationKey, Event, EventKind, Imported, MAIN_AGENT, Outcome, Run,
    SpanId,
};
use crate::node::{ModelCall, Node, NodeKind, NodeStatus, ToolUse};
use crate::prompt_cache::PromptCache;
use crate::techniques;
use crate::thinking::ThinkingFilter;
use crate::usage::{TokenBreakdown, UsageTotals};

/// Everything that the panes, reports and exports show, as of the last event applied.
#[derive(Clone, Debug, Default)]
pub struct TraceState {
    pub chat: Vec<ChatLine>,
    /// In the order that they began.
    pub nodes: Vec<Node>,
    pub totals: UsageTotals,
    /// What each context technique has saved and cost.
    pub balances: Balances,
    pub artifact: Option<Artifact>,
    /// What the latest run delivered, where the app has measured that.
    pub assessment: Option<Artifact>,
    /// In a fork, a sentence that says where it began and what was changed.
    pub forked: Option<String>,
    /// The latest run, and how it ended if it has.
    pub run: Option<(Run, Option<Outcome>)>,
    /// The node that the latest step touched.
    pub latest: Option<usize>,
    /// What the main agent is shown at each position of its history.
    view: Vec<Option<Arc<Block>>>,
    /// The user's latest message is in no request yet.
    has_unsent_task: bool,
    /// Each conversation's latest list of blocks, and the node of its latest request.
    last_lists: HashMap<ConversationKey, BlockList>,
    last_requests: HashMap<ConversationKey, usize>,
    blocks: HashMap<BlockId, Arc<Block>>,
    by_span: HashMap<SpanId, usize>,
    prompt_cache: PromptCache,
    /// The model call whose text is arriving in the last chat line.
    streaming: Option<SpanId>,
    last_at: u64,
    steps: usize,
}

/// One message in the chat.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatLine {
    pub speaker: Speaker,
    pub text: String,
}

/// Who a chat line is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Agent,
    App,
    Error,
}

impl TraceState {
    pub fn of(events: &[Arc<Event>]) -> Self {
        let mut trace = Self::default();
        events.iter().for_each(|event| trace.apply(event));
        trace
    }

    /// Folds in the next event.
    pub fn apply(&mut self, event: &Arc<Event>) {
        if self.is_running() && !matches!(event.kind, EventKind::RunStarted(_)) {
            self.totals.elapsed += event.at.saturating_sub(self.last_at);
        }
        self.last_at = event.at;
        self.steps += usize::from(event.kind.is_step());
        match &event.kind {
            EventKind::RunStarted(run) => {
                self.run = Some((run.clone(), None));
                self.assessment = None;
                self.add_chat_line(Speaker::User, &run.typed);
                self.open(event, NodeKind::Run(run.clone()));
            }
            EventKind::RunEnded { outcome } => self.end(event, outcome),
            EventKind::Block(block) => drop(self.blocks.insert(block.id.clone(), block.clone())),
            EventKind::ModelRequest { caller, model, window, blocks } => {
                self.request(event, *caller, model, *window, blocks)
            }
            EventKind::TextDelta { text } => self.stream(event.span, text),
            EventKind::ModelResponse { block, call_usage } => self.reply(event, block, call_usage),
            EventKind::ModelFailed { error } => {
                if let Some(NodeKind::Model(call)) = self.close(event, NodeStatus::Failed) {
                    call.error = Some(error.clone());
                }
            }
            EventKind::ToolCall { server, tool, arguments, metered } => {
                let tool = ToolUse {
                    server: server.clone(),
                    tool: tool.clone(),
                    arguments: arguments.clone(),
                    metered: *metered,
                    progress: None,
                    result: None,
                };
                self.open(event, NodeKind::Tool(tool));
                self.totals.tool_calls += u32::from(self.is_by_main_agent(event));
                self.totals.unmetered |= !metered;
            }
            EventKind::Progress { done, total, message } => {
                if let Some(Node { kind: NodeKind::Tool(tool), .. }) = self.node_mut(event.span) {
                    let share = total.filter(|total| *total > 0.0).map(|total| (done / total).clamp(0.0, 1.0));
                    tool.progress = Some((share, message.clone()));
                }
            }
            EventKind::RpcFrame { .. } => {
                self.node_mut(event.span).into_iter().for_each(|n| n.frames.push(event.clone()))
            }
            EventKind::ToolResult { block, failed, artifact } => self.result(event, block, *failed, artifact.as_ref()),
            EventKind::Elicitation(form) => {
                self.open(event, NodeKind::Elicitation { form: form.clone(), answer: None })
            }
            EventKind::ElicitationResult { answer: given, by } => {
                if let Some(NodeKind::Elicitation { answer, .. }) = self.close(event, NodeStatus::Done) {
                    *answer = Some((given.clone(), by.clone()));
                }
            }
            EventKind::Note { text } => {
                self.add(event, Some(event.span), NodeStatus::Done, NodeKind::Note(text.clone()))
            }
            EventKind::Thinking { text } => {
                self.add(event, Some(event.span), NodeStatus::Done, NodeKind::Note(format!("Thinking: {text}")))
            }
            EventKind::Forked { step, changes } => {
                let changes = if changes.is_empty() { "nothing is changed".into() } else { changes.join("; ") };
                let text = format!("Forked at step {step}: {changes}.");
                (self.totals.charged, self.totals.unpriced_tokens) = Default::default();
                self.add_chat_line(Speaker::App, &text);
                self.forked = Some(text.clone());
                self.add(event, Some(event.span), NodeStatus::Done, NodeKind::Note(text));
            }
            EventKind::AppMessage { text } => self.add_chat_line(Speaker::App, text),
            EventKind::Assessment { assessment } => self.assessment = Some(assessment.clone()),
            EventKind::ContextEdited(edit) => self.edit(event, edit),
            EventKind::Appended { block, is_task, .. } if event.is_of_main_history() => {
                self.view.push(self.blocks.get(block).cloned());
                self.has_unsent_task |= is_task;
            }
            EventKind::ConversationReplaced { blocks } => {
                self.totals.context = self.expand((event.actor.clone(), Caller::Agent), blocks).tokens();
            }
            EventKind::Appended { .. } | EventKind::Memo { .. } | EventKind::Closed | EventKind::Unknown => {}
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.run, Some((_, None)))
    }

    /// What the file holds, if this is another agent's run.
    pub fn imported(&self) -> Option<Imported> {
        self.run.as_ref()?.0.imported
    }

    /// What the recording lacks: the notes that stand outside every run. With any, the figures may be too low.
    pub fn warnings(&self) -> BTreeSet<&str> {
        let outside_runs = self.nodes.iter().filter(|node| node.parent.is_none());
        outside_runs
            .filter_map(|node| if let NodeKind::Note(text) = &node.kind { Some(&**text) } else { None })
            .collect()
    }

    pub fn model_calls(&self) -> impl DoubleEndedIterator<Item = &ModelCall> {
        self.nodes.iter().filter_map(Node::model_call)
    }

    pub fn node(&self, span: SpanId) -> Option<&Node> {
        self.nodes.get(*self.by_span.get(&span)?)
    }

    fn edit(&mut self, event: &Event, edit: &ContextEdit<BlockId>) {
        if event.is_of_main_history() {
            self.balances.add_edit(edit);
            for (index, id) in &edit.replaced {
                let block = id.as_ref().and_then(|id| self.blocks.get(id)).cloned();
                self.view.get_mut(*index).into_iter().for_each(|shown| *shown = block.clone());
            }
            if !edit.replaced.is_empty() {
                self.measure_view();
            }
        }
        let blocks = |ids: &[BlockId]| ids.iter().filter_map(|id| self.blocks.get(id).cloned()).collect();
        let ContextEdit { technique, what, kind, went, came, replaced, saving } = edit.clone();
        let edit = ContextEdit { technique, what, kind, went: blocks(&went), came: blocks(&came), replaced, saving };
        self.add(event, Some(event.span), NodeStatus::Done, NodeKind::Edit(edit));
    }

    /// The context has changed, and no request shows that yet.
    fn measure_view(&mut self) {
        self.totals.context = TokenBreakdown { tools: self.totals.context.tools, ..TokenBreakdown::default() };
        self.view.iter().flatten().for_each(|block| self.totals.context.add(block));
    }

    fn request(&mut self, event: &Event, caller: Caller, model: &str, window: Option<u32>, ids: &BlockIds) {
        let key = (event.actor.clone(), caller);
        let blocks = self.expand(key.clone(), ids);
        let parent = event.parent.and_then(|span| self.by_span.get(&span).copied());
        let is_same_conversation = |node: &Node| match caller {
            Caller::Agent => true,
            Caller::Sampling => false,
            Caller::SubAgent if techniques::named(&event.actor).is_ok() => false,
            // In a later tool call, a sub-agent may either go on or start afresh.
            Caller::SubAgent => {
                node.parent == parent || node.model_call().is_some_and(|call| blocks.continues(&call.blocks))
            }
        };
        let previous = self.last_requests.insert(key, self.nodes.len());
        let previous = previous.filter(|index| is_same_conversation(&self.nodes[*index]));
        if caller == Caller::Agent {
            self.totals.window = window;
            self.totals.context = blocks.tokens();
            self.has_unsent_task = false;
        }
        let call = ModelCall {
            caller,
            actor: event.actor.clone(),
            model: model.into(),
            blocks,
            previous,
            reply: None,
            cache: None,
            error: None,
        };
        self.open(event, NodeKind::Model(call));
    }

    fn reply(&mut self, event: &Event, block: &BlockId, call_usage: &CallUsage) {
        let Some(block) = self.blocks.get(block).cloned() else { return };
        let request = self.by_span.get(&event.span).and_then(|index| self.nodes[*index].model_call());
        let Some(request) = request else { return };
        let cache = self.prompt_cache.add(&request.model, &request.blocks, call_usage, event.at);
        let Some(NodeKind::Model(call)) = self.close(event, NodeStatus::Done) else { return };
        call.cache = Some(cache);
        call.reply = Some((block.clone(), call_usage.clone()));
        let caller = call.caller;
        let parts = call.blocks.tokens();
        self.totals.add(caller, parts, call_usage, &cache);
        if caller != Caller::Agent {
            // A technique that works for a sub-agent is nested deeper than the run, and has no balance.
            let parent = event.parent.and_then(|span| self.node(span));
            let technique =
                techniques::named(&event.actor).ok().filter(|_| parent.is_some_and(|run| run.parent.is_none()));
            technique.into_iter().for_each(|technique| self.balances.add_other_call(technique, call_usage.usage));
            return;
        }
        let calls = block.message().into_iter().flat_map(|message| &message.calls);
        let called: Vec<_> = calls.map(|call| call.name.as_str()).collect();
        self.balances.add_request(call_usage.usage.input, call_usage.price, &called, block.tokens);
        if self.streaming == Some(event.span) {
            self.chat.pop();
        }
        // Our own providers take thinking out of a reply. Another agent's is counted whole, and shown so in the inspector.
        let answer = self.imported().map(|_| ThinkingFilter::split(block.text()).1);
        self.add_chat_line(Speaker::Agent, answer.as_deref().unwrap_or(block.text()));
        // A last answer is never sent back, so it is no part of any request yet.
        if block.message().is_some_and(|message| !message.calls.is_empty()) {
            self.totals.context.add(&block);
        }
    }

    fn result(&mut self, event: &Event, block: &BlockId, failed: bool, artifact: Option<&Artifact>) {
        let Some(block) = self.blocks.get(block).cloned() else { return };
        if let Some(NodeKind::Tool(tool)) =
            self.close(event, if failed { NodeStatus::Failed } else { NodeStatus::Done })
        {
            tool.result = Some(block.clone());
        }
        if self.is_by_main_agent(event) {
            let tool = self.node(event.span).and_then(Node::tool_use).map(|tool| tool.tool.clone());
            self.balances.add_result(&tool.unwrap_or_default(), block.tokens);
            self.totals.context.add(&block);
        }
        self.artifact = artifact.cloned().or(self.artifact.take());
    }

    fn end(&mut self, event: &Event, outcome: &Outcome) {
        self.close(event, if *outcome == Outcome::Done { NodeStatus::Done } else { NodeStatus::Failed });
        // A cancelled call is dropped where it stands, and logs no end of its own.
        let start = self.by_span.get(&event.span).copied().unwrap_or(0);
        for node in self.nodes[start..].iter_mut().filter(|node| node.status == NodeStatus::Running) {
            node.status = NodeStatus::Failed;
            node.ended = Some(event.at);
        }
        if std::mem::take(&mut self.has_unsent_task) {
            self.measure_view();
        }
        match outcome {
            Outcome::Done => {}
            Outcome::Cancelled => self.add_chat_line(Speaker::App, "Cancelled."),
            Outcome::Failed(error) => self.add_chat_line(Speaker::Error, error),
        }
        if let Some((_, ended)) = &mut self.run {
            *ended = Some(outcome.clone());
        }
    }

    fn stream(&mut self, span: SpanId, text: &str) {
        match self.chat.last_mut() {
            Some(last) if self.streaming == Some(span) => last.text.push_str(text),
            _ => {
                self.chat.push(ChatLine { speaker: Speaker::Agent, text: text.into() });
                self.streaming = Some(span);
            }
        }
    }

    fn add_chat_line(&mut self, speaker: Speaker, text: &str) {
        self.streaming = None;
        if !text.trim().is_empty() {
            self.chat.push(ChatLine { speaker, text: text.into() });
        }
    }

    fn is_by_main_agent(&self, event: &Event) -> bool {
        let is_numbered = |rest: &str| self.imported().is_some() && rest.trim_start().parse::<u32>().is_ok();
        event.actor.strip_prefix(MAIN_AGENT).is_some_and(|rest| rest.is_empty() || is_numbered(rest))
    }

    fn open(&mut self, event: &Event, kind: NodeKind) {
        self.add(event, event.parent, NodeStatus::Running, kind);
        self.by_span.insert(event.span, self.nodes.len() - 1);
    }

    fn add(&mut self, event: &Event, parent: Option<SpanId>, status: NodeStatus, kind: NodeKind) {
        let index = self.nodes.len();
        let parent = parent.and_then(|span| self.by_span.get(&span).copied());
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        self.nodes.push(Node {
            span: event.span,
            actor: event.actor.clone(),
            parent,
            children: vec![],
            status,
            step: self.steps,
            began: event.at,
            ended: None,
            frames: vec![],
            kind,
        });
        self.latest = Some(index);
    }

    fn close(&mut self, event: &Event, status: NodeStatus) -> Option<&mut NodeKind> {
        self.latest = self.by_span.get(&event.span).copied().or(self.latest);
        let step = self.steps;
        let node = self.node_mut(event.span)?;
        node.step = step;
        node.status = status;
        node.ended = Some(event.at);
        Some(&mut node.kind)
    }

    fn node_mut(&mut self, span: SpanId) -> Option<&mut Node> {
        self.nodes.get_mut(*self.by_span.get(&span)?)
    }

    /// The whole list that `ids` stands for, which the conversation's next list will refer to.
    fn expand(&mut self, key: ConversationKey, ids: &BlockIds) -> BlockList {
        let last = self.last_lists.entry(key).or_default();
        *last = last.first_messages(ids.kept);
        ids.listed.iter().filter_map(|id| self.blocks.get(id)).for_each(|block| last.push(block.clone()));
        last.clone()
    }
}
