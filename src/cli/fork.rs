//! `copydesk fork`: goes on from one step of a recorded run, with something changed, and sets the two side by side.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use copydesk_backend::Policy;
use copydesk_context::{EventKind, ForkPoint, HistoryEdits, Job, Log, TraceState, spent_by, trace_file};
use copydesk_lesson::Anchor;
use copydesk_paper::{Column, ColumnPart, Race};
use copydesk_platform::text::one_line;
use copydesk_platform::{Config, files};
use copydesk_session::{Fault, Fork, ForkChanges, RunSetup, UserCommand};
use serde_json::json;

use super::compare::{WIDTH, report};
use super::compare_repeats::Repeats;
use super::setup::Setup;
use super::{compare_out, output, run_file};
use crate::export::{page_file, race_handout};
use crate::runtime::{AutoCancel, Session, stop_signal};

const NAMES: [&str; 2] = ["original", "fork"];

#[derive(clap::Args)]
pub struct Args {
    /// A trace of one of copydesk's own runs
    trace: PathBuf,
    /// A step's number, or an anchor such as "result discover_stories" or "reply last"
    #[arg(long)]
    step: String,
    /// Replace that tool call's result with this file's text
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
    /// Give the model's next reply: {"content": "..."}, or {"name": "TOOL", "arguments": {...}}
    #[arg(long, value_name = "JSON")]
    reply: Option<String>,
    /// Replace the user's message
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Switch a context technique: on if it was off, and off if it was on
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    context: Vec<String>,
    /// Switch a tool likewise
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
    /// Give a tool a fault: once, always, slow or inject
    #[arg(long, value_name = "TOOL=FAULT", value_parser = fault)]
    fault: Vec<(String, Fault)>,
    #[command(flatten)]
    allow: super::allow::Allow,
    /// Write both runs' traces, requests and papers under this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the two runs side by side, as one page to hand out
    #[arg(long, value_name = "FILE.html")]
    export: Option<PathBuf>,
    #[arg(long)]
    json: bool,
}

fn fault(text: &str) -> Result<(String, Fault)> {
    let (tool, fault) = text.split_once('=').context("write it as TOOL=once")?;
    Ok((tool.trim().into(), fault.parse()?))
}

pub async fn run(args: Args, model: Option<String>, config: Config) -> Result<()> {
    let fork = prepare(&args, model, &config)?;
    let folders = NAMES.map(|name| args.out.as_ref().map(|out| out.join(name)));
    folders.iter().flatten().try_for_each(|folder| compare_out::check(folder))?;
    args.export.as_deref().map(page_file::check).transpose()?;

    let mut runtime = Setup::of(&RunSetup::of(&fork.point.run)).ready(config, Policy::WORKSHOP).await?;
    args.allow.apply(&mut runtime, std::slice::from_ref(&fork.session_config))?;
    let (config, model) = (runtime.backend.config.clone(), runtime.models.label());
    if fork.model.is_none() && model != fork.point.run.model {
        output::note(format!(
            "The original's model was {}. The fork's is {model}; --model names another.",
            fork.point.run.model
        ));
    }
    let original = Log::resume(fork.point.original.iter().map(|event| (**event).clone()));
    let log = Log::resume(fork.events.clone());
    runtime.record(&log, "fork");
    log.forward(|event| {
        if let EventKind::AppMessage { text } = &event.kind {
            output::note(text);
        }
    });
    let (stop, reader) = (stop_signal(), runtime.reader_now());
    let mut session = Session::of_fork(runtime, &fork, Arc::new(AutoCancel), log.clone());
    session.go_on_from(&fork, &stop).await;
    session.assess(reader).await;
    session.close().await;
    ensure!(!stop.is_cancelled(), "cancelled");

    let mut traces = Vec::new();
    for (log, folder) in [&original, &log].into_iter().zip(&folders) {
        folder.as_ref().map(|folder| compare_out::write(folder, log, &config)).transpose()?;
        traces.push(run_file::to_hand_out(log, &config)?);
    }
    let race = race(&traces, &fork.point.run.typed);
    let step = fork.point.step;
    if args.json {
        let runs: Vec<_> = NAMES.iter().zip(&race.runs).map(|(name, run)| report(name, run, &race)).collect();
        let sessions: Vec<_> = race.runs.chunks(1).zip(NAMES).map(|(run, name)| Repeats(run).report(name)).collect();
        let (wire, task) = (&fork.point.run.wire, race.job.as_ref().and_then(|job| job.task.as_ref()));
        let spent = spent_by([&traces[1].totals]);
        output::json(
            &json!({"wire": wire, "model": model, "task": task, "step": step, "runs": runs, "sessions": sessions, "spent": spent}),
        )?;
    } else {
        output::line(as_text(&race))?;
    }
    if let Some(file) = &args.export {
        let setting = format!("{}, forked at step {step}.", fork.point.run.title);
        page_file::write(file, &race_handout(&race, true, &setting, &config.templates())?)?;
        output::note(format!("The handout is {}", file.display()));
    }
    race.runs[1].failure.as_ref().map_or(Ok(()), |failure| bail!("The fork: {failure}"))
}

