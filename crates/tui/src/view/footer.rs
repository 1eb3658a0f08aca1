//! The footer: a message if there is one, and otherwise as many of the key hints as fit.

use copydesk_memory::EmbedState;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::gauge::progress;
use super::text::clipped;
use super::wrap::cells;
use crate::keys::hints;
use crate::state::{App, Screen};

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width);
    if let Some(toast) = &app.toast {
        return frame.render_widget(
            Line::styled(format!(" {}", clipped(toast, width.saturating_sub(1))), app.theme.warn),
            area,
        );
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
