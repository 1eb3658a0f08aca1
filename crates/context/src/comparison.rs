//! Compares the token usage of several runs, in tables and in sentences. Every comparison is with the first run. A
//! loss is reported as plainly as a saving, and tokens that only moved to other model calls are counted.

use copydesk_platform::percent::{change, change_in_words};
use copydesk_platform::text::thousands;

use crate::spending::{Budget, Spending};
use crate::table::Table;
use crate::usage::UsageTotals;

/// Each run's input by caller, output, requests and tool calls.
pub fn figures(runs: &[(&str, &UsageTotals)]) -> Table {
    // With only the built-in model at work, the time measures this machine's noise and not the design.
    let is_timed = runs.iter().any(|(_, run)| run.has_real_model);
    let headings = ["agent", "sampling", "sub-agents", "output", "requests", "calls"];
    let row = |(name, run): &(&str, &UsageTotals)| {
        let requests = run.agent.calls + run.sampling.calls + run.review.calls;
        let counts =
            [run.agent.input, run.sampling.input, run.review.input, run.total_output(), requests, run.tool_calls];
        let time = is_timed.then(|| format!("{:.1} s", run.elapsed as f64 / 1_000.0));
        ((*name).to_owned(), counts.map(thousands).into_iter().chain(time).collect())
    };
    Table {
        headings: headings.into_iter().chain(is_timed.then_some("time")).collect(),
        rows: runs.iter().map(row).collect(),
    }
}

/// Each run's cached and fresh input, and its cost without and with prompt caching.
pub fn cache_figures(runs: &[(&str, &UsageTotals)]) -> Table {
    let row = |(name, run): &(&str, &UsageTotals)| {
        let tokens = [run.cached, run.total_input().saturating_sub(run.cached)];
        let tokens = tokens.map(|tokens| format!("{}{}", run.cache_mark(), thousands(tokens)));
        ((*name).to_owned(), [tokens, run.costs_in_figures()].concat())
    };
    Table {
        headings: vec!["cached input", "fresh input", "cost, no cache", "with cache"],
        rows: runs.iter().map(row).collect(),
    }
}

/// A line that names the first run, then a sentence for each of the others.
pub fn findings(runs: &[(&str, &UsageTotals)]) -> Vec<String> {
    let [(first, base), others @ ..] = runs else { return Vec::new() };
    let opening = (!others.is_empty()).then(|| format!("Against {first}:"));
    opening.into_iter().chain(others.iter().map(|(name, run)| finding(base, name, run))).collect()
}

fn finding(base: &UsageTotals, name: &str, run: &UsageTotals) -> String {
    let peak = (f64::from(base.peak().total()), f64::from(run.peak().total()));
    let total = (f64::from(base.total_input()), f64::from(run.total_input()));
    let amount = |(before, after)| change_in_words(before, after, ["less", "as much", "more"]);
    let link = |first: (f64, f64), second: (f64, f64)| {
        if change(first.0, first.1) < 0.0 && change(second.0, second.1) > 0.0 { "but" } else { "and" }
    };
    let opening = format!("{name} peaks {}", change_in_words(peak.0, peak.1, ["lower", "as high", "higher"]));
    let sends = format!("sends {}", amount(total));
    match base.cost_with_cache().zip(run.cost_with_cache()).filter(|(base, _)| *base > 0.0) {
        Some(cost) => format!("{opening}, {sends}, {} costs {} with caching.", link(total, cost), amount(cost)),
        None => format!("{opening}, {} {sends} in all.", link(peak, total)),
    }
}

/// What these runs have spent together.
pub fn spent_by<'a>(runs: impl IntoIterator<Item = &'a UsageTotals>) -> Budget {
    let spending = Spending::default();
    runs.into_iter().for_each(|run| spending.add(Budget { dollars: run.charged.into(), tokens: run.unpriced_tokens }));
    spending.spent()
}

/// What a reader of the figures must know: which are estimates, and whose prices they are at.
pub fn caveats(runs: &[(&str, &UsageTotals)]) -> Vec<String> {
    let any = |has: fn(&UsageTotals) -> bool| runs.iter().any(|(_, run)| has(run));
    let priced_as = runs.iter().find_map(|(_, run)| run.priced_as());
    let lines = [
        any(|run| run.cache_estimated).then(|| "~ is estimated from the prefix shared with an earlier request.".into()),
        spent_by(runs.iter().map(|(_, run)| *run))
            .in_words()
            .filter(|_| runs.len() > 1)
            .map(|sum| format!("The runs shown spent {sum} together.")),
        priced_as.map(|model| format!("Nothing was charged: the costs are at the prices of {model}.")),
        any(|run| run.estimated).then(|| "The provider reported no usage, so these are o200k estimates.".into()),
    ];
    lines.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache_use::CacheUse;
    use crate::event::{CallUsage, Caller};
    use crate::message::Usage;
    use crate::usage::TokenBreakdown;

    fn totals(peak: u32, sampling: u32, cost_with_cache: Option<f64>) -> UsageTotals {
        let mut totals = UsageTotals::default();
        for (caller, input, cost_with_cache) in
            [(Caller::Agent, peak, cost_with_cache), (Caller::Sampling, sampling, Some(0.0))]
        {
            let call_usage = CallUsage { usage: Usage { input, ..Usage::default() }, ..CallUsage::default() };
            let parts = TokenBreakdown { chat: input, ..TokenBreakdown::default() };
            totals.add(caller, parts, &call_usage, &CacheUse { cost_with_cache, ..CacheUse::default() });
        }
        totals
    }

    #[test]
    fn savings_ties_and_losses_are_all_measured_against_the_first_run() {
        let runs = [
            ("1", &totals(1_000, 0, Some(1.0))),
            ("2", &totals(100, 300, Some(0.5))),
            ("3", &totals(999, 0, Some(1.001))),
            ("4", &totals(600, 0, Some(1.2))),
            ("5", &totals(500, 750, None)),
        ];
        let expected = [
            "Against 1:",
            "2 peaks 90% lower, sends 60% less, and costs 50% less with caching.",
            "3 peaks as high, sends as much, and costs as much with caching.",
            "4 peaks 40% lower, sends 40% less, but costs 20% more with caching.",
            "5 peaks 50% lower, but sends 25% more in all.",
        ];
        assert_eq!(findings(&runs), expected);
        assert!(findings(&runs[..1]).is_empty());
    }

    #[test]
    fn time_is_shown_only_if_a_real_model_worked() {
        let is_timed = |has_real_model| {
            let mut totals = totals(1, 0, None);
            totals.has_real_model = has_real_model;
            figures(&[("1", &totals)]).headings.contains(&"time")
        };
        assert_eq!([is_timed(false), is_timed(true)], [false, true]);
    }
}
