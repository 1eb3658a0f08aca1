//! Forks a run: copies its log up to one of the main agent's requests, with any edits, for the loop to go on from.
//!
//! The cut never falls inside a turn. Every call that was made before it has its result, so none is made again.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::event::{Block, Caller, Event, EventKind, MAIN_AGENT, Run, SpanId};
use crate::history::History;
use crate::message::{ERROR_PREFIX, Message, Role};
use crate::node::Node;
use crate::state::TraceState;

/// A place in a run from which it can go on.
#[derive(Clone)]
pub struct ForkPoint {
    /// The conversation, up to the end of the run that is forked.
    pub original: Vec<Arc<Event>>,
    /// How many of those events the fork keeps.
    pub kept: usize,
    pub step: usize,
    pub run: Run,
    pub run_span: SpanId,
    /// The reply that came next in the original.
    pub reply: Option<Message>,
    /// The result of the tool call that the step belongs to.
    pub result: Option<Message>,
    pub history: History,
}

/// New text for messages that the history already holds.
#[derive(Clone, Default)]
pub struct HistoryEdits {
    pub result: Option<String>,
    pub message: Option<String>,
    pub system: Option<String>,
}

impl ForkPoint {
    /// The point for a step, which is counted from 1. A step of a request or its reply asks the model again. A step of
    /// a tool call goes on after that turn's results.
    pub fn at(events: &[Arc<Event>], step: usize) -> Result<Self> {
        let steps: Vec<_> = (0..events.len()).filter(|at| events[*at].kind.is_step()).collect();
        let at =
            *steps.get(step.wrapping_sub(1)).with_context(|| format!("this run has steps 1 to {}", steps.len()))?;
        let started = |(at, event): (usize, &Arc<Event>)| match &event.kind {
            EventKind::RunStarted(run) => Some((at, run.clone(), event.span)),
            _ => None,
        };
        let mut runs = events.iter().enumerate().filter_map(started);
        let (start, run, run_span) =
            runs.clone().rfind(|(start, ..)| *start <= at).context("no run had begun by then")?;
        ensure!(run.imported.is_none(), "this is another agent's run, and copydesk does not have its tools");
        let original = &events[..runs.find(|(next, ..)| *next > start).map_or(events.len(), |(next, ..)| next)];
        let trace = TraceState::of(original);

        let is_request =
            |at: &usize| matches!(original[*at].kind, EventKind::ModelRequest { caller: Caller::Agent, .. });
        let requests: Vec<_> = (start..original.len()).filter(is_request).collect();
        let is_ahead = |request: &&usize| trace.node(original[**request].span).is_some_and(|node| node.step >= step);
        let has_answered =
            History::of(original).originals().next_back().is_some_and(|it| it.message.role == Role::Assistant);
        let request = requests.iter().find(is_ahead).or(requests.last().filter(|_| has_answered)).copied();
        ensure!(!requests.is_empty(), "`{}` asked the agent nothing, so there is nothing to fork", run.typed);

        let is_append =
            |event: &Arc<Event>| matches!(event.kind, EventKind::Appended { .. }) && event.is_of_main_history();
        let last_append = original[..request.unwrap_or(original.len())].iter().rposition(is_append);
        let kept =
            1 + last_append.context("this trace is from before 0.3.0, and lacks the history; record the run again")?;

        let ancestors = std::iter::successors(trace.node(original[at].span), |node| Some(&trace.nodes[node.parent?]));
        let call = ancestors.filter(|node| &*node.actor == MAIN_AGENT).find_map(Node::tool_use);
        let reply = request.and_then(|at| trace.node(original[at].span)?.model_call()?.reply.as_ref());
        Ok(Self {
            reply: reply.and_then(|(block, _)| block.message().cloned()),
            result: call.and_then(|call| call.result.as_ref()?.message().cloned()),
            history: History::of(&original[..kept]),
            original: original.into(),
            kept,
            step,
            run,
            run_span,
        })
    }

    pub fn message(&self) -> Option<&Message> {
        self.history.task().map(|entry| &entry.message)
    }

    pub fn system(&self) -> Option<&Message> {
        self.history.originals().next().map(|entry| &entry.message)
    }

    /// The events that the fork begins with. Earlier requests stay as they were sent, and `run` describes the new run.
    pub fn events(&self, edits: &HistoryEdits, run: Run, changes: Vec<String>) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = self.original[..self.kept].iter().map(|event| (**event).clone()).collect();
        ensure!(
            edits.result.is_none() || self.result.is_some(),
            "step {} is not a tool's call or result, so it has no result to replace",
            self.step
        );
        let olds = [self.result.as_ref(), self.message(), self.system()];
        for (old, text) in olds.into_iter().zip([&edits.result, &edits.message, &edits.system]) {
            old.zip(text.as_ref()).into_iter().for_each(|(old, text)| replace(&mut events, old, text));
        }
        for event in events.iter_mut().filter(|event| event.span == self.run_span) {
            if let EventKind::RunStarted(old) = &mut event.kind {
                *old = run.clone();
            }
        }
        let (at, kind) = (events.last().map_or(0, |last| last.at), EventKind::Forked { step: self.step, changes });
        events.push(Event { at, actor: MAIN_AGENT.into(), span: self.run_span, parent: None, kind });
        Ok(events)
    }
}

/// Gives the latest append of `old` other text, and likewise the tool call that it answered.
fn replace(events: &mut Vec<Event>, old: &Message, text: &str) {
    let is_error = old.role == Role::Tool && text.starts_with(ERROR_PREFIX);
    let new = Block::of_message(Message { call_id: old.call_id.clone(), is_error, ..Message::new(old.role, text) });
    let old = crate::counted::block_id(old);
    let (mut is_appended, mut is_answered) = (false, false);
    for event in events.iter_mut().rev() {
        match &mut event.kind {
            EventKind::Appended { block, .. } if *block == old && !is_appended => {
                (*block, is_appended) = (new.id.clone(), true);
            }
            EventKind::ToolResult { block, failed, .. } if *block == old && !is_answered => {
                (*block, *failed, is_answered) = (new.id.clone(), is_error, true);
            }
            _ => {}
        }
    }
    events.insert(0, Event { at: 0, actor: MAIN_AGENT.into(), span: 0, parent: None, kind: EventKind::Block(new) });
}
