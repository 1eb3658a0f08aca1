//! Charges each answered request to the blocks that it held.
//!
//! A block is charged its size, at that request's average price for an input token. Its size is its o200k count, or more
//! if the provider's count grew by more when it was added: that is how an image, hidden thinking or another tokenizer
//! shows. What the provider counted beyond all sizes is unknown. If it counted less, each block is charged less.
//!
//! Nearly every block of a request was in the one before, so a block is charged only when it leaves, for all the
//! requests since it came. The work is then linear in the length of a conversation.

use std::collections::HashMap;
use std::sync::Arc;

use super::conversations::Conversations;
use super::finding::{Kind, Spend};
use crate::block_list::BlockList;
use crate::event::{Block, BlockContent, BlockId, CallUsage, Caller, UsageSource};
use crate::import::PROVIDER;
use crate::message::{Role, ToolCall, Usage};
use crate::node::ModelCall;
use crate::state::TraceState;
use crate::tool_name::is_run_by_provider;

/// Every block that was sent, in the order that each first was.
#[derive(Default)]
pub struct Ledger<'a> {
    pub entries: Vec<Entry<'a>>,
    /// What is charged to no block, by its kind and, for sampling, its tool.
    pub others: HashMap<(Kind, Option<&'a str>), Other>,
    by_id: HashMap<&'a BlockId, usize>,
}

pub struct Entry<'a> {
    pub block: &'a Arc<Block>,
    /// For a tool's result: the call that it answers.
    pub call: Option<&'a ToolCall>,
    /// The node of the first request that held it.
    pub first_request: usize,
    pub size: u32,
    pub times: u32,
    pub spend: Spend,
}

#[derive(Default)]
pub struct Other {
    pub spend: Spend,
    pub requests: usize,
    /// The most of it in one request, and that request's node.
    pub largest: (u64, usize),
}

/// What one conversation's latest request held.
#[derive(Default)]
struct Context<'a> {
    last: BlockList,
    tools: Option<Held<'a>>,
    messages: Vec<Held<'a>>,
    size: i64,
    /// What the provider counted beyond the blocks, when the conversation last did more than grow.
    unexplained: i64,
    /// The output of the last reply, its hidden thinking included.
    last_output: u32,
    rates: Rates,
}

struct Held<'a> {
    entry: usize,
    size: u32,
    since: Rates,
    /// Those of the last reply up to this block.
    calls: &'a [ToolCall],
}

/// What one token would have been charged, had it been in every request so far.
#[derive(Clone, Copy, Default)]
struct Rates {
    requests: u32,
    unpriced_requests: u32,
    tokens: f64,
    cost: f64,
    cost_with_cache: f64,
}

impl<'a> Ledger<'a> {
    pub fn of(trace: &'a TraceState, conversations: &Conversations) -> Self {
        let mut ledger = Self::default();
        let mut contexts: Vec<_> = conversations.totals.iter().map(|_| Context::default()).collect();
        for (node, conversation, call) in conversations.requests(trace) {
            let (Some((_, call_usage)), Some(cache)) = (&call.reply, call.cache) else { continue };
            let [cost, cost_with_cache] = [cache.usage.uncached(), cache.usage]
                .map(|usage| call_usage.price.map(|price| price.of(&Usage { output: 0, ..usage })));
            let whole = Spend { tokens: call_usage.usage.input.into(), cost, cost_with_cache };
            if call.caller == Caller::Sampling {
                let tool = trace.nodes[node].parent.and_then(|parent| trace.nodes[parent].tool_use());
                ledger.charge_other(Kind::Sampling, tool.map(|tool| tool.tool.as_str()), whole, node);
            } else if call.actor.starts_with(PROVIDER) {
                ledger.charge_other(Kind::Provider, None, whole, node);
            } else {
                ledger.charge_request(&mut contexts[conversation], node, call, call_usage, whole);
            }
        }
        for mut context in contexts {
            ledger.release_after(&mut context, 0);
            context.tools.take().into_iter().for_each(|tools| ledger.release(&mut context, tools));
        }
        ledger
    }

