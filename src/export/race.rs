//! Exports a whole race as one handout: each run's cost and quality, its requests on a common scale, and its headlines.

use anyhow::Result;
use copydesk_context::{cache_figures, figures};
use copydesk_news::render::html;
use copydesk_paper::{Quality, Race, RaceRun};
use copydesk_platform::Templates;
use copydesk_platform::text::thousands;
use minijinja::context;
use minijinja::value::Serde;
use serde_json::json;

use super::chart::Chart;

/// Fills in `templates/race.html`. `setting` is a sentence that names the wire and the model.
pub fn race_handout(race: &Race, is_fork: bool, setting: &str, templates: &Templates) -> Result<String> {
    let peak = |run: &RaceRun| run.trace.totals.peak().total();
    let input = |run: &RaceRun| run.trace.totals.total_input();
    let largest = |figure: fn(&RaceRun) -> u32| race.runs.iter().map(figure).max().unwrap_or(0).max(1);
    let run = |run: &RaceRun| {
        let totals = &run.trace.totals;
        let bar = |figure: fn(&RaceRun) -> u32| json!({"tokens": thousands(figure(run)), "percent": 100.0 * f64::from(figure(run)) / f64::from(largest(figure))});
        json!({
            "name": run.name,
            "peak": bar(peak),
            "input": bar(input),
            "growth": Chart::by_kind(totals, largest(peak)),
            "cache": Chart::by_cache(totals, largest(peak)),
            "headlines": race.headlines(run),
            "problems": run.quality.iter().flat_map(Quality::shortcomings).collect::<Vec<_>>(),
            "answer": run.answer,
            "failure": run.failure,
        })
    };
    let usage = race.usage();
    let variables = context! {
        setting,
        fork => Serde(is_fork.then(|| race.side_by_side())),
        has_job => race.job.is_some(),
        runs => Serde(race.runs.iter().map(run).collect::<Vec<_>>()),
        baseline => race.baseline().map(|baseline| baseline.name.clone()),
        findings => race.findings(),
        notes => race.notes(),
        delivered => Serde(race.delivered()),
        callers => Serde(figures(&usage)),
        cache => Serde(cache_figures(&usage)),
    };
    html::fill(&html::environment(templates), "race.html", variables, templates)
}
