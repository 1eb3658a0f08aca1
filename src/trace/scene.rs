//! The log folded up to a cursor: the chat, the call tree, the ledger and the paper at one moment.
//! It depends on the events alone, so stepping back is folding fewer of them.

use std::collections::HashMap;
use std::sync::Arc;

use super::*;
use crate::types::Message;

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub chat: Vec<Utterance>,
    /// In the order that they began.
    pub nodes: Vec<Node>,
    pub ledger: Ledger,
    pub galley: Option<Arc<Galley>>,
    /// The latest run, and how it ended if it has.
    pub run: Option<(Run, Option<Outcome>)>,
    /// The node that the latest step touched.
    pub latest: Option<usize>,
    /// The main agent's conversation, from which it can be resumed.
    conversation: Vec<Arc<Block>>,
    blocks: HashMap<BlockId, Arc<Block>>,
    by_span: HashMap<SpanId, usize>,
    /// The model call whose text is arriving in the last utterance.
    speaking: Option<SpanId>,
    last_at: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    pub voice: Voice,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    User,
    Agent,
    App,
    Trouble,
}

impl Scene {
    pub fn of(events: &[Arc<Event>]) -> Self {
        let mut scene = Self::default();
        events.iter().for_each(|event| scene.apply(event));
        scene
    }

    pub fn apply(&mut self, event: &Arc<Event>) {
        if self.is_running() && !matches!(event.what, What::Run(_)) {
            self.ledger.elapsed += event.at.saturating_sub(self.last_at);
        }
        self.last_at = event.at;
        match &event.what {
            What::Run(run) => {
                self.run = Some((run.clone(), None));
                self.utter(Voice::User, &run.typed);
                self.open(event, NodeKind::Run(run.clone()));
            }
            What::End { outcome } => self.end(event, outcome),
            What::Block(block) => drop(self.blocks.insert(block.id.clone(), block.clone())),
            What::Request { purpose, model, window, blocks } => {
                let blocks = self.look_up(blocks);
                if *purpose == Purpose::Agent {
                    self.ledger.window = *window;
                    self.ledger.context = Parts::of(&blocks);
                    self.conversation.clone_from(&blocks);
                }
                let call = ModelCall { purpose: *purpose, model: model.clone(), blocks, reply: None, error: None };
                self.open(event, NodeKind::Model(call));
            }
            What::Text { text } => self.stream(event.span, text),
            What::Reply { block, bill } => self.reply(event, block, bill),
            What::Failed { error } => {
                if let Some(NodeKind::Model(call)) = self.close(event, Status::Failed) {
                    call.error = Some(error.clone());
                }
            }
            What::Call { server, tool, arguments, metered } => {
                let (server, tool, arguments) = (server.clone(), tool.clone(), arguments.clone());
                let tool = ToolUse { server, tool, arguments, metered: *metered, progress: None, result: None };
                self.open(event, NodeKind::Tool(tool));
                self.ledger.tool_calls += u32::from(self.is_main_agents(event));
                self.ledger.unmetered |= !metered;
            }
            What::Progress { done, total, message } => {
                if let Some(Node { kind: NodeKind::Tool(tool), .. }) = self.node_mut(event.span) {
                    let share = total.filter(|total| *total > 0.0).map(|total| (done / total).clamp(0.0, 1.0));
                    tool.progress = Some((share, message.clone()));
                }
            }
            What::Frame { .. } => self.node_mut(event.span).into_iter().for_each(|n| n.frames.push(event.clone())),
            What::Result { block, failed, galley } => self.result(event, block, *failed, galley.as_ref()),
            What::Form(form) => self.open(event, NodeKind::Form { form: form.clone(), answer: None }),
            What::Answer { answer: given, by } => {
                if let Some(NodeKind::Form { answer, .. }) = self.close(event, Status::Done) {
                    *answer = Some((given.clone(), by.clone()));
                }
            }
            What::Note { text } => self.add(event, Some(event.span), Status::Done, NodeKind::Note(text.clone())),
            What::Say { text } => self.utter(Voice::App, text),
            What::Compacted { blocks } => {
                self.conversation = self.look_up(blocks);
                let after = Parts::of(&self.conversation);
                self.ledger.compacted += self.ledger.context.total().saturating_sub(after.total());
                self.ledger.context = after;
            }
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.run, Some((_, None)))
    }

    pub fn model_calls(&self) -> impl DoubleEndedIterator<Item = &ModelCall> {
        self.nodes.iter().filter_map(Node::model_call)
    }