    pub fn entry(&self, id: &BlockId) -> Option<&Entry<'a>> {
        self.entries.get(*self.by_id.get(id)?)
    }

    fn charge_request(
        &mut self,
        context: &mut Context<'a>,
        node: usize,
        call: &'a ModelCall,
        call_usage: &CallUsage,
        whole: Spend,
    ) {
        let (input, counted) = (call_usage.usage.input, i64::from(call_usage.usage.context()));
        let kept = call.blocks.common_messages(&context.last);
        let has_same_tools = call.blocks.tools().map(|it| &it.id) == context.last.tools().map(|it| &it.id);
        let only_grew = context.rates.requests > 0 && has_same_tools && kept == context.messages.len();
        self.release_after(context, kept);
        if !has_same_tools {
            context.tools.take().into_iter().for_each(|tools| self.release(context, tools));
            context.tools = call.blocks.tools().map(|tools| self.hold(context, tools, node));
        }
        for block in call.blocks.messages_after(kept) {
            let held = self.hold(context, block, node);
            context.messages.push(held);
        }
        context.last = call.blocks.clone();

        let beyond_blocks = counted - context.size;
        let ran_tools = call_usage.usage.last_pass.is_some() || provider_ran_tools(call);
        // A provider's own tools add to the request that they run in, so that growth says nothing of the blocks.
        let by_provider = if ran_tools { (beyond_blocks - context.unexplained.max(0)).max(0) } else { 0 };
        if !only_grew {
            context.unexplained = beyond_blocks - by_provider;
        } else if call_usage.source == UsageSource::ByProvider && !ran_tools {
            self.enlarge(context, kept, (beyond_blocks - context.unexplained).max(0) as u32);
        }
        context.last_output = call_usage.usage.output;

        let unknown = (counted - context.size - by_provider).max(0) as u32;
        self.charge_other(Kind::Unknown, None, whole.share(unknown, input), node);
        self.charge_other(Kind::Provider, None, whole.share(input - counted as u32 + by_provider as u32, input), node);
        let share = (counted as f64 / context.size.max(1) as f64).min(1.0);
        let rate = |cost: Option<f64>| share * cost.unwrap_or(0.0) / f64::from(input.max(1));
        let rates = &mut context.rates;
        rates.requests += 1;
        rates.unpriced_requests += u32::from(whole.cost.is_none());
        rates.tokens += share;
        rates.cost += rate(whole.cost);
        rates.cost_with_cache += rate(whole.cost_with_cache);
    }

    /// Shares `growth` among the blocks from position `first` on. A reply can't be larger than its output was.
    fn enlarge(&mut self, context: &mut Context<'a>, first: usize, mut growth: u32) {
        let is_reply = |held: &&mut Held| self.entries[held.entry].block.has_role(Role::Assistant);
        let (replies, others): (Vec<_>, Vec<_>) = context.messages[first..].iter_mut().partition(is_reply);
        let mut shares = Vec::new();
        if let Some(reply) = replies.into_iter().next() {
            let share = growth.min(context.last_output.saturating_sub(reply.size));
            growth -= share;
            shares.push((reply, share));
        }
        let all: u64 = others.iter().map(|held| u64::from(held.size)).sum();
        let share_of = |held: &Held| (u64::from(growth) * u64::from(held.size) / all.max(1)) as u32;
        shares.extend(others.into_iter().map(|held| (share_of(held), held)).map(|(share, held)| (held, share)));
        for (held, share) in shares {
            held.size += share;
            context.size += i64::from(share);
            self.entries[held.entry].size = held.size;
        }
    }

    fn hold(&mut self, context: &mut Context<'a>, block: &'a Arc<Block>, node: usize) -> Held<'a> {
        let reply = block.message().filter(|message| message.role == Role::Assistant);
        let calls =
            reply.map(|reply| &reply.calls[..]).or(context.messages.last().map(|held| held.calls)).unwrap_or_default();
        let entry = *self.by_id.entry(&block.id).or_insert(self.entries.len());
        if entry == self.entries.len() {
            let call_id = block.message().and_then(|message| message.call_id.as_ref());
            let call = calls.iter().find(|call| Some(&call.id) == call_id);
            let (size, spend) = (block.tokens, Spend::default());
            self.entries.push(Entry { block, call, first_request: node, size, times: 0, spend });
        }
        let size = self.entries[entry].size;
        context.size += i64::from(size);
        Held { entry, size, since: context.rates, calls }
    }

    fn release_after(&mut self, context: &mut Context<'a>, kept: usize) {
        context.messages.split_off(kept).into_iter().for_each(|held| self.release(context, held));
    }

    fn release(&mut self, context: &mut Context<'a>, Held { entry, size, since, .. }: Held<'a>) {
        let (now, entry) = (context.rates, &mut self.entries[entry]);
        context.size -= i64::from(size);
        let size = f64::from(size);
        let cost = |rate: f64| (now.unpriced_requests == since.unpriced_requests).then_some(size * rate);
        let spend = Spend {
            tokens: (size * (now.tokens - since.tokens)).round() as u64,
            cost: cost(now.cost - since.cost),
            cost_with_cache: cost(now.cost_with_cache - since.cost_with_cache),
        };
        entry.times += now.requests - since.requests;
        entry.spend += spend;
        if entry.block.is_unknown_tools() {
            let node = entry.first_request;
            self.charge_other(Kind::Unknown, None, spend, node);
        }
    }

    fn charge_other(&mut self, kind: Kind, tool: Option<&'a str>, spend: Spend, node: usize) {
        if spend.tokens > 0 {
            let other = self.others.entry((kind, tool)).or_default();
            other.spend += spend;
            other.requests += 1;
            other.largest = if spend.tokens > other.largest.0 { (spend.tokens, node) } else { other.largest };
        }
    }
}

/// Whether the reply calls a tool that its provider runs.
fn provider_ran_tools(call: &ModelCall) -> bool {
    let Some(BlockContent::Tools(tools)) = call.blocks.tools().map(|block| &block.content) else { return false };
    let mut calls = call.reply.iter().filter_map(|(reply, _)| reply.message()).flat_map(|reply| &reply.calls);
    calls.any(|call| tools.iter().any(|(tool, _)| is_run_by_provider(tool, &call.name)))
}
