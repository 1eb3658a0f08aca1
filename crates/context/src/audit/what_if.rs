//! What-if: the run counted again under each context technique, or with some tools and results switched off.
//! Every request is still made, since it is assumed that the model would have acted the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::ledger::Ledger;
use super::recount::Recount;
use crate::block_list::BlockList;
use crate::event::{Block, BlockContent, BlockId};
use crate::history::History;
use crate::message::Message;
use crate::node::NodeKind;
use crate::state::TraceState;
use crate::techniques::Techniques;

/// Something that the user has switched off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Off {
    /// Its definition, its calls and their results go.
    Tool(String),
    /// The result of the tool call at this node is emptied.
    Result(usize),
}

/// The run's input tokens under one change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WhatIf {
    pub technique: &'static str,
    pub peak_context: u32,
    pub total_input: u64,
}

impl WhatIf {
    fn of(technique: &'static str, trace: &TraceState, techniques: &Techniques) -> Self {
        let Recount { peak_context, total_input, .. } = Recount::of(trace, techniques);
        Self { technique, peak_context, total_input }
    }

    pub(super) fn as_recorded(trace: &TraceState) -> Self {
        Self::of("none", trace, &Techniques::default())
    }

    /// The name and the words of each technique that can be tried on a recording.
    pub(super) fn techniques() -> Vec<(&'static str, &'static str)> {
        Techniques::default().all().filter_map(|(name, technique)| Some((name, technique.what_if()?))).collect()
    }

    /// One that hides tools is left out if the definitions are unknown.
    pub(super) fn for_each_technique(trace: &TraceState, has_tools: bool) -> Vec<Self> {
        let each = Self::techniques().into_par_iter().map(|(name, _)| (name, Techniques::only(&[name])));
        let each = each.filter(|(_, only)| has_tools || only.offers(&mut History::default())("any tool"));
        each.map(|(name, only)| Self::of(name, trace, &only)).collect()
    }

    pub(super) fn without(trace: &TraceState, off: &BTreeSet<Off>) -> Self {
        let replacements = replacements(trace, off);
        let mut changed = trace.clone();
        for node in &mut changed.nodes {
            let NodeKind::Model(call) = &mut node.kind else { continue };
            let mut blocks = BlockList::default();
            let kept = call.blocks.iter().filter_map(|old| replacements.get(&old.id).map_or(Some(old), Option::as_ref));
            kept.for_each(|block| blocks.push(block.clone()));
            let [before, after] = [&call.blocks, &blocks].map(|list| u64::from(list.tokens().total()));
            if let Some((_, call_usage)) = &mut call.reply {
                // As in the ledger: what the provider counted beyond the blocks stays.
                let input = u64::from(call_usage.usage.input);
                let saved = before.saturating_sub(after) * input / input.max(before).max(1);
                call_usage.usage.input = (input - saved) as u32;
            }
            call.blocks = blocks;
        }
        Self::of("without", &changed, &Techniques::default())
    }
}

/// What stands in for each block that changes. `None` leaves it out.
fn replacements(trace: &TraceState, off: &BTreeSet<Off>) -> HashMap<BlockId, Option<Arc<Block>>> {
    let is_off = |tool: &str| off.contains(&Off::Tool(tool.into()));
    let result_at = |off: &Off| match off {
        Off::Result(node) => Some(&trace.nodes.get(*node)?.tool_use()?.result.as_ref()?.id),
        Off::Tool(_) => None,
    };
    let emptied: HashSet<_> = off.iter().filter_map(result_at).collect();
    let mut replacements = HashMap::new();
    for entry in Ledger::of(trace).entries {
        let replacement = match &entry.block.content {
            BlockContent::Tools(tools) if tools.iter().any(|(tool, _)| is_off(&tool.name)) => {
                let left: Vec<_> =
                    tools.iter().map(|(tool, _)| tool).filter(|tool| !is_off(&tool.name)).cloned().collect();
                (!left.is_empty()).then(|| Block::of_tools(&left))
            }
            BlockContent::Message(_) if entry.call.is_some_and(|call| is_off(&call.name)) => None,
            BlockContent::Message(result) if emptied.contains(&entry.block.id) => {
                Some(Block::of_message(Message { text: String::new(), ..result.clone() }))
            }
            BlockContent::Message(reply) if reply.calls.iter().any(|call| is_off(&call.name)) => {
                let calls = reply.calls.iter().filter(|call| !is_off(&call.name)).cloned().collect();
                Some(Block::of_message(Message { calls, ..reply.clone() }))
            }
            _ => continue,
        };
        replacements.insert(entry.block.id.clone(), replacement);
    }
    replacements
}
