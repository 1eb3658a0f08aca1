//! A lesson with no screen: `teach --check` lays out every step as 80x24 would show it, and `teach --notes` prints it.

use anyhow::{Result, ensure};
use copydesk_context::Log;
use copydesk_lesson::{FinishedRun, FinishedRuns, Lesson, ModelKind, RunSpec};
use copydesk_tui::view::overflows;
use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use crate::runtime::Runtime;

/// Everything that is wrong, each with its file and line.
///
/// With no model connected, the built-in editor makes the runs that need one. Nobody sees those: they only prove
/// that the session starts, and that the narration's figures exist and fit.
pub async fn check_lesson(lesson: &Lesson, runtime: &Runtime, cancel: &CancellationToken) -> Vec<String> {
    let (finished, mut errors) = make_runs(lesson, runtime, cancel).await;
    for (index, step) in lesson.steps.iter().enumerate() {
        for kind in [ModelKind::BuiltIn, ModelKind::Connected] {
            // Only a model can show whether an event of its own making will come.
            let awaits_model =
                runtime.cast() == ModelKind::BuiltIn && lesson.needs_model(step) && !step.fires_in(&finished);
            let has_failed = lesson.needs(index, kind).iter().any(|name| !finished.contains_key(*name));
            if has_failed || (awaits_model && kind == ModelKind::Connected) {
                continue;
            }
            let found = match lesson.page(index, &finished, kind) {
                Ok(page) => {
                    overflows(&step.title, &page).into_iter().map(|over| lesson.error_at(step.line, over)).collect()
                }
                Err(error) => vec![error],
            };
            errors.extend(
                found.iter().map(ToString::to_string).filter(|error| !errors.contains(error)).collect::<Vec<_>>(),
            );
        }
    }
    errors
}

/// The speaker notes of every step, with their figures filled in.
pub async fn lesson_notes(lesson: &Lesson, runtime: &Runtime, cancel: &CancellationToken) -> Result<String> {
    let (finished, errors) = make_runs(lesson, runtime, cancel).await;
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    let step = |index| Ok(lesson.speaker_notes(index, Some(&lesson.page(index, &finished, runtime.cast())?)));
    let steps: Vec<_> = (0..lesson.steps.len()).map(step).collect::<Result<_>>()?;
    Ok(format!("{}\n\n\n{}\n\n", lesson.label(), steps.join("\n\n\n")))
}

/// The runs that ended well, and an error for each of the others.
async fn make_runs(lesson: &Lesson, runtime: &Runtime, cancel: &CancellationToken) -> (FinishedRuns, Vec<String>) {
    let mut finished = FinishedRuns::new();
    let mut errors = Vec::new();
    let play = |(name, spec): (&String, &std::sync::Arc<RunSpec>)| {
        let name = name.clone();
        let spec = spec.clone();
        let runtime = runtime.clone();
        let cancel = cancel.clone();
        let log = Log::default();
        async move { (runtime.play(&spec, log.clone(), &cancel).await, name, spec, log) }
    };
    // A provider gets one run at a time, as in a lesson, since its rate limit is part of what is checked.
    let together = if runtime.cast() == ModelKind::Connected { 1 } else { lesson.runs.len().max(1) };
    for batch in lesson.runs.iter().collect::<Vec<_>>().chunks(together) {
        for outcome in join_all(batch.iter().copied().map(play).map(tokio::spawn)).await {
            match outcome {
                Ok((Ok(()), name, spec, log)) => {
                    drop(finished.insert(name, FinishedRun::of(log, &spec.session_config)))
                }
                Ok((Err(error), name, spec, _)) => {
                    errors.push(lesson.error_at(spec.line, format!("the run `{name}` failed: {error:#}")).to_string())
                }
                Err(error) => errors.push(error.to_string()),
            }
        }
    }

    (finished, errors)
}
