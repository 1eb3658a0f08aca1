//! The chat pane. Each message is wrapped once for a width, and again only if it changes.

use copydesk_context::{ChatLine, Speaker};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::border::Border;
use super::text::{markdown, wrapped};
use super::welcome;
use super::wrap::Lines;
use crate::state::{App, Theme};

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &mut App) {
    let inner = border.inner(area);
    let theme = app.theme;
    if app.trace().chat.is_empty() {
        return border.draw(
            frame,
            area,
            ("Chat", ""),
            "",
            markdown(&welcome::invitation(app), &theme, inner.width.into()),
        );
    }
    let tab = app.tab_mut();
    let cache = &mut tab.view.chat_rows;
    let chat = &tab.player.trace.chat;
    let unchanged = cache.rows.iter().zip(chat).take_while(|((old, _), new)| old == *new).count();
    let wanted = Some((inner.width.into(), theme));
    cache.rows.truncate(if cache.made_for == wanted { unchanged } else { 0 });
    cache.made_for = wanted;
    for line in &chat[cache.rows.len()..] {
        let gap = (!cache.rows.is_empty() && (line.speaker == Speaker::User || inner.height > 12)).then(Line::default);
        cache.rows.push((line.clone(), gap.into_iter().chain(rows(line, &theme, inner.width.into())).collect()));
    }

    let all = || cache.rows.iter().flat_map(|(_, lines)| lines);
    let window = tab.view.chat.window(cache.rows.iter().map(|(_, lines)| lines.len()).sum(), inner.height.into());
    let remark = if tab.player.trace.is_running() { "working" } else { "" };
    let remark = if tab.turn.is_some() { "your turn" } else { remark };
    border.draw(
        frame,
        area,
        ("Chat", remark),
        tab.view.chat.more(),
        all().skip(window.start).take(window.len()).cloned().collect(),
    );
}

pub(super) fn rows(line: &ChatLine, theme: &Theme, width: usize) -> Lines {
    match line.speaker {
        Speaker::User => wrapped(&format!("> {}", line.text), theme.accent, width),
        Speaker::Agent | Speaker::App => markdown(&line.text, theme, width),
        Speaker::Error => {
            wrapped(&format!("✗ {}", line.text), Style { add_modifier: Default::default(), ..theme.bad }, width)
        }
    }
}
