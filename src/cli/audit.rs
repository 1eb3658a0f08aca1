//! `copydesk audit`: where a run's tokens went, what to change, and whether it is within a budget.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use copydesk_context::audit::{Audit, Report, Table, Total, ranking, side_by_side};
use copydesk_context::import::{NotARun, Prices};
use copydesk_context::{Log, TraceState, import};
use copydesk_platform::Config;
use copydesk_platform::text::{count, one_line, thousands};
use serde_json::Value;

use super::{output, run_file};
use crate::export::audit_handout;

/// A short report fits a terminal of this height, and a ranking shows this many runs.
const SCREEN_LINES: usize = 24;
const RANKED: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Traces, other agents' histories, or folders of them to rank; the latest recording, if left out
    files: Vec<PathBuf>,
    /// List every finding, tool, conversation and run, and not only the largest
    #[arg(long)]
    all: bool,
    /// Also recount without these: tools, servers, or the results at these steps
    #[arg(long, value_name = "NAME|STEP", value_delimiter = ',')]
    without: Vec<String>,
    /// Fail if the peak context is over this many tokens
    #[arg(long, value_name = "N", value_parser = tokens)]
    max_peak: Option<u64>,
    /// Fail if the total input is over this many tokens
    #[arg(long, value_name = "N", value_parser = tokens)]
    max_total: Option<u64>,
    /// Print one line of JSON for each file
    #[arg(long)]
    json: bool,
    /// Write the audit as one self-contained page
    #[arg(long, value_name = "FILE.html", conflicts_with = "json")]
    export: Option<PathBuf>,
}

/// A figure may be copied from the audit, with its commas.
fn tokens(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.replace([',', '_'], "").parse()
}

pub fn run(args: Args, model: Option<String>, config: &Config) -> Result<()> {
    let prices = run_file::prices(config, model, Vec::new())?;
    if args.files.iter().any(|file| file.is_dir()) {
        return rank(&args, &prices, config);
    }
    let files = if args.files.is_empty() { vec![run_file::latest(config)?] } else { args.files.clone() };
    let mut audits = Vec::new();
    for file in &files {
        let name = name_of(file);
        let audit = audit_of(import::open(file, &prices)?, &args, config).with_context(|| name.clone())?;
        audits.push((name, audit));
    }
    for name in &args.without {
        let is_found = audits.iter().any(|(_, audit)| !audit.named(name.trim()).is_empty());
        ensure!(is_found, "--without {name}: there is no such tool, server or result's step; --all lists them");
    }
    let shown = match &args.export {
        Some(page) => {
            let reports: Vec<_> = audits.iter().map(|(name, audit)| (name.clone(), Report::full(audit))).collect();
            let overview = (audits.len() > 1).then(|| side_by_side(&Vec::from_iter(audits.iter().map(|(_, it)| it))));
            run_file::write_handout(page, &audit_handout(&reports, overview, &config.templates())?)
        }
        None if args.json => audits.iter().try_for_each(|(name, audit)| output::json(&json_of(name, audit))),
        None => output::line(text(&audits, &args)),
    };
    // A pipe that closes early must not turn a run that is over budget into a success.
    fail_with(audits.iter().flat_map(|(name, audit)| over_budget(name, audit, &args)).collect()).and(shown)
}

/// Ranks the runs in folders by their bill, or by their input if one has no price. Only one run is in memory at a time.
fn rank(args: &Args, prices: &Prices, config: &Config) -> Result<()> {
    ensure!(args.without.is_empty(), "--without takes files, and not a folder");
    let (mut runs, mut over, mut not_runs) = (Vec::new(), Vec::new(), 0);
    for given in &args.files {
        let in_folder = given.is_dir().then(|| import::open_folder(given, prices)).into_iter().flatten();
        for (file, log) in in_folder.chain((!given.is_dir()).then(|| (given.clone(), import::open(given, prices)))) {
            let name = name_of(&file);
            match log.and_then(|log| audit_of(log, args, config).with_context(|| name.clone())) {
                Ok(audit) => {
                    over.extend(over_budget(&name, &audit, args));
                    let within = file.strip_prefix(given).ok().filter(|_| args.files.len() == 1).unwrap_or(&file);
                    let json = args.json.then(|| json_of(&name, &audit));
                    let report = if args.export.is_some() { Report::full(&audit) } else { Report::short(&audit) };
                    runs.push((audit.total(&name_of(within)), name, report, json));
                }
                Err(error) if error.is::<NotARun>() && !args.all => not_runs += 1,
                Err(error) => {
                    let why = format!("{error:#}");
                    let why = one_line(why.split(" These can be read").next().unwrap_or_default());
                    over.extend(
                        (args.has_budget() && !error.is::<NotARun>())
                            .then(|| format!("The budget can't be checked: {why}")),
                    );
                    output::note(format!("Left out: {why}"));
                }
            }
        }
    }
    if not_runs > 0 {
        let files = count(not_runs, "file that is not a run", "files that are not runs");
        output::note(format!("Left out {files}; --all names each."));
    }
    ensure!(!runs.is_empty(), "there is no run that copydesk can read in {}", name_of(&args.files[0]));
    let are_priced = runs.iter().all(|(total, ..)| total.cost_with_cache.is_some());
    let size = |total: &Total| (total.cost_with_cache.filter(|_| are_priced).unwrap_or(0.0), total.total_input);
    runs.sort_by(|(a, ..), (b, ..)| size(b).partial_cmp(&size(a)).unwrap_or(Ordering::Equal));
    let totals: Vec<_> = runs.iter().map(|(total, ..)| total.clone()).collect();
    let shown = match &args.export {
        Some(page) => {
            let reports: Vec<_> = runs.into_iter().map(|(total, _, report, _)| (total.name, report)).collect();
            run_file::write_handout(
                page,
                &audit_handout(&reports, Some(ranking(&totals, usize::MAX)), &config.templates())?,
            )
        }
        None if args.json => runs.iter().filter_map(|(.., json)| json.as_ref()).try_for_each(output::json),
        None => {
            let (_, name, report, _) = &runs[0];
            let first = [&[format!("The first is {name}")], &report.advice[..report.advice.len().min(1)]].concat();
            let hint = if args.all || runs.len() <= RANKED { "" } else { " --all lists every run." };
            let ranked = table(&ranking(&totals, if args.all { usize::MAX } else { RANKED }));
            output::line(format!("{ranked}\n\n{}\n`audit FILE` audits one run.{hint}", prose(&first)))
        }
    };
    fail_with(over).and(shown)
}

