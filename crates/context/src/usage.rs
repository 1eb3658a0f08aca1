//! Adds up the tokens and cost of the model calls in a log.

use std::sync::Arc;

use serde::Serialize;

use crate::cache_use::CacheUse;
use crate::dollars::Dollars;
use crate::event::{Block, CallUsage, Caller, UsageSource};
use crate::message::Role;
use crate::spending::Budget;

/// One request's tokens by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TokenBreakdown {
    pub system: u32,
    pub resources: u32,
    /// Tool definitions.
    pub tools: u32,
    /// The user's and the model's messages, tool calls included.
    pub chat: u32,
    /// Tool results.
    pub results: u32,
}

impl TokenBreakdown {
    pub fn of(blocks: &[Arc<Block>]) -> Self {
        let mut parts = Self::default();
        blocks.iter().for_each(|block| parts.add(block));
        parts
    }

    pub fn add(&mut self, block: &Block) {
        let part = match block.message().map(|message| message.role) {
            None => &mut self.tools,
            Some(Role::System) => &mut self.system,
            Some(Role::Resource) => &mut self.resources,
            Some(Role::User | Role::Assistant) => &mut self.chat,
            Some(Role::Tool) => &mut self.results,
        };
        *part += block.tokens;
    }

    /// Each kind's name and tokens, in the order that charts stack them. The names are also JSON keys.
    pub fn named(&self) -> [(&'static str, u32); 5] {
        let Self { system, resources, tools, chat, results } = *self;
        [("system", system), ("resources", resources), ("tools", tools), ("chat", chat), ("results", results)]
    }

    pub fn total(&self) -> u32 {
        self.system + self.resources + self.tools + self.chat + self.results
    }

    /// The same shares, adding up to exactly `total`.
    pub fn scaled_to(&self, total: u32) -> Self {
        let whole = u64::from(self.total().max(1));
        let mut seen = 0;
        let mut given = 0;
        let [system, resources, tools, chat, results] = self.named().map(|(_, part)| {
            seen += u64::from(part);
            let share = (seen * u64::from(total) / whole) as u32 - given;
            given += share;
            share
        });
        Self { system, resources, tools, chat, results }
    }
}

/// The model calls of one [`Caller`], and their tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CallerTotal {
    pub calls: u32,
    pub input: u32,
    pub output: u32,
}

/// What some calls cost. A sum is unknown if any of its terms is.
#[derive(Clone, Debug, Default, PartialEq)]
struct Costs {
    without_cache: Dollars,
    with_cache: Dollars,
    lacks_without: bool,
    lacks_with: bool,
    /// The models whose list prices were used.
    priced_as: Vec<String>,
}

impl Costs {
    fn add(&mut self, cache: &CacheUse, priced_as: Option<&String>) {
        self.without_cache += cache.cost_without_cache.unwrap_or(0.0).into();
        self.with_cache += cache.cost_with_cache.unwrap_or(0.0).into();
        self.lacks_without |= cache.cost_without_cache.is_none();
        self.lacks_with |= cache.cost_with_cache.is_none();
        self.priced_as.extend(priced_as.filter(|model| !self.priced_as.contains(model)).cloned());
    }
}

/// The tokens, cost and time of a conversation so far. The Context pane shows these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UsageTotals {
    /// The main agent's context now: its last request, and what is waiting to join the next.
    pub context: TokenBreakdown,
    /// Each of the main agent's answered requests.
    pub requests: Vec<TokenBreakdown>,
    pub agent: CallerTotal,
    pub sampling: CallerTotal,
    /// Sub-agents. `review` is their key in traces and in JSON output.
    pub review: CallerTotal,
    /// Input tokens read from the prompt cache, in all calls.
    pub cached: u32,
    /// The cached part of each of `requests`.
    pub cached_by_request: Vec<u32>,
    /// Some of the cache figures are estimates.
    pub cache_estimated: bool,
    /// The calls of real models, at their own prices.
    own_costs: Costs,
    /// The calls of a model that costs nothing, at the prices of another. The two are never added up.
    borrowed_costs: Costs,
    /// The main agent's tool calls.
    pub tool_calls: u32,
    /// What was really charged.
    pub charged: Dollars,
    /// The input and output of the calls whose cost is unknown.
    pub unpriced_tokens: u64,
    /// A provider reported no usage, so some of the counts are o200k estimates.
    pub estimated: bool,
    /// Some call went to a real model, and not to the built-in one.
    pub has_real_model: bool,
    /// A third-party server was called. Whatever model it uses itself is not in these figures.
    pub unmetered: bool,
    pub window: Option<u32>,
    /// Milliseconds spent in runs.
    pub elapsed: u64,
}

impl UsageTotals {
    /// Counts one answered model call.
    pub fn add(&mut self, caller: Caller, parts: TokenBreakdown, call_usage: &CallUsage, cache: &CacheUse) {
        let total = match caller {
            Caller::Agent => &mut self.agent,
            Caller::Sampling => &mut self.sampling,
            Caller::SubAgent => &mut self.review,
        };
        total.calls += 1;
        // Each request counts the whole conversation again, so a very long chat can reach the end of a `u32`.
        total.input = total.input.saturating_add(call_usage.usage.input);
        total.output += call_usage.usage.output;
        self.has_real_model |= call_usage.source != UsageSource::Counted;
        self.estimated |= call_usage.source == UsageSource::Estimated;
        let spent = Budget::of(call_usage);
        self.charged += spent.dollars.into();
        self.unpriced_tokens += spent.tokens;
        let is_borrowed = call_usage.source == UsageSource::Counted;
        let costs = if is_borrowed { &mut self.borrowed_costs } else { &mut self.own_costs };
        costs.add(cache, call_usage.priced_as.as_ref());
        self.cached = self.cached.saturating_add(cache.cached);
        self.cache_estimated |= cache.estimated;
        if caller == Caller::Agent {
            self.context = parts.scaled_to(call_usage.usage.context());
            self.requests.push(self.context);
            self.cached_by_request.push(cache.cached);
        }
    }

