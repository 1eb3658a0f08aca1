//! Turns the ledger's blocks into findings: one for each result, and one for each other kind of thing that was sent.

use std::collections::{BTreeMap, HashMap, HashSet};

use copydesk_platform::text::{count, thousands};
use serde_json::Value;

use super::conversations::Conversations;
use super::finding::{Finding, Kind, Spend};
use super::ledger::{Entry, Ledger};
use crate::event::{BlockContent, BlockId};
use crate::message::Role;
use crate::state::TraceState;
use crate::tokens::count_call;
use crate::tool_name::{is_run_by_provider, without_server};

const ARGUMENTS_SHOWN: usize = 40;

/// The parts of several blocks that make one finding.
#[derive(Default)]
struct Group {
    spend: Spend,
    parts: usize,
    /// The size of its largest part, and the node that shows that.
    largest: (u32, usize),
    times: u32,
}

pub fn of(trace: &TraceState, ledger: &Ledger, conversations: &Conversations) -> Vec<Finding> {
    let tool_uses = || trace.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.tool_use()?)));
    let call_nodes: HashMap<&BlockId, usize> =
        tool_uses().rev().filter_map(|(at, tool)| Some((&tool.result.as_ref()?.id, at))).collect();
    let sent_calls = ledger.entries.iter().filter_map(|entry| entry.block.message()).flat_map(|message| &message.calls);
    let called: HashSet<&str> =
        sent_calls.map(|call| call.name.as_str()).chain(tool_uses().map(|(_, tool)| tool.tool.as_str())).collect();

    let mut findings = Vec::new();
    let mut groups: BTreeMap<(Kind, Option<&str>), Group> = BTreeMap::new();
    for entry in &ledger.entries {
        let mut add = |kind, tool, tokens| groups.entry((kind, tool)).or_default().add(entry, tokens);
        match &entry.block.content {
            BlockContent::Tools(tools) => {
                for (tool, tokens) in tools {
                    let is_called =
                        called.contains(tool.name.as_str()) || called.iter().any(|name| is_run_by_provider(tool, name));
                    let kind = if is_called { Kind::Definition } else { Kind::UnusedTool };
                    add(kind, Some(tool.name.as_str()), *tokens);
                }
            }
            BlockContent::Message(message) if message.role == Role::Tool => {
                let node = call_nodes.get(&entry.block.id).copied().unwrap_or(entry.first_request);
                let tool = entry.call.map(|call| call.name.as_str());
                let text = format!("result of {}", described(trace, node, tool.unwrap_or("an unknown tool")));
                let detail = format!("{} x {}", thousands(entry.size), entry.times);
                findings.push(Finding::new(trace, node, Kind::Result, tool, entry.spend, (text, detail)));
            }
            BlockContent::Message(message) => {
                let mut rest = entry.block.tokens;
                for call in &message.calls {
                    let tokens = count_call(call).min(rest);
                    rest -= tokens;
                    add(Kind::Arguments, Some(call.name.as_str()), tokens);
                }
                let is_system = matches!(message.role, Role::System | Role::Resource);
                add(if is_system { Kind::System } else { Kind::Messages }, None, rest);
            }
        }
    }
    findings.extend(groups.into_iter().map(|((kind, tool), group)| group.finding(trace, kind, tool)));
    for ((kind, tool), other) in BTreeMap::from_iter(&ledger.others) {
        let requests = count(other.requests, "request", "requests");
        let words = match (kind, tool) {
            (Kind::Sampling, Some(tool)) => (format!("sampling by {}", without_server(tool)), requests),
            (Kind::Sampling, None) => ("sampling".into(), requests),
            (Kind::Provider, _) => ("the provider's own work".into(), requests),
            _ => ("input that the file lacks".into(), String::new()),
        };
        findings.push(Finding::new(trace, other.largest.1, *kind, *tool, other.spend, words));
    }
    findings.extend(repeated_calls(trace, ledger, conversations));
    findings
}

impl Group {
    fn add(&mut self, entry: &Entry, tokens: u32) {
        self.spend += entry.spend.share(tokens, entry.block.tokens);
        self.parts += 1;
        self.times += entry.times;
        if tokens > self.largest.0 {
            self.largest = (tokens, entry.first_request);
        }
    }

    fn finding(self, trace: &TraceState, kind: Kind, tool: Option<&str>) -> Finding {
        let name = without_server(tool.unwrap_or_default());
        let size_by_times = format!("{} x {}", thousands(self.largest.0), self.times);
        let words = match kind {
            Kind::Arguments => (format!("arguments of {name}"), count(self.parts, "call", "calls")),
            Kind::Definition => (format!("definition of {name}"), size_by_times),
            Kind::UnusedTool => (format!("never called: {name}"), size_by_times),
            Kind::System if self.parts == 1 => ("the system prompt".into(), size_by_times),
            Kind::System => ("system prompts and resources".into(), count(self.parts, "text", "texts")),
            _ => ("user's and model's messages".into(), count(self.parts, "text", "texts")),
        };
        Finding::new(trace, self.largest.1, kind, tool, self.spend, words)
    }
}

/// One finding for each call that was made more than once in a conversation. It is charged the results after the first.
fn repeated_calls(trace: &TraceState, ledger: &Ledger, conversations: &Conversations) -> Vec<Finding> {
    let mut same_calls: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // Spans may record that a tool was called, and not with what.
    let has_arguments = trace.imported().is_none_or(|file| file.has_system);
    for (at, node) in trace.nodes.iter().enumerate() {
        let Some(tool) = node.tool_use().filter(|tool| has_arguments || !tool.arguments.is_empty()) else { continue };
        let key = (conversations.of_node(at), tool.tool.as_str(), in_one_spelling(&tool.arguments));
        same_calls.entry(key).or_default().push((at, tool.result.as_ref()));
    }
    let repeated = same_calls.into_iter().filter(|(_, calls)| calls.len() > 1);
    let findings = repeated.map(|((_, tool, _), calls)| {
        let later: HashSet<_> = calls[1..].iter().filter_map(|(_, result)| Some(&(*result)?.id)).collect();
        let spend = later.into_iter().filter_map(|id| ledger.entry(id)).map(|entry| entry.spend).sum();
        let words =
            (format!("repeated call of {}", described(trace, calls[1].0, tool)), format!("{} times", calls.len()));
        Finding::new(trace, calls[1].0, Kind::RepeatedCall, Some(tool), spend, words)
    });
    findings.collect()
}

/// A tool's name, and enough of a call's arguments to tell it from the other calls.
fn described(trace: &TraceState, node: usize, tool: &str) -> String {
    let node = &trace.nodes[node];
    let arguments = node.tool_use().map(|_| node.label("").1).unwrap_or_default();
    let name = without_server(tool);
    match arguments.char_indices().nth(ARGUMENTS_SHOWN) {
        _ if arguments.is_empty() => name.into(),
        Some((end, _)) => format!("{name} ({}…)", &arguments[..end]),
        None => format!("{name} ({arguments})"),
    }
}

/// The same arguments, whatever their order and spacing.
fn in_one_spelling(arguments: &str) -> String {
    let Ok(mut json) = serde_json::from_str::<Value>(arguments) else { return arguments.into() };
    json.sort_all_objects();
    json.to_string()
}
