//! Charges each answered request to the blocks that it held.
//!
//! A block is charged its o200k size, at that request's average price for an input token. If the provider counted more
//! than the blocks hold, the rest is unknown. If it counted less, each block is charged less in proportion.

use std::collections::HashMap;
use std::sync::Arc;

use super::finding::Spend;
use crate::event::{Block, BlockId};
use crate::message::{Role, ToolCall, Usage};
use crate::state::TraceState;

/// Every block that was sent, in the order that each first was.
#[derive(Default)]
pub struct Ledger<'a> {
    pub entries: Vec<Entry<'a>>,
    /// What no block explains, and the node of the request with most of it.
    pub unknown: (Spend, usize),
    by_id: HashMap<&'a BlockId, usize>,
}

pub struct Entry<'a> {
    pub block: &'a Arc<Block>,
    /// For a tool's result: the call that it answers.
    pub call: Option<&'a ToolCall>,
    /// The node of the first request that held it.
    pub first_request: usize,
    pub times: u32,
    pub spend: Spend,
}

impl<'a> Ledger<'a> {
    pub fn of(trace: &'a TraceState) -> Self {
        let mut ledger = Self::default();
        let mut most_unknown = 0;
        for (node, call) in trace.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.model_call()?))) {
            let (Some((_, call_usage)), Some(cache)) = (&call.reply, call.cache) else { continue };
            let input = call_usage.usage.input;
            let [cost, cost_with_cache] = [cache.usage.uncached(), cache.usage]
                .map(|usage| call_usage.price.map(|price| price.of(&Usage { output: 0, ..usage })));
            let whole = Spend { tokens: input.into(), cost, cost_with_cache };
            let counted = call.blocks.tokens().total();
            let mut unknown = whole.share(input.saturating_sub(counted), input);
            let mut calls: &[ToolCall] = &[];
            for block in &call.blocks {
                let spend = whole.share(block.tokens, input.max(counted));
                match block.message() {
                    None if block.is_unknown_tools() => unknown += spend,
                    Some(reply) if reply.role == Role::Assistant => {
                        calls = &reply.calls;
                        ledger.charge(block, calls, node, spend);
                    }
                    _ => ledger.charge(block, calls, node, spend),
                }
            }
            ledger.unknown.0 += unknown;
            if unknown.tokens > most_unknown {
                most_unknown = unknown.tokens;
                ledger.unknown.1 = node;
            }
        }
        ledger
    }

    pub fn entry(&self, id: &BlockId) -> Option<&Entry<'a>> {
        self.entries.get(*self.by_id.get(id)?)
    }

    /// `calls` are those of the last reply before the block.
    fn charge(&mut self, block: &'a Arc<Block>, calls: &'a [ToolCall], node: usize, spend: Spend) {
        let at = *self.by_id.entry(&block.id).or_insert(self.entries.len());
        if at == self.entries.len() {
            let call_id = block.message().and_then(|message| message.call_id.as_ref());
            let call = calls.iter().find(|call| Some(&call.id) == call_id);
            self.entries.push(Entry { block, call, first_request: node, times: 0, spend: Spend::default() });
        }
        self.entries[at].times += 1;
        self.entries[at].spend += spend;
    }
}
