//! Applies one input to the state, and returns the effects that it calls for. Nothing here runs an effect.

mod actions;
mod audit;
mod commands;
mod follow;
mod fork;
mod form;
mod keys;
mod lesson;
mod privacy;
mod reader;
mod screens;
mod startup;
mod turn;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use copydesk_context::{Job, Log, MAIN_AGENT};
use copydesk_memory::EmbedState;
use copydesk_platform::text::one_line;
use copydesk_session::SessionConfig;
use crossterm::event::{Event, MouseEvent, MouseEventKind};

use crate::state::{
    App, Comparison, Effect, FormOwner, Input, OpenForm, Pane, PlayMode, Player, ReaderTask, Screen, Status, Tab, Task,
};

impl App {
    /// Applies `input`, and returns the effects to run.
    pub fn update(&mut self, input: Input) -> Vec<Effect> {
        if self.changes_figures(&input) {
            self.comparison.iter_mut().for_each(|comparison| comparison.is_stale = true);
        }
        match input {
            Input::Terminal(event) if matches!(self.screen, Screen::Lesson(_)) => self.update_lesson_screen(event),
            Input::Terminal(Event::Key(key)) => self.press(key),
            Input::Terminal(Event::Paste(text)) => self.paste(&text),
            Input::Terminal(Event::Mouse(mouse)) => self.use_mouse(mouse),
            Input::Terminal(_) | Input::Redraw | Input::ReaderChanged => {}
            Input::Idle(id, servers) => {
                self.privacy.current = false;
                self.forms.retain(
                    |form| !matches!(form.owner, FormOwner::Server(tab, _) | FormOwner::Reply(tab, _) if tab == id),
                );
                if self.tab().id == id && matches!(self.screen, Screen::Turn) {
                    self.screen = Screen::Panes;
                }
                if let Some(tab) = self.tabs.iter_mut().chain(&mut self.other_mode_tabs).find(|tab| tab.id == id) {
                    (tab.busy, tab.turn) = (false, None);
                    tab.servers = servers;
                }
                self.show_follow_up();
            }
            Input::Elicited(tab, span, form) => self.forms.push(OpenForm::new(&form, FormOwner::Server(tab, span))),
            Input::YourTurn(tab, request) => self.begin_turn(tab, *request),
            Input::Reconfigured(id, session_config) => {
                let tabs = self.tabs.iter_mut().chain(&mut self.other_mode_tabs);
                tabs.filter(|tab| tab.id == id).for_each(|tab| tab.session_config = session_config.clone());
            }
            Input::Embedding(state) => self.embedding = state,
            Input::StatusChanged(status) => self.apply_status(status),
            Input::SessionLoaded(session_config) => self.show_session(session_config),
            Input::Resumed(session_config, log) => {
                self.show_session(session_config);
                if self.check_idle() {
                    self.tab_mut().show(log);
                }
            }
            Input::ComparisonProgress(doing) => {
                self.comparison.iter_mut().for_each(|each| each.working = Some(doing.clone()))
            }
            Input::Compared(outcome) => self.compared(outcome),
            Input::Followed(Ok(log)) => self.follow(log),
            Input::Followed(Err(error)) => self.notify(error),
            Input::Exported(file) => {
                self.notify(format!("Saved as {}", file.display()));
                self.tab().player.log.span(MAIN_AGENT).say(format!("The handout is `{}`.", file.display()));
            }
            Input::Notice(text) => self.post_notice(&text),
            Input::Reader(message) => self.receive_reader_msg(message),
            Input::Lesson(message) => self.receive_lesson_msg(message),
            Input::SettingsChanged(status) => self.apply_new_settings(status),
        }
        self.sync_reader_prompt();
        std::mem::take(&mut self.effects)
    }

    /// Whether a comparison that was made before this input would come out differently after it.
    fn changes_figures(&self, input: &Input) -> bool {
        match input {
            Input::ReaderChanged | Input::StatusChanged(_) | Input::SettingsChanged(_) => true,
            // A run waits for a model that is loading, but ranks by keywords while one is downloading.
            Input::Embedding(state) => {
                matches!(self.embedding, EmbedState::Downloading { .. })
                    && !matches!(state, EmbedState::Downloading { .. })
            }
            _ => false,
        }
    }

    /// Advances the players, and returns when they next need it.
    pub fn tick(&mut self, now: Instant) -> Option<Instant> {
        let compared = self.comparison.iter_mut().flat_map(|comparison| &mut comparison.runs).map(|(_, player)| player);
        let players = self.tabs.iter_mut().map(|tab| &mut tab.player).chain(compared);
        let tick = |player: &mut Player| {
            player.redact_with(self.privacy.redactor.as_ref());
            player.tick(now, self.pace)
        };
        let due = players.filter_map(tick).min();
        due.into_iter().chain(self.tick_lesson(now)).min()
    }

