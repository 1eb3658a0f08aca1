//! What-if: the run counted again under each context technique, or with some tools and results switched off.
//!
//! Another agent can't switch our techniques on, so each is counted in the form that it can have. `search` and `offload`
//! are the gateway's. `clear` is a provider's or a framework's, whose marker keeps nothing of a result.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::recount::{Change, Recorded, Recount};
use crate::history::History;
use crate::state::TraceState;
use crate::techniques::Techniques;

/// The rows that only another agent's run has.
pub const CLEAR_KEEPING_IDS: &str = "clear_keeping_ids";
pub const SEARCH_AND_OFFLOAD: &str = "search+offload";

/// Something that the user has switched off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Off {
    /// Its definition, its calls and their results go.
    Tool(String),
    /// The result of the tool call at this node is emptied.
    Result(usize),
}

/// The run under one change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WhatIf {
    pub technique: &'static str,
    pub peak_context: u32,
    pub total_input: u64,
    pub cost_with_cache: Option<f64>,
    /// The values in calls' arguments that came only from an earlier result, and those of them that were hidden by then.
    pub needed: usize,
    pub lost: usize,
}

impl WhatIf {
    fn of(technique: &'static str, trace: &TraceState, recorded: &Recorded, change: &Change) -> Self {
        let Recount { peak_context, total_input, cost_with_cache, needed, lost } =
            Recount::under(trace, recorded, change);
        Self { technique, peak_context, total_input, cost_with_cache, needed, lost }
    }

    pub(super) fn as_recorded(trace: &TraceState, recorded: &Recorded) -> Self {
        Self::of("none", trace, recorded, &Change::default())
    }

    /// The name and the words of each technique that can be tried on a recording.
    pub(super) fn techniques(is_imported: bool) -> Vec<(&'static str, &'static str)> {
        let all = Techniques::default();
        let each = all.all().filter_map(|(name, technique)| Some((name, technique.what_if()?)));
        each.chain([(CLEAR_KEEPING_IDS, ""), (SEARCH_AND_OFFLOAD, "")].into_iter().filter(|_| is_imported)).collect()
    }

    /// One that hides tools is left out if the definitions are unknown.
    pub(super) fn for_each_technique(trace: &TraceState, recorded: &Recorded) -> Vec<Self> {
        let file = trace.imported();
        let try_one = |(name, _): (&'static str, _)| {
            let names: Vec<_> = if name == CLEAR_KEEPING_IDS { vec!["clear"] } else { name.split('+').collect() };
            let mut change = Change { techniques: Techniques::only(&names), ..Change::default() };
            if let Some(file) = file {
                if !file.has_tools && !change.techniques.offers(&mut History::default())("any tool") {
                    return None;
                }
                change.has_gateway_search = std::mem::take(&mut change.techniques.search.on);
                if name == "clear" {
                    change.techniques.clear.settings.ids = 0;
                }
            }
            Some(Self::of(name, trace, recorded, &change))
        };
        Self::techniques(file.is_some()).into_par_iter().filter_map(try_one).collect()
    }

    pub(super) fn without(trace: &TraceState, recorded: &Recorded, off: &BTreeSet<Off>) -> Self {
        let mut change = Change::default();
        for off in off {
            match off {
                Off::Tool(tool) => drop(change.tools_off.insert(tool.clone())),
                Off::Result(node) => {
                    let result = trace.nodes.get(*node).and_then(|node| node.tool_use()?.result.as_ref());
                    change.emptied_results.extend(result.map(|block| block.id.clone()));
                }
            }
        }
        Self::of("without", trace, recorded, &change)
    }
}
