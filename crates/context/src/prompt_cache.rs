//! Prompt caching: a provider keeps the beginning of each request for a few minutes, and bills it at a discount when a
//! later request begins the same way. It lowers the bill, not the size of the context.
//!
//! A provider's own figures always win, and one that reports usage with no cached tokens has missed. Without figures,
//! the cached part is estimated in whole blocks, by the provider's rules for breakpoints, minimums and lifetimes.

use std::collections::HashMap;

use crate::block_list::{BlockList, Prefix};
use crate::cache_use::CacheUse;
use crate::event::{Breakpoint, CallUsage, UsageSource};
use crate::message::{Role, Usage};
use crate::price::{CacheAt, cache_minimum, cache_minutes};

/// From a breakpoint, Anthropic looks this many positions back for an earlier one. A turn's results are one position.
const LOOKBACK: usize = 20;

/// The prefixes that each model has been sent lately.
#[derive(Clone, Debug, Default)]
pub struct PromptCache {
    by_model: HashMap<String, Entries>,
}

/// For the hash of each cached prefix: when it was last used, and how long it lasts from then, in seconds.
#[derive(Clone, Debug, Default)]
struct Entries(HashMap<u64, (u64, u64)>);

impl PromptCache {
    /// Accounts for a request that was answered at `at` milliseconds, and remembers it for those that follow.
    pub fn add(&mut self, model: &str, blocks: &BlockList, call_usage: &CallUsage, at: u64) -> CacheUse {
        let CallUsage { usage, price, source, .. } = *call_usage;
        let estimated = source != UsageSource::ByProvider;
        let usage = match estimated {
            true => self.by_model.entry(model.into()).or_default().estimate(blocks, call_usage, at / 1_000),
            false => usage,
        };
        // The logged cost already has the cache in it if the provider reported one, and not otherwise.
        let (cost_with_cache, cost_without_cache) = if usage == usage.uncached() {
            (usage.cost, usage.cost)
        } else if estimated {
            (price.map(|price| price.of(&usage)), usage.cost)
        } else {
            (usage.cost, price.map(|price| price.of(&usage.uncached())))
        };
        let cached = usage.cached.min(usage.input);
        CacheUse { cached, fresh: usage.input - cached, estimated, usage, cost_with_cache, cost_without_cache }
    }
}

impl Entries {
    /// The call's usage, with what it would read from the cache and write to it. Some providers charge extra to write.
    fn estimate(&mut self, blocks: &BlockList, call_usage: &CallUsage, now: u64) -> Usage {
        let CallUsage { mut usage, price, .. } = *call_usage;
        let rule = price.unwrap_or_default().cache_at;
        let lifetime = u64::from(cache_minutes(price)) * 60;
        // Blocks are in o200k tokens, which the call's total need not be.
        let counted = u64::from(blocks.tokens().total().max(1));
        let cacheable = |tokens: u32| {
            let tokens = (u64::from(tokens) * u64::from(call_usage.usage.input) / counted) as u32;
            if tokens >= cache_minimum(price) { tokens } else { 0 }
        };
        let end = Breakpoint { messages: blocks.message_count(), for_an_hour: false };
        let breakpoints = match (rule, call_usage.breakpoints.clone()) {
            (CacheAt::Prefix, _) | (_, None) => vec![end],
            (CacheAt::End, Some(marked)) => [marked, vec![end]].concat(),
            (CacheAt::Mark, Some(marked)) => marked,
        };
        let back_from =
            |at: Breakpoint| blocks.prefixes_longest_first().skip_while(move |it| it.messages > at.messages);
        let reach = if rule == CacheAt::Mark { LOOKBACK } else { usize::MAX };
        let read = breakpoints.iter().map(|at| self.read(back_from(*at), reach, now)).max();
        usage.cached = cacheable(read.unwrap_or(0));
        for at in breakpoints {
            let written =
                back_from(at).next().map_or(0, |prefix| cacheable(prefix.tokens)).saturating_sub(usage.cached);
            usage.cache_written = usage.cache_written.max(written);
            usage.cache_written_hour = usage.cache_written_hour.max(if at.for_an_hour { written } else { 0 });
            let prefixes = back_from(at).take(if rule == CacheAt::Prefix { usize::MAX } else { 1 });
            self.write(prefixes, (now, if at.for_an_hour { 3_600 } else { lifetime }));
        }
        usage
    }

    /// The tokens of the longest cached prefix within `reach` positions. Reading it renews it.
    fn read(&mut self, prefixes: impl Iterator<Item = Prefix>, reach: usize, now: u64) -> u32 {
        let mut positions = 0;
        let mut later_role = None;
        for prefix in prefixes {
            positions += usize::from(prefix.last_role != Some(Role::Tool) || later_role != Some(Role::Tool));
            later_role = prefix.last_role;
            match self.0.get_mut(&prefix.hash) {
                _ if positions > reach => break,
                Some((used, lifetime)) if now <= *used + *lifetime => {
                    *used = now;
                    return prefix.tokens;
                }
                _ => {}
            }
        }
        0
    }

