//! The prompt, and the list of completions above it.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::border::Border;
use super::text::{clipped, padded};
use super::wrap::cells;
use crate::keys::{Completion, completions};
use crate::state::{App, Scroll};

const MAX_ROWS: usize = 4;
const MAX_COMPLETIONS: u16 = 8;

pub fn height(app: &App, width: u16) -> u16 {
    let width = usize::from(width.saturating_sub(3)).max(1);
    app.prompt.area.lines().iter().map(|line| cells(line) / width + 1).sum::<usize>().min(MAX_ROWS) as u16
}

pub fn draw(frame: &mut Frame, area: Rect, above: Rect, app: &mut App) {
    let [mark, field] = Layout::horizontal([Length(3), Fill(1)]).areas(area);
    frame.render_widget(Line::styled(" >", if app.typing { app.theme.accent } else { app.theme.faint }), mark);
    let hint = match (app.typing, app.has_paper()) {
        (true, true) => "Type /brief, or / for every command",
        (true, false) => "Type a message, or / for every command",
        (false, _) => "Enter to type, / for a command",
    };
    let textarea = &mut app.prompt.area;
    textarea.set_placeholder_text(hint);
    textarea.set_placeholder_style(app.theme.faint);
    textarea.set_cursor_style(if app.typing { Style::new().reversed() } else { Style::new() });
    if !field.is_empty() {
        frame.render_widget(&*textarea, field);
    }

    let offered = completions(app);
    if offered.is_empty() {
        return;
    }
    let height = ((offered.len() as u16).min(MAX_COMPLETIONS) + 2).min(above.height);
    let list = Rect { y: above.bottom() - height, height, width: above.width.min(90), ..above };
    let border = Border::of_screen(app);
    let inner = border.inner(list);
    let widest = offered.iter().map(|each| cells(&each.usage)).max().unwrap_or(0);
    let column = widest.min(usize::from(inner.width) / 2 + 4);
    let line = |(index, each): (usize, &Completion)| {
        let help = clipped(&each.help, usize::from(inner.width).saturating_sub(column + 2));
        let style = if index == app.prompt.choice { app.theme.selected } else { app.theme.strong };
        Line::from_iter([Span::styled(padded(&each.usage, column), style), Span::raw(format!("  {help}"))])
    };
    let mut scroll = Scroll::default();
    scroll.reveal(app.prompt.choice, inner.height.into());
    frame.render_widget(Clear, list);
    border.scrolled(
        frame,
        list,
        ("Commands", "Tab completes"),
        &mut scroll,
        &offered.iter().enumerate().map(line).collect::<Vec<_>>(),
    );
}
