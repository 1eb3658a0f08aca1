//! Says what to change. Findings that have one remedy are added up, and the largest sums get a piece of advice each.
//!
//! Each piece names the command or the setting that carries it out. A saving is never given without what it loses.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use copydesk_platform::percent::{self, signed_change};
use copydesk_platform::text::thousands;

use super::finding::{Finding, Kind};
use super::summary::Audit;
use super::what_if::WhatIf;
use crate::node::NodeKind;
use crate::tool_name::{server_of, without_server};

/// After the first, a remedy is named only if it is for at least one token in this many.
const WORTH_NAMING: u64 = 10;

/// Whose run it is, which decides what can be done about it.
#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Ours,
    ClaudeCode,
    Codex,
    Other,
}

/// The largest first.
pub fn of(audit: &Audit) -> Vec<String> {
    let mut by_remedy: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in &audit.findings {
        let tool = finding.tool.as_deref().filter(|_| matches!(finding.kind, Kind::Result | Kind::Arguments));
        by_remedy.entry((finding.kind, tool)).or_default().push(finding);
    }
    let tokens = |findings: &[&Finding]| findings.iter().map(|finding| finding.spend.tokens).sum::<u64>();
    let mut groups: Vec<_> = by_remedy.into_values().collect();
    groups.sort_by_key(|findings| Reverse(tokens(findings)));
    let total = audit.recorded.total_input;
    let named = groups.iter().take_while(|findings| tokens(findings) * WORTH_NAMING >= total).count().max(1);
    groups.truncate(named);
    // What can be changed now comes before what needs another look.
    groups.sort_by_key(|findings| findings[0].kind == Kind::Unknown);
    groups.iter().map(|findings| sentences(audit, findings, tokens(findings))).collect()
}

fn sentences(audit: &Audit, findings: &[&Finding], tokens: u64) -> String {
    let largest = findings[0];
    let tool = largest.tool.as_deref().map_or("an unknown tool", without_server);
    let share = format!("{} of all input", percent::share(tokens as f64, audit.recorded.total_input as f64));
    let agent = Agent::of(audit);
    let shown = format!("`copydesk replay FILE --step {}` shows", largest.step);
    let if_ours = |ours: &str, others: String| if agent == Agent::Ours { ours.to_owned() } else { others };
    let is_built_in = agent.is_coding_agent() && largest.tool.as_deref().and_then(server_of).is_none();
    let remedy = |techniques| best_technique(audit, agent, techniques);
    match largest.kind {
        Kind::Result => {
            let results = if findings.len() == 1 { "one result" } else { "results" };
            let remedy = remedy(if is_built_in { &["clear"] } else { &["offload", "clear"] });
            let remedy = remedy.unwrap_or(format!("`--without {tool}` counts the saving, and the values lost."));
            format!("Make {tool} return less: its {results} made {share}. {remedy}")
        }
        Kind::Arguments => format!(
            "Let {tool} take an ID or a short edit, not the whole text: its calls made {share}. {shown} the largest."
        ),
        Kind::UnusedTool => {
            let all = findings.len() + audit.findings.iter().filter(|finding| finding.kind == Kind::Definition).count();
            let setting = match agent {
                Agent::Ours => "`tools` in session.toml",
                Agent::ClaudeCode => "`claude --disallowedTools`",
                Agent::Codex => "`[features]` and `disabled_tools` in config.toml",
                Agent::Other => "the request's `tools`",
            };
            let search = remedy(&["search"]).filter(|_| !agent.is_coding_agent());
            let search = search.unwrap_or("Another task may need them.".into());
            format!(
                "Switch off the tools that were never called, in {setting}: {} of {all} made {share}. {search}",
                findings.len()
            )
        }
        Kind::Definition => format!(
            "Shorten the tools' descriptions and schemas, {tool}'s first: they made {share}. `[descriptions]` in {} \
             replaces one.",
            if_ours("session.toml", "the session.toml of `copydesk serve`".into())
        ),
        Kind::System => format!(
            "Shorten the system prompt, or let a tool fetch its parts when needed: it made {share}. {}",
            if_ours("It is `system` and `resources` in session.toml.", format!("{shown} it."))
        ),
        Kind::Messages
            if audit.trace.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Run(_))).count() == 1 =>
        {
            format!(
                "Shorten the tasks and the replies, which every later request holds: they made {share}. {shown} the longest."
            )
        }
        Kind::Messages => format!(
            "What the user and the model said made {share}. Start a new conversation for a new task, or compact this \
             one with {}, which loses what its summary leaves out.",
            if agent == Agent::Other { "the API's `context_management`" } else { "`/compact`" }
        ),
        Kind::Sampling => format!(
            "Servers' own model calls (sampling) made {share}. They are outside the context, so a cheaper model \
             can take them: set `sampling_model` in config.toml."
        ),
        Kind::Provider => format!(
            "The provider's own tool loops, compaction and advisor made {share}. `max_uses` on its tools, or \
             `max_tool_calls`, limits them, and what the model can look up."
        ),
        Kind::Unknown if audit.unknown().is_empty() => format!(
            "Look at images and the provider's own tokenizer: beyond the text, it counted {share}. {shown} the request \
             with most."
        ),
        Kind::Unknown => {
            format!("Record a run with `copydesk proxy`, to see the {share} that this file does not hold.")
        }
        Kind::RepeatedCall => format!(
            "See why {tool} is called again with the same arguments: the results of repeats made {share}. {shown} one."
        ),
        Kind::CacheBreak => format!(
            "Have prompt caching on (`cache_control`, for Anthropic), and never change how a request begins: {} tokens \
             missed the cache. {shown} where.",
            thousands(tokens)
        ),
    }
}

