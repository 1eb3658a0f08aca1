//! A run's audit as figures. `report` puts them into words.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::conversations::{Total, by_model, largest_first};
use super::finding::{Finding, Kind};
use super::ledger::Ledger;
use super::recount::Recorded;
use super::tools::{ServerTotal, by_server};
use super::what_if::{Off, WhatIf};
use super::{cache_breaks, findings};
use crate::state::TraceState;
use crate::tool_name::without_server;

/// Where a run's input tokens went, and what they would be under each change.
pub struct Audit {
    pub trace: TraceState,
    /// The answered requests, those of sub-agents and sampling included.
    pub requests: usize,
    pub recorded: WhatIf,
    /// Largest first.
    pub findings: Vec<Finding>,
    pub(super) conversations: Vec<Total>,
    pub(super) models: Vec<Total>,
    pub(super) servers: Vec<ServerTotal>,
    pub(super) techniques: Vec<WhatIf>,
    pub(super) off: BTreeSet<Off>,
    pub(super) without: Option<WhatIf>,
    basis: Recorded,
}

impl Audit {
    /// Fails on a run with no answered request, which would pass any budget.
    pub fn of(trace: TraceState) -> Result<Self> {
        let requests = trace.model_calls().filter(|call| call.reply.is_some()).count();
        ensure!(requests > 0, "no request was answered, so there is nothing to audit");
        let basis = Recorded::of(&trace);
        let ledger = Ledger::of(&trace, &basis.conversations);
        let mut findings = findings::of(&trace, &ledger, &basis.conversations);
        findings.extend(cache_breaks::of(&trace, &ledger));
        findings.sort_by_key(|finding| Reverse(finding.spend.tokens));
        Ok(Self {
            requests,
            recorded: WhatIf::as_recorded(&trace, &basis),
            conversations: largest_first(basis.conversations.totals.clone()),
            models: by_model(&trace),
            servers: by_server(&trace, &findings),
            techniques: WhatIf::for_each_technique(&trace, &basis),
            off: BTreeSet::new(),
            without: None,
            findings,
            basis,
            trace,
        })
    }

    /// The whole run, under this name. Its peak is the main agent's.
    pub fn total(&self, name: &str) -> Total {
        let mut total = Total::named(name);
        self.models.iter().for_each(|model| total.add(model));
        Total {
            peak_context: self.recorded.peak_context,
            cost_with_cache: self.trace.totals.cost_with_cache(),
            ..total
        }
    }

    /// Recounts the run with these, and only these, switched off.
    pub fn switch_off(&mut self, off: BTreeSet<Off>) {
        self.without = (!off.is_empty()).then(|| WhatIf::without(&self.trace, &self.basis, &off));
        self.off = off;
    }

    /// What a user means by a tool's or a server's name, or by the step of a result. Empty if the run has no such thing.
    pub fn named(&self, name: &str) -> Vec<Off> {
        let at_step = |finding: &&Finding| name.parse() == Ok(finding.step) && finding.kind == Kind::Result;
        let results = self.findings.iter().filter(at_step).filter_map(|finding| self.switch_of(finding));
        let tools = self.servers.iter().flat_map(|server| {
            let is_server = server.server.as_deref() == Some(name);
            server.tools.iter().filter(move |tool| is_server || tool.tool == name || without_server(&tool.tool) == name)
        });
        results.chain(tools.map(|tool| Off::Tool(tool.tool.clone()))).collect()
    }

    /// What switching a finding off means, if it can be.
    pub(super) fn switch_of(&self, finding: &Finding) -> Option<Off> {
        match finding.kind {
            Kind::Result => self.trace.nodes[finding.node].tool_use().map(|_| Off::Result(finding.node)),
            Kind::Arguments | Kind::Definition | Kind::UnusedTool => finding.tool.clone().map(Off::Tool),
            _ => None,
        }
    }

    pub fn what_if(&self) -> impl Iterator<Item = &WhatIf> {
        self.techniques.iter().chain(&self.without)
    }

    /// What the file does not hold, among what a request is made of.
    pub fn unknown(&self) -> Vec<&'static str> {
        let Some(file) = self.trace.imported() else { return Vec::new() };
        let parts = [("system prompt", file.has_system), ("tool definitions", file.has_tools)];
        parts.into_iter().filter(|(_, is_known)| !is_known).map(|(name, _)| name).collect()
    }

    pub fn to_json(&self) -> Value {
        let totals = &self.trace.totals;
        json!({
            "requests": self.requests,
            "tool_calls": totals.tool_calls,
            "peak_context": self.recorded.peak_context,
            "total_input": self.recorded.total_input,
            "total_output": self.total("").total_output,
            "findings": self.findings,
            "what_if": self.what_if().collect::<Vec<_>>(),
            "servers": self.servers,
            "conversations": self.conversations,
            "models": self.models,
            "cost": totals.cost(),
            "cost_with_cache": totals.cost_with_cache(),
            "priced_as": totals.priced_as(),
            "estimated": totals.estimated,
            "unknown": self.unknown(),
            "warnings": self.trace.warnings(),
        })
    }
}
