//! Lesson mode: opens a lesson, moves between its steps, and asks for the runs that they need.

mod keys;
mod replay;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use copydesk_context::Log;
use copydesk_lesson::{FinishedRun, FinishedRuns, Lesson, LessonProgress, ModelKind};
use copydesk_platform::Config;

use crate::state::{
    App, LessonMenu, LessonMsg, LessonScreen, LessonState, LessonTask, Overlay, RunSource, Screen, Status, StepState,
    Task,
};

/// Runs are made for this many steps ahead: far enough that nobody waits, and no further, since a model is paid for.
const STEPS_AHEAD: usize = 2;

impl LessonState {
    fn open(lesson: Arc<Lesson>, step: usize, own: (Status, ModelKind), config: &Config) -> Result<Self> {
        let mut state = Self {
            lesson,
            step,
            step_state: StepState::Waiting,
            replay: App::replaying(Log::default(), config)?,
            exploring: false,
            overlay: Overlay::None,
            guesses: HashMap::new(),
            source: RunSource::Own,
            own,
            finished: FinishedRuns::new(),
            pending: HashMap::new(),
            playback: None,
            tasks: Vec::new(),
        };
        state.go_to(step);
        Ok(state)
    }

    fn model_kind(&self) -> ModelKind {
        if self.source == RunSource::Own { self.own.1 } else { ModelKind::BuiltIn }
    }

    fn go_to(&mut self, step: usize) {
        let lesson = self.lesson.clone();
        let before = self.anchor().filter(|_| step == self.step + 1 && !self.exploring);
        self.step = step.min(lesson.steps.len() - 1);
        let ahead = self.step..lesson.steps.len().min(self.step + STEPS_AHEAD + 1);
        for name in ahead.flat_map(|step| lesson.needs(step, self.model_kind())).collect::<Vec<_>>() {
            if !self.finished.contains_key(name) && !self.pending.contains_key(name) {
                let log = Log::default();
                self.pending.insert(name.into(), (log.clone(), None));
                self.tasks.push(LessonTask::Run(lesson.runs[name].clone(), log, self.source));
            }
        }
        self.tasks.push(LessonTask::Remember(lesson, self.step));
        self.refresh_step();
        self.play_from(before);
    }

    /// Works out what the step shows, from the runs as they stand.
    fn refresh_step(&mut self) {
        let needs = self.lesson.needs(self.step, self.model_kind());
        let pending: Vec<_> = needs.iter().filter_map(|name| self.pending.get(*name)).collect();
        self.step_state = match pending.iter().find_map(|(_, failure)| failure.as_ref()) {
            Some(failure) => StepState::Failed(format!("The run failed: {failure}")),
            None if !pending.is_empty() => StepState::Waiting,
            None => match self.lesson.page(self.step, &self.finished, self.model_kind()) {
                Ok(page) => StepState::Ready(page.into()),
                Err(error) => StepState::Failed(format!("This step can't be shown: {error:#}")),
            },
        };
        let next = self.lesson.steps.get(self.step + 1).map_or("the list of lessons", |step| &step.title);
        let notes = self.lesson.speaker_notes(self.step, self.page());
        self.tasks.push(LessonTask::ShareNotes(format!("{}, step {notes}\n\nNext: {next}", self.lesson.label())));
        self.reset_replay();
    }

    fn run_ended(&mut self, log: &Log, outcome: Result<(), String>) {
        let Some((name, (_, failure))) = self.pending.iter_mut().find(|(_, (own, _))| own.is(log)) else { return };
        *failure = outcome.err();
        if failure.is_none() {
            let name = name.clone();
            self.pending.remove(&name);
            self.finished.insert(name.clone(), FinishedRun::of(log.clone(), &self.lesson.runs[&name].session_config));
        }
        if matches!(self.step_state, StepState::Waiting) {
            self.refresh_step();
        }
    }

    /// Stays at this step, and makes every run again, since figures from two sources can't be compared.
    fn switch_to(&mut self, source: RunSource) {
        self.source = source;
        self.finished = FinishedRuns::new();
        self.pending = HashMap::new();
        self.tasks.push(LessonTask::Stop);
        self.go_to(self.step);
    }
}

impl App {
    /// `/teach`. With no name it goes back to the lesson that was left, or else lists the lessons.
    pub fn teach(&mut self, name: &str) {
        if !self.check_live() {
            return;
        }
        let left = self.suspended_lesson.as_ref().map(|state| state.lesson.id.clone());
        match (name, left) {
            ("", Some(left)) => self.open_lesson(&left),
            ("" | "list", _) => self.queue(Task::Lesson(LessonTask::List)),
            (name, _) => self.open_lesson(name),
        }
    }

    /// A shipped lesson keeps its runs while the wire and the models stay. The user's own may have been edited.
    fn open_lesson(&mut self, name: &str) {
        let status = self.status.clone();
        let same = |state: &mut Box<LessonState>| state.lesson.id == name && state.lesson.is_shipped();
        let unchanged = |state: &LessonState| state.own.0.model == status.model && state.own.0.wire == status.wire;
        match self.suspended_lesson.take_if(|state| same(state) && unchanged(state)) {
            Some(state) => self.screen = Screen::Lesson(LessonScreen::Step(state)),
            None => self.queue(Task::Lesson(LessonTask::Open(name.into()))),
        }
    }

    pub(in crate::update) fn receive_lesson_msg(&mut self, message: LessonMsg) {
        match message {
            LessonMsg::Listed(lessons, progress) => self.show_menu(lessons, &progress),
            LessonMsg::Opened { lesson, step, own, config } => match LessonState::open(lesson, step, own, &config) {
                Ok(state) => {
                    if step > 0 {
                        self.notify("This is where you left off. Home starts the lesson again.");
                    }
                    self.suspended_lesson = None;
                    self.screen = Screen::Lesson(LessonScreen::Step(state.into()));
                }
                Err(error) => self.notify(error),
            },
            LessonMsg::RunEnded(log, outcome) => {
                self.lesson_mut().into_iter().for_each(|state| state.run_ended(&log, outcome.clone()))
            }
            LessonMsg::Failed(error) if matches!(self.screen, Screen::Lesson(_)) => self.notify(error),
            LessonMsg::Failed(error) => self.post_notice(&error),
        }
        self.queue_lesson_tasks();
    }

    /// The cursor starts on the lesson after the one just left or, failing that, on the first that is unfinished.
    fn show_menu(&mut self, lessons: Vec<Lesson>, progress: &LessonProgress) {
        self.suspend_lesson();
        let left =
            self.suspended_lesson.as_ref().and_then(|state| lessons.iter().position(|each| each.id == state.lesson.id));
        let unfinished = lessons.iter().position(|lesson| !progress.is_finished(lesson));
        let cursor = left.map(|left| (left + 1) % lessons.len()).or(unfinished).unwrap_or(0);
        let words: Vec<_> = lessons.iter().map(|lesson| progress.in_words(lesson)).collect();
        self.screen = Screen::Lesson(LessonScreen::Menu(LessonMenu {
            lessons: lessons.into_iter().zip(words).collect(),
            cursor,
        }));
    }

    fn suspend_lesson(&mut self) {
        if let Screen::Lesson(LessonScreen::Step(state)) = std::mem::replace(&mut self.screen, Screen::Panes) {
            self.suspended_lesson = Some(state);
        }
    }

    fn queue_lesson_tasks(&mut self) {
        let tasks = self.lesson_mut().map(|state| std::mem::take(&mut state.tasks)).unwrap_or_default();
        tasks.into_iter().for_each(|task| self.queue(Task::Lesson(task)));
    }
}
