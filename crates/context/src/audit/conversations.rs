//! Sorts a run's model calls into conversations, and adds them up by conversation and by model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::finding::sum_of;
use crate::event::Caller;
use crate::node::ModelCall;
use crate::state::TraceState;

/// Which conversation each node is in. A server's sampling counts as one, though each request starts from nothing.
pub struct Conversations {
    of_node: Vec<Option<usize>>,
    pub totals: Vec<Total>,
}

/// What some model calls took. The names of these fields are also the keys of `audit --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    pub name: String,
    /// Set for a conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    pub requests: usize,
    pub peak_context: u32,
    pub total_input: u64,
    pub total_output: u64,
    pub cost_with_cache: Option<f64>,
}

impl Conversations {
    pub fn of(trace: &TraceState) -> Self {
        let mut all = Self { of_node: vec![None; trace.nodes.len()], totals: Vec::new() };
        let (mut by_key, mut latest) = (HashMap::new(), HashMap::new());
        for (at, node) in trace.nodes.iter().enumerate() {
            // Our own sub-agents of one name may run at the same time, each under a tool call of its own.
            let place = node.parent.filter(|_| trace.imported().is_none());
            let Some(call) = node.model_call() else {
                all.of_node[at] = latest.get(&(&node.actor, place)).copied();
                continue;
            };
            let key = (&node.actor, call.caller, place.filter(|_| call.caller == Caller::SubAgent));
            let id = *by_key.entry(key).or_insert_with(|| {
                call.previous.and_then(|previous| all.of_node[previous]).unwrap_or_else(|| {
                    let name = if call.caller == Caller::Sampling { "sampling" } else { &node.actor };
                    all.totals.push(Total { caller: Some(call.caller), ..Total::named(name) });
                    all.totals.len() - 1
                })
            });
            all.of_node[at] = Some(id);
            all.totals[id].add_call(call);
            latest.insert((&node.actor, place), id);
        }
        all
    }

    pub fn of_node(&self, node: usize) -> Option<usize> {
        self.of_node[node]
    }

    /// Each answered request, with its node and its conversation.
    pub fn requests<'a>(&self, trace: &'a TraceState) -> impl Iterator<Item = (usize, usize, &'a ModelCall)> {
        let calls =
            trace.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, self.of_node[at]?, node.model_call()?)));
        calls.filter(|(.., call)| call.reply.is_some())
    }
}

pub fn by_model(trace: &TraceState) -> Vec<Total> {
    let mut models = BTreeMap::new();
    for call in trace.model_calls() {
        models.entry(&call.model).or_insert_with(|| Total::named(&call.model)).add_call(call);
    }
    largest_first(models.into_values().collect())
}

/// Leaves out those with no answered request.
pub fn largest_first(mut totals: Vec<Total>) -> Vec<Total> {
    totals.retain(|total| total.requests > 0);
    totals.sort_by_key(|total| Reverse(total.total_input));
    totals
}

impl Total {
    pub fn named(name: &str) -> Self {
        let (requests, peak_context, total_input, total_output) = Default::default();
        Self {
            name: name.into(),
            caller: None,
            requests,
            peak_context,
            total_input,
            total_output,
            cost_with_cache: Some(0.0),
        }
    }

    fn add_call(&mut self, call: &ModelCall) {
        let Some(cache) = call.cache else { return };
        self.add(&Self {
            requests: 1,
            peak_context: cache.usage.context(),
            total_input: cache.usage.input.into(),
            total_output: cache.usage.output.into(),
            cost_with_cache: cache.cost_with_cache,
            ..Self::named("")
        });
    }

    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.peak_context = self.peak_context.max(other.peak_context);
        self.total_input += other.total_input;
        self.total_output += other.total_output;
        self.cost_with_cache = sum_of(self.cost_with_cache, other.cost_with_cache);
    }
}
