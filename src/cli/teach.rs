//! `copydesk teach`: give a lesson, list the lessons, check them, read their notes, or copy one to make it your own.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use copydesk_backend::Policy;
use copydesk_context::{Log, trace_file};
use copydesk_lesson::{Lesson, LessonProgress, ModelKind, speaker_notes_file};
use copydesk_platform::text::count;
use copydesk_platform::{Config, Shipped, files};

use super::output;
use super::progress::stories;
use super::setup::Setup;
use crate::runtime::{Runtime, stop_signal};
use crate::tui;
use crate::tui::StartScreen;

/// How often `--presenter` looks for a new step.
const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// 1 to 6, another shipped name, or the path of your own lesson file
    lesson: Option<String>,
    /// List the lessons, and how far you are in each
    #[arg(long, conflicts_with_all = ["lesson", "check", "copy"])]
    list: bool,
    /// Run the lesson, or every shipped one, with no screen, and report what is broken or doesn't fit 80x24
    #[arg(long)]
    check: bool,
    /// Print the speaker notes of the lesson, or of every shipped one, with their figures and answers
    #[arg(long, conflicts_with_all = ["list", "check", "copy"])]
    notes: bool,
    /// In a second terminal, away from the projector: show the notes of whichever step the first is on
    #[arg(long, conflicts_with_all = ["list", "check", "copy", "notes", "lesson", "wire"])]
    presenter: bool,
    /// Copy the shipped session or lesson to a new folder, to change it there
    #[arg(long, value_name = "FOLDER", requires = "lesson", conflicts_with = "check")]
    copy: Option<String>,
    /// Make the runs that need a model with --model, and save them beside the lesson, to be shown without one
    #[arg(long, requires = "lesson", conflicts_with_all = ["list", "check", "copy", "notes", "presenter"])]
    record: bool,
    /// Where stories come from: sample, live, or a folder from `wire save`
    #[arg(long)]
    wire: Option<String>,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    if let Some((name, folder)) = args.lesson.as_deref().zip(args.copy.as_deref()) {
        return copy(name, Path::new(folder), config.shipped);
    }
    if args.presenter {
        return present(&config).await;
    }
    // A broken lesson is reported before the app takes over the terminal.
    let lessons = args
        .lesson
        .as_deref()
        .map_or_else(|| Lesson::shipped(config.shipped), |name| Ok(vec![Lesson::load(name, config.shipped)?]))?;
    let setup = Setup::on(args.wire);
    let is_menu = args.lesson.is_none() && !args.check && !args.notes;
    if args.list || is_menu && !std::io::stdout().is_terminal() {
        return list(&lessons, &config);
    }
    if args.check {
        return check(&lessons, &setup, config).await;
    }
    if args.record {
        return record(&lessons[0], &frozen(&setup, config).await?).await;
    }
    if args.notes {
        let runtime = frozen(&setup, config).await?;
        let stop = stop_signal();
        for lesson in &lessons {
            output::prose(&tui::lesson_notes(lesson, &runtime, &stop).await?)?;
        }
        note_spending(&runtime);
        return Ok(());
    }
    let runtime = setup.open(config, Policy::WORKSHOP)?;
    let connected = runtime.models.configure(&runtime.backend).await;
    connected.context("can't connect the model (`--model builtin` gives the lesson without one)")?;
    tui::run(StartScreen::Lesson(runtime, args.lesson.unwrap_or_default())).await
}

fn list(lessons: &[Lesson], config: &Config) -> Result<()> {
    let progress = LessonProgress::read(&config.data_dir).inspect_err(|error| output::note(format!("{error:#}")));
    let progress = progress.unwrap_or_default();
    for lesson in lessons {
        output::line(format!("{:<10} {} ({})", lesson.id, lesson.title, progress.in_words(lesson)))?;
        output::line(textwrap::indent(&textwrap::fill(&lesson.about, 68), &" ".repeat(11)))?;
    }
    Ok(())
}

