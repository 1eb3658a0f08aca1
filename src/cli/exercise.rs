//! `copydesk exercise`: the course. A student starts, checks and asks for hints; a lecturer checks many folders at once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use copydesk_context::trace_file::Recorder;
use copydesk_llm::Model;
use copydesk_platform::Config;
use copydesk_platform::text::{count, thousands};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{exercise_report, output};
use crate::course::{Builds, Checker, Course, Progress, Report, Submission};
use crate::runtime::{Runtime, stop_signal};
use crate::tui::{self, StartScreen};

const WATCH_EVERY: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// A lecturer's own exercise, or a folder of them
    #[arg(long, global = true, value_name = "DIR")]
    from: Option<PathBuf>,
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the exercises, and those that you have passed
    List,
    /// Make a folder to do an exercise in
    Start {
        name: String,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Start from our solution
        #[arg(long)]
        solution: bool,
    },
    /// Check folders. This runs their code, as you
    Check(CheckArgs),
    /// Show the next hint
    Hint {
        /// Your folder, or the exercise's name
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
struct CheckArgs {
    #[arg(value_name = "DIR", default_value = ".")]
    folders: Vec<PathBuf>,
    /// Check again on each save
    #[arg(long, conflicts_with = "open")]
    watch: bool,
    /// Open a failure in the app, at the step that went wrong or cost most
    #[arg(long)]
    open: bool,
    /// Write a row for each folder to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

/// A real model is used only if `has_model`, whatever the settings name: sixty folders could spend a good deal.
pub async fn run(Args { action, from, json }: Args, has_model: bool, config: Config) -> Result<()> {
    let course = Course::load(from.as_deref())?;
    let command = &course.command;
    match action {
        Action::List if json => output::json(
            &course.exercises.iter().map(|each| json!({"name": each.name, "title": each.title})).collect::<Value>(),
        ),
        Action::List => list(&course, &Progress::load(&config)?),
        Action::Start { name, folder, solution } => {
            let exercise = course.find(&name)?;
            exercise.start(&folder, solution)?;
            if json {
                return output::json(&json!({"name": exercise.name, "title": exercise.title, "folder": folder}));
            }
            let (readme, folder) = (folder.join("README.md"), folder.display());
            output::line(format!("{}\nRead {}, then: {command} check {folder}", exercise.title, readme.display()))
        }
        Action::Hint { folder } => hint(&course, &folder, json, &config),
        Action::Check(args) => {
            let mut model = None;
            if has_model {
                let Runtime { backend, models, .. } = Runtime::workshop(config.clone(), "sample")?;
                model = Some(models.connect(&config.settings.model, &backend).await?);
            }
            let is_real = model.as_ref().is_none_or(|model| !model.info().is_scripted);
            ensure!(is_real, "--model tests what only a language model reads; name `local`, or PROVIDER/NAME");
            let checked = stop_signal().run_until_cancelled_owned(check(&args, json, &course, model, &config)).await;
            checked.or(args.watch.then_some(Ok(()))).context("cancelled")?
        }
    }
}

fn list(course: &Course, progress: &Progress) -> Result<()> {
    let width =
        |text: fn(&_) -> &String| course.exercises.iter().map(|each| text(each).chars().count()).max().unwrap_or(0);
    let (names, titles) = (width(|each| &each.name), width(|each| &each.title));
    course.exercises.iter().try_for_each(|each| {
        let state = match progress.passed.get(&each.name) {
            Some(tokens) if each.builds == Builds::Session => {
                format!("passed, at best in {} tokens", thousands(*tokens))
            }
            Some(_) => "passed".into(),
            None => each.minutes.map(|minutes| format!("{minutes} min")).unwrap_or_default(),
        };
        output::line(format!("{:names$}  {:titles$}  {state}", each.name, each.title).trim_end())
    })?;
    let command = &course.command;
    if let Some(next) = course.exercises.iter().find(|each| !progress.passed.contains_key(&each.name)) {
        output::note(format!("\nNext: {command} start {0} {0}", next.name));
    }
    Ok(())
}

fn hint(course: &Course, folder: &Path, json: bool, config: &Config) -> Result<()> {
    let exercise = match Submission::of(folder) {
        Ok(submission) => course.find(&submission.exercise)?,
        Err(error) => course.find(&folder.to_string_lossy()).map_err(|_| error)?,
    };
    let mut progress = Progress::load(config)?;
    let seen = progress.hints.entry(exercise.name.clone()).or_default();
    *seen = (*seen + 1).min(exercise.hints.len());
    let (shown, all) = (&exercise.hints[..*seen], exercise.hints.len());
    progress.save(config)?;
    if json {
        return output::json(&json!({"hints": shown, "left": all - shown.len()}));
    }
    (1..).zip(shown).try_for_each(|(number, hint)| output::prose(&format!("Hint {number} of {all}: {hint}")))?;
    let command = &course.command;
    if shown.len() == all {
        output::note(format!("That is all. To compare: {command} start {} NEW_DIR --solution", exercise.name));
    }
    Ok(())
}

async fn check(
    args: &CheckArgs,
    json: bool,
    course: &Course,
    model: Option<Arc<dyn Model>>,
    config: &Config,
) -> Result<()> {
    ensure!(!args.open || args.folders.len() == 1, "--open takes one folder");
    args.csv.as_deref().map(exercise_report::check_csv).transpose()?;
    let is_one = args.folders.len() == 1;
    loop {
        let saved = last_saved(&args.folders);
        let checker = Checker::new(course, config, model.clone())?;
        // More at once than there are cores could push a slow program past its time limit.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut running = stream::iter(&args.folders).map(|folder| checker.check(folder)).buffered(cores);
        let mut reports = Vec::new();
        while let Some(report) = running.next().await {
            match (json, is_one) {
                (true, _) => output::json(&report)?,
                (false, true) => output::line(exercise_report::checks(&report))?,
                (false, false) => output::note(format!("Checked {}", report.folder.display())),
            }
            reports.push(report);
        }
        if !json && !is_one {
            output::line(exercise_report::class(&reports))?;
        }
        args.csv.as_deref().map(|file| exercise_report::write_csv(file, &reports)).transpose()?;
        if let [report] = &reports[..] {
            follow_up(report, args.open, &course.command, config).await?;
        }
        let failed = reports.iter().filter(|report| !report.passed).count();
        if !args.watch {
            ensure!(failed == 0, "{} failed", count(failed, "folder", "folders"));
            return Ok(());
        }
        output::note("\nWaiting for a save. Ctrl+C ends it.\n");
        while last_saved(&args.folders) == saved {
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }
}

/// For a student's own folder: remembers a pass, or keeps a failure's trace.
async fn follow_up(report: &Report, open: bool, command: &str, config: &Config) -> Result<()> {
    if report.passed {
        let mut progress = Progress::load(config)?;
        let best = progress.passed.entry(report.exercise.clone()).or_insert(report.total_input);
        *best = report.total_input.min(*best);
        return progress.save(config);
    }
    let Some((log, step)) = &report.trace else { return Ok(()) };
    let recorder = Recorder::in_folder(log, &config.traces(), "exercise", config.env.secrets())?;
    recorder.close()?;
    if open {
        let (log, message) = (log.clone(), exercise_report::first_failure(report));
        return tui::run(StartScreen::Replay { log, step: Some(*step), message, config: config.clone().into() }).await;
    }
    let (trace, folder) = (recorder.path.display(), report.folder.display());
    output::note(format!("\nSee it: copydesk replay {trace} --step {step}\nStuck?  {command} hint {folder}"));
    Ok(())
}

/// When a file of these folders, or of their `src`, was last saved. The rest is what tools write, not people.
fn last_saved(folders: &[PathBuf]) -> Option<SystemTime> {
    let inside = folders.iter().flat_map(|folder| [folder.clone(), folder.join("src")]);
    let entries = inside.flat_map(|folder| folder.read_dir()).flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = shown.filter_map(|entry| entry.metadata().ok().filter(std::fs::Metadata::is_file));
    files.filter_map(|file| file.modified().ok()).max()
}
