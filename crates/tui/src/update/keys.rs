//! Turns a key press into an action, and offers it to the open form or the prompt before the screen.

use copydesk_context::ElicitationResult;
use copydesk_session::UserCommand;
use crossterm::event::KeyEvent;

use super::commands;
use crate::keys::{Action, action_for, completions};
use crate::state::{App, FormOwner, Screen, Task, turned};

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) {
        self.toast = None;
        if self.is_reading() && !self.typing && self.form_index().is_none() {
            self.reader.remark = None;
        }
        let Some(action) = action_for(self, key) else { return };
        match (action, self.form_index(), &self.screen) {
            (Action::Interrupt | Action::Suspend, ..) => commands::perform(self, action, ""),
            (_, Some(index), _) => {
                self.forms[index].perform(action).into_iter().for_each(|answer| self.answer(index, answer))
            }
            (_, _, Screen::Panes | Screen::Reader) if self.typing => self.perform_in_prompt(action),
            _ => commands::perform(self, action, ""),
        }
    }

    fn answer(&mut self, index: usize, answer: ElicitationResult) {
        match (self.forms.remove(index).owner, answer) {
            (FormOwner::Server(tab, span), answer) => self.queue(Task::Answer(tab, span, answer)),
            (FormOwner::Manual { server, tool }, ElicitationResult::Accept { content }) => {
                self.screen = Screen::Panes;
                self.start(&format!("{tool}, by hand"), UserCommand::Call { server, tool, arguments: content.into() });
            }
            (FormOwner::Race(sessions), ElicitationResult::Accept { content }) => {
                commands::compare_job::start(self, sessions, &content)
            }
            (FormOwner::Reply(_, tool), ElicitationResult::Accept { content }) => self.reply_with(tool, content),
            (FormOwner::Fork(point), ElicitationResult::Accept { content }) => self.fork_as_asked(*point, &content),
            (_, ElicitationResult::Decline | ElicitationResult::Cancel) => {}
        }
    }

    fn perform_in_prompt(&mut self, action: Action) {
        let offered = completions(self);
        let chosen = offered.get(self.prompt.choice).map(|completion| completion.text.clone());
        match (action, chosen) {
            (Action::Close, _) => self.typing = false,
            (Action::Complete, Some(chosen)) => self.prompt.set(&format!("{chosen} ")),
            (Action::Scroll(by), Some(_)) => self.prompt.choice = turned(self.prompt.choice, by, offered.len()),
            (Action::Scroll(..0), None) => self.prompt.up(),
            (Action::Scroll(_), None) => self.prompt.down(),
            (Action::NewLine, _) => self.prompt.paste("\n"),
            (Action::ClearLine, _) => self.prompt.clear_line(),
            (Action::Type(key), _) => self.prompt.edit(key),
            (Action::Select, chosen) => {
                // A command's name is completed. Its argument is taken as typed, unless one was picked from the list.
                if let Some(chosen) = chosen.filter(|chosen| !chosen.contains(' ') || self.prompt.choice > 0) {
                    self.prompt.set(&chosen);
                }
                self.submit();
            }
            _ => commands::perform(self, action, ""),
        }
    }

    /// What was typed stays in the prompt until it can be sent.
    fn submit(&mut self) {
        if self.prompt.text().trim().starts_with('/') {
            let typed = self.prompt.take();
            commands::by_name(self, &typed);
        } else if self.check_idle() {
            let typed = self.prompt.take();
            self.start(&typed, UserCommand::Say(typed.clone()));
        }
    }
}
