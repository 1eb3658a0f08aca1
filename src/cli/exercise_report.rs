//! How checked folders are shown: one folder's checks, a class's table with its leaderboard, and the CSV.

use std::path::Path;

use anyhow::Result;
use copydesk_context::Table;
use copydesk_platform::files;
use copydesk_platform::text::{one_line, thousands};

use super::compare::WIDTH;
use super::output;
use crate::course::Report;

const COLUMNS: [&str; 9] =
    ["folder", "exercise", "passed", "checks_passed", "checks", "peak_context", "total_input", "rank", "first_failure"];

pub fn checks(report: &Report) -> String {
    let mut lines = Vec::new();
    for check in &report.checks {
        lines.push(format!("{}  {}", if check.passed { "pass" } else { "FAIL" }, check.check));
        let indented = output::at_spaces(WIDTH).initial_indent("      ").subsequent_indent("      ");
        lines.extend(check.detail.lines().map(|line| textwrap::fill(line, &indented)));
    }
    let (peak, total) = (thousands(report.peak_context), thousands(report.total_input));
    lines.extend(
        report.passed.then(|| format!("\nPassed {}: a peak of {peak} tokens, and {total} in all.", report.exercise)),
    );
    lines.join("\n")
}

pub fn class(reports: &[Report]) -> String {
    let name = |report: &Report| one_line(&report.folder.to_string_lossy());
    let tokens = |report: &Report| [report.peak_context, report.total_input].map(thousands);
    let row = |report: &Report| {
        let outcome = if report.passed { "passed" } else { "FAILED" };
        let cells =
            [one_line(&report.exercise), outcome.into(), format!("{} of {}", passed(report), report.checks.len())];
        (name(report), cells.into_iter().chain(tokens(report)).collect())
    };
    let headings = vec!["exercise", "outcome", "checks", "peak", "total"];
    let mut blocks = vec![Table { headings, rows: reports.iter().map(row).collect() }.lines(WIDTH)];
    let failure = |report: &Report| Some(format!("{}: {}", name(report), first_failure(report)?));
    blocks
        .push(reports.iter().filter_map(failure).map(|line| textwrap::fill(&line, output::at_spaces(WIDTH))).collect());

    let mut ranked: Vec<_> =
        reports.iter().filter_map(|report| Some((&report.exercise, rank(report, reports)?, report))).collect();
    ranked.sort_by_key(|(exercise, rank, _)| (*exercise, *rank));
    for board in ranked.chunk_by(|one, other| one.0 == other.0) {
        let rows = board.iter().map(|(_, rank, report)| (format!("{rank}. {}", name(report)), tokens(report).into()));
        let table = Table { headings: vec!["peak", "total"], rows: rows.collect() };
        blocks.push([vec![format!("Leaderboard of {}, by total input:", board[0].0)], table.lines(WIDTH)].concat());
    }
    blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

pub fn check_csv(file: &Path) -> Result<()> {
    // One that has been given a column of marks is no longer ours to replace.
    files::check_replaceable(file, |start| start.lines().next() == Some(&COLUMNS.join(",")))
}

pub fn write_csv(file: &Path, reports: &[Report]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(COLUMNS)?;
    for report in reports {
        let [folder, exercise, failure] =
            [&report.folder.to_string_lossy(), &*report.exercise, &first_failure(report).unwrap_or_default()]
                .map(text_cell);
        let (checks, tokens) = ((passed(report), report.checks.len()), (report.peak_context, report.total_input));
        csv.serialize((folder, exercise, report.passed, checks, tokens, rank(report, reports), failure))?;
    }
    files::write_atomic(file, csv.into_inner()?)
}

/// A spreadsheet would run a cell that opens like a formula. One that splits at semicolons would start a cell at each.
fn text_cell(text: &str) -> String {
    let text = one_line(text).replace(';', ",");
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

fn passed(report: &Report) -> usize {
    report.checks.iter().filter(|check| check.passed).count()
}

pub fn first_failure(report: &Report) -> Option<String> {
    report
        .checks
        .iter()
        .find(|check| !check.passed)
        .map(|check| one_line(&format!("{}: {}", check.check, check.detail)))
}

/// A pass's place in an open exercise. Equal totals share one.
fn rank(report: &Report, all: &[Report]) -> Option<usize> {
    let is_better =
        |other: &&Report| other.passed && other.exercise == report.exercise && other.total_input < report.total_input;
    (report.passed && report.is_ranked).then(|| 1 + all.iter().filter(is_better).count())
}
