//! The user's turn in the model's place: the whole request, and beside it the replies that can be given.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::border::Border;
use super::inspector;
use super::text::{padded, wrapped};
use crate::state::{App, Scroll};

const DESCRIPTION_ROWS: usize = 4;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (border, theme) = (Border::of_screen(app), app.theme);
    let Some(turn) = &mut app.tab_mut().turn else { return };
    let [request, choices] = Layout::horizontal([Fill(1), Length((area.width * 3 / 8).min(44))]).areas(area);
    inspector::draw_in(frame, request, Border { focused: false, ..border }, &mut turn.inspector);

    let inner = border.inner(choices);
    let (width, tools) = (usize::from(inner.width), &turn.request.tools);
    let row = |(at, name): (usize, &str)| {
        Line::styled(padded(name, width), if at == turn.choice { theme.selected } else { Style::new() })
    };
    let rows: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).enumerate().map(row).collect();
    let height = usize::from(inner.height).saturating_sub(DESCRIPTION_ROWS + 2);
    let mut scroll = Scroll::default();
    scroll.reveal(turn.choice.min(rows.len().saturating_sub(1)), height);
    let mut lines = rows[scroll.window(rows.len(), height)].to_vec();
    lines.push(row((tools.len(), "✎ Answer the user")));
    lines.push(Line::styled("─".repeat(width), theme.border));
    lines.extend(wrapped(
        tools.get(turn.choice).map_or("That ends the run.", |tool| &tool.description),
        theme.faint,
        width,
    ));
    border.draw(frame, choices, ("You are the model", ""), scroll.more(), lines);
}
