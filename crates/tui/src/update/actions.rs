//! The small changes of state that keys, commands and task results share.

use std::sync::Arc;

use copydesk_context::{Log, MAIN_AGENT};
use copydesk_session::{SessionConfig, UserCommand};

use crate::state::{App, Effect, PageContent, PlayMode, RunRequest, Screen, Scroll, Task, turned};

impl App {
    /// Switches to this session's tab, opening one if need be. An edited session config takes effect from the next run.
    pub(super) fn show_session(&mut self, session_config: Arc<SessionConfig>) {
        self.current = self
            .tabs
            .iter()
            .position(|tab| tab.session_config.is_same_session(&session_config))
            .unwrap_or(self.tabs.len());
        if self.current == self.tabs.len() {
            let tab = self.tab_for(session_config.clone());
            self.tabs.push(tab);
        }
        self.tab_mut().session_config = session_config;
        self.screen = Screen::Panes;
    }

    pub(super) fn next_tab(&mut self, by: isize) {
        self.current = turned(self.current, by, self.tabs.len());
        self.screen = Screen::Panes;
    }

    /// Whether a command can start in this tab. If not, the footer says why.
    pub(super) fn check_idle(&mut self) -> bool {
        if self.tab().turn.is_some() {
            self.notify("The run waits for your reply, as the model. /you shows it, and Ctrl+C cancels it.");
        } else if self.tab().busy {
            self.notify("The agent is still working. Ctrl+C cancels it.");
        }
        self.check_live() && !self.tab().busy
    }

    /// Whether anything can be run at all, which in a replay it can't. If not, the footer says why.
    pub(super) fn check_live(&mut self) -> bool {
        if self.replaying {
            self.notify("This is a recording. Start `copydesk` to make a run of your own.");
        }
        !self.replaying
    }

    /// Runs a command in the conversation that is open.
    pub(super) fn start(&mut self, typed: &str, command: UserCommand) {
        if !self.check_idle() {
            return;
        }
        self.reveal_chat();
        let tab = self.tab_mut();
        tab.player.skip_to_end();
        tab.busy = true;
        tab.view.chat = Scroll::following();
        tab.view.selected = None;
        let request = RunRequest {
            tab: tab.id,
            session_config: tab.session_config.clone(),
            log: tab.player.log.clone(),
            disabled_tools: tab.disabled_tools.clone(),
            typed: typed.into(),
            command,
        };
        self.queue(Task::Run(request));
    }

    /// Runs a workflow from an empty context, so that its figures are its own.
    pub(super) fn start_in_new_context(&mut self, typed: &str, command: UserCommand) {
        if !self.check_idle() {
            return;
        }
        self.tab_mut().show(Log::default());
        self.reader.is_following =
            self.is_reading() && matches!(&command, UserCommand::Prompt { name, .. } if name == "follow_story");
        self.reader.stack.pop_if(|page| matches!(page.content, PageContent::Chat { .. }));
        self.start(typed, command);
        if !self.reader.is_following {
            self.screen = Screen::Panes;
        }
        if self.status.policy.paces_runs {
            self.tab_mut().player.mode = PlayMode::Paced;
        }
    }

    pub(super) fn begin_typing(&mut self, typed: &str) {
        self.typing = true;
        self.prompt.set(typed);
    }

    pub(super) fn queue(&mut self, task: Task) {
        self.effects.push(Effect::Task(task));
    }

    /// Shows a line in the footer, until the next key.
    pub fn notify(&mut self, toast: impl std::fmt::Display) {
        self.toast = Some(format!("{toast:#}"));
    }

    /// Puts a message from the app in the chat.
    pub(super) fn post_notice(&mut self, text: &str) {
        self.reveal_chat();
        let tab = self.tab_mut();
        tab.player.log.span(MAIN_AGENT).say(text);
        tab.player.skip_to_end();
        tab.view.chat = Scroll::following();
    }
}
