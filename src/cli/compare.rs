//! `copydesk compare`: one brief or task under each session, on one frozen wire, with everything needed to recount it.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use copydesk_backend::Policy;
use copydesk_context::{Caller, Job, Log, Table, TraceState, cache_figures, figures, spent_by};
use copydesk_paper::{DraftSnapshot, Race, RaceRun};
use copydesk_platform::Config;
use copydesk_platform::percent::signed_change;
use copydesk_platform::text::{and_list, first_words, one_line, thousands};
use copydesk_session::SessionConfig;
use serde_json::{Value, json};

use super::allow::Allow;
use super::compare_repeats::{Repeats, spread_table};
use super::setup::Setup;
use super::{compare_out, output, progress, run_file};
use crate::export::{page_file, race_handout};
use crate::runtime::{Runtime, stop_signal};
use crate::shipped::SHIPPED;

/// The columns that the tables keep within.
pub const WIDTH: usize = 80;
/// How much of each answer is printed. `--json` has all of it.
const ANSWER_WORDS: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// Shipped sessions by name, or the folders of your own
    #[arg(long, value_delimiter = ',', default_value = "1,2,3")]
    sessions: Vec<String>,
    /// Send every session this message, in place of making a paper
    #[arg(long, value_name = "TEXT", value_parser = not_blank)]
    task: Option<String>,
    /// Count an answer as a success only if it holds this text, in any letter case
    #[arg(long, value_name = "TEXT", value_parser = not_blank)]
    expect: Option<String>,
    /// Run each session this many times, and show the spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,
    #[command(flatten)]
    allow: Allow,
    /// Write each session's trace, requests and paper under this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the whole comparison as one self-contained page, to hand out
    #[arg(long, value_name = "FILE.html")]
    export: Option<PathBuf>,
    /// Let every run spend up to the spending cap, without being asked
    #[arg(long)]
    yes: bool,
    #[arg(long)]
    json: bool,
}

impl Args {
    fn folder_of(&self, session: &SessionConfig, round: u16) -> Option<PathBuf> {
        let mut folder = self.out.as_ref()?.join(&session.id);
        folder.extend((self.repeat > 1).then(|| round.to_string()));
        Some(folder)
    }
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.into()) }
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let session_configs = args
        .sessions
        .iter()
        .map(|name| SessionConfig::load(name.trim(), SHIPPED).map(Arc::new))
        .collect::<Result<Vec<_>>>()?;
    for (index, session_config) in session_configs.iter().enumerate() {
        ensure!(
            session_configs[..index].iter().all(|other| other.id != session_config.id),
            "two sessions are called {}: their folders have one name, or a suffix names a technique that is on already",
            session_config.id
        );
    }
    args.export.as_deref().map(page_file::check).transpose()?;
    let rounds = session_configs.iter().flat_map(|session| (1..=args.repeat).map(move |round| (session, round)));
    rounds.filter_map(|(session, round)| args.folder_of(session, round)).try_for_each(|it| compare_out::check(&it))?;
    let job = job(&args, &session_configs)?;
    let mut runtime = args.setup.ready(config, Policy::WORKSHOP).await?.frozen(None, &progress::stories()).await?;
    args.allow.apply_or_ask(&mut runtime, &session_configs).await?;
    if !args.yes && !may_pass_the_cap(&runtime, session_configs.len() * usize::from(args.repeat))? {
        runtime = runtime.with_one_cap();
    }
    let runs = run_all(&args, &runtime, &session_configs, job.as_ref()).await?;

    let repeat = usize::from(args.repeat);
    let all =
        Race::of(runs.iter().map(|(session_config, trace)| (session_config.label(), trace))).judged_by(job.as_ref());
    let repeats: Vec<_> = all.runs.chunks(repeat).map(Repeats).collect();
    let race = Race { runs: repeats.iter().map(|each| each.median().clone()).collect(), job };
    let by_id = || runs.iter().map(|(session_config, _)| &session_config.id).zip(&all.runs);

    let wire = runtime.backend.wire.name();
    let model = runtime.models.label();
    let mut setting = match &args.task {
        Some(task) => format!("The task \"{}\", by {model}. Figures are tokens.", one_line(task)),
        None => format!("One job on the {wire} wire, by {model}. Figures are tokens."),
    };
    for own in session_configs.iter().filter(|each| !each.is_shipped()) {
        if own.model.is_some() {
            setting += &format!(" In {}, its own program gives the replies.", own.id);
        } else if runtime.models.of(Caller::Agent).info().is_scripted {
            setting += &format!(" That editor obeys no prompt or description of {}: try those with --model.", own.id);
        }
    }
    if repeat > 1 {
        setting += &format!(" Single figures are from each session's median run of {repeat}, by total input.");
    }
    let spent = spent_by(runs.iter().map(|(_, trace)| &trace.totals));
    setting.extend(spent.in_words().filter(|_| repeat > 1).map(|sum| format!(" All the runs spent {sum} together.")));
    if args.json {
        let reports: Vec<_> = by_id().map(|(id, run)| report(id, run, &all)).collect();
        let spread: Vec<_> = repeats.iter().zip(&session_configs).map(|(runs, each)| runs.report(&each.id)).collect();
        output::json(
            &json!({"wire": wire, "model": model, "task": args.task, "runs": reports, "sessions": spread, "spent": spent}),
        )?;
    } else {
        let spread = (repeat > 1).then(|| spread_table(&repeats).lines(WIDTH).join("\n") + "\n\n");
        let setting = textwrap::fill(&setting, output::at_spaces(WIDTH));
        output::line(format!("{setting}\n\n{}{}", spread.unwrap_or_default(), tables(&race)))?;
    }
    let config = &runtime.backend.config;
    match &args.export {
        Some(file) if file.exists() && runs.iter().all(|(_, trace)| trace.totals.requests.is_empty()) => {
            output::note(format!("No request was answered, so the earlier {} is kept.", file.display()));
        }
        Some(file) => {
            let setting = config.env.secrets().hide(&setting);
            page_file::write(file, &race_handout(&race, false, &setting, &config.templates())?)?;
            output::note(format!("The handout is {}", file.display()));
        }
        None => {}
    }
    let mut failures: Vec<_> =
        by_id().filter_map(|(id, run)| Some(format!("Session {id}: {}", run.failure.as_ref()?))).collect();
    failures.dedup();
    if runtime.shared_spending.is_some() && failures.iter().any(|failure| failure.contains("_cap`")) && runs.len() > 1 {
        failures.push("The runs shared one cap. With --yes, each has its own.".into());
    }
    if failures.is_empty() { Ok(()) } else { bail!("{}", failures.join("\n")) }
}

