//! What-if: counts a recorded run again under a change, with the functions that a live run uses. It assumes that the
//! model would have acted the same: it reads nothing back, and finds the tools that it is about to call with one more
//! request. Where it could not have, because a value that it needed was hidden, that value is counted as lost.
//!
//! The prompt cache is taken to work as well as it did, up to the first thing that the change edits in a request.

use std::collections::{BTreeSet, HashSet};

use futures::FutureExt;

use super::conversations::Conversations;
use super::finding::sum_of;
use super::needs::{self, Need, Needs};
use crate::block_list::BlockList;
use crate::edit::EditKind;
use crate::event::{Block, BlockContent, BlockId, Caller};
use crate::history::History;
use crate::message::{Message, ToolSpec, Usage};
use crate::node::ModelCall;
use crate::price::cache_minimum;
use crate::state::TraceState;
use crate::techniques::{Situation, Techniques, gateway};
use crate::tokens::count_tool;
use crate::tool_name::server_of;

/// About what a search's call costs, and what naming the tool adds to a call through the gateway.
const SEARCH_CALL: u32 = 20;
const WRAPPER: u32 = 10;

/// A run's input tokens, its bill, and the needed values that were hidden.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recount {
    /// The main agent's largest request.
    pub peak_context: u32,
    /// Every request, those of sub-agents and sampling included.
    pub total_input: u64,
    pub cost_with_cache: Option<f64>,
    pub needed: usize,
    pub lost: usize,
}

/// A run, and what every what-if must know of it.
pub struct Recorded {
    pub conversations: Conversations,
    needs: Needs,
    has_cache: bool,
}

/// What is to be different.
#[derive(Default)]
pub struct Change {
    pub techniques: Techniques,
    /// The tools are behind the gateway's search, which returns their definitions as a result.
    pub has_gateway_search: bool,
    pub tools_off: BTreeSet<String>,
    pub emptied_results: HashSet<BlockId>,
}

impl Recorded {
    pub fn of(trace: &TraceState) -> Self {
        let conversations = Conversations::of(trace);
        Self { needs: needs::of(trace, &conversations), conversations, has_cache: trace.totals.cached > 0 }
    }
}

impl Recount {
    /// The answered requests of `trace` under `techniques`. With none on, these are the trace's own figures.
    pub fn of(trace: &TraceState, techniques: &Techniques) -> Self {
        Self::under(trace, &Recorded::of(trace), &Change { techniques: techniques.clone(), ..Change::default() })
    }

    pub(super) fn under(trace: &TraceState, recorded: &Recorded, change: &Change) -> Self {
        let mut recount = Self { peak_context: 0, total_input: 0, cost_with_cache: Some(0.0), needed: 0, lost: 0 };
        let own_tools = change.techniques.on().filter_map(|(_, it)| it.tool(&[])).map(|tool| count_tool(&tool)).sum();
        let new = |_| Recounter { change, own_tools, has_cache: recorded.has_cache, state: State::default() };
        let mut recounters: Vec<_> = recorded.conversations.totals.iter().map(new).collect();
        for (node, conversation, call) in recorded.conversations.requests(trace) {
            let (Some((_, call_usage)), Some(cache)) = (&call.reply, call.cache) else { continue };
            let recounter = &mut recounters[conversation];
            let requests = match call.caller {
                Caller::Sampling => vec![cache.usage],
                _ => recounter.next(call, cache.usage, cache_minimum(call_usage.price)),
            };
            for usage in requests {
                recount.total_input += u64::from(usage.input);
                if call.caller == Caller::Agent {
                    recount.peak_context = recount.peak_context.max(usage.context());
                }
                // The bill may be the provider's own figure, so list prices only say by how much it changes.
                let ratio =
                    call_usage.price.map(|price| price.of(&usage) / price.of(&cache.usage).max(f64::MIN_POSITIVE));
                let ratio = if usage == cache.usage { Some(1.0) } else { ratio };
                let cost = cache.cost_with_cache.zip(ratio).map(|(cost, ratio)| cost * ratio);
                recount.cost_with_cache = sum_of(recount.cost_with_cache, cost);
            }
            let needs = recorded.needs.get(&node).into_iter().flatten();
            for need in needs.filter(|need| !change.tools_off.contains(&need.tool)) {
                recount.needed += 1;
                recount.lost += usize::from(recounter.hides(need));
            }
        }
        recount
    }
}

