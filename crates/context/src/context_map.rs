//! The main agent's context as a list of its blocks, each with the step that put it there. The meter draws it as a map.

use std::collections::HashMap;

use crate::event::{Block, Caller, MAIN_AGENT};
use crate::node::{Node, NodeKind};
use crate::state::TraceState;
use crate::usage::TokenBreakdown;

/// One block of the context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MappedBlock {
    /// Its place in [`TokenBreakdown::named`].
    pub kind: usize,
    pub tokens: u32,
    /// The tool call that returned it, the request that it answered, or else the latest request.
    pub node: usize,
}

impl TraceState {
    /// The blocks of the latest request, and then those that are waiting to join the next.
    pub fn context_map(&self) -> Vec<MappedBlock> {
        let is_request = |node: &Node| node.model_call().is_some_and(|call| call.caller == Caller::Agent);
        let Some(latest) = self.nodes.iter().rposition(is_request) else { return Vec::new() };
        let outputs = || self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, output(node)?)));
        let origins: HashMap<_, _> = outputs().map(|(at, block)| (&*block.id, at)).collect();
        let sent =
            self.nodes[latest].model_call().into_iter().flat_map(|call| call.blocks.iter().map(|block| &**block));
        let waiting = outputs().filter(|(at, _)| *at >= latest).map(|(_, block)| block);
        let mapped = |block: &Block| {
            let mut parts = TokenBreakdown::default();
            parts.add(block);
            let kind = parts.named().iter().position(|(_, tokens)| *tokens > 0)?;
            Some(MappedBlock { kind, tokens: block.tokens, node: origins.get(&*block.id).copied().unwrap_or(latest) })
        };
        // A last answer is never sent back.
        let is_sent = |block: &&Block| block.message().is_some_and(|it| it.call_id.is_some() || !it.calls.is_empty());
        sent.chain(waiting.filter(is_sent)).filter_map(mapped).collect()
    }
}

/// What a step of the main agent added to its history.
fn output(node: &Node) -> Option<&Block> {
    match &node.kind {
        NodeKind::Model(call) if call.caller == Caller::Agent => call.reply.as_ref().map(|(block, _)| &**block),
        NodeKind::Tool(call) if &*node.actor == MAIN_AGENT => call.result.as_deref(),
        _ => None,
    }
}