    fn paste(&mut self, text: &str) {
        match (self.form_index(), &mut self.screen) {
            (Some(index), _) => self.forms[index].paste(text),
            (None, Screen::Inspector(inspector)) if inspector.typing => inspector.query += &one_line(text),
            (None, Screen::ForkEditor(editor)) => editor.text.paste(text),
            (None, Screen::Reader) => {
                self.typing = true;
                self.prompt.paste(text);
            }
            (None, _) => {
                self.screen = Screen::Panes;
                self.typing = true;
                self.prompt.paste(text);
            }
        }
    }

    fn use_mouse(&mut self, mouse: MouseEvent) {
        let under =
            self.areas.iter().find(|(_, area)| area.contains((mouse.column, mouse.row).into())).map(|(pane, _)| *pane);
        match mouse.kind {
            MouseEventKind::ScrollDown => self.scroll(under.unwrap_or(self.focus), 2),
            MouseEventKind::ScrollUp => self.scroll(under.unwrap_or(self.focus), -2),
            MouseEventKind::Down(_) => {
                under.into_iter().for_each(|pane| self.focus_on(pane));
                let cell = self.map_cells.iter().find(|(at, _)| (at.x, at.y) == (mouse.column, mouse.row));
                cell.map(|(_, block)| *block).into_iter().for_each(|block| self.select_block(block));
            }
            _ => {}
        }
    }

    fn focus_on(&mut self, pane: Pane) {
        self.focus = pane;
        self.typing = pane == Pane::Chat;
    }

    /// Figures from different wires can't be compared, so a new wire starts with empty tabs.
    fn apply_status(&mut self, status: Status) {
        let session_config = self.tab().session_config.clone();
        let old = std::mem::replace(&mut self.status, status);
        let switched_mode = old.policy != self.status.policy;
        if !switched_mode && old.wire == self.status.wire {
            let is_person = self.status.model.split(',').next() == Some(copydesk_context::YOU);
            let next = if is_person { " Type `/brief` or a question, and then reply to it yourself." } else { "" };
            return self.post_notice(&format!("The model is now: {}.{next}", self.status.model));
        }
        if switched_mode {
            std::mem::swap(&mut self.tabs, &mut self.other_mode_tabs);
        }
        let wire = self.status.wire.clone();
        let other_wire = |tab: &Tab| tab.player.trace.run.as_ref().is_some_and(|(run, _)| run.wire != wire);
        if !switched_mode || self.tabs.is_empty() || self.tabs.iter().any(other_wire) {
            let Ok(fresh) = self.fresh_tabs() else { return };
            std::mem::replace(&mut self.tabs, fresh).iter().for_each(|tab| self.queue(Task::Cancel(tab.id)));
        }
        self.show_session(session_config);
        if self.status.policy.opens_on_paper {
            self.show_session(self.reader.session.clone().unwrap_or(self.tab().session_config.clone()));
            self.open_paper();
        } else if switched_mode {
            self.focus_on(Pane::Chat);
            self.notify("This is the workshop. /today goes back to your paper.");
        }
    }

    /// A `Session` keeps the settings that it was made with, so after `/init` each conversation starts anew.
    fn apply_new_settings(&mut self, status: Status) {
        self.privacy.current = false;
        if self.status.policy != status.policy {
            self.apply_status(status);
        } else {
            self.open_paper();
        }
        self.tabs.iter_mut().filter(|tab| !tab.busy).for_each(|tab| tab.show(Log::default()));
        self.queue_reader(ReaderTask::Connect);
    }

    /// `tabs` are the open sessions that the comparison stays up to date for.
    fn start_comparison(&mut self, sessions: Vec<Arc<SessionConfig>>, tabs: Vec<Arc<SessionConfig>>, job: Option<Job>) {
        let logs: Vec<_> = sessions.into_iter().map(|session_config| (session_config, Log::default())).collect();
        let player = |log: &Log| Player::new(log.clone(), PlayMode::Live);
        let runs = logs.iter().map(|(session_config, log)| (session_config.clone(), player(log))).collect();
        let working = Some("starting".into());
        self.comparison = Some(Comparison { runs, tabs, working, job: job.clone(), ..Comparison::default() });
        self.queue(Task::Compare(logs, job));
    }

    /// Sessions that have not been run yet take the comparison's runs, so that those can be stepped through.
    fn compared(&mut self, outcome: Result<(), String>) {
        let Some(comparison) = &mut self.comparison else { return };
        comparison.working = None;
        comparison.failure = outcome.err();
        // Its runs were made on scratch stores, so a tab on the reader's own could not go on from them.
        if comparison.is_stale || comparison.is_fork || self.status.policy.uses_own_stores {
            return;
        }
        for (session_config, player) in &comparison.runs {
            let unused = |tab: &&mut Tab| {
                tab.session_config.is_same_session(session_config) && !tab.busy && tab.player.position().1 == 0
            };
            if let Some(tab) = self.tabs.iter_mut().find(unused) {
                tab.show(Log::resume(player.log.events_from(0).iter().map(|event| (**event).clone())));
            }
        }
    }
}
