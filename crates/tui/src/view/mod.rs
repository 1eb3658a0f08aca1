//! Draws the state, with one file for each pane or screen. Views do no I/O, and every one draws at any size from 1x1.

mod audit;
mod border;
mod chat;
mod columns;
mod comparison;
mod context_map;
mod footer;
mod fork;
mod form;
mod gauge;
mod help;
mod inspector;
mod lesson;
mod meter;
mod panes;
mod paper;
mod paper_pane;
mod prompt;
mod reader;
mod redact;
mod servers;
mod slide;
mod text;
mod title;
mod trace;
mod turn;
mod welcome;
mod wrap;

pub use lesson::overflows;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;

use crate::state::{App, Screen};

/// Draws one frame.
pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    let bars = u16::from(area.height >= 8);
    let panes = matches!(app.screen, Screen::Panes) || app.is_reading() && app.typing;
    let prompt_rows = if panes && (!app.replaying || app.typing) { prompt::height(app, area.width) } else { 0 };
    let [title, body, typed, footer] =
        Layout::vertical([Length(bars), Fill(1), Length(prompt_rows), Length(bars)]).areas(area);
    title::draw(frame, title, app);
    app.areas.clear();
    app.map_cells.clear();
    match app.screen {
        Screen::Panes if welcome::is_due(app) => welcome::draw(frame, body, app),
        Screen::Panes => panes::draw_panes(frame, body, app),
        Screen::Lesson(_) => lesson::draw(frame, body, app),
        Screen::Reader => reader::draw(frame, body, app),
        Screen::Comparison { .. } => comparison::draw(frame, body, app),
        Screen::Inspector(_) => inspector::draw(frame, body, app),
        Screen::Servers { .. } => servers::draw(frame, body, app),
        Screen::Audit(_) => audit::draw(frame, body, app),
        Screen::Turn => turn::draw(frame, body, app),
        Screen::ForkEditor(_) => fork::draw_editor(frame, body, app),
        Screen::Help(_) => help::draw(frame, body, app),
    }
    if prompt_rows > 0 {
        prompt::draw(frame, typed, body, app);
    }
    footer::draw(frame, footer, app);
    if let Some(index) = app.form_index() {
        form::draw(frame, body, &mut app.forms[index], &app.theme);
    }
    redact::redact(frame.buffer_mut(), app);
}
