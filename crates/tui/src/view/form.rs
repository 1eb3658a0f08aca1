//! A form, over the middle of the screen: the question, the fields, and the buttons.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::border::Border;
use super::text::{clipped, wrapped};
use super::wrap::{Lines, wrap};
use crate::state::{BUTTONS, FormField, FormOwner, OpenForm, Scroll, Theme};

pub fn draw(frame: &mut Frame, screen: Rect, form: &mut OpenForm, theme: &Theme) {
    let border = Border { theme: *theme, focused: true };
    let wide = screen.centered_horizontally(Constraint::Max(70));
    let width = usize::from(border.inner(wide).width);
    let most = usize::from(screen.height.saturating_sub(2));

    let mut fields = Lines::new();
    let mut active = 0..0;
    for (index, entry) in form.entries.iter().enumerate() {
        let start = fields.len();
        fields.extend(field(entry, index == form.at, width, theme));
        active = if index <= form.at { start..fields.len() } else { active };
    }
    let on_buttons = form.at == form.entries.len();
    let button = |(index, name): (usize, &&str)| {
        [
            Span::styled(
                format!("[ {name} ]"),
                if on_buttons && index == form.button { theme.selected } else { Style::new() },
            ),
            Span::raw("  "),
        ]
    };
    let mut foot =
        vec![form.error.as_ref().map_or_else(Line::default, |error| Line::styled(clipped(error, width), theme.bad))];
    foot.push(BUTTONS.iter().enumerate().flat_map(button).collect());

    // The buttons always show. The question and the fields share the rest, and each scrolls.
    let message = wrapped(&form.message, theme.strong, width);
    let room = most.saturating_sub(foot.len());
    let message_rows = message.len().min(room.saturating_sub(fields.len().min(room * 2 / 3)));
    let mut lines = message[form.scroll.window(message.len(), message_rows)].to_vec();
    let mut scroll = Scroll::default();
    let cursor = active.clone().find(|row| fields[*row].spans.iter().any(|span| span.style == theme.selected));
    // In a long list, the next options show below the cursor.
    let last = active.end.saturating_sub(1);
    scroll.reveal(cursor.map_or(last, |row| last.min(row + (room - message_rows) / 2)), room - message_rows);
    let window = scroll.window(fields.len(), room - message_rows);
    let typing_row = (lines.len() + active.end)
        .checked_sub(window.start + 1)
        .filter(|_| window.contains(&active.end.wrapping_sub(1)));
    lines.extend(fields[window].iter().cloned().chain(foot));

    let area = wide.centered_vertically(Constraint::Length(lines.len() as u16 + 2));
    let title = match form.owner {
        FormOwner::Manual { .. } => "Call by hand",
        FormOwner::Race(_) => "Race your sessions",
        FormOwner::Reply(..) => "Your reply",
        FormOwner::Fork(_) => "Fork the run",
        FormOwner::Server(..) => "A question for you",
    };
    let more = if form.scroll.more().is_empty() { scroll.more() } else { " PgUp PgDn: more " };
    frame.render_widget(Clear, area);
    border.draw(frame, area, (title, ""), more, lines);

    if let Some((entry, row)) = form.entries.get(form.at).filter(|entry| entry.options.is_empty()).zip(typing_row) {
        let inner = border.inner(area);
        let line = Rect { x: inner.x + 2, y: inner.y + row as u16, width: inner.width.saturating_sub(2), height: 1 }
            .intersection(inner);
        if !line.is_empty() {
            frame.render_widget(Clear, line);
            frame.render_widget(&entry.typed.area, line);
        }
    }
}

fn field(entry: &FormField, active: bool, width: usize, theme: &Theme) -> Lines {
    let field = &entry.field;
    let name = format!("{}{}", clipped(&field.title, width / 2), if field.required { " *" } else { "" });
    let about = clipped(&field.description, width.saturating_sub(name.len() + 2));
    let mut lines = vec![Line::from_iter([
        Span::styled(name, if active { theme.accent } else { theme.strong }),
        Span::styled(format!("  {about}"), theme.faint),
    ])];
    if entry.options.is_empty() {
        lines.push(Line::raw(format!("> {}", clipped(&entry.shown(), width.saturating_sub(2)))));
        return lines;
    }
    let option = |(index, (_, title, ticked)): (usize, &(_, String, bool))| {
        let mark = [["( )", "(•)"], ["[ ]", "[x]"]][usize::from(entry.is_multiple())][usize::from(*ticked)];
        // Spaces that can't break keep a mark with its words.
        let text = format!("{mark} {}", clipped(title, width.saturating_sub(5))).replace(' ', "\u{a0}");
        [
            Span::styled(text, if active && index == entry.cursor { theme.selected } else { Style::new() }),
            Span::raw("\u{a0} "),
        ]
    };
    // A long list shows only what is ticked, until the cursor comes to it.
    let is_folded = !active && entry.is_long_list();
    let shown = entry.options.iter().enumerate().filter(|(_, option)| !is_folded || option.2).map(option);
    match entry.is_long_list() {
        true => lines.extend(shown.map(Line::from_iter)),
        false => lines.extend(wrap(&shown.flatten().collect::<Vec<_>>(), width)),
    }
    lines.extend((lines.len() == 1).then(|| Line::styled(format!("none of {}", entry.options.len()), theme.faint)));
    lines
}
