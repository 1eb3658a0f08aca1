//! The token ledger: what the model calls in a log add up to.

use std::sync::Arc;

use serde::Serialize;

use super::{Bill, Block, Content, Counted, Dollars, Purpose};
use crate::types::Role;

/// The kinds that a context is split into, in the order of [`Parts`].
pub const PART_NAMES: [&str; 5] = ["system", "resources", "tools", "chat", "results"];

/// One request's tokens by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Parts(pub [u32; 5]);

impl Parts {
    pub fn of(blocks: &[Arc<Block>]) -> Self {
        let mut parts = Self::default();
        blocks.iter().for_each(|block| parts.add(block));
        parts
    }

    pub fn kind_of(block: &Block) -> usize {
        match &block.content {
            Content::Tools(_) => 2,
            Content::Message(message) => match message.role {
                Role::System => 0,
                Role::Resource => 1,
                Role::User | Role::Assistant => 3,
                Role::Tool => 4,
            },
        }
    }

    pub fn add(&mut self, block: &Block) {
        self.0[Self::kind_of(block)] += block.tokens;
    }

    pub fn total(&self) -> u32 {
        self.0.iter().sum()
    }

    /// The same shares, adding up to exactly `total`.
    pub fn scaled_to(&self, total: u32) -> Self {
        let whole = u64::from(self.total().max(1));
        let (mut seen, mut given) = (0, 0);
        Self(self.0.map(|part| {
            seen += u64::from(part);
            let share = (seen * u64::from(total) / whole) as u32 - given;
            given += share;
            share
        }))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Total {
    pub calls: u32,
    pub input: u32,
    pub output: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    /// The main agent's context now: its last request, and what is waiting to join the next.
    pub context: Parts,
    /// Each of the main agent's answered requests.
    pub curve: Vec<Parts>,
    pub agent: Total,
    pub sampling: Total,
    pub review: Total,
    pub cached: u32,
    pub tool_calls: u32,
    /// What was really charged.
    pub charged: Dollars,
    /// What the built-in editor's calls would cost, and on which model.
    pub would_cost: Option<(Dollars, String)>,
    /// A model with no known price was used, so `charged` is too low.
    pub unpriced: bool,
    pub estimated: bool,
    /// An outside server was called. Whatever model it uses itself is not in these figures.
    pub unmetered: bool,
    pub window: Option<u32>,
    /// Tokens that compacting took out of the context.
    pub compacted: u32,
    /// Milliseconds spent in runs.
    pub elapsed: u64,
}

impl Ledger {
    pub fn book(&mut self, purpose: Purpose, parts: Parts, bill: &Bill) {
        let total = match purpose {
            Purpose::Agent => &mut self.agent,
            Purpose::Sampling => &mut self.sampling,
            Purpose::Review => &mut self.review,
        };
        total.calls += 1;
        total.input += bill.usage.input;
        total.output += bill.usage.output;
        self.cached += bill.usage.cached;
        self.estimated |= bill.basis == Counted::Estimated;
        match (bill.usage.cost.map(Dollars::from), &bill.priced_as) {
            (Some(cost), Some(model)) => self.would_cost.get_or_insert((Dollars::ZERO, model.clone())).0 += cost,
            (Some(cost), None) => self.charged += cost,
            (None, _) => self.unpriced = true,
        }
        if purpose == Purpose::Agent {
            self.context = parts.scaled_to(bill.usage.input);
            self.curve.push(self.context);
        }
    }

    /// The main agent's largest request.
    pub fn peak(&self) -> Parts {
        self.curve.iter().copied().max_by_key(Parts::total).unwrap_or_default()
    }

    pub fn total_input(&self) -> u32 {
        self.agent.input + self.sampling.input + self.review.input
    }

    pub fn total_output(&self) -> u32 {
        self.agent.output + self.sampling.output + self.review.output
    }

    /// Dollars charged or, where only the built-in editor worked, what that would cost.
    pub fn cost(&self) -> Option<f64> {
        let cost = self.notional().map_or(self.charged, |(cost, _)| *cost);
        (!self.unpriced).then_some(cost.into())
    }

    /// `would_cost`, unless something was really charged.
    pub fn notional(&self) -> Option<&(Dollars, String)> {
        self.would_cost.as_ref().filter(|_| self.charged == Dollars::ZERO)
    }

    pub fn cost_in_words(&self) -> String {
        match (self.cost(), self.notional()) {
            (None, _) => "price unknown".into(),
            (Some(cost), Some((_, model))) => format!("would cost ${cost:.4} on {model}"),
            (Some(cost), None) => format!("cost ${cost:.4}"),
        }
    }
}

/// How `value` compares with `base`, such as "-86%".
pub fn change(base: u32, value: u32) -> String {
    format!("{:+.0}%", (f64::from(value) / f64::from(base.max(1)) - 1.0) * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Usage;

    #[test]
    fn the_cost_is_the_same_in_whatever_order_the_calls_finish() {
        for priced_as in [None, Some("lab/big".to_owned())] {
            for costs in [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.2, 0.1, 0.3]] {
                let mut ledger = Ledger::default();
                for cost in costs {
                    let usage = Usage { cost: Some(cost), ..Usage::default() };
                    let bill = Bill { usage, priced_as: priced_as.clone(), ..Bill::default() };
                    ledger.book(Purpose::Sampling, Parts::default(), &bill);
                }
                assert_eq!(ledger.cost(), Some(0.6));
                assert_eq!(serde_json::json!(ledger.charged), if priced_as.is_none() { 0.6 } else { 0.0 });
            }
        }
    }

    #[test]
    fn scaled_parts_add_up_to_the_providers_total() {
        for total in [0, 1, 7, 1_000, 99_999] {
            let scaled = Parts([3, 0, 1_500, 41, 977]).scaled_to(total);
            assert_eq!((scaled.total(), scaled.0[1]), (total, 0));
        }
    }
}
