//! Puts an audit into sentences and tables.

use std::cmp::Reverse;

use copydesk_platform::percent::{self, signed_change};
use copydesk_platform::text::{count, thousands};
use serde::Serialize;

use super::advice;
use super::conversations::Total;
use super::finding::{Finding, Kind, Spend};
use super::summary::Audit;
use super::table::{Row, Table, dollars};
use super::tools::ToolTotal;
use super::what_if::{Off, SEARCH_AND_OFFLOAD, WhatIf};
use crate::tool_name::without_server;

const ASSUMPTION: &str = "If the model acted the same. Lost: values that later calls took from results.";

/// The rows that a short report begins with, in each list.
const SHORT_ROWS: usize = 4;
/// More things switched off than this are counted, not named.
const NAMED_OFF: usize = 3;

/// An audit, ready to be laid out.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub totals: Vec<String>,
    pub advice: Vec<String>,
    pub what_if: Table,
    pub findings: Table,
    pub tools: Table,
    /// Each has no rows if there is only one.
    pub conversations: Table,
    pub models: Table,
    /// What the figures leave out, and which are estimates.
    pub notes: Vec<String>,
}

impl Report {
    /// Every finding, server and tool.
    pub fn full(audit: &Audit) -> Self {
        Self {
            totals: totals(audit),
            advice: advice::of(audit),
            what_if: what_if(audit),
            findings: findings(audit),
            tools: tools(audit),
            conversations: totals_table("By conversation and sub-agent", several(&audit.conversations)),
            models: totals_table("By model", several(&audit.models)),
            notes: notes(audit),
        }
    }

    /// Only the largest of each.
    pub fn short(audit: &Audit) -> Self {
        let mut report = Self::full(audit);
        report.advice.truncate(2);
        report.findings.rows.retain(|row| !row.is_inner);
        report.what_if.rows.retain(|row| !row.cells[0].ends_with(SEARCH_AND_OFFLOAD));
        let mut tools: Vec<_> = audit.servers.iter().flat_map(|server| &server.tools).collect();
        tools.sort_by_key(|tool| Reverse(tool.spend.tokens));
        let row = |tool: &ToolTotal| figures(audit, &tool.tool, &tool.calls.to_string(), tool.spend, tool.node);
        report.tools.rows = tools.into_iter().map(row).collect();
        for table in [&mut report.findings, &mut report.tools, &mut report.conversations, &mut report.models] {
            table.rows.truncate(SHORT_ROWS);
        }
        report
    }

    /// Leaves out what matters least, and says whether there was anything.
    pub fn shorten(&mut self) -> bool {
        if self.tools.rows.pop().is_some() || !std::mem::take(&mut self.models.rows).is_empty() {
            return true;
        }
        if self.findings.rows.len() >= SHORT_ROWS {
            return self.findings.rows.pop().is_some();
        }
        !std::mem::take(&mut self.conversations.rows).is_empty() || self.advice.len() > 1 && self.advice.pop().is_some()
    }

    /// The tables that have rows, in the order that they are shown.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        let all = [&self.findings, &self.tools, &self.conversations, &self.models, &self.what_if];
        all.into_iter().filter(|table| !table.rows.is_empty())
    }
}

fn several(totals: &[Total]) -> &[Total] {
    if totals.len() > 1 { totals } else { &[] }
}

fn totals_table(name: &str, totals: &[Total]) -> Table {
    let row = |total: &Total| {
        let counts = [total.requests as u64, total.peak_context.into(), total.total_input, total.total_output];
        Row::of([total.name.clone()].into_iter().chain(counts.map(thousands)).chain([dollars(total.cost_with_cache)]))
    };
    Table::new(&[name, "requests", "peak", "input", "output", "with cache"], totals.iter().map(row).collect())
}

/// Many runs, in the order given, under their total. Only the first `shown` get a row.
pub fn ranking(runs: &[Total], shown: usize) -> Table {
    let mut total = Total::named(&format!("all {}", count(runs.len(), "run", "runs")));
    runs.iter().for_each(|run| total.add(run));
    let costs: Vec<_> = runs.iter().filter_map(|run| run.cost_with_cache).collect();
    total.cost_with_cache = (!costs.is_empty()).then(|| costs.iter().sum());
    let unpriced = runs.len() - costs.len();
    let remark = (unpriced > 0 && !costs.is_empty())
        .then(|| format!("The total cost leaves out {} with no price.", count(unpriced, "run", "runs")));
    Table { remark, ..totals_table("Runs", &[&[total], &runs[..shown.min(runs.len())]].concat()) }
}

