//! A run and its fork, side by side from their first difference. The command line, the app and the handout all show this.

use copydesk_context::{Caller, Node, NodeKind, Table, TraceState};
use copydesk_platform::text::thousands;
use serde::Serialize;

use crate::race::{Difference, Race, RaceRun};
use crate::snapshot::{DRAFT_ID_ARGUMENT, DraftSnapshot};

#[derive(Serialize)]
pub struct SideBySide {
    /// Says where the runs part.
    pub heading: String,
    pub figures: Table,
    pub columns: Vec<Column>,
}

/// What one run did after the first difference, and what came of it.
#[derive(Serialize)]
pub struct Column {
    pub name: String,
    /// Each request or tool call in words, and its tokens.
    pub steps: Vec<(String, String)>,
    pub answer: String,
    pub headlines: Vec<(Difference, String)>,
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
        let column = |(run, steps): (&RaceRun, &Vec<&Node>)| Column {
            name: run.name.clone(),
            steps: steps[shared..].iter().map(in_words).collect(),
            answer: answer(run.trace).or(run.failure.clone()).unwrap_or_default(),
            headlines: self.headlines(run),
        };
        let row = |run: &RaceRun| {
            let totals = &run.trace.totals;
            let stories = DraftSnapshot::latest(run.trace).map_or(0, |draft| draft.edition.articles().count() as u32);
            let counts = [totals.agent.calls, totals.peak().total(), totals.total_input()].map(thousands);
            (run.name.clone(), [&counts[..], &totals.costs_in_figures(), &[thousands(stories)]].concat())
        };
        SideBySide {
            heading: match shared {
                _ if shared == longest => "The runs are the same in every request, call and result.".into(),
                0 => "The runs differ from their first request.".into(),
                _ => format!("The runs share their first {shared} requests and calls, and differ from here."),
            },
            figures: Table {
                headings: vec!["requests", "peak", "total input", "no cache", "cached", "stories"],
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

fn answer(trace: &TraceState) -> Option<String> {
    let reply = trace.model_calls().rfind(|call| call.caller == Caller::Agent)?.reply.as_ref()?.0.message()?;
    reply.calls.is_empty().then(|| reply.text.clone())
}
