//! A fork's two screens: the editor for what is changed, and the two runs side by side.

use copydesk_paper::{Column, ColumnPart, Difference, Race};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::text::{clipped, padded, table_lines, wrapped};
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
    let rule = Span::styled(RULE, theme.border);
    let beside = |part| {
        side_by_side(both.columns.iter().map(|column| (part_of(column, part, theme, half), half)).collect(), &rule)
    };
    table_lines(&both.figures, theme, width)
        .into_iter()
        .chain(wrapped(&both.heading, theme.faint, width))
        .chain(ColumnPart::ALL.into_iter().flat_map(beside))
        .collect()
}

fn part_of(column: &Column, part: ColumnPart, theme: &Theme, width: usize) -> Lines {
    let headline = |(difference, title): &(Difference, String)| {
        let style = match difference {
            Difference::Shared => Style::new(),
            Difference::Added => theme.good,
            Difference::Dropped => theme.bad,
        };
        Line::from(Span::styled(format!("{} {}", difference.mark(), clipped(title, width.saturating_sub(2))), style))
    };
    let step = |(what, tokens): &(String, String)| {
        let text = format!("{}{tokens:>TOKEN_CELLS$}", padded(what, width.saturating_sub(TOKEN_CELLS)));
        Line::from(Span::styled(text, theme.faint))
    };
    match part {
        ColumnPart::Name => vec![Line::from(Span::styled(padded(&column.name, width), theme.selected))],
        ColumnPart::OnlyHere => column.only_here.iter().flat_map(|line| wrapped(line, theme.warn, width)).collect(),
        ColumnPart::Answer => wrapped(&column.answer, theme.strong, width),
        ColumnPart::Headlines => column.headlines.iter().map(headline).collect(),
        ColumnPart::Steps => column.steps.iter().map(step).collect(),
    }
}
