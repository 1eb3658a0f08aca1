//! The help screen, generated from the key tables.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::text::{padded, wrapped};
use super::wrap::indent;
use crate::keys::{help_entries, help_groups};
use crate::state::{App, Screen};

const OVER_PANES: &str = "Type a command, or leave the prompt and press its key. A server's prompts are commands too.";
const OVER_PAPER: &str = "Press a key, or / and a command. Of the later groups' keys, w, t, m, ? and q work here too.";

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let border = Border::of_screen(app);
    let theme = app.theme;
    let over_paper = matches!(app.home(), Screen::Reader);
    let Screen::Help(scroll) = &mut app.screen else { return };
    let width = usize::from(border.inner(area).width);
    let mut lines = wrapped(if over_paper { OVER_PAPER } else { OVER_PANES }, Style::new(), width);
    for (group, table) in help_groups(over_paper) {
        lines.extend([Line::default(), Line::styled(group, theme.accent)]);
        for (row, keys) in help_entries(table) {
            let (name, text) = match (row.usage, &*keys) {
                (name, "") | ("", name) => (name, row.help.into()),
                (usage, keys) => (usage, format!("{} [{keys}]", row.help)),
            };
            let help = |width| wrapped(&text, Style::new(), width);
            if width >= 64 {
                lines.extend(indent(
                    Span::styled(padded(name, 32), theme.strong),
                    Span::raw(" ".repeat(32)),
                    width,
                    help,
                ));
            } else {
                lines.extend(wrapped(name, theme.strong, width));
                lines.extend(indent(Span::raw("  "), Span::raw("  "), width, help));
            }
        }
    }
    border.scrolled(frame, area, ("Help", ""), scroll, &lines);
}