fn totals(audit: &Audit) -> Vec<String> {
    let totals = &audit.trace.totals;
    let counts = format!(
        "{}, {}. Peak context {}, total input {}, output {}.",
        count(audit.requests, "request", "requests"),
        count(totals.tool_calls as usize, "tool call", "tool calls"),
        thousands(audit.recorded.peak_context),
        thousands(audit.recorded.total_input),
        thousands(audit.total("").total_output)
    );
    let about = if totals.cache_estimated { "about " } else { "" };
    let amounts = match [totals.cost(), totals.cost_with_cache()] {
        [without @ Some(_), with @ Some(_)] => {
            format!("{}, or {about}{} with caching", dollars(without), dollars(with))
        }
        [_, with @ Some(_)] => format!("{} with caching", dollars(with)),
        _ => "unknown, since a model has no price in prices.toml".into(),
    };
    let cost = match totals.priced_as() {
        Some(model) => format!("At {model}'s prices: {amounts}."),
        None => format!("Cost: {amounts}."),
    };
    vec![counts, cost]
}

fn figures(audit: &Audit, name: &str, detail: &str, spend: Spend, node: usize) -> Row {
    let share = percent::share(spend.tokens as f64, audit.recorded.total_input as f64);
    let step = audit.trace.nodes[node].step.to_string();
    let cells = [name.into(), detail.into(), thousands(spend.tokens), share, dollars(spend.cost_with_cache), step];
    Row { node: Some(node), ..Row::of(cells) }
}

fn with_switches(audit: &Audit, row: Row, switches: Vec<Off>) -> Row {
    Row { is_off: !switches.is_empty() && switches.iter().all(|switch| audit.off.contains(switch)), switches, ..row }
}

/// Unused tools are each small, so they are ranked together, and listed under their sum.
fn findings(audit: &Audit) -> Table {
    let row = |finding: &Finding| {
        let row = figures(audit, &finding.text, &finding.detail, finding.spend, finding.node);
        with_switches(audit, row, Vec::from_iter(audit.switch_of(finding)))
    };
    let (unused, others): (Vec<_>, Vec<_>) = audit.findings.iter().partition(|each| each.kind == Kind::UnusedTool);
    let mut groups: Vec<_> = others.iter().map(|finding| (finding.spend.tokens, vec![row(finding)])).collect();
    if let Some(largest) = unused.first() {
        let spend: Spend = unused.iter().map(|finding| finding.spend).sum();
        let sum =
            figures(audit, "tools that were never called", &count(unused.len(), "tool", "tools"), spend, largest.node);
        let sum = with_switches(audit, sum, unused.iter().filter_map(|finding| audit.switch_of(finding)).collect());
        let each = unused.iter().map(|finding| Row { is_inner: true, ..row(finding) });
        groups.push((spend.tokens, [sum].into_iter().chain(each).collect()));
    }
    groups.sort_by_key(|(tokens, _)| Reverse(*tokens));

    let how_many = |kind| match audit.findings.iter().filter(|finding| finding.kind == kind).collect::<Vec<_>>()[..] {
        [] => "none".into(),
        // One finding stands for all the breaks that have one cause.
        ref found if kind == Kind::CacheBreak => format!("see step {}", found[0].step),
        ref found => found.len().to_string(),
    };
    let has_tools = audit.trace.imported().is_none_or(|file| file.has_tools);
    let remark = format!(
        "Unused tools: {}. Repeated calls: {}. Cache breaks: {}.",
        if has_tools { how_many(Kind::UnusedTool) } else { "unknown".into() },
        how_many(Kind::RepeatedCall),
        how_many(Kind::CacheBreak)
    );
    let heading = ["Where the tokens went", "size x sent", "tokens", "share", "with cache", "step"];
    Table { remark: Some(remark), ..Table::new(&heading, groups.into_iter().flat_map(|(_, rows)| rows).collect()) }
}

fn tools(audit: &Audit) -> Table {
    let mut rows = Vec::new();
    let has_names = audit.servers.iter().any(|server| server.server.is_some());
    for server in &audit.servers {
        if let Some(largest) = server.tools.first().filter(|_| has_names) {
            let name = server.server.as_deref().unwrap_or("no known server");
            let row = figures(audit, name, &server.calls.to_string(), server.spend, largest.node);
            rows.push(with_switches(
                audit,
                row,
                server.tools.iter().map(|tool| Off::Tool(tool.tool.clone())).collect(),
            ));
        }
        for tool in &server.tools {
            let row = figures(audit, without_server(&tool.tool), &tool.calls.to_string(), tool.spend, tool.node);
            rows.push(with_switches(audit, Row { is_inner: has_names, ..row }, vec![Off::Tool(tool.tool.clone())]));
        }
    }
    Table::new(&["By server and tool", "calls", "tokens", "share", "with cache", "step"], rows)
}

