//! One line of the audit: a thing that took input tokens, what it took, and the step that shows it.

use std::ops::AddAssign;

use serde::Serialize;

use crate::state::TraceState;

/// Input tokens over a whole run, and their price.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spend {
    pub tokens: u64,
    /// Dollars without prompt caching and with it, unless a price is unknown.
    pub cost: Option<f64>,
    pub cost_with_cache: Option<f64>,
}

/// What a finding is about. All but the last two add up to the run's input. Those are views of the same tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// One result of one tool call.
    Result,
    /// All that the model wrote in its calls to one tool.
    Arguments,
    /// The definition of a tool that was called.
    Definition,
    /// The definition of a tool that was not.
    UnusedTool,
    /// System prompts and included resources.
    System,
    /// What the user and the model said.
    Messages,
    /// The requests that one tool's server made through the host, outside the agent's context.
    Sampling,
    /// What the provider read by itself: the passes of its own tool loop, its compaction and its advisor.
    Provider,
    /// What the provider counted beyond the file's text.
    Unknown,
    /// The later results of a call that was made again with the same arguments.
    RepeatedCall,
    /// Tokens that the prompt cache could have supplied, and did not.
    CacheBreak,
}

/// The names of these fields are also the keys of `audit --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub tool: Option<String>,
    #[serde(flatten)]
    pub spend: Spend,
    /// As the app counts steps.
    pub step: usize,
    pub text: String,
    /// How `tokens` comes about, such as "8,100 x 18" for a size and the requests that held it.
    pub detail: String,
    /// An index into [`crate::TraceState::nodes`].
    #[serde(skip)]
    pub node: usize,
}

impl Finding {
    pub(super) fn new(
        trace: &TraceState,
        node: usize,
        kind: Kind,
        tool: Option<&str>,
        spend: Spend,
        (text, detail): (String, String),
    ) -> Self {
        Self { kind, tool: tool.map(String::from), spend, step: trace.nodes[node].step, text, detail, node }
    }
}

impl Spend {
    /// The part that is `part` of `whole`.
    pub(super) fn share(self, part: u32, whole: u32) -> Self {
        let share = f64::from(part) / f64::from(whole.max(1));
        let [cost, cost_with_cache] = [self.cost, self.cost_with_cache].map(|cost| Some(cost? * share));
        Self { tokens: (self.tokens as f64 * share).round() as u64, cost, cost_with_cache }
    }
}

/// A sum of costs is unknown if either is.
pub(super) fn sum_of(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    Some(one? + other?)
}

impl Default for Spend {
    fn default() -> Self {
        Self { tokens: 0, cost: Some(0.0), cost_with_cache: Some(0.0) }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.cost = sum_of(self.cost, other.cost);
        self.cost_with_cache = sum_of(self.cost_with_cache, other.cost_with_cache);
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        let mut sum = Self::default();
        spends.for_each(|spend| sum += spend);
        sum
    }
}
