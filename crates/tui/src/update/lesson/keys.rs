//! What the keys do in a lesson. An action that is not the lesson's own goes to its replay.

use copydesk_platform::ThemeName;
use crossterm::event::Event;

use crate::keys::{Action, LessonAction, action_for};
use crate::state::{
    App, Effect, Input, Inspector, LessonScreen, LessonState, LessonTask, Overlay, RunSource, Screen, StepState, Task,
    Theme, turned,
};
use crate::update::commands;

impl App {
    /// Takes every key and click while a lesson is on the screen.
    pub(in crate::update) fn update_lesson_screen(&mut self, event: Event) {
        let Screen::Lesson(screen) = &mut self.screen else { return };
        match (event, screen) {
            (Event::Key(key), _) => {
                self.toast = None;
                action_for(self, key).into_iter().for_each(|action| self.perform_in_lesson(action));
            }
            (event @ Event::Mouse(mouse), LessonScreen::Step(state))
                if (mouse.kind.is_scroll_down() || mouse.kind.is_scroll_up()) && !state.shows_slide() =>
            {
                state.explore();
                state.replay.update(Input::Terminal(event));
            }
            (event @ Event::Paste(_), LessonScreen::Step(state)) if state.is_searching() => {
                state.replay.update(Input::Terminal(event));
            }
            _ => {}
        }
        self.queue_lesson_tasks();
    }

    fn perform_in_lesson(&mut self, action: Action) {
        let Screen::Lesson(screen) = &mut self.screen else { return };
        match (action, screen) {
            (Action::Interrupt, _) => self.effects.push(Effect::Quit),
            (Action::Suspend | Action::Private, _) => commands::perform(self, action, ""),
            (Action::Lesson(LessonAction::Leave), _) => {
                self.suspend_lesson();
                self.typing = true;
                self.notify("This is the app. /teach goes back to the lessons, and Ctrl+C quits.");
            }
            (Action::Lesson(LessonAction::Contrast), _) => {
                let is_on = self.theme == Theme::named(ThemeName::Contrast, self.background);
                self.theme = Theme::named(if is_on { ThemeName::Normal } else { ThemeName::Contrast }, self.background);
                self.notify(if is_on { "Normal colours." } else { "High contrast." });
            }
            (_, LessonScreen::Step(state)) => {
                state.perform(action);
                self.effects.append(&mut state.replay.effects);
                self.toast = state.replay.toast.take();
            }
            (Action::Scroll(by), LessonScreen::Menu(menu)) => menu.cursor = turned(menu.cursor, by, menu.lessons.len()),
            (Action::Close, LessonScreen::Menu(_)) => {
                self.screen =
                    self.suspended_lesson.take().map(LessonScreen::Step).map_or(Screen::Panes, Screen::Lesson);
            }
            (_, LessonScreen::Menu(menu)) => {
                let chosen = match action {
                    Action::Pick(index) => menu.lessons.iter().find(|(lesson, _)| lesson.id.parse() == Ok(index + 1)),
                    _ => menu.lessons.get(menu.cursor),
                };
                let open = chosen.map(|(lesson, _)| Task::Lesson(LessonTask::Open(lesson.id.clone())));
                self.effects.extend(open.map(Effect::Task));
            }
        }
    }
}

impl LessonState {
    fn perform(&mut self, action: Action) {
        let overlay = self.overlay;
        // Notes stay up from step to step. Any action puts the other overlays away.
        self.overlay = if overlay == Overlay::Notes { overlay } else { Overlay::None };
        let toggled = |wanted| if overlay == wanted { Overlay::None } else { wanted };
        match (action, overlay) {
            (Action::Scroll(by), Overlay::Contents(at)) => {
                self.overlay = Overlay::Contents(at.saturating_add_signed(by).min(self.lesson.steps.len() - 1))
            }
            (Action::Select, Overlay::Contents(at)) => self.go_to(at),
            (Action::Close, Overlay::Contents(_) | Overlay::Keys) => {}
            (Action::Pick(choice), _) => {
                self.guesses.insert(self.step, choice);
                self.go_on();
            }
            (Action::Lesson(LessonAction::Next), _) => self.go_on(),
            (Action::Lesson(LessonAction::Move(by)), _) => self.go_to(self.step.saturating_add_signed(by)),
            (Action::Lesson(LessonAction::Return), _) if self.exploring => self.reset_replay(),
            (Action::Lesson(LessonAction::Return), _) => self.overlay = Overlay::None,
            (Action::Lesson(LessonAction::Notes), _) => self.overlay = toggled(Overlay::Notes),
            (Action::Lesson(LessonAction::Keys), _) => self.overlay = toggled(Overlay::Keys),
            (Action::Lesson(LessonAction::Contents), _) => self.overlay = Overlay::Contents(self.step),
            (Action::Lesson(LessonAction::List), _) => self.tasks.push(LessonTask::List),
            (Action::Lesson(LessonAction::FallBack), _) => self.fall_back(),
            (Action::Scroll(_) | Action::Page(_), _) if self.shows_slide() => {}
            _ if !self.has_run() => self.replay.notify("This step has no run to look into."),
            _ => self.perform_in_replay(action),
        }
    }

    fn go_on(&mut self) {
        match self.step_state {
            StepState::Failed(_) if self.can_fall_back() => self.fall_back(),
            _ if self.step + 1 == self.lesson.steps.len() => self.tasks.push(LessonTask::List),
            _ => self.go_to(self.step + 1),
        }
    }

    fn fall_back(&mut self) {
        match self.source {
            RunSource::Fallback => self.switch_to(RunSource::Own),
            RunSource::Own if self.can_fall_back() => self.switch_to(RunSource::Fallback),
            RunSource::Own => return self.replay.notify("This already is the sample wire and the built-in editor."),
        }
        let (wire, model) = self.setting();
        let toast = format!("Now on the {wire} wire, with {model}. f switches back.");
        self.replay.notify(toast);
    }

    fn perform_in_replay(&mut self, action: Action) {
        let under_slide = self.page().and_then(|page| page.moment).filter(|_| self.shows_slide());
        self.explore();
        let replay = &mut self.replay;
        match (action, &replay.screen, under_slide) {
            (Action::Inspect, Screen::Inspector(_), _) => replay.screen = Screen::Panes,
            (Action::Inspect, _, Some(moment)) => {
                replay.screen = Screen::Inspector(Inspector::of(replay.trace(), moment.node).into())
            }
            _ => commands::perform(replay, action, ""),
        }
        // The replay has no prompt, though focusing its chat would open one.
        replay.typing = false;
    }

    fn explore(&mut self) {
        self.end_playback();
        self.exploring = true;
    }
}
