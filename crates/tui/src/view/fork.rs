//! A fork's two screens: the editor for what is changed, and the two runs side by side.

use copydesk_paper::{Column, Difference, Race};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::text::{clipped, padded, wrapped};
use super::wrap::{Lines, RULE, cells, side_by_side};
use crate::state::{App, Editable, Screen, Theme};

const TOKEN_CELLS: usize = 10;

pub fn draw_editor(frame: &mut Frame, area: Rect, app: &App) {
    let (border, Screen::ForkEditor(editor)) = (Border::of_screen(app), &app.screen) else { return };
    let title = format!("Fork at step {}: edit {}", editor.point.step, editor.what.name());
    let remark = if editor.what == Editable::Reply { "TOOL {JSON}, or an answer" } else { "" };
    border.draw(frame, area, (&title, remark), "", Vec::new());
    if !border.inner(area).is_empty() {
        frame.render_widget(&editor.text.area, border.inner(area));
    }
}

pub fn beside_original(race: &Race, theme: &Theme, width: usize) -> Lines {
    let both = race.side_by_side();
    let half = (width.saturating_sub(cells(RULE)) / 2).max(1);
    let steps_rows = both.columns.iter().map(|column| column.steps.len()).max().unwrap_or(0);
    let column = |Column { name, steps, answer, headlines }: &Column| {
        let mut lines = vec![Line::from(Span::styled(padded(name, half), theme.selected))];
        lines.extend(steps.iter().map(|(what, tokens)| {
            Line::raw(format!("{}{tokens:>TOKEN_CELLS$}", padded(what, half.saturating_sub(TOKEN_CELLS))))
        }));
        lines.resize(steps_rows + 1, Line::default());
        lines.extend(wrapped(answer, theme.strong, half));
        lines.extend(headlines.iter().map(|(difference, title)| {
            let style = match difference {
                Difference::Shared => Style::new(),
                Difference::Added => theme.good,
                Difference::Dropped => theme.bad,
            };
            let text = format!("{} {}", difference.mark(), clipped(title, half.saturating_sub(2)));
            Line::from(Span::styled(text, style))
        }));
        (lines, half)
    };
    let style = |row: usize| if row == 0 { theme.accent } else { Style::new() };
    let figures = both.figures.lines(width).into_iter().enumerate().map(|(row, text)| Line::styled(text, style(row)));
    let columns = side_by_side(both.columns.iter().map(column).collect(), &Span::styled(RULE, theme.border));
    figures.chain(wrapped(&both.heading, theme.faint, width)).chain(columns).collect()
}