fn name_of(file: &Path) -> String {
    one_line(&file.display().to_string())
}

fn audit_of(log: Log, args: &Args, config: &Config) -> Result<Audit> {
    let trace = match args.export {
        Some(_) => run_file::to_hand_out(&log, config)?,
        None => TraceState::of(&log.events_from(0)),
    };
    drop(log);
    let mut audit = Audit::of(trace)?;
    audit.switch_off(args.without.iter().flat_map(|name| audit.named(name.trim())).collect::<BTreeSet<_>>());
    Ok(audit)
}

fn json_of(name: &str, audit: &Audit) -> Value {
    let mut json = audit.to_json();
    json["file"] = name.into();
    json["advice"] = Report::full(audit).advice.into();
    json
}

impl Args {
    fn has_budget(&self) -> bool {
        self.max_peak.or(self.max_total).is_some()
    }
}

fn over_budget(name: &str, audit: &Audit, args: &Args) -> Vec<String> {
    let gap = audit.trace.warnings().pop_first().filter(|_| args.has_budget());
    let gap = gap.map(|gap| format!("{name}: the budget can't be checked, as the run is not all there. {gap}"));
    let figures = [
        ("peak context", audit.recorded.peak_context.into(), args.max_peak),
        ("total input", audit.recorded.total_input, args.max_total),
    ];
    let over = figures.into_iter().filter_map(|(what, tokens, budget)| {
        let budget = budget.filter(|budget| tokens > *budget)?;
        Some(format!("{name}: {what} of {} tokens is over the budget of {}", thousands(tokens), thousands(budget)))
    });
    gap.into_iter().chain(over).collect()
}

fn fail_with(reasons: Vec<String>) -> Result<()> {
    ensure!(reasons.is_empty(), reasons.join("\n"));
    Ok(())
}

fn width() -> usize {
    console::Term::stdout().size_checked().map_or(80, |(_, columns)| usize::from(columns).clamp(40, 100))
}

fn prose(sentences: &[String]) -> String {
    let filled = sentences.iter().map(|sentence| textwrap::fill(&one_line(sentence), output::at_spaces(width())));
    filled.collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    [table.lines(width()).join("\n"), prose(table.remark.as_slice())].join("\n").trim_end().into()
}

fn text(audits: &[(String, Audit)], args: &Args) -> String {
    let mut parts = Vec::new();
    if audits.len() > 1 {
        parts.push(table(&side_by_side(&audits.iter().map(|(_, audit)| audit).collect::<Vec<_>>())));
    }
    for (number, (name, audit)) in (1..).zip(audits) {
        let mut report = if args.all { Report::full(audit) } else { Report::short(audit) };
        let numbered = (audits.len() > 1).then(|| format!("[{number}] {name}"));
        let heading = Vec::from_iter(numbered.or(args.files.is_empty().then(|| name.clone())));
        if audits.len() > 1 && !args.all {
            report.advice.truncate(1);
            parts.push(prose(&[heading, report.advice, report.notes].concat()));
            continue;
        }
        let laid_out = |report: &Report| {
            let sentences = [prose(&[&heading[..], &report.totals, &report.notes].concat()), prose(&report.advice)];
            sentences.into_iter().chain(report.tables().map(table)).collect::<Vec<_>>().join("\n\n")
        };
        while !args.all && laid_out(&report).lines().count() >= SCREEN_LINES && report.shorten() {}
        parts.push(laid_out(&report));
    }
    let hint = if args.all { "" } else { "\n--all lists every finding, tool, conversation and model." };
    parts.join("\n\n") + hint
}