    /// The cached and the fresh tokens of each of the main agent's requests.
    pub fn cached_and_fresh(&self) -> impl Iterator<Item = (u32, u32)> {
        let requests = self.requests.iter().zip(&self.cached_by_request);
        requests.map(|(parts, cached)| (*cached, parts.total().saturating_sub(*cached)))
    }

    /// The main agent's largest request.
    pub fn peak(&self) -> TokenBreakdown {
        self.requests.iter().copied().max_by_key(TokenBreakdown::total).unwrap_or_default()
    }

    pub fn total_input(&self) -> u32 {
        self.agent.input.saturating_add(self.sampling.input).saturating_add(self.review.input)
    }

    pub fn total_output(&self) -> u32 {
        self.agent.output + self.sampling.output + self.review.output
    }

    /// The borrowed costs count only while the real ones are nothing.
    fn costs(&self) -> &Costs {
        let is_free = self.own_costs.with_cache == Dollars::ZERO && !self.own_costs.lacks_with;
        if is_free { &self.borrowed_costs } else { &self.own_costs }
    }

    /// Dollars with no prompt caching. Wherever a figure is called `cost`, it is this.
    pub fn cost(&self) -> Option<f64> {
        (!self.costs().lacks_without).then_some(self.costs().without_cache.into())
    }

    /// Dollars with prompt caching, which is the bill.
    pub fn cost_with_cache(&self) -> Option<f64> {
        (!self.costs().lacks_with).then_some(self.costs().with_cache.into())
    }

    /// Where no charge is known of: the models at whose list prices the costs are.
    pub fn priced_as(&self) -> Option<String> {
        let is_at_list_prices = self.charged == Dollars::ZERO && self.cost().is_some();
        Some(self.costs().priced_as.join(" and ")).filter(|models| is_at_list_prices && !models.is_empty())
    }

    /// What stands before a cache figure: `~` if it is an estimate.
    pub fn cache_mark(&self) -> &'static str {
        if self.cache_estimated { "~" } else { "" }
    }

    /// The cost without and with prompt caching, such as "$0.00760" and "~$0.00371".
    pub fn costs_in_figures(&self) -> [String; 2] {
        [("", self.cost()), (self.cache_mark(), self.cost_with_cache())].map(|(mark, cost)| {
            cost.map_or("unknown".into(), |cost| format!("{mark}${cost:.0$}", if cost < 1.0 { 5 } else { 2 }))
        })
    }

    pub fn cost_in_words(&self) -> String {
        match (self.cost(), self.cost_with_cache(), self.priced_as()) {
            (Some(cost), _, Some(model)) => format!("would cost ${cost:.4} on {model}"),
            (cost, Some(bill), _) if cost == Some(bill) => format!("cost ${bill:.4}"),
            (_, Some(bill), _) => format!("cost {}${bill:.4} with caching", self.cache_mark()),
            (_, None, _) => "price unknown".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::Usage;

    /// Each call is its cost, and whether that is borrowed from another model.
    fn totals_of(calls: &[(Option<f64>, bool)]) -> UsageTotals {
        let mut totals = UsageTotals::default();
        for &(cost, is_borrowed) in calls {
            let call_usage = CallUsage {
                usage: Usage { cost, ..Usage::default() },
                source: if is_borrowed { UsageSource::Counted } else { UsageSource::ByProvider },
                priced_as: is_borrowed.then(|| "lab/big".into()),
                ..CallUsage::default()
            };
            let cache = CacheUse { cost_with_cache: cost, cost_without_cache: cost, ..CacheUse::default() };
            totals.add(Caller::Sampling, TokenBreakdown::default(), &call_usage, &cache);
        }
        totals
    }

    #[test]
    fn the_cost_is_the_same_in_whatever_order_the_calls_finish() {
        for costs in [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.2, 0.1, 0.3]] {
            let totals = totals_of(&costs.map(|cost| (Some(cost), false)));
            assert_eq!((totals.cost(), f64::from(totals.charged)), (Some(0.6), 0.6));
        }
    }

    #[test]
    fn a_borrowed_cost_is_never_added_to_a_real_one() {
        let words = |own| totals_of(&[(Some(0.5), true), (own, false)]).cost_in_words();
        assert_eq!(
            [Some(0.25), Some(0.0), None].map(words),
            ["cost $0.2500", "would cost $0.5000 on lab/big", "price unknown"]
        );
    }

    #[test]
    fn scaled_parts_add_up_to_the_providers_total() {
        for total in [0, 1, 7, 1_000, 99_999] {
            let scaled =
                TokenBreakdown { system: 3, resources: 0, tools: 1_500, chat: 41, results: 977 }.scaled_to(total);
            assert_eq!((scaled.total(), scaled.resources), (total, 0));
        }
    }
}
