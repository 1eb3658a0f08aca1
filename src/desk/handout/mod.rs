//! A recorded run as one HTML file to hand out: its figures, its steps and its paper. It is made from the events
//! alone, and holds no script and no link to anything that it needs.

mod chart;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Value, json};

use crate::paper::page;
use crate::trace::{Exhibit, Ledger, NodeKind, Scene, Status, Total, Voice};
use crate::types::text::{printable, thousands};
use chart::Chart;

pub fn handout(scene: &Scene, overrides: &Path) -> Result<String> {
    let (run, outcome) = scene.run.as_ref().context("this recording holds no run, so there is nothing to hand out")?;
    let speaker = |voice| match voice {
        Voice::User => "You",
        Voice::Agent => "Agent",
        Voice::App => "App",
        Voice::Trouble => "Failure",
    };
    let chat: Vec<_> = scene.chat.iter().map(|said| (speaker(said.voice), printable(&said.text))).collect();
    let variables = context! {
        run => Serde(run),
        cut_short => outcome.is_none(),
        totals => Serde(totals(&scene.ledger)),
        chart => Serde(Chart::of(&scene.ledger.curve)),
        chat => Serde(chat),
        steps => Serde(steps(scene)),
        paper => scene.galley.as_ref().map(|galley| page::variables(&galley.edition)),
        published => scene.galley.as_ref().is_some_and(|galley| galley.published),
    };
    page::fill(&page::environment(overrides), "handout.html", variables, overrides)
}

fn totals(ledger: &Ledger) -> Value {
    let callers = [("Main agent", ledger.agent), ("Sampling", ledger.sampling), ("Agents behind tools", ledger.review)];
    let calls = callers.iter().map(|(_, total)| total.calls).sum();
    let all = ("All", Total { calls, input: ledger.total_input(), output: ledger.total_output() });
    let row = |(name, total): (&'static str, Total)| (name, [total.calls, total.input, total.output].map(thousands));
    json!({
        "peak": thousands(ledger.peak().total()),
        "input": thousands(ledger.total_input()),
        "tool_calls": ledger.tool_calls,
        "seconds": format!("{:.1}", ledger.elapsed as f64 / 1_000.0),
        "rows": callers.into_iter().chain([all]).map(row).collect::<Vec<_>>(),
        "cost": ledger.cost_in_words(),
        "estimated": ledger.estimated,
        "unmetered": ledger.unmetered,
    })
}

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
    blocks: Vec<Printed>,
}

/// A block in full or, if an earlier step has printed it, where.
#[derive(Serialize)]
struct Printed {
    name: String,
    tokens: Option<String>,
    new: bool,
    text: Option<String>,
    /// The step that prints it, and its place there.
    at: (usize, usize),
}

/// Every node, each followed by what happened inside it.
fn steps(scene: &Scene) -> Vec<Step> {
    let roots = scene.nodes.iter().enumerate().filter(|(_, node)| node.parent.is_none());
    let mut pending: Vec<_> = roots.map(|(index, _)| (index, 0)).rev().collect();
    let (mut steps, mut printed) = (Vec::new(), HashMap::new());
    while let Some((index, depth)) = pending.pop() {
        let (node, mut inspection, number) = (&scene.nodes[index], scene.inspect(index), steps.len() + 1);
        pending.extend(node.children.iter().rev().map(|child| (*child, depth + 1)));
        // The frames come last, and would print each result a second time.
        inspection.exhibits.truncate(inspection.exhibits.len().saturating_sub(node.frames.len()));
        let block = |(place, Exhibit { name, tokens, new, text }): (usize, Exhibit)| {
            let text = printable(&text);
            let at = *printed.entry(text.clone()).or_insert((number, place));
            Printed { name, tokens: tokens.map(thousands), new, text: (at == (number, place)).then_some(text), at }
        };
        let (name, detail) = node.label();
        steps.push(Step {
            number,
            depth,
            kind: match node.kind {
                NodeKind::Run(_) => "run",
                NodeKind::Model(_) => "model",
                NodeKind::Tool(_) => "tool",
                NodeKind::Form { .. } => "form",
                NodeKind::Note(_) => "note",
            },
            failed: node.status == Status::Failed,
            name,
            detail,
            tokens: node.tokens_in_words(),
            title: inspection.title,
            summary: inspection.summary,
            blocks: inspection.exhibits.into_iter().enumerate().map(block).collect(),
        });
    }
    steps
}