/// Asks whether each run may have a cap of its own, where that matters and someone is there to answer.
fn may_pass_the_cap(runtime: &Runtime, runs: usize) -> Result<bool> {
    let models = [Caller::Agent, Caller::Sampling, Caller::SubAgent].map(|caller| runtime.models.of(caller));
    let paid: Vec<_> = models.iter().map(|model| model.info()).filter(|info| !info.is_free()).collect();
    if runs == 1 || paid.is_empty() || !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Ok(false);
    }
    let cap = runtime.cap();
    let mut most = format!("${:.2}", cap.dollars * runs as f64);
    if paid.iter().any(|info| info.price.is_none()) {
        most += &format!(", or {} tokens at an unknown price", thousands(cap.tokens.saturating_mul(runs as u64)));
    }
    output::note(format!("These {runs} runs may together spend up to {most}. Go on? [y/N]"));
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was run");
    Ok(true)
}

/// What the runs are judged by, unless that is their papers.
fn job(args: &Args, session_configs: &[Arc<SessionConfig>]) -> Result<Option<Job>> {
    if args.task.is_none() {
        if let Some(idle) = session_configs.iter().find(|each| each.brief.is_none()) {
            bail!("the session {} has no brief; say what to race it on with --task TEXT", idle.id);
        }
        if session_configs.iter().any(|each| each.makes_paper()) {
            ensure!(args.expect.is_none(), "--expect checks an answer, and a brief makes a paper; add --task TEXT");
            return Ok(None);
        }
    }
    Ok(Some(Job { task: args.task.clone(), expect: args.expect.clone() }))
}

/// Every run, a session's repeats together.
async fn run_all(
    args: &Args,
    runtime: &Runtime,
    session_configs: &[Arc<SessionConfig>],
    job: Option<&Job>,
) -> Result<Vec<(Arc<SessionConfig>, TraceState)>> {
    let stop = stop_signal();
    let mut runs = Vec::new();
    for session_config in session_configs {
        for round in 1..=args.repeat {
            // A run may have changed the reader's interests, and the next must not profit by that.
            runtime.restore_sample_reader()?;
            let log = Log::default();
            runtime.record(&log, &session_config.id);
            let bar = progress::run(&log, &session_config.label());
            let trace = runtime.unattended_run(session_config.clone(), job, log.clone(), &stop).await;
            bar.finish_and_clear();
            ensure!(!stop.is_cancelled(), "cancelled");
            let config = &runtime.backend.config;
            args.folder_of(session_config, round)
                .map(|folder| compare_out::write(&folder, &log, config))
                .transpose()?;
            let trace = if args.export.is_some() { run_file::to_hand_out(&log, config)? } else { trace };
            runs.push((session_config.clone(), trace));
        }
    }
    Ok(runs)
}

