//! Lesson mode, and `/private`.

use copydesk_lesson::{Lesson, ModelKind};
use copydesk_tui::privacy::Redactor;
use copydesk_tui::state::{App, Effect, Input, LessonMsg, LessonTask, RunSource, Status, Task};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tokio_util::sync::CancellationToken;

use super::{Drive, app};
use crate::runtime::harness::Harness;
use crate::shipped::SHIPPED;

/// The app in a lesson, with the test as its effect runner.
struct LessonDriver {
    app: App,
    harness: Harness,
    /// Runs on the user's own wire and model fail.
    is_offline: bool,
}

impl LessonDriver {
    async fn open(name: &str, model: Option<&str>) -> Self {
        let (app, harness) = app().await;
        let status = Status { model: model.map_or(app.status.model.clone(), String::from), ..app.status.clone() };
        let lesson = Lesson::load(name, SHIPPED).unwrap().into();
        let config = harness.runtime.backend.config.clone();
        let mut driver = Self { app, harness, is_offline: model.is_some() };
        driver.app.pace = std::time::Duration::ZERO;
        let effects = driver.app.update(Input::Lesson(LessonMsg::Opened {
            lesson,
            step: 0,
            own: (status, ModelKind::BuiltIn),
            config,
        }));
        driver.serve(effects).await;
        driver
    }

    async fn serve(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            let Effect::Task(Task::Lesson(LessonTask::Run(plan, log, source))) = effect else { continue };
            let outcome = match source {
                RunSource::Own if self.is_offline => Err("the provider is unreachable".into()),
                _ => self
                    .harness
                    .runtime
                    .play(&plan, log.clone(), &CancellationToken::new())
                    .await
                    .map_err(|why| why.to_string()),
            };
            self.app.update(Input::Lesson(LessonMsg::RunEnded(log, outcome)));
        }
    }

    async fn press(&mut self, keys: &str) -> String {
        for key in keys.split(' ') {
            let effects = self.app.keys(key);
            self.serve(effects).await;
        }
        self.app.screen_text(80, 24)
    }
}

#[tokio::test]
async fn two_keys_give_a_whole_lesson_and_going_back_shows_the_same_screens() {
    let mut driver = LessonDriver::open("1", None).await;
    let steps = driver.app.lesson_mut().unwrap().lesson.steps.len();
    let mut screens = vec![driver.press("Home").await];
    for _ in 1..steps {
        screens.push(driver.press("PageDown").await);
        assert!(driver.app.lesson_mut().unwrap().page().is_some(), "{}", screens.last().unwrap());
    }
    insta::assert_snapshot!("question", screens[3]);
    insta::assert_snapshot!("recorded", screens.iter().find(|screen| screen.contains("recorded: ")).unwrap());
    for screen in screens.iter().rev().skip(1) {
        assert_eq!(&driver.press("PageUp").await, screen);
    }
}

#[tokio::test]
async fn a_guess_is_marked_on_the_next_step() {
    let mut driver = LessonDriver::open("1", None).await;
    assert!(
        driver.press("PageDown PageDown PageDown 1").await.contains("✗ Not 1, but 2: The program around the model")
    );
    assert!(driver.press("PageUp 2").await.contains("✓ You were right"));
}

#[tokio::test]
async fn after_a_failed_run_one_key_goes_on_from_the_same_step() {
    let mut driver = LessonDriver::open("1", Some("groq/some-model")).await;
    let failed = driver.press("PageDown").await;
    assert!(failed.contains("the provider is unreachable") && failed.contains("groq/some-model"), "{failed}");
    let going_on = driver.press("PageDown").await;
    assert!(going_on.contains("2 of") && going_on.contains("I can't") && !going_on.contains("groq"), "{going_on}");
}

#[tokio::test]
async fn any_keys_at_any_size_leave_the_lesson_whole() {
    let names = "PageDown PageDown PageUp Home End Esc Enter Tab Up Down Left Right i z n [ ] / a s t ? 1 3 c p f";
    let key = prop::sample::select(names.split(' ').collect::<Vec<_>>());
    let moves = prop::collection::vec((key, 1..130u16, 1..45u16), 400).new_tree(&mut TestRunner::deterministic());
    let mut driver = LessonDriver::open("1", None).await;
    for (key, width, height) in moves.unwrap().current() {
        driver.press(key).await;
        driver.app.screen_text(width, height);
    }
    assert!(driver.press("Esc Esc Esc Home").await.contains("How this works"));
}

#[tokio::test]
async fn private_hides_the_readers_interests_in_every_pane_and_the_inspector() {
    let (mut app, harness) = app().await;
    let config = harness.runtime.backend.config.clone();
    std::fs::write(config.config_dir.join("interests.md"), "## Topics\n- space exploration\n").unwrap();
    let mut session = harness.session("2");
    session.typed("/interests").await;
    app.tab_mut().show(session.log.clone());
    assert!(app.screen_text(160, 48).contains("exploration"));

    app.enter("/private");
    app.set_redactors(Redactor::of(&config), Redactor::of_settings(&config).ok());
    let panes = app.screen_text(160, 48);
    app.enter("/inspect");
    for screen in [panes, app.screen_text(160, 48)] {
        assert!(screen.contains("•••") && !screen.contains("exploration"), "{screen}");
    }
}