fn what_if(audit: &Audit) -> Table {
    let recorded = &audit.recorded;
    let tokens =
        |before: u64, after: u64| format!("{} {:>4}", thousands(after), signed_change(before as f64, after as f64));
    let figures = |what_if: &WhatIf| {
        let bills = recorded.cost_with_cache.zip(what_if.cost_with_cache);
        [
            tokens(recorded.peak_context.into(), what_if.peak_context.into()),
            tokens(recorded.total_input, what_if.total_input),
            bills.map_or(dollars(None), |(before, after)| {
                format!("{} {:>4}", dollars(Some(after)), signed_change(before, after))
            }),
            format!("{} of {}", what_if.lost, what_if.needed),
        ]
    };
    let row = |name: String, what_if: Option<&WhatIf>| {
        Row::of([name].into_iter().chain(what_if.map_or(["unknown", "", "", ""].map(String::from), figures)))
    };
    let of_technique = |(name, what): (&str, &str)| {
        let label = if what.is_empty() { format!("+{}", name.replace('_', " ")) } else { format!("+{name} ({what})") };
        row(label, audit.techniques.iter().find(|each| each.technique == name))
    };
    let mut rows: Vec<_> = WhatIf::techniques(audit.trace.imported().is_some()).into_iter().map(of_technique).collect();
    let name = |off: &Off| match off {
        Off::Tool(tool) => without_server(tool).into(),
        Off::Result(node) => format!("step {}", audit.trace.nodes.get(*node).map_or(0, |node| node.step)),
    };
    let names = match audit.off.len() {
        ..=NAMED_OFF => audit.off.iter().map(name).collect::<Vec<_>>().join(", "),
        many => format!("the {many} that are switched off"),
    };
    rows.extend(audit.without.iter().map(|what_if| row(format!("without {names}"), Some(what_if))));
    Table {
        remark: Some(ASSUMPTION.into()),
        ..Table::new(&["What if", "peak context", "total input", "with cache", "lost"], rows)
    }
}

fn notes(audit: &Audit) -> Vec<String> {
    let unknown = audit.unknown();
    let sentences = [
        audit.trace.totals.estimated.then(|| "Tokens are estimated.".to_owned()),
        (!unknown.is_empty()).then(|| format!("Not in the file: {}.", unknown.join(", "))),
    ];
    let first = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(first)
        .filter(|first| !first.is_empty())
        .into_iter()
        .chain(audit.trace.warnings().into_iter().map(String::from))
        .collect()
}

/// A column for each run, headed by its number. Each what-if is its total input.
pub fn side_by_side(audits: &[&Audit]) -> Table {
    let row = |name: &str, figure: &dyn Fn(&Audit) -> String| {
        Row::of([name.to_owned()].into_iter().chain(audits.iter().map(|audit| figure(audit))))
    };
    let mut rows = vec![
        row("requests", &|audit| thousands(audit.requests as u64)),
        row("tool calls", &|audit| thousands(audit.trace.totals.tool_calls)),
        row("peak context", &|audit| thousands(audit.recorded.peak_context)),
        row("total input", &|audit| thousands(audit.recorded.total_input)),
        row("cost, no caching", &|audit| dollars(audit.trace.totals.cost())),
    ];
    let by_hand = audits.iter().any(|audit| audit.without.is_some()).then_some("without");
    for technique in WhatIf::techniques(false).into_iter().map(|(name, _)| name).chain(by_hand) {
        let name = if technique == "without" { "total, switched off".into() } else { format!("total, +{technique}") };
        rows.push(row(&name, &|audit| match audit.what_if().find(|each| each.technique == technique) {
            Some(what_if) => format!("{}, {} lost", thousands(what_if.total_input), what_if.lost),
            None if technique == "without" => thousands(audit.recorded.total_input),
            None => "unknown".into(),
        }));
    }
    let heading = ["Side by side".to_owned()].into_iter().chain((1..=audits.len()).map(|number| format!("[{number}]")));
    Table { heading: heading.collect(), rows, remark: Some(ASSUMPTION.into()) }
}
