//! `copydesk audit`: where a run's tokens went, what to change, and whether it is within a budget.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use copydesk_context::audit::{Audit, Report, Table, side_by_side};
use copydesk_context::{TraceState, import};
use copydesk_platform::Config;
use copydesk_platform::text::{one_line, thousands};

use super::{output, run_file};
use crate::export::audit_handout;

#[derive(clap::Args)]
pub struct Args {
    /// Traces, or other agents' histories; the latest recording, if left out
    files: Vec<PathBuf>,
    /// List every finding, server and tool, and not only the largest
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
    let files = if args.files.is_empty() { vec![run_file::latest(config)?] } else { args.files.clone() };
    let prices = run_file::prices(config, model, Vec::new())?;
    let mut audits = Vec::new();
    for file in &files {
        let name = one_line(&file.display().to_string());
        let log = import::open(file, &prices)?;
        let trace = match args.export {
            Some(_) => run_file::to_hand_out(&log, config)?,
            None => TraceState::of(&log.events_from(0)),
        };
        let mut audit = Audit::of(trace).with_context(|| name.clone())?;
        audit.switch_off(args.without.iter().flat_map(|name| audit.named(name.trim())).collect::<BTreeSet<_>>());
        audits.push((name, audit));
    }
    for name in &args.without {
        let is_found = audits.iter().any(|(_, audit)| !audit.named(name.trim()).is_empty());
        ensure!(is_found, "--without {name}: there is no such tool, server or result's step; --all lists them");
    }
    let shown = match &args.export {
        Some(page) => run_file::write_handout(page, &audit_handout(&audits, &config.templates())?),
        None if args.json => audits.iter().try_for_each(|(name, audit)| {
            let mut json = audit.to_json();
            json["file"] = name.as_str().into();
            output::json(&json)
        }),
        None => output::line(text(&audits, args.all)),
    };
    // A pipe that closes early must not turn a run that is over budget into a success.
    check_budget(&audits, &args).and(shown)
}

fn check_budget(audits: &[(String, Audit)], args: &Args) -> Result<()> {
    let mut over = Vec::new();
    for (name, audit @ Audit { recorded, .. }) in audits {
        let gap = audit.trace.warnings().pop_first().filter(|_| args.max_peak.or(args.max_total).is_some());
        over.extend(gap.map(|gap| format!("{name}: the budget can't be checked, as the run is not all there. {gap}")));
        let figures = [
            ("peak context", recorded.peak_context.into(), args.max_peak),
            ("total input", recorded.total_input, args.max_total),
        ];
        for (what, tokens, budget) in figures {
            over.extend(budget.filter(|budget| tokens > *budget).map(|budget| {
                format!("{name}: {what} of {} tokens is over the budget of {}", thousands(tokens), thousands(budget))
            }));
        }
    }
    ensure!(over.is_empty(), over.join("\n"));
    Ok(())
}

fn text(audits: &[(String, Audit)], all: bool) -> String {
    let width = console::Term::stdout().size_checked().map_or(80, |(_, columns)| usize::from(columns).clamp(40, 100));
    let prose = |sentences: &[String]| {
        sentences
            .iter()
            .map(|sentence| textwrap::fill(sentence, output::at_spaces(width)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let table = |table: &Table| [table.lines(width).join("\n"), prose(table.remark.as_slice())].join("\n");
    let mut parts = Vec::new();
    if audits.len() > 1 {
        parts.push(table(&side_by_side(&audits.iter().map(|(_, audit)| audit).collect::<Vec<_>>())));
    }
    for (number, (name, audit)) in (1..).zip(audits) {
        let mut report = if all { Report::full(audit) } else { Report::short(audit) };
        if audits.len() > 1 && !all {
            report.advice.truncate(1);
            parts.push(prose(&[vec![format!("[{number}] {name}")], report.advice, report.notes].concat()));
            continue;
        }
        let heading = Vec::from_iter((audits.len() > 1).then(|| format!("[{number}] {name}")));
        parts.push(prose(&[heading, report.totals, report.notes].concat()));
        parts.push(prose(&report.advice));
        parts.extend(
            [&report.findings, &report.tools, &report.what_if]
                .into_iter()
                .filter(|each| !each.rows.is_empty())
                .map(table),
        );
    }
    let hint =
        if all { "" } else { "\n--all lists every finding, server and tool. `replay FILE --step N` opens a step." };
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n") + hint
}
