//! Tasks for lesson mode: loading lessons, making their runs one at a time, and saving the student's place.

use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_context::Log;
use copydesk_lesson::{Lesson, LessonProgress, RunSpec, speaker_notes_file};
use copydesk_news::sources::Wire;
use copydesk_platform::files;
use copydesk_tui::state::{Input, LessonMsg, LessonTask, RunSource};

use super::EffectRunner;
use crate::runtime::Runtime;
use crate::tui::status::status_of;

impl EffectRunner {
    pub(super) fn start_lesson_task(&mut self, task: LessonTask) {
        let config = self.runtime.backend.config.clone();
        let progress = || LessonProgress::read(&config.data_dir).unwrap_or_default();
        let outcome = match task {
            LessonTask::List => Lesson::shipped(config.shipped).map(|lessons| LessonMsg::Listed(lessons, progress())),
            LessonTask::Open(name) => self.open_lesson(&name, &progress()),
            LessonTask::Run(spec, log, source) => return self.start_lesson_run(spec, log, source),
            LessonTask::Stop => return self.stop_lesson_runs(),
            LessonTask::Remember(lesson, step) => match LessonProgress::remember(&config.data_dir, &lesson, step) {
                Err(error) if !std::mem::replace(&mut self.warned_of_progress, true) => {
                    Err(error.context("Your place is not saved"))
                }
                _ => return,
            },
            // It is in the same folder as the student's place, so a failure to write it has been reported.
            LessonTask::ShareNotes(text) => {
                return drop(files::write_atomic(&speaker_notes_file(&config.data_dir), text));
            }
        };
        self.spawner.send(Input::Lesson(outcome.unwrap_or_else(|error| LessonMsg::Failed(format!("{error:#}")))));
    }

    fn open_lesson(&mut self, name: &str, progress: &LessonProgress) -> Result<LessonMsg> {
        let config = self.runtime.backend.config.clone();
        let lesson = Arc::new(Lesson::load(name, config.shipped)?);
        let own = workshop(&self.runtime, RunSource::Own)?;
        self.stop_lesson_runs();
        // An exercise is written for the sample reader, whatever an earlier lesson's exercise did to them.
        if self.last_lesson.replace(lesson.id.clone()).as_ref() != Some(&lesson.id)
            && self.runtime.restore_sample_reader()?
        {
            self.spawner.send(Input::ReaderChanged);
            self.spawner.send(Input::Notice(
                "The sample reader's interests, style and habits are reset for this lesson.".into(),
            ));
        }
        Ok(LessonMsg::Opened { step: progress.step_in(&lesson), lesson, own: (status_of(&own), own.cast()), config })
    }

    fn stop_lesson_runs(&mut self) {
        std::mem::replace(&mut self.lesson_runs, self.spawner.cancel_token()).cancel();
        self.lesson_runtime = Arc::default();
    }

    fn start_lesson_run(&self, spec: Arc<RunSpec>, log: Log, source: RunSource) {
        let shared = self.lesson_runtime.clone();
        let cancel = self.lesson_runs.clone();
        let runtime = self.runtime.clone();
        let spawner = self.spawner.clone();
        spawner.watch(&log);
        self.spawner.spawn(async move {
            let work = async {
                let mut shared = cancel.run_until_cancelled(shared.lock()).await.context("it was cancelled")?;
                let frozen = match shared.take() {
                    Some(frozen) => frozen,
                    None => {
                        cancel.run_until_cancelled(frozen(&runtime, source)).await.context("it was cancelled")??
                    }
                };
                frozen.record(&log, &spec.session_config.id);
                shared.insert(frozen).play(&spec, log.clone(), &cancel).await
            };
            let outcome = work.await.map_err(|error| runtime.backend.config.env.redact(&format!("{error:#}")));
            spawner.send(Input::Lesson(LessonMsg::RunEnded(log, outcome)));
        });
    }
}

/// A lesson never runs on the reader's own archive: in daily mode it takes the sample wire.
fn workshop(runtime: &Runtime, source: RunSource) -> Result<Runtime> {
    let sample = || Wire::sample(runtime.backend.config.shipped);
    Ok(match source {
        RunSource::Own if runtime.backend.policy.uses_own_stores => runtime.workshop_on(sample()?)?,
        RunSource::Own => runtime.clone(),
        RunSource::Fallback => {
            Runtime { models: runtime.models.without_providers(), ..runtime.workshop_on(sample()?)? }
        }
    })
}

async fn frozen(runtime: &Runtime, source: RunSource) -> Result<Runtime> {
    let runtime = workshop(runtime, source)?.with_one_cap();
    if runtime.backend.wire.is_frozen() { Ok(runtime) } else { runtime.frozen(None, &|_, _, _| {}).await }
}
