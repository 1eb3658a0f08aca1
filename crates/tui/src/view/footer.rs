//! The footer: a message if there is one, and otherwise as many of the key hints as fit.

use copydesk_memory::EmbedState;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};

use super::gauge::progress;
use super::text::wrapped;
use super::wrap::cells;
use crate::keys::hints;
use crate::state::{App, Screen};

const MESSAGE_ROWS: u16 = 4;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width);
    if let Some(toast) = &app.toast {
        // A long message grows upwards, over the screen.
        let mut lines = wrapped(toast, app.theme.warn, width.saturating_sub(2));
        lines.truncate(usize::from(area.height * MESSAGE_ROWS.min(area.bottom())));
        let rows = lines.len() as u16;
        let area = Rect { y: area.bottom() - rows, height: rows, ..area };
        frame.render_widget(Clear, area);
        return frame.render_widget(Paragraph::new(lines), area.inner(Margin::new(1, 0)));
    }
    let state = match &app.embedding {
        _ if matches!(app.screen, Screen::Lesson(_)) => String::new(),
        EmbedState::Downloading { done, total } => {
            format!("keywords until the model is here {} ", progress(*done as f64 / (*total).max(1) as f64, 8))
        }
        EmbedState::Indexing { done, total } => format!("embedding the archive, {done} of {total} "),
        EmbedState::Unavailable(_) => "keyword ranking ".into(),
        EmbedState::Loading | EmbedState::Ready => String::new(),
    };
    let mut line = Line::default();
    for (key, meaning) in hints(app) {
        if line.width() + cells(&key) + cells(meaning) + cells(&state) + 3 <= width {
            line.extend([Span::styled(format!(" {key}"), app.theme.accent), Span::raw(format!(" {meaning} "))]);
        }
    }
    frame.render_widget(line, area);
    frame.render_widget(Line::styled(state, app.theme.warn).right_aligned(), area);
}
