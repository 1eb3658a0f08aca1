//! A lesson's title bar and footer. The title names the wire and the model, so that the built-in editor is never taken
//! for an LLM.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text::clipped;
use super::wrap::cells;
use crate::state::{App, LessonScreen, Screen};

pub fn draw(frame: &mut Frame, title: Rect, app: &App) {
    let theme = &app.theme;
    let width = usize::from(title.width);
    let state = if let Screen::Lesson(LessonScreen::Step(state)) = &app.screen { Some(&**state) } else { None };

    let mut left = Line::from(Span::styled(" copydesk ", theme.accent));
    if let Some(state) = state {
        left.push_span(Span::styled(format!(" {}", clipped(&state.lesson.label(), 32)), theme.strong));
        left.push_span(format!("  {} of {}", state.step + 1, state.lesson.steps.len()));
        let (wire, model) = state.setting();
        let room = width.saturating_sub(left.width() + 2);
        let short = state.own.0.shortened(model);
        let forms = [format!("{wire} wire · {model}"), format!("{wire} wire · {short}"), short];
        let right = forms.iter().find(|form| cells(form) <= room).unwrap_or(&forms[2]);
        frame.render_widget(Line::raw(clipped(right, room) + " ").right_aligned(), title);
    }
    frame.render_widget(left, title);
}
