//! Anchors, by which a lesson's step points at an event. An anchor names the event by what it is, such as
//! `result chat 2`, so it can be found in any run.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};
use copydesk_context::{Caller, Event, EventKind, Node, NodeKind, TraceState};
use copydesk_paper::Verdict;
use copydesk_platform::text::label;

/// A step's `at:` setting, such as the second result of the tool `chat`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Anchor {
    kind: AnchorKind,
    tool: Option<String>,
    /// Which of the matching events, from 1. `None` is the last.
    nth: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum AnchorKind {
    Start,
    Request,
    Reply,
    Call,
    Progress,
    Result,
    Failure,
    Sampling,
    Review,
    Denial,
    Approval,
    Form,
    Answer,
    Edit,
    #[default]
    End,
}

const KINDS: [AnchorKind; 15] = {
    use AnchorKind::*;
    [
        Start, Request, Reply, Call, Progress, Result, Failure, Sampling, Review, Denial, Approval, Form, Answer, Edit,
        End,
    ]
};

/// The position of an event in a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventIndex {
    /// How many events have happened.
    pub cursor: usize,
    /// The row of the trace that the last of them belongs to.
    pub node: usize,
}

impl Anchor {
    /// The step of its event, counted from 1.
    pub fn step_in(&self, events: &[Arc<Event>]) -> Result<usize> {
        let found = self.find(events, &TraceState::of(events).nodes);
        let cursor = found.ok_or_else(|| anyhow!("this run has no `{self}`"))?.cursor;
        Ok(events[..cursor].iter().filter(|event| event.kind.is_step()).count())
    }

    pub fn find(&self, events: &[Arc<Event>], nodes: &[Node]) -> Option<EventIndex> {
        // An edit has a row of its own, but no span: the nth edit's row is the nth such row.
        let mut edits = (0..nodes.len()).filter(|index| matches!(nodes[*index].kind, NodeKind::Edit(_)));
        let found = events.iter().enumerate().filter_map(|(index, event)| {
            let node = match event.kind {
                EventKind::ContextEdited(_) => edits.next()?,
                _ => nodes.iter().position(|node| node.span == event.span)?,
            };
            self.matches(event, &nodes[node]).then_some(EventIndex { cursor: index + 1, node })
        });
        let mut found: Vec<_> = found.collect();
        // Calls that run at once end in any order, so they are counted in the order that they were made.
        found.sort_by_key(|found| found.node);
        self.nth.map_or(found.last(), |nth| found.get(nth - 1)).copied()
    }

    fn matches(&self, event: &Event, node: &Node) -> bool {
        let tool = node.tool_use();
        let caller = node.model_call().map(|call| call.caller);
        let right_kind = match (self.kind, &event.kind) {
            (AnchorKind::Request, EventKind::ModelRequest { .. })
            | (AnchorKind::Reply, EventKind::ModelResponse { .. }) => caller == Some(Caller::Agent),
            (AnchorKind::Sampling, EventKind::ModelResponse { .. }) => caller == Some(Caller::Sampling),
            (AnchorKind::Review, EventKind::ModelResponse { .. }) => caller == Some(Caller::SubAgent),
            (AnchorKind::Failure, EventKind::ToolResult { failed, .. }) => *failed,
            (AnchorKind::Denial, EventKind::ToolResult { .. }) => verdict(node) == Some(false),
            (AnchorKind::Approval, EventKind::ToolResult { .. }) => verdict(node) == Some(true),
            (AnchorKind::Start, EventKind::RunStarted(_))
            | (AnchorKind::Call, EventKind::ToolCall { .. })
            | (AnchorKind::Progress, EventKind::Progress { .. })
            | (AnchorKind::Result, EventKind::ToolResult { .. })
            | (AnchorKind::Form, EventKind::Elicitation(_))
            | (AnchorKind::Answer, EventKind::ElicitationResult { .. })
            | (AnchorKind::Edit, EventKind::ContextEdited(_))
            | (AnchorKind::End, EventKind::RunEnded { .. }) => true,
            _ => false,
        };
        right_kind
            && self.tool.as_ref().is_none_or(|name| tool.is_some_and(|used| used.tool.eq_ignore_ascii_case(name)))
    }
}

/// Whether the reviewer approved, if this node is a call that brought a verdict.
pub(super) fn verdict(node: &Node) -> Option<bool> {
    let result = node.tool_use().filter(|used| used.tool == "chat")?.result.as_ref()?;
    result.message()?.read().map(|verdict: Verdict| verdict.approved)
}

impl FromStr for Anchor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let mut words: Vec<_> = text.split_whitespace().collect();
        let kind = KINDS.into_iter().find(|kind| words.first().is_some_and(|word| *word == label(kind)));
        let kind = kind.ok_or_else(|| anyhow!("`{text}` is no event; use {}", KINDS.map(label).join(", ")))?;
        let nth = match words.pop_if(|word| *word == "last" || word.parse::<usize>().is_ok()) {
            Some(word) => word.parse().ok(),
            None => (kind != AnchorKind::End).then_some(1),
        };
        let takes_tool =
            matches!(kind, AnchorKind::Call | AnchorKind::Progress | AnchorKind::Result | AnchorKind::Failure);
        let usage = format!("{}{} [N|last]", label(kind), if takes_tool { " [TOOL]" } else { "" });
        ensure!(nth != Some(0) && words.len() <= 1 + usize::from(takes_tool), "write `{usage}`, counting from 1");
        Ok(Self { kind, tool: words.get(1).map(|tool| (*tool).into()), nth })
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let nth = self.nth.filter(|nth| *nth > 1).map(|nth| nth.to_string());
        let words: Vec<_> = [Some(label(self.kind)), self.tool.clone(), nth].into_iter().flatten().collect();
        out.write_str(&words.join(" "))
    }
}