    pub fn node(&self, span: SpanId) -> Option<&Node> {
        self.nodes.get(*self.by_span.get(&span)?)
    }

    /// The main agent's messages so far.
    pub fn messages(&self) -> Vec<Message> {
        self.conversation.iter().filter_map(|block| block.message().cloned()).collect()
    }

    fn reply(&mut self, event: &Event, block: &BlockId, bill: &Bill) {
        let Some(block) = self.blocks.get(block).cloned() else { return };
        let Some(NodeKind::Model(call)) = self.close(event, Status::Done) else { return };
        call.reply = Some((block.clone(), bill.clone()));
        let (purpose, parts) = (call.purpose, Parts::of(&call.blocks));
        self.ledger.book(purpose, parts, bill);
        if purpose != Purpose::Agent {
            return;
        }
        if self.speaking == Some(event.span) {
            self.chat.pop();
        }
        self.utter(Voice::Agent, block.text());
        // A last answer is never sent back, so it is no part of any request yet.
        if block.message().is_some_and(|message| !message.calls.is_empty()) {
            self.ledger.context.add(&block);
        }
        self.conversation.push(block);
    }

    fn result(&mut self, event: &Event, block: &BlockId, failed: bool, galley: Option<&Arc<Galley>>) {
        let Some(block) = self.blocks.get(block).cloned() else { return };
        if let Some(NodeKind::Tool(tool)) = self.close(event, if failed { Status::Failed } else { Status::Done }) {
            tool.result = Some(block.clone());
        }
        if self.is_main_agents(event) {
            self.ledger.context.add(&block);
            self.conversation.push(block);
        }
        self.galley = galley.cloned().or(self.galley.take());
    }

    fn end(&mut self, event: &Event, outcome: &Outcome) {
        self.close(event, if *outcome == Outcome::Done { Status::Done } else { Status::Failed });
        // A cancelled call is dropped where it stands, and logs no end of its own.
        let start = self.by_span.get(&event.span).copied().unwrap_or(0);
        for node in self.nodes[start..].iter_mut().filter(|node| node.status == Status::Running) {
            (node.status, node.ended) = (Status::Failed, Some(event.at));
        }
        match outcome {
            Outcome::Done => {}
            Outcome::Cancelled => self.utter(Voice::App, "Cancelled."),
            Outcome::Failed(error) => self.utter(Voice::Trouble, error),
        }
        if let Some((_, ended)) = &mut self.run {
            *ended = Some(outcome.clone());
        }
    }

    fn stream(&mut self, span: SpanId, text: &str) {
        match self.chat.last_mut() {
            Some(last) if self.speaking == Some(span) => last.text.push_str(text),
            _ => {
                self.chat.push(Utterance { voice: Voice::Agent, text: text.into() });
                self.speaking = Some(span);
            }
        }
    }

    fn utter(&mut self, voice: Voice, text: &str) {
        self.speaking = None;
        if !text.trim().is_empty() {
            self.chat.push(Utterance { voice, text: text.into() });
        }
    }

    fn is_main_agents(&self, event: &Event) -> bool {
        &*event.actor == "agent"
    }

    fn open(&mut self, event: &Event, kind: NodeKind) {
        self.add(event, event.parent, Status::Running, kind);
        self.by_span.insert(event.span, self.nodes.len() - 1);
    }

    fn add(&mut self, event: &Event, parent: Option<SpanId>, status: Status, kind: NodeKind) {
        let index = self.nodes.len();
        let parent = parent.and_then(|span| self.by_span.get(&span).copied());
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        let (span, actor, began) = (event.span, event.actor.clone(), event.at);
        self.nodes.push(Node {
            span,
            actor,
            parent,
            children: vec![],
            status,
            began,
            ended: None,
            frames: vec![],
            kind,
        });
        self.latest = Some(index);
    }

    fn close(&mut self, event: &Event, status: Status) -> Option<&mut NodeKind> {
        self.latest = self.by_span.get(&event.span).copied().or(self.latest);
        let node = self.node_mut(event.span)?;
        (node.status, node.ended) = (status, Some(event.at));
        Some(&mut node.kind)
    }

    fn node_mut(&mut self, span: SpanId) -> Option<&mut Node> {
        self.nodes.get_mut(*self.by_span.get(&span)?)
    }

    fn look_up(&self, ids: &[BlockId]) -> Vec<Arc<Block>> {
        ids.iter().filter_map(|id| self.blocks.get(id).cloned()).collect()
    }
}
