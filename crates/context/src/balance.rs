//! The running balance of each context technique: what it has saved, and what it has cost.

use std::collections::BTreeMap;

use copydesk_platform::text::thousands;

use crate::edit::ContextEdit;
use crate::message::Usage;
use crate::price::{Price, cache_minimum};
use crate::techniques;

/// The balance of each technique that has done anything for the main agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Balances {
    each: BTreeMap<String, Balance>,
    /// The size of the main agent's last request, and its model's price.
    last_request: (u32, Option<Price>),
}

/// What a technique has saved and cost so far, in input tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Balance {
    /// How much smaller it makes the context now.
    pub now: i64,
    /// That, added up over the requests that the agent would have made anyway.
    pub saved: i64,
    /// The agent's requests that only searched for tools or read results back.
    pub extra_requests: i64,
    /// The requests of its sub-agent or summariser.
    pub other_calls: i64,
    pub cache_broken: i64,
    never_sent: i64,
    /// What the model wrote in its extra requests and other calls.
    extra_output: i64,
    price: Option<Price>,
}

impl Balances {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Balance)> {
        self.each.iter().map(|(technique, balance)| (technique.as_str(), balance))
    }

    pub(crate) fn add_edit<B>(&mut self, edit: &ContextEdit<B>) {
        let balance = self.each.entry(edit.technique.clone()).or_default();
        balance.now += edit.saving.tokens;
        balance.never_sent += edit.saving.never_sent;
        if edit.saving.cache_broken > 0 {
            let broken = i64::from(edit.saving.cache_broken);
            let (input, price) = &mut self.last_request;
            let minimum = i64::from(cache_minimum(*price));
            let removed = edit.saving.tokens - edit.saving.never_sent;
            // A provider caches nothing below its minimum, so a short unchanged beginning is lost too.
            let unchanged = (i64::from(std::mem::take(input)) - removed - broken).max(0);
            balance.cache_broken += broken + if unchanged < minimum { unchanged } else { 0 };
        }
    }

    /// Counts one of the main agent's requests, by the tools that its reply called and the tokens of that reply.
    pub(crate) fn add_request(&mut self, input: u32, price: Option<Price>, called: &[&str], reply: u32) {
        self.last_request = (input, price);
        self.each.values_mut().for_each(|balance| balance.price = price);
        let owner = |tool: &&str| techniques::of_tool(tool).filter(|technique| self.each.contains_key(*technique));
        let owners: Option<Vec<_>> = called.iter().map(owner).collect();
        match owners.and_then(|owners| self.each.get_mut(*owners.first()?)) {
            Some(balance) => {
                balance.extra_requests += i64::from(input);
                balance.extra_output += i64::from(reply);
                balance.take_back(reply);
            }
            None => self.each.values_mut().for_each(|balance| balance.saved += balance.now),
        }
    }

    pub(crate) fn add_result(&mut self, tool: &str, tokens: u32) {
        if let Some(balance) = techniques::of_tool(tool).and_then(|technique| self.each.get_mut(technique)) {
            balance.take_back(tokens);
        }
    }

    pub(crate) fn add_other_call(&mut self, technique: &str, usage: Usage) {
        let balance = self.each.entry(technique.into()).or_default();
        balance.other_calls += i64::from(usage.input);
        balance.extra_output += i64::from(usage.output);
    }
}

impl Balance {
    /// Input tokens saved, less those of the extra calls. It is negative if the technique cost more than it saved.
    pub fn net(&self) -> i64 {
        self.saved - self.extra_requests - self.other_calls
    }

    /// An estimate of the dollars saved with prompt caching, where the model has a price for it. What the agent sends
    /// again is cheap then, so taking it out saves less, and a broken cache is paid for in full.
    pub fn dollars_with_cache(&self) -> Option<f64> {
        let price = self.price?;
        let cached = price.cached?;
        let fresh = price.cache_write.unwrap_or(price.input);
        let repeated = (self.saved - self.extra_requests) as f64 * cached;
        let read_once = (self.never_sent - self.cache_broken) as f64 * (fresh - cached);
        let own_calls = self.other_calls as f64 * fresh + self.extra_output as f64 * price.output;
        Some((repeated + read_once - own_calls) / 1e6)
    }

    pub fn is_loss(&self) -> bool {
        self.net() < 0 || self.dollars_with_cache().is_some_and(|saved| saved < 0.0)
    }

    /// Such as "saved 41,200" or "cost 380 more than it saved".
    pub fn in_words(&self) -> String {
        let tokens = thousands(self.net().unsigned_abs());
        match self.net() {
            ..0 => format!("cost {tokens} more than it saved"),
            _ if self.is_loss() => format!("saved {tokens}, but with caching costs more (estimate)"),
            _ => format!("saved {tokens}"),
        }
    }

    /// Tokens that joined the context only because of the technique.
    fn take_back(&mut self, tokens: u32) {
        self.now -= i64::from(tokens);
        self.never_sent -= i64::from(tokens);
    }
}