/// Recounts the requests of one conversation, in order.
struct Recounter<'a> {
    change: &'a Change,
    /// What the definitions of the techniques' own tools cost.
    own_tools: u32,
    has_cache: bool,
    state: State,
}

#[derive(Default)]
struct State {
    history: History,
    last: BlockList,
    /// By how many tokens the last request was made smaller.
    last_saving: Option<i64>,
    /// The tools that were found through the gateway, and what that has added to the conversation.
    found: HashSet<String>,
    searches: u32,
    /// The list of tools that the gateway last stood for, and the size of its own.
    gateway_tools: Option<(BlockId, u32)>,
}

impl Recounter<'_> {
    /// The usage of each request that would stand for this one: two if the model must first search for a tool that it
    /// calls, and otherwise one.
    fn next(&mut self, call: &ModelCall, recorded: Usage, cache_minimum: u32) -> Vec<Usage> {
        self.append(&call.blocks);
        // With no model to wait for, every edit is ready at once.
        self.change.techniques.edit(&mut self.state.history, Situation::RECORDED, &[]).now_or_never();
        let size = self.size(&call.blocks, recorded.context());
        let saving = i64::from(recorded.context()) - i64::from(size);
        let still_cached = i64::from(recorded.cached) - self.state.last_saving.unwrap_or(saving);
        let unedited = size.saturating_sub(self.state.history.tokens_from_first_edit());
        let cached = if recorded.cached == 0 { 0 } else { still_cached.max(0) as u32 };
        let first = resized(recorded, size, if unedited < size { cached.min(unedited) } else { cached }, cache_minimum);
        self.state.history.mark_sent();

        let reply = call.reply.as_ref().and_then(|(reply, _)| reply.message());
        reply.iter().for_each(|reply| self.find_tools(reply, &call.blocks));
        let after_search = self.size(&call.blocks, recorded.context());
        self.state.last_saving = Some(i64::from(recorded.context()) - i64::from(after_search));
        if self.change.has_gateway_search {
            self.state.searches += WRAPPER * reply.map_or(0, |reply| reply.calls.len() as u32);
        }
        if after_search == size {
            return vec![first];
        }
        // A host's own search adds to the list of tools, which stands before everything that could be cached.
        let cached = if self.has_cache && self.change.has_gateway_search { size } else { 0 };
        vec![Usage { output: SEARCH_CALL, ..first }, resized(recorded, after_search, cached, cache_minimum)]
    }

    fn append(&mut self, request: &BlockList) {
        // The recorded agent edited its own history, so the techniques start again from what it sent.
        if request.common_messages(&self.state.last) < self.state.last.message_count() {
            (self.state.history, self.state.last_saving) = Default::default();
        }
        let held = self.state.history.originals().len();
        for block in request.messages_after(held) {
            self.state.history.append(block, false, None);
            self.switch_off(block);
        }
        self.state.last = request.clone();
    }

    /// Takes out of the newest message, which is `block`, what the user has switched off.
    fn switch_off(&mut self, block: &Block) {
        let Some(entry) = self.state.history.originals().next_back() else { return };
        let is_off = |name: &String| self.change.tools_off.contains(name);
        let shown = if entry.call.as_ref().is_some_and(|call| is_off(&call.name)) {
            None
        } else if self.change.emptied_results.contains(&block.id) {
            Some(entry.with_text(""))
        } else if entry.message.calls.iter().any(|call| is_off(&call.name)) {
            let calls = entry.message.calls.iter().filter(|call| !is_off(&call.name)).cloned().collect();
            Some(Message { calls, ..entry.message.clone() })
        } else {
            return;
        };
        let index = entry.index;
        self.state.history.replace("without", EditKind::Messages, "", vec![(index, shown)]);
    }

    /// A search through the gateway returns the tool that is wanted, and others of the average size up to its limit.
    fn find_tools(&mut self, reply: &Message, request: &BlockList) {
        self.state.history.expect_calls(&reply.calls);
        let tools = tools_of(request);
        for call in reply.calls.iter().filter(|_| self.change.has_gateway_search) {
            let Some((_, wanted)) = tools.iter().find(|(tool, _)| tool.name == call.name) else { continue };
            if self.state.found.insert(call.name.clone()) {
                let others = self.change.techniques.search.settings.limit.clamp(1, tools.len()) - 1;
                let average = tools.iter().map(|(_, tokens)| tokens).sum::<u32>() / tools.len() as u32;
                self.state.searches += SEARCH_CALL + wanted + others as u32 * average;
            }
        }
    }

    fn size(&mut self, request: &BlockList, context: u32) -> u32 {
        let tools = match request.tools() {
            None => 0,
            Some(unknown) if unknown.is_unknown_tools() => unknown.tokens + self.own_tools,
            Some(tools) if self.change.has_gateway_search => self.gateway_tools(tools, request) + self.own_tools,
            Some(_) => {
                let offers = self.change.techniques.offers(&mut self.state.history);
                let is_on = |name: &String| offers(name) && !self.change.tools_off.contains(name);
                self.own_tools
                    + tools_of(request).iter().filter(|(tool, _)| is_on(&tool.name)).map(|(_, it)| it).sum::<u32>()
            }
        };
        let (context, counted) = (u64::from(context), u64::from(request.tokens().total()));
        let left = u64::from(tools + self.state.searches + self.state.history.tokens());
        // A provider's count may hold what the recording doesn't, and no technique takes that away.
        (if context >= counted { context - counted + left } else { left * context / counted }) as u32
    }

    fn gateway_tools(&mut self, tools: &Block, request: &BlockList) -> u32 {
        self.state.gateway_tools.take_if(|(id, _)| *id != tools.id);
        let count = || {
            let servers: BTreeSet<_> = tools_of(request).iter().filter_map(|(tool, _)| server_of(&tool.name)).collect();
            (tools.id.clone(), gateway::tools(&Vec::from_iter(servers)).iter().map(count_tool).sum())
        };
        self.state.gateway_tools.get_or_insert_with(count).1
    }

    fn hides(&self, need: &Need) -> bool {
        let shows = |at: &usize| {
            let shown = self.state.history.shown_at(*at);
            shown.is_some_and(|entry| entry.technique.is_none() || needs::holds(&entry.message.text, &need.value))
        };
        !need.held_at.iter().any(shows)
    }
}

fn tools_of(request: &BlockList) -> &[(ToolSpec, u32)] {
    match request.tools().map(|block| &block.content) {
        Some(BlockContent::Tools(tools)) => tools,
        _ => &[],
    }
}

/// The same call with a context of `size`. Of what is not `cached`, the same share as before is written to the cache.
fn resized(recorded: Usage, size: u32, cached: u32, cache_minimum: u32) -> Usage {
    let input = recorded.input - recorded.context() + size;
    let cached = if cached != recorded.cached && cached < cache_minimum { 0 } else { cached.min(input) };
    let fresh = u64::from(recorded.input.saturating_sub(recorded.cached).max(1));
    let [cache_written, cache_written_hour] = [recorded.cache_written, recorded.cache_written_hour]
        .map(|written| (u64::from(written).min(fresh) * u64::from(input - cached) / fresh) as u32);
    Usage { input, cached, cache_written, cache_written_hour, last_pass: recorded.last_pass.map(|_| size), ..recorded }
}