    fn write(&mut self, prefixes: impl Iterator<Item = Prefix>, entry: (u64, u64)) {
        let mut fresh_in_a_row = 0;
        for prefix in prefixes {
            fresh_in_a_row = if self.0.insert(prefix.hash, entry) == Some(entry) { fresh_in_a_row + 1 } else { 0 };
            // One may just have been read. Two were written in this second, and then so were all the shorter ones.
            if fresh_in_a_row == 2 {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::event::{Block, BlockContent};
    use crate::message::{Message, Role};
    use crate::price::Price;

    const PRICE: Price = Price {
        input: 1e6,
        cached: Some(1e5),
        cache_write: Some(2e6),
        cache_write_hour: Some(3e6),
        cache_at: CacheAt::Prefix,
        cache_minutes: None,
        cache_minimum: None,
        output: 0.0,
        long: None,
    };
    const MINUTE: u64 = 60_000;

    /// Each word is a block of 600 tokens. One that starts with `tools` is a tool list.
    fn request(words: &str) -> BlockList {
        let mut blocks = BlockList::default();
        for id in words.split(' ') {
            let message = BlockContent::Message(Message::new(Role::User, id));
            let content = if id.starts_with("tools") { BlockContent::Tools(Vec::new()) } else { message };
            blocks.push(Arc::new(Block { id: id.into(), tokens: 600, content }));
        }
        blocks
    }

    fn send(cache: &mut PromptCache, model: &str, words: &str, price: Price, at: u64) -> CacheUse {
        let blocks = request(words);
        let mut usage = Usage { input: blocks.tokens().total(), ..Usage::default() };
        usage.cost = Some(price.of(&usage));
        cache.add(model, &blocks, &CallUsage { usage, price: Some(price), ..CallUsage::default() }, at)
    }

    #[test]
    fn only_an_unchanged_beginning_is_cached_and_only_from_the_minimum() {
        let mut cache = PromptCache::default();
        for (model, words, cached) in [
            ("m", "tools a b", 0),
            ("m", "tools a b c d", 1_800),
            ("m", "tools a cleared c d e", 1_200),
            ("m", "tools a b c d f", 3_000),
            ("m", "tools z b c d f", 0),
            ("m", "tools2 a b c d f", 0),
            ("other", "tools a b c d f", 0),
        ] {
            assert_eq!(send(&mut cache, model, words, PRICE, 0).cached, cached, "{model}: {words}");
        }
        assert_eq!(send(&mut cache, "m", "tools y", Price { cache_minimum: Some(512), ..PRICE }, 0).cached, 600);
        assert_eq!(send(&mut cache, "m", "tools a b", PRICE, 6 * MINUTE).cached, 0);
    }

    #[test]
    fn writing_costs_extra_reading_costs_less_and_a_short_request_does_neither() {
        let mut cache = PromptCache::default();
        let costs = ["a", "a b", "a b c"].map(|words| {
            let used = send(&mut cache, "m", words, PRICE, 0);
            (used.cost_with_cache.unwrap(), used.cost_without_cache.unwrap())
        });
        assert_eq!(costs, [(600.0, 600.0), (2_400.0, 1_200.0), (120.0 + 1_200.0, 1_800.0)]);
    }

    #[test]
    fn a_prefix_lasts_from_its_own_last_use() {
        let mut cache = PromptCache::default();
        let cached = [("a b c", 0), ("x y", 4), ("a b c d", 4), ("a b e", 8), ("x y z", 10)]
            .map(|(words, minute)| send(&mut cache, "m", words, PRICE, minute * MINUTE).cached);
        assert_eq!(cached, [0, 0, 1_800, 1_200, 0]);
    }

    #[test]
    fn a_provider_with_breakpoints_reads_only_where_a_request_ended() {
        let mut cache = PromptCache::default();
        let price = Price { cache_at: CacheAt::End, cache_minutes: Some(30), ..PRICE };
        let cached = [("a b c", 0), ("a b d", 1), ("a b c e", 25), ("a b d e", 40)]
            .map(|(words, minute)| send(&mut cache, "m", words, price, minute * MINUTE).cached);
        assert_eq!(cached, [0, 0, 1_800, 0]);
    }

    #[test]
    fn a_provider_that_needs_marks_caches_only_those_and_looks_back_twenty_positions() {
        let mut cache = PromptCache::default();
        let mut send = |words: &str, marks: &[(usize, bool)], minute: u64| {
            let blocks = request(words);
            let marks = marks.iter().map(|&(messages, for_an_hour)| Breakpoint { messages, for_an_hour });
            let call_usage = CallUsage {
                usage: Usage { input: blocks.tokens().total(), ..Usage::default() },
                price: Some(Price { cache_at: CacheAt::Mark, ..PRICE }),
                breakpoints: Some(marks.collect()),
                ..CallUsage::default()
            };
            let usage = cache.add("m", &blocks, &call_usage, minute * MINUTE).usage;
            [usage.cached, usage.cache_written, usage.cache_written_hour]
        };
        assert_eq!([send("a b c", &[], 0), send("a b c", &[], 0)], [[0; 3]; 2]);
        assert_eq!(send("a b c", &[(2, true), (3, false)], 0), [0, 1_800, 1_200]);
        assert_eq!(send("a b c", &[(2, true), (3, false)], 50), [1_200, 600, 0]);
        assert_eq!(send(&format!("a b c{}", " n".repeat(20)), &[(23, false)], 50)[0], 0);
        assert_eq!(send(&format!("a b c{}", " o".repeat(19)), &[(22, false)], 50)[0], 1_800);
    }

    #[test]
    fn a_providers_figure_wins_even_if_it_is_zero() {
        let mut cache = PromptCache::default();
        let mut reported = |cached| {
            let usage = Usage { input: 2_000, cached, cost: Some(7.0), ..Usage::default() };
            let source = UsageSource::ByProvider;
            let call_usage = CallUsage { usage, source, price: Some(PRICE), ..CallUsage::default() };
            let used = cache.add("m", &request("a b c"), &call_usage, 0);
            (used.cached, used.estimated, used.cost_with_cache, used.cost_without_cache)
        };
        assert_eq!(reported(500), (500, false, Some(7.0), Some(2_000.0)));
        assert_eq!(reported(0), (0, false, Some(7.0), Some(7.0)));
    }
}
