//! The inspector: a summary, then each block or frame as a heading that unfolds to its exact text.

use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::text::{clipped, padded, wrapped};
use super::wrap::cells;
use crate::state::{App, Inspector, InspectorRow, Screen, Theme};

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let border = Border::of_screen(app);
    if let Screen::Inspector(inspector) = &mut app.screen {
        draw_in(frame, area, border, inspector);
    }
}

pub fn draw_in(frame: &mut Frame, area: Rect, border: Border, inspector: &mut Inspector) {
    let theme = &border.theme;
    let inner = border.inner(area);
    let width = usize::from(inner.width);
    if inspector.wrapped_to.replace(width) != Some(width) {
        inspector.rows = rows(inspector, width);
    }
    if std::mem::take(&mut inspector.seeking) {
        let count = inspector.rows.len();
        let next = (1..=count).map(|ahead| (inspector.cursor + ahead) % count).find(|at| inspector.rows[*at].matches);
        inspector.cursor = next.unwrap_or(inspector.cursor);
    }
    if let Some(section) = inspector.start_at.take() {
        inspector.cursor = inspector.rows.iter().position(|row| row.section == section).unwrap_or(0);
        inspector.scroll.put_at_top(inspector.cursor);
    }
    inspector.move_by(0);

    let mut lines: Vec<_> =
        inspector.inspection.summary.iter().flat_map(|text| wrapped(text, Style::new(), width)).collect();
    if !inspector.rows.is_empty() {
        lines.truncate(usize::from(inner.height) / 3);
        lines.push(Line::styled("─".repeat(width), theme.border));
    }
    let height = usize::from(inner.height).saturating_sub(lines.len());
    inspector.scroll.reveal(inspector.cursor, height);
    let window = inspector.scroll.window(inspector.rows.len(), height);
    lines.extend(window.map(|at| line(inspector, at, width, theme)));

    let remark = match (inspector.typing, inspector.rows.iter().filter(|row| row.matches).count()) {
        (true, _) => format!("find: {}_", inspector.query),
        _ if inspector.query.is_empty() => String::new(),
        (_, matches) => format!("{}: {matches} found", inspector.query),
    };
    let title = clipped(&inspector.inspection.title, usize::from(area.width).saturating_sub(cells(&remark) + 8));
    border.draw(frame, area, (&title, &remark), inspector.scroll.more(), lines);
}

fn rows(inspector: &Inspector, width: usize) -> Vec<InspectorRow> {
    let query = inspector.query.to_lowercase();
    let mut rows = Vec::new();
    for (section, each) in inspector.inspection.sections.iter().enumerate() {
        rows.push(InspectorRow { section, text: None, matches: false });
        if !inspector.unfolded.contains(&section) {
            continue;
        }
        let texts: Vec<_> =
            wrapped(&each.text, Style::new(), width.saturating_sub(2)).iter().map(Line::to_string).collect();
        for (at, text) in texts.iter().enumerate() {
            // A match may run on into the next row, with or without a space where the row was broken.
            let own = text.to_lowercase();
            let next = texts.get(at + 1).map(|next| next.trim_start().to_lowercase()).unwrap_or_default();
            let starts_here = |joined: String| joined.find(&query).is_some_and(|start| start < own.len());
            let matches =
                !query.is_empty() && (starts_here(format!("{own} {next}")) || starts_here(format!("{own}{next}")));
            rows.push(InspectorRow { section, text: Some(text.clone()), matches });
        }
    }
    rows
}

fn line(inspector: &Inspector, at: usize, width: usize, theme: &Theme) -> Line<'static> {
    let row = &inspector.rows[at];
    let under_cursor = at == inspector.cursor;
    if let Some(text) = &row.text {
        let style = if row.matches { theme.warn.reversed() } else { Style::new() };
        return Line::from_iter([
            Span::styled(if under_cursor { "▌ " } else { "  " }, theme.accent),
            Span::styled(text.clone(), style),
        ]);
    }
    let section = &inspector.inspection.sections[row.section];
    let open = inspector.unfolded.contains(&row.section);
    let name = format!("{} {}", if open { "▾" } else { "▸" }, padded(&section.name, 26.min(width / 2)));
    let figures = format!(
        "{:>7} {} ",
        section.tokens.map(thousands).unwrap_or_default(),
        if section.new { "new" } else { "   " }
    );
    let preview =
        if open { String::new() } else { clipped(&section.text, width.saturating_sub(cells(&name) + figures.len())) };
    let name = Span::styled(name, if under_cursor { theme.selected } else { theme.strong });
    Line::from_iter([
        name,
        Span::styled(figures, if section.new { theme.good } else { Style::new() }),
        Span::styled(preview, theme.faint),
    ])
}
