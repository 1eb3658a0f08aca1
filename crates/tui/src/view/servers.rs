//! The servers screen: each connection's state, and what each of its tools costs on every request.

use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::text::{clipped, padded, wrapped};
use crate::state::{App, Screen};

const STDERR_SHOWN: usize = 6;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let border = Border::of_screen(app);
    let theme = app.theme;
    let tab = &app.tabs[app.current];
    let Screen::Servers { cursor, scroll } = &mut app.screen else { return };
    let inner = border.inner(area);
    let width = usize::from(inner.width);
    let mut lines = Vec::new();
    let mut tool_rows = Vec::new();
    let mut offered = 0;

    for server in &tab.servers {
        let whose = if server.builtin { "" } else { " · third-party" };
        let state = match &server.state {
            Ok(version) => {
                Span::styled(format!("  connected · {} · MCP {version}{whose}", server.transport), theme.good)
            }
            Err(_) => Span::styled(format!("  not connected · {}{whose}", server.transport), theme.bad),
        };
        lines.push(Line::from_iter([Span::styled(clipped(&server.name, width / 2), theme.accent), state]));
        lines.extend(server.state.as_ref().err().iter().flat_map(|why| wrapped(why, Style::new(), width)));
        for line in &server.stderr[server.stderr.len().saturating_sub(STDERR_SHOWN)..] {
            lines.push(Line::styled(clipped(&format!("stderr: {line}"), width), theme.faint));
        }
        if let Some((text, tokens)) = &server.instructions {
            offered += tokens;
            let name = format!("    {}{tokens:>5} ", padded("its instructions", 28.min(width / 2)));
            let text = Span::styled(format!(" {}", clipped(text, width.saturating_sub(39))), theme.faint);
            lines.push(Line::from_iter([Span::raw(name), text]));
        }
        for tool in &server.tools {
            let on = tab.disabled_tools.is_on(&tool.spec.name);
            offered += if on { tool.tokens } else { 0 };
            let name = format!(
                "[{}] {}{:>5} ",
                if on { "x" } else { " " },
                padded(&tool.spec.name, 28.min(width / 2)),
                tool.tokens
            );
            let fault = tab.session_config.faults.get(&tool.spec.name.to_lowercase());
            let description = fault.map_or(tool.spec.description.clone(), |fault| format!("fault: {fault}"));
            let description = clipped(&description, width.saturating_sub(39));
            let style = if tool_rows.len() == *cursor { theme.selected } else { Style::new() };
            tool_rows.push(lines.len());
            lines.push(Line::from_iter([
                Span::styled(name, style),
                Span::styled(format!(" {description}"), if fault.is_some() { theme.bad } else { theme.faint }),
            ]));
        }
        lines.push(Line::default());
    }
    if lines.is_empty() {
        lines.push(Line::raw(if tab.busy {
            "Connecting… Ctrl+C cancels."
        } else {
            "No server is connected. The chat says why, if this session names any."
        }));
    }
    // At either end of the list, what lies beyond the first or last tool comes into view too.
    let end = if *cursor == 0 { Some(0) } else { (*cursor + 1 == tool_rows.len()).then(|| lines.len() - 1) };
    end.into_iter().chain(tool_rows.get(*cursor).copied()).for_each(|row| scroll.reveal(row, inner.height.into()));
    border.scrolled(
        frame,
        area,
        ("Servers", &format!("tools cost {} tokens on every request", thousands(offered))),
        scroll,
        &lines,
    );
}