/// Shows the notes that the app has last written, until Ctrl+C.
async fn present(config: &Config) -> Result<()> {
    let stop = stop_signal();
    let terminal = console::Term::stdout();
    let mut shown = String::new();
    loop {
        let notes = files::read_text(&speaker_notes_file(&config.data_dir))?;
        let notes = notes.unwrap_or_else(|| "Open a lesson in another terminal, as with `copydesk teach 1`.".into());
        if notes != shown {
            if terminal.is_term() {
                terminal.clear_screen()?;
            }
            output::prose(&format!("{notes}\n"))?;
            shown = notes;
        }
        if stop.run_until_cancelled(tokio::time::sleep(POLL)).await.is_none() {
            return Ok(());
        }
    }
}

async fn frozen(setup: &Setup, config: Config) -> Result<Runtime> {
    let runtime = setup.ready(config, Policy::WORKSHOP).await?.with_one_cap();
    if runtime.backend.wire.is_frozen() { Ok(runtime) } else { runtime.frozen(None, &stories()).await }
}

async fn check(lessons: &[Lesson], setup: &Setup, config: Config) -> Result<()> {
    let runtime = frozen(setup, config).await?;
    let stop = stop_signal();
    let mut errors = 0;
    for lesson in lessons {
        let found = tui::check_lesson(lesson, &runtime, &stop).await;
        ensure!(!stop.is_cancelled(), "cancelled");
        let untested = lesson.steps.iter().filter(|step| lesson.needs_model(step)).count();
        let untested = match (untested, runtime.cast()) {
            (1.., ModelKind::BuiltIn) => format!(" ({} not tried on a model)", count(untested, "step", "steps")),
            _ => String::new(),
        };
        let steps = count(lesson.steps.len(), "step", "steps");
        let runs = count(lesson.runs.len(), "run", "runs");
        let verdict = if found.is_empty() { "ok" } else { "FAILED" };
        output::line(format!("{verdict:<7}{}, {steps}, {runs}{untested}", lesson.label()))?;
        found.iter().for_each(output::note);
        errors += found.len();
    }
    note_spending(&runtime);
    ensure!(errors == 0, "{} to fix", count(errors, "error", "errors"));
    Ok(())
}

async fn record(lesson: &Lesson, runtime: &Runtime) -> Result<()> {
    ensure!(runtime.cast() == ModelKind::Connected, "name the model to record, as in --model local");
    ensure!(!lesson.is_shipped(), "name the lesson's folder, such as sessions/{}", lesson.id);
    let stop = stop_signal();
    for (name, spec) in lesson.runs.iter().filter(|(_, spec)| spec.needs_model) {
        let log = Log::default();
        runtime.play(spec, log.clone(), &stop).await.with_context(|| format!("the run `{name}` failed"))?;
        let events = trace_file::without_secrets(&log.events_from(0), &runtime.backend.config.env.secrets())?;
        output::line(lesson.write_recording(name, &events)?.to_string_lossy())?;
    }
    note_spending(runtime);
    Ok(())
}

fn note_spending(runtime: &Runtime) {
    let spent = runtime.shared_spending.as_ref().and_then(|spending| spending.spent().in_words());
    spent.into_iter().for_each(|sum| output::note(format!("All the runs spent {sum} together.")));
}

fn copy(name: &str, folder: &Path, shipped: Shipped) -> Result<()> {
    let names = || shipped.sessions.dirs().map(|dir| dir.path().to_string_lossy()).collect::<Vec<_>>().join(", ");
    let source = shipped
        .sessions
        .get_dir(name)
        .with_context(|| format!("nothing shipped is called {name}; use one of {}", names()))?;
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} is already there; name a new folder", folder.display());
    for file in source.files() {
        let path = folder.join(file.path().file_name().unwrap_or_default());
        files::write_atomic(&path, file.contents())?;
        output::line(path.to_string_lossy())?;
    }
    Ok(())
}