fn prepare(args: &Args, model: Option<String>, config: &Config) -> Result<Fork> {
    let events: Vec<_> = trace_file::read(&args.trace)?.into_iter().map(Arc::new).collect();
    let step = args.step.trim().parse().or_else(|_| args.step.parse::<Anchor>()?.step_in(&events))?;
    let point = ForkPoint::at(&events, step)?;
    let read = |file: &PathBuf| {
        let text = files::read_text(file)?.with_context(|| format!("there is no file {}", file.display()))?;
        anyhow::Ok(files::with_line_feeds(&text).trim_end_matches('\n').to_owned())
    };
    let result = args.result.as_ref().map(read).transpose()?;
    let changes = ForkChanges {
        edits: HistoryEdits { result, message: args.message.clone(), system: args.system.clone() },
        reply: args.reply.clone(),
        techniques: args.context.clone(),
        tools: args.tool.clone(),
        faults: args.fault.clone(),
        model,
    };
    let session_config = RunSetup::of(&point.run).session_config(config.shipped)?;
    Fork::new(point, changes, &session_config, "fork")
}

fn race<'a>(traces: &'a [TraceState], typed: &str) -> Race<'a> {
    let race = Race::of(NAMES.map(String::from).into_iter().zip(traces));
    let makes_paper = race.baseline().is_some() || UserCommand::typed(typed).is_ok_and(|command| command.wants_paper());
    race.judged_by((!makes_paper).then(|| Job { task: Some(typed.into()), expect: None }).as_ref())
}

fn as_text(race: &Race) -> String {
    let both = race.side_by_side();
    let half = WIDTH / 2 - 2;
    let beside = |part| {
        let [left, right] = [0, 1].map(|at| part_of(&both.columns[at], part, half));
        let row = |at: usize| {
            let [left, right] = [&left, &right].map(|text| text.lines().nth(at).unwrap_or_default());
            format!("{} | {right}", console::pad_str(left, half, console::Alignment::Left, None)).trim_end().to_owned()
        };
        (0..left.lines().count().max(right.lines().count())).map(row).collect::<Vec<_>>().join("\n")
    };
    let parts: Vec<_> = ColumnPart::ALL.into_iter().map(beside).filter(|rows| !rows.is_empty()).collect();
    let notes = copydesk_context::caveats(&race.usage()).join(" ");
    let [heading, notes] = [&both.heading, &notes].map(|text| textwrap::fill(text, WIDTH));
    [both.figures.lines(WIDTH).join("\n"), heading, parts.join(&format!("\n{:half$} |\n", "")), notes].join("\n\n")
}

fn part_of(column: &Column, part: ColumnPart, width: usize) -> String {
    let lines: Vec<String> = match part {
        ColumnPart::Name => vec![column.name.to_uppercase()],
        ColumnPart::OnlyHere => column.only_here.iter().map(|line| one_line(line)).collect(),
        ColumnPart::Answer => vec![one_line(&column.answer)],
        ColumnPart::Headlines => column.headlines.iter().map(|(it, title)| format!("{} {title}", it.mark())).collect(),
        ColumnPart::Steps => {
            column.steps.iter().map(|(what, tokens)| format!("{what:<0$.0$} {tokens:>9}", width - 10)).collect()
        }
    };
    let fill = |line: &String| textwrap::fill(line, textwrap::Options::new(width).subsequent_indent("    "));
    lines.iter().map(fill).collect::<Vec<_>>().join("\n")
}
