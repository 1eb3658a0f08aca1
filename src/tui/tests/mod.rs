//! The app with real runs behind it, driven by key presses and read from a test terminal.

mod audit;
mod changing;
mod keys;
mod lessons;
mod reader;
mod screens;
mod task_race;

use std::sync::Arc;
use std::time::Instant;

use copydesk_context::{Event, EventKind, Log};
use copydesk_session::SessionConfig;
use copydesk_tui::state::{App, Effect, Input, Task};
use copydesk_tui::view;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event as TerminalEvent, KeyCode, KeyEvent, KeyModifiers};

use crate::runtime::harness::Harness;
use crate::shipped::SHIPPED;
use crate::tui::status::status_of;

pub async fn app() -> (App, Harness) {
    let harness = Harness::workshop().await;
    let app = App::new(
        status_of(&harness.runtime),
        &harness.runtime.backend.config,
        &Arc::new(SessionConfig::load("1", SHIPPED).unwrap()),
    )
    .unwrap();
    (app, harness)
}

/// A real brief's log, with one millisecond between events so that screens are the same every time.
pub async fn recorded(harness: &Harness, session: &str) -> Log {
    let mut session = harness.session(session);
    session.typed("/brief").await;
    let shown = session
        .log
        .events_from(0)
        .into_iter()
        .filter(|event| event.kind.is_step() || matches!(event.kind, EventKind::Block(_)));
    Log::resume(shown.zip(0..).map(|(event, at)| Event { at, ..(*event).clone() }))
}

/// The app after a brief under each session.
pub async fn after_three_briefs() -> (App, Harness) {
    let (mut app, harness) = app().await;
    for tab in &mut app.tabs {
        tab.show(recorded(&harness, &tab.session_config.id).await);
    }
    // A snapshot has no colour, so only patterns show the meter's kinds in it.
    app.theme = copydesk_tui::state::Theme::no_color();
    app.tick(Instant::now());
    (app, harness)
}

/// Drives the app as a user would.
pub trait Drive {
    /// Presses keys by name, such as "F2 Esc z Ctrl+C".
    fn keys(&mut self, names: &str) -> Vec<Effect>;
    fn type_text(&mut self, text: &str);
    fn enter(&mut self, line: &str) -> Vec<Effect>;
    fn screen_text(&mut self, width: u16, height: u16) -> String;
}

impl Drive for App {
    fn keys(&mut self, names: &str) -> Vec<Effect> {
        names.split(' ').flat_map(|name| self.update(Input::Terminal(TerminalEvent::Key(key(name))))).collect()
    }

    fn type_text(&mut self, text: &str) {
        text.chars()
            .for_each(|letter| drop(self.update(Input::Terminal(TerminalEvent::Key(KeyCode::Char(letter).into())))));
    }

    fn enter(&mut self, line: &str) -> Vec<Effect> {
        self.type_text(line);
        self.keys("Enter")
    }

    fn screen_text(&mut self, width: u16, height: u16) -> String {
        self.tick(Instant::now());
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(frame, self)).unwrap();
        let rows = terminal.backend().buffer().content.chunks(width.into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n").collect()
    }
}

fn key(name: &str) -> KeyEvent {
    if let Some(letter) = name.strip_prefix("Ctrl+") {
        return KeyEvent::new(
            KeyCode::Char(letter.chars().next().unwrap().to_ascii_lowercase()),
            KeyModifiers::CONTROL,
        );
    }
    use KeyCode::*;
    let named = [Enter, Esc, Tab, BackTab, Up, Down, Left, Right, PageUp, PageDown, Home, End, Backspace];
    let code =
        match (named.into_iter().find(|code| format!("{code:?}") == name), name.strip_prefix('F').map(str::parse)) {
            (Some(code), _) => code,
            (_, Some(Ok(number))) => F(number),
            _ if name == "Space" => Char(' '),
            _ => Char(name.chars().next().unwrap()),
        };
    code.into()
}

fn tasks(effects: Vec<Effect>) -> Vec<Task> {
    effects.into_iter().filter_map(|effect| if let Effect::Task(task) = effect { Some(task) } else { None }).collect()
}