pub fn report(id: &str, run: &RaceRun, race: &Race) -> Value {
    let totals = &run.trace.totals;
    let requests = run.trace.model_calls().filter(|call| call.caller == Caller::Agent).filter_map(|call| call.cache);
    let quality = run.quality.as_ref().map(|quality| {
        json!({
            "interests": quality.interests(),
            "interests_covered": quality.interests_covered.len(),
            "habits_broken": quality.habits_broken.len(),
            "grounding_faults": quality.grounding_faults.len(),
            "stories_shared": race.stories_shared(run),
            "shortcomings": quality.shortcomings(),
        })
    });
    json!({
        "session": id,
        "peak_context": totals.peak().total(),
        "total_input": totals.total_input(),
        "cached_input": totals.cached,
        "total_output": totals.total_output(),
        "tool_calls": totals.tool_calls,
        "stories": run.articles().count(),
        "quality": quality,
        "peak_parts": totals.peak().named().into_iter().collect::<Value>(),
        "by_request": requests.map(|cache| json!({"cached": cache.cached, "fresh": cache.fresh})).collect::<Value>(),
        "agent": totals.agent,
        "sampling": totals.sampling,
        "review": totals.review,
        "cost": totals.cost(),
        "cost_with_cache": totals.cost_with_cache(),
        "cost_without_cache": totals.cost(),
        "charged": totals.charged,
        "estimated": totals.estimated,
        "cache_estimated": totals.cache_estimated,
        "seconds": totals.elapsed as f64 / 1_000.0,
        "missing": DraftSnapshot::latest(run.trace).map(|snapshot| snapshot.edition.missing).unwrap_or_default(),
        "success": run.has_succeeded(),
        "answer": run.answer,
        "error": run.failure,
    })
}

fn habits_broken(race: &Race) -> Vec<String> {
    let mut runs_by_habit = BTreeMap::<_, Vec<_>>::new();
    for run in &race.runs {
        for habit in run.quality.iter().flat_map(|quality| &quality.habits_broken) {
            runs_by_habit.entry(one_line(habit)).or_default().push(run.name.clone());
        }
    }
    runs_by_habit.iter().map(|(habit, runs)| format!("Broken in {}: {habit}.", and_list(runs))).collect()
}

fn tables(race: &Race) -> String {
    let sizes = |run: &RaceRun| [run.trace.totals.peak().total(), run.trace.totals.total_input()];
    let mut overview = Table { headings: vec!["peak context", "", "total input", ""], rows: Vec::new() };
    for run in &race.runs {
        let base = race.baseline_for(run).map(sizes);
        let remark = |index: usize| match base {
            _ if run.failure.is_some() => "failed".into(),
            Some(base) => signed_change(base[index].into(), sizes(run)[index].into()),
            None => String::new(),
        };
        let cells = sizes(run).into_iter().enumerate().flat_map(|(index, size)| [thousands(size), remark(index)]);
        overview.rows.push((run.name.clone(), cells.collect()));
    }
    let usage = race.usage();
    let mut cached = cache_figures(&usage);
    // Its costs are in the table of what was delivered.
    cached.headings.truncate(2);
    let tables = [overview, race.delivered(), figures(&usage), cached].map(|table| table.lines(WIDTH));
    let answer = |run: &RaceRun| {
        let answer = one_line(run.answer.as_ref()?);
        let start = first_words(&answer, ANSWER_WORDS);
        Some(format!(
            "{}: {start}{}",
            run.name,
            if answer.split_whitespace().count() > ANSWER_WORDS { " …" } else { "" }
        ))
    };
    let sentences = [race.runs.iter().filter_map(answer).collect(), race.findings(), habits_broken(race), race.notes()]
        .map(|lines| lines.iter().map(|line| textwrap::fill(line, output::at_spaces(WIDTH))).collect::<Vec<_>>());
    let blocks = tables.into_iter().chain(sentences).filter(|lines| !lines.is_empty());
    let text = blocks.map(|lines| lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n"));
    text.collect::<Vec<_>>().join("\n\n")
}
