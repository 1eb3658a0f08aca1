//! Exports a trace as a handout: one HTML file with the run's figures, steps and paper. It is made from the events
//! alone, and needs no script and no network, so it can be mailed or printed.

mod audit;
mod chart;
pub mod page_file;
mod race;
#[cfg(test)]
mod tests;

pub use race::race_handout;

use std::collections::HashMap;

use anyhow::{Context, Result};
use copydesk_context::{CallerTotal, InspectorSection, NodeKind, NodeStatus, Speaker, TraceState, UsageTotals};
use copydesk_news::render::html;
use copydesk_paper::{DRAFT_ID_ARGUMENT, DraftSnapshot};
use copydesk_platform::Templates;
use copydesk_platform::text::{count, thousands};
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Value, json};

pub use audit::audit_handout;
use chart::Chart;

/// Fills in `templates/handout.html`.
pub fn handout(trace: &TraceState, templates: &Templates) -> Result<String> {
    let (run, outcome) = trace.run.as_ref().context("this recording holds no run, so there is nothing to hand out")?;
    let speaker = |speaker| match speaker {
        Speaker::User => "You",
        Speaker::Agent => "Agent",
        Speaker::App => "App",
        Speaker::Error => "Failure",
    };
    let chat: Vec<_> = trace.chat.iter().map(|line| (speaker(line.speaker), &line.text)).collect();
    let variables = context! {
        run => Serde(run),
        imported => Serde(run.imported),
        unknown => Serde(Vec::from_iter(["system", "tools"].into_iter().filter(|kind| run.imported.is_some_and(|file| file.lacks(kind))))),
        cut_short => outcome.is_none(),
        totals => Serde(totals(&trace.totals)),
        chart => Serde(Chart::by_kind(&trace.totals, 0)),
        chat => Serde(chat),
        steps => Serde(steps(trace)),
        paper => DraftSnapshot::latest(trace).map(|snapshot| html::variables(&snapshot.edition)),
        published => DraftSnapshot::latest(trace).is_some_and(|snapshot| snapshot.published),
    };
    html::fill(&html::environment(templates), "handout.html", variables, templates)
}

fn totals(totals: &UsageTotals) -> Value {
    let callers = [("Main agent", totals.agent), ("Sampling", totals.sampling), ("Sub-agents", totals.review)];
    let calls = callers.iter().map(|(_, total)| total.calls).sum();
    let all = ("All", CallerTotal { calls, input: totals.total_input(), output: totals.total_output() });
    let row =
        |(name, total): (&'static str, CallerTotal)| (name, [total.calls, total.input, total.output].map(thousands));
    json!({
        "peak": thousands(totals.peak().total()),
        "input": thousands(totals.total_input()),
        "tool_calls": totals.tool_calls,
        "seconds": format!("{:.1}", totals.elapsed as f64 / 1_000.0),
        "rows": callers.into_iter().chain([all]).map(row).collect::<Vec<_>>(),
        "cost": totals.cost_in_words(),
        "cached": format!("{}{}", totals.cache_mark(), thousands(totals.cached)),
        "costs": totals.costs_in_figures(),
        "cache_estimated": totals.cache_estimated,
        "estimated": totals.estimated,
        "unmetered": totals.unmetered,
    })
}

/// One node of the trace. Templates use these field names.
#[derive(Serialize)]
struct Step {
    number: usize,
    depth: usize,
    kind: &'static str,
    failed: bool,
    name: String,
    detail: String,
    tokens: String,
    title: String,
    summary: Vec<String>,
    blocks: Vec<StepBlock>,
}

/// A block in full or, if an earlier step has printed it, where.
#[derive(Serialize)]
struct StepBlock {
    name: String,
    tokens: Option<String>,
    new: bool,
    text: Option<String>,
    /// The step that prints it, and its place there.
    at: (usize, usize),
    /// It stands for the messages that this request repeats from the request in that step.
    whole_step: bool,
}

/// Every node, each followed by what happened inside it.
fn steps(trace: &TraceState) -> Vec<Step> {
    let roots = trace.nodes.iter().enumerate().filter(|(_, node)| node.parent.is_none());
    let mut pending: Vec<_> = roots.map(|(index, _)| (index, 0)).rev().collect();
    let mut in_order = Vec::new();
    while let Some((index, depth)) = pending.pop() {
        in_order.push((index, depth));
        pending.extend(trace.nodes[index].children.iter().rev().map(|child| (*child, depth + 1)));
    }
    let step_of_node: HashMap<usize, usize> = in_order.iter().map(|(index, _)| *index).zip(1..).collect();

    let mut steps = Vec::new();
    let mut printed = HashMap::new();
    for (index, depth) in in_order {
        let node = &trace.nodes[index];
        let inspection = trace.inspect_changes(index);
        let number = steps.len() + 1;
        let block = |(place, InspectorSection { name, tokens, new, text }): (usize, InspectorSection)| {
            let is_first = !printed.contains_key(&text);
            let shown = is_first.then(|| text.clone());
            let at = *printed.entry(text).or_insert((number, place));
            StepBlock { name, tokens: tokens.map(thousands), new, text: shown, at, whole_step: false }
        };
        let mut blocks: Vec<_> = inspection.sections.into_iter().enumerate().map(block).collect();
        // Listing each repeated message would make the handout grow with the square of the conversation.
        if let Some(repeated) = inspection.repeated {
            let summary = StepBlock {
                name: count(repeated.count, "earlier message", "earlier messages"),
                tokens: Some(thousands(repeated.tokens)),
                new: false,
                text: None,
                at: (step_of_node[&repeated.node], 0),
                whole_step: true,
            };
            blocks.insert(repeated.position, summary);
        }
        let (name, detail) = node.label(DRAFT_ID_ARGUMENT);
        steps.push(Step {
            number,
            depth,
            kind: match node.kind {
                NodeKind::Run(_) => "run",
                NodeKind::Model(_) => "model",
                NodeKind::Tool(_) => "tool",
                NodeKind::Elicitation { .. } => "form",
                NodeKind::Note(_) | NodeKind::Edit(_) => "note",
            },
            failed: node.status == NodeStatus::Failed,
            name,
            detail,
            tokens: node.tokens_in_words(),
            title: inspection.title,
            summary: inspection.summary,
            blocks,
        });
    }
    steps
}
