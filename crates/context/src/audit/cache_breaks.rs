//! Finds what broke the prompt cache: a request that read less from it than the request before had put there.
//! How much was read is the provider's figure, or else the estimate of `prompt_cache`.

use std::collections::BTreeMap;

use copydesk_platform::text::count;

use super::finding::{Finding, Kind, Spend};
use super::ledger::Ledger;
use crate::import::PROVIDER;
use crate::message::{Role, Usage};
use crate::node::{ModelCall, Node};
use crate::price::{cache_minimum, cache_minutes};
use crate::state::TraceState;

/// One finding for each cause, at the first request that it hit.
pub fn of(trace: &TraceState, ledger: &Ledger) -> Vec<Finding> {
    let mut by_cause: BTreeMap<_, (usize, usize, Spend)> = BTreeMap::new();
    for at in 0..trace.nodes.len() {
        let Some((cause, lost)) = break_at(trace, ledger, &trace.nodes[at]) else { continue };
        let (_, times, spend) = by_cause.entry(cause).or_insert((at, 0, Spend::default()));
        *times += 1;
        *spend += lost;
    }
    let findings = by_cause.into_iter().map(|((why, tool), (node, times, spend))| {
        let words = (format!("cache miss: {why}"), count(times, "time", "times"));
        Finding::new(trace, node, Kind::CacheBreak, tool, spend, words)
    });
    findings.collect()
}

/// Why, and the tool whose result it was, if it was one.
type Cause<'a> = (&'static str, Option<&'a str>);

fn break_at<'a>(trace: &TraceState, ledger: &Ledger<'a>, node: &Node) -> Option<(Cause<'a>, Spend)> {
    let call = node.model_call().filter(|call| !call.actor.starts_with(PROVIDER))?;
    let (_, call_usage) = call.reply.as_ref()?;
    let earlier = std::iter::successors(call.previous, |at| trace.nodes[*at].model_call()?.previous);
    let (before, previous) = earlier
        .filter_map(|at| Some((&trace.nodes[at], trace.nodes[at].model_call()?)))
        .find(|(_, previous)| previous.reply.is_some())?;
    let cacheable = previous.cache?.usage.context().min(call_usage.usage.context());
    let lost = cacheable.saturating_sub(call.cache?.cached);
    let minimum = cache_minimum(call_usage.price);
    let has_no_cache = call_usage.price.is_some_and(|price| price.cached.is_none());
    // Providers cache in steps, so by their own figures a little is always missing.
    let is_small = lost == 0 || lost < minimum && !call.cache?.estimated;
    if is_small || cacheable < minimum || has_no_cache {
        return None;
    }
    let lifetime = u64::from(cache_minutes(call_usage.price)) * 60_000;
    let cause = match change(ledger, previous, call) {
        Some(cause) => cause,
        None if lost < minimum.max(cacheable / 2) => return None,
        None if node.ended?.saturating_sub(before.ended?) > lifetime => ("a pause let it expire", None),
        None => ("the provider did not cache", None),
    };
    let input = Usage { input: call.input(), ..Usage::default() };
    let used = call.cache?.usage;
    let missed =
        Usage { cache_written: used.cache_written.min(lost), cache_written_hour: used.cache_written_hour, ..input };
    let extra = call_usage.price.map(|price| price.of(&missed) - price.of(&Usage { cached: lost, ..input }));
    // What the break added to the bill, in both: with no caching there would be no break to price.
    Some((cause, Spend { tokens: lost.into(), cost: extra, cost_with_cache: extra }))
}

/// The first thing in `previous` that `call` does not repeat.
fn change<'a>(ledger: &Ledger<'a>, previous: &ModelCall, call: &ModelCall) -> Option<Cause<'a>> {
    let [old_tools, new_tools] = [previous, call].map(|call| call.blocks.tools().map(|tools| &tools.id));
    if previous.model != call.model {
        return Some(("the model changed", None));
    } else if old_tools != new_tools {
        return Some(("the tool list changed", None));
    }
    let changed = previous.blocks.messages_after(previous.blocks.common_messages(&call.blocks)).next()?;
    Some(match changed.message()?.role {
        Role::System => ("the system prompt changed", None),
        Role::Tool => ("an old result changed", ledger.entry(&changed.id)?.call.map(|call| call.name.as_str())),
        _ => ("the history was rewritten", None),
    })
}
