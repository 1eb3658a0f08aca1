//! The frame around a pane or screen, with its title and scroll arrows.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, Padding, Paragraph};

use super::text::clipped;
use super::wrap::cells;
use crate::state::{App, Scroll, Theme};

/// How a frame is styled.
#[derive(Clone, Copy)]
pub struct Border {
    pub theme: Theme,
    pub focused: bool,
}

impl Border {
    pub fn of_screen(app: &App) -> Self {
        Self { theme: app.theme, focused: true }
    }

    pub fn block(self, area: Rect) -> Block<'static> {
        let block = Block::bordered().padding(Padding::horizontal(u16::from(area.width >= 50)));
        // Focus shows in the line's weight as well as its colour.
        match self.focused {
            true => block.border_style(self.theme.border_focused).border_type(ratatui::widgets::BorderType::Thick),
            false => block.border_style(self.theme.border),
        }
    }

    pub fn inner(self, area: Rect) -> Rect {
        self.block(area).inner(area)
    }

    /// Draws the frame with a title at the left, a remark at the right, and `lines` inside.
    pub fn draw(self, frame: &mut Frame, area: Rect, (title, remark): (&str, &str), more: &str, lines: Vec<Line>) {
        let room = usize::from(area.width).saturating_sub(4);
        let title = clipped(title, room);
        // The border's colour is too faint for text.
        let text = |style: Style| if self.focused { Style::new() } else { Style::reset().patch(style) };
        let mut block = self.block(area).title(Line::styled(format!(" {title} "), text(self.theme.strong).bold()));
        if !remark.is_empty() && cells(&title) + cells(remark) + 3 <= room {
            block =
                block.title(Line::styled(format!(" {} ", clipped(remark, room)), text(Style::new())).right_aligned());
        }
        let more = Line::styled(more, text(self.theme.faint)).right_aligned();
        frame.render_widget(Paragraph::new(lines).block(block.title_bottom(more)), area);
    }

    /// The same, for lines that may be more than fit.
    pub fn scrolled(self, frame: &mut Frame, area: Rect, titles: (&str, &str), scroll: &mut Scroll, lines: &[Line]) {
        let window = scroll.window(lines.len(), self.inner(area).height.into());
        self.draw(frame, area, titles, scroll.more(), lines[window].to_vec());
    }
}