/// The one of these with the lowest bill, or else the least input, if that is lower than the run's own.
fn best_technique(audit: &Audit, agent: Agent, techniques: &[&str]) -> Option<String> {
    let recorded = &audit.recorded;
    let measure = |it: &WhatIf| it.cost_with_cache.filter(|cost| *cost > 0.0).unwrap_or(it.total_input as f64);
    let tried = audit.techniques.iter().filter(|each| techniques.contains(&each.technique));
    let saving = tried.filter(|each| each.total_input < recorded.total_input && measure(each) < measure(recorded));
    let best = saving.min_by(|a, b| measure(a).total_cmp(&measure(b)))?;
    let command = match (agent, best.technique) {
        (Agent::Ours, name) => format!("`/context {name}`"),
        (Agent::Other, "clear") => "`clear_tool_uses` in `context_management`, or the like".into(),
        (_, "clear") => "old results dropped, as by `/compact`".into(),
        (_, name) => format!("all tools behind `copydesk serve mcp.json+{name}`"),
    };
    let bills = recorded.cost_with_cache.zip(best.cost_with_cache).filter(|(before, _)| *before > 0.0);
    let bill = bills.map(|(before, after)| format!(", cost {}", signed_change(before, after))).unwrap_or_default();
    let input = signed_change(recorded.total_input as f64, best.total_input as f64);
    let loss = match best.technique {
        "search" => "and a search may miss a tool".into(),
        _ => format!("needed values lost: {} of {}", best.lost, best.needed),
    };
    Some(format!("With {command}: input {input}{bill}, {loss}."))
}

impl Agent {
    fn of(audit: &Audit) -> Self {
        match audit.trace.run.as_ref().map(|(run, _)| run).filter(|run| run.imported.is_some()).map(|run| &*run.wire) {
            None => Self::Ours,
            Some("Claude Code") => Self::ClaudeCode,
            Some("Codex") => Self::Codex,
            Some(_) => Self::Other,
        }
    }

    /// Most of its tools are its own, and can't be put behind the gateway.
    fn is_coding_agent(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex)
    }
}
