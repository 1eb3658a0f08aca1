//! A run and its fork, side by side from their first difference. The command line, the app and the handout all show this.

use copydesk_context::{Caller, Message, Node, NodeKind, Table, TraceState};
use copydesk_platform::text::{first_words, thousands};
use serde::Serialize;

use crate::race::{Difference, Race, RaceRun};
use crate::snapshot::{DRAFT_ID_ARGUMENT, DraftSnapshot};

const QUOTED_LINES: usize = 3;
const QUOTED_WORDS: usize = 30;

#[derive(Serialize)]
pub struct SideBySide {
    /// Says what the fork changed, and whether that made a difference.
    pub heading: String,
    pub figures: Table,
    pub columns: Vec<Column>,
}

/// What one run did after the first difference, and what came of it.
#[derive(Serialize)]
pub struct Column {
    pub name: String,
    /// The first lines that only this run has, at the first difference.
    pub only_here: Vec<String>,
    /// Each request or tool call in words, and its tokens.
    pub steps: Vec<(String, String)>,
    pub answer: String,
    pub headlines: Vec<(Difference, String)>,
}

/// The parts of a [`Column`], in the order in which they are shown.
#[derive(Clone, Copy)]
pub enum ColumnPart {
    Name,
    OnlyHere,
    Answer,
    Headlines,
    Steps,
}

impl ColumnPart {
    pub const ALL: [Self; 5] = [Self::Name, Self::OnlyHere, Self::Answer, Self::Headlines, Self::Steps];
}

impl Race<'_> {
    pub fn side_by_side(&self) -> SideBySide {
        let all: Vec<_> = self.runs.iter().map(|run| main_steps(run.trace)).collect();
        let longest = all.iter().map(Vec::len).max().unwrap_or(0);
        let is_shared = |at: &usize| all.iter().all(|own| own.get(*at).is_some_and(|node| is_same(node, all[0][*at])));
        let shared = (0..longest).take_while(|at| all[0].len() > *at && is_shared(at)).count();
        let in_words = |node: &&Node| {
            let (name, detail) = node.label(DRAFT_ID_ARGUMENT);
            (format!("{name} {detail}"), node.tokens_in_words())
        };
        let at_difference = |steps: &Vec<&Node>| steps.get(shared).map(|node| text_of(node)).unwrap_or_default();
        let texts: Vec<_> = all.iter().map(at_difference).collect();
        let only_here = |own: String, answer: String| {
            let is_own = |line: &&str| !texts.iter().all(|text| text.lines().any(|other| other == *line));
            let own = own.lines().filter(|line| !line.trim().is_empty()).filter(is_own);
            // The answer is shown anyway.
            let own = own.filter(|line| !answer.lines().any(|shown| shown == *line));
            own.take(QUOTED_LINES).map(|line| first_words(line, QUOTED_WORDS)).collect()
        };
        let column = |(run, steps): (&RaceRun, &Vec<&Node>)| Column {
            name: run.name.clone(),
            only_here: only_here(at_difference(steps), answer(run.trace).unwrap_or_default()),
            steps: steps[shared..].iter().map(in_words).collect(),
            answer: answer(run.trace).or(run.failure.clone()).unwrap_or_default(),
            headlines: self.headlines(run),
        };
        let stories = |run: &RaceRun| DraftSnapshot::latest(run.trace).map(|it| it.edition.articles().count());
        let has_paper = self.runs.iter().any(|run| stories(run).is_some());
        let row = |run: &RaceRun| {
            let totals = &run.trace.totals;
            let counts = [totals.agent.calls, totals.peak().total(), totals.total_input()].map(thousands);
            let stories = has_paper.then(|| stories(run).unwrap_or(0).to_string());
            (run.name.clone(), counts.into_iter().chain(totals.costs_in_figures()).chain(stories).collect())
        };
        let headings = ["requests", "peak", "total input", "no cache", "cached"];
        let verdict = match shared == longest {
            true => "The runs are the same in every request, call and result.",
            false => "The runs differ from here.",
        };
        let forked = self.runs.last().and_then(|run| run.trace.forked.as_deref());
        SideBySide {
            heading: Vec::from_iter(forked.into_iter().chain([verdict])).join(" "),
            figures: Table {
                headings: headings.into_iter().chain(has_paper.then_some("stories")).collect(),
                rows: self.runs.iter().map(row).collect(),
            },
            columns: self.runs.iter().zip(&all).map(column).collect(),
        }
    }
}

/// The main agent's requests and calls.
fn main_steps(trace: &TraceState) -> Vec<&Node> {
    let is_main = |node: &&Node| node.parent.is_some_and(|parent| trace.nodes[parent].parent.is_none());
    trace.nodes.iter().filter(is_main).filter(|node| node.model_call().is_some() || node.tool_use().is_some()).collect()
}

fn is_same(one: &Node, other: &Node) -> bool {
    match (&one.kind, &other.kind) {
        (NodeKind::Model(one), NodeKind::Model(other)) => {
            let replies = [one, other].map(|call| call.reply.as_ref().map(|(block, _)| &block.id));
            let [one, other] = [one, other].map(|call| call.blocks.iter().map(|block| &block.id));
            replies[0] == replies[1] && one.eq(other)
        }
        (NodeKind::Tool(one), NodeKind::Tool(other)) => one.arguments == other.arguments && one.result == other.result,
        _ => false,
    }
}

/// A request's tool names, messages and reply, or a tool call's arguments and result.
fn text_of(node: &Node) -> String {
    let texts: Vec<String> = match &node.kind {
        NodeKind::Model(call) => {
            let reply = call.reply.as_ref().and_then(|(block, _)| block.message().cloned());
            let tools = call.tools().into_iter().map(|tool| format!("The tool {} is offered.", tool.name));
            tools.chain(call.messages().iter().chain(&reply).map(Message::as_typed)).collect()
        }
        NodeKind::Tool(call) => {
            [call.arguments.clone()].into_iter().chain(call.result.iter().map(|it| it.text().into())).collect()
        }
        _ => Vec::new(),
    };
    texts.join("\n")
}

fn answer(trace: &TraceState) -> Option<String> {
    let reply = trace.model_calls().rfind(|call| call.caller == Caller::Agent)?.reply.as_ref()?.0.message()?;
    reply.calls.is_empty().then(|| reply.text.clone())
}
